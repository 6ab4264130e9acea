import numpy as np

from morlrun.algos.base import Training
from morlrun.algos.rollout import play
from morlrun.algos.tabular.model_sampler import ModelSampler
from morlrun.algos.tabular.sizing import Budget
from morlrun.algos.tabular.stepped_sampler import SteppedSampler
from morlrun.envs.base import Capability, Task
from tests.components import component

NASH = component("welfare", "nash")


def trained(task, algo="nsw_q", welfare=NASH, seed=0, **settings):
    return component("algo", algo, **settings).train(task, welfare, Training(seed))


def untrained(task, welfare=NASH, **settings):
    learner = component("algo", "nsw_q", **{"alpha_decay": 1.0, **settings})
    return learner._untrained(task, welfare, learner._online_timing(task))


def q_of(policy):
    """`[states, objectives, actions]`, at an episode's first step."""
    return policy.tables[0].q[0, -1]


def train_online(table, task, episodes, seed=0, length=1):
    """Yield each burst. A training of a great `length` takes the specialised loop."""
    if isinstance(task, WithoutModel):
        sampler = SteppedSampler(task, remembers=False)
    else:
        sampler = ModelSampler(task, Budget(length), remembers=False)
        sampler._burst = 1
    return sampler.train(table, Budget(episodes), np.random.default_rng(seed))


def actions_of(policy, task, episodes=1, seed=0):
    rng = np.random.default_rng(seed)
    return np.array([step.action for step in play(policy, task, task.start(episodes, rng), rng)])


def same_arrays(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


class WithoutModel(Task):
    """A tabular task that only steps. Its episodes are cut after `limit` steps."""

    offers = frozenset({Capability.FINITE_STATES})

    def __init__(self, task, limit=None):
        for name in ("objectives", "n_actions", "horizon", "gamma", "reward_scale"):
            setattr(self, name, getattr(task, name))
        self._task, self._limit = task, limit
        self.steps_taken = 0

    features = None

    @property
    def shift(self):
        return self._task.shift

    def start(self, count, rng, split="train"):
        episodes, steps = self._task.start(count, rng), []
        step = episodes.step

        def limited(actions):
            reward = step(actions)
            steps.append(actions)
            self.steps_taken += len(actions)
            episodes.finished = episodes.terminated | (len(steps) == self._limit)
            return reward

        episodes.step = limited
        return episodes
