import gc
from types import ModuleType

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.algos.planning.explorer import Explorer
from morlrun.envs.base import Capability, Episodes, Task
from morlrun.envs.count_model import CountedTask, CountModel, TaskSpec
from morlrun.envs.transitions import ENDED
from morlrun.optimum.bound import best_possible
from tests import exact
from tests.components import component
from tests.random_tasks import WELFARES, random_task, random_taxi, sampled_welfare

NASH = WELFARES["nash"]


class Sealed(Task):
    """Offers nothing but episodes, whose observations are rows, and counts their steps."""

    offers = frozenset({Capability.FINITE_STATES})

    def __init__(self, task):
        self.objectives, self.n_actions = task.objectives, task.n_actions
        self.horizon, self.gamma = task.horizon, task.gamma
        self.steps, self._start = 0, task.start

    def start(self, count, rng, split="train"):
        return SealedEpisodes(self, self._start(count, rng))

    def features(self, observation, mask):
        raise NotImplementedError


class SealedEpisodes(Episodes):
    def __init__(self, task, episodes):
        self._task, self._episodes = task, episodes
        self._show()

    def _show(self):
        episodes = self._episodes
        self.observation = np.column_stack(np.divmod(episodes.observation, 7)) - 3
        self.mask, self.terminated = episodes.mask, episodes.terminated
        self.finished = episodes.finished

    def step(self, actions):
        self._task.steps += np.count_nonzero(~self.finished)
        rewards = self._episodes.step(actions)
        self._show()
        return rewards


def learned(task, welfare, training=None, **settings):
    """The policy after saving and loading."""
    algorithm = component("algo", "explore_plan", **settings)
    policy = algorithm.train(task, welfare, training or Training(0))
    return algorithm.load(task, welfare, policy.arrays())


def share_of_bound(task, episodes=32, **settings):
    sealed, training = Sealed(task), Training(0)
    policy = learned(sealed, NASH, training, **settings)
    assert sealed.steps == training.env_steps == settings.get("steps", sealed.steps)
    return sampled_welfare(sealed, NASH, policy, episodes) / best_possible(task, NASH).value


@pytest.mark.parametrize("env", [{"option": "taxi", "layout": "large5"}, {"option": "rg"}])
def test_it_nears_the_bound_from_its_own_steps_alone(env):
    assert share_of_bound(component("env", **env).build(0)) >= 0.99


def test_it_finds_the_fruit_trees_optimum():
    task = component("env", "ftn", depth=7, picks=5).build(0)
    assert share_of_bound(task, episodes=1, steps=10_001) == approx(1)


def test_it_nears_the_optimum_of_small_stochastic_tasks():
    for seed in range(5):
        task = random_task(seed, lowest=-(seed % 2), shift=seed % 3)
        policy = learned(task, NASH, steps=10_000)
        assert exact.expected_welfare(task, NASH, policy) >= 0.98 * exact.optimum(task, NASH), seed


def test_the_learner_is_given_no_path_to_the_task(monkeypatch):
    task, given = random_task(0), []
    for name, method in list(vars(Explorer).items()):
        if callable(method):

            def spy(*arguments, method=method):
                given.append(arguments)
                return method(*arguments)

            monkeypatch.setattr(Explorer, name, spy)
    component("algo", "explore_plan", steps=200).train(task, NASH, Training(0))

    assert len(given) > 10
    secrets, pending, visited = [*task.transitions, task.mask], [given], set()
    while pending:
        thing = pending.pop()
        if id(thing) not in visited and not isinstance(thing, type | ModuleType):
            visited.add(id(thing))
            assert not isinstance(thing, Task | Episodes)
            if isinstance(thing, np.ndarray):
                assert not any(np.shares_memory(thing, secret) for secret in secrets)
            pending += gc.get_referents(thing)


@pytest.mark.parametrize("steps", [1, 40])
def test_too_few_steps_still_give_legal_actions(steps):
    task = random_task(0, states=60, actions=4, horizon=20, lowest=-1)
    assert sampled_welfare(task, NASH, learned(task, NASH, steps=steps, effort=0.01), 50) >= 0


def test_training_continues_identically_from_a_checkpoint():
    class Keeping(Training):
        def checkpoint(self, state):
            if self.env_steps < 700:
                arrays = {name: array.copy() for name, array in state().items()}
                self.kept = arrays, self.rng.bit_generator.state, self.env_steps

    task, first, resumed = random_task(0, states=80, horizon=6), Keeping(0), Training(1)
    algorithm = component("algo", "explore_plan", steps=1500)
    expected = algorithm.train(task, NASH, first).arrays()
    resumed.restored, resumed.rng.bit_generator.state, resumed.env_steps = first.kept
    for name, array in algorithm.train(task, NASH, resumed).arrays().items():
        assert np.array_equal(array, expected[name])


def test_the_learned_model_holds_the_observed_frequencies_and_a_trap_for_the_unknown():
    counts = CountModel(TaskSpec(("a",), 2, 5, 1.0, np.zeros(1)))
    known, unknown = 0, 1
    counts.reserve(2)
    counts.states.starts[known] = 1
    next_states, rewards = np.array([unknown, ENDED, ENDED, ENDED]), np.array([[-2.0, 1, 1, 3]]).T
    counts.record(np.full(4, known), np.ones(4, np.int64), next_states, rewards)
    task = CountedTask(counts)
    assert task.mask.tolist() == [[False, True], [True, False]]
    assert task.transitions.probability.tolist() == [0.25, 0.5, 0.25, 1]
    assert task.transitions.reward.ravel().tolist() == [-2, 1, 3, -2]
    assert task.transitions.terminal.tolist() == [False, True, True, False]


def test_noisy_rewards_keep_their_mean_in_a_model_of_bounded_size():
    counts = CountModel(TaskSpec(("a",), 1, 5, 1.0, np.zeros(1)))
    counts.reserve(1)
    states, rewards = np.zeros(500, np.int64), np.random.default_rng(0).random((500, 1))
    counts.states.starts[0] = 1
    counts.record(states, states, states, rewards)
    transitions = CountedTask(counts).transitions
    assert len(transitions.reward) == 16
    assert transitions.probability @ transitions.reward == approx(rewards.mean())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_it_nears_the_bound_on_random_taxi_layouts(seed):
    assert share_of_bound(random_taxi(seed)) >= 0.98
