"""`algo=ppo` and `algo=eupg`: policy gradients for any welfare, with any kind of action.

The update is in `ppo_update.py`.
"""

from functools import partial
from itertools import islice

import numpy as np

from morlrun.algos.base import Policy, Training
from morlrun.algos.deep.action_scale import search_scale
from morlrun.algos.deep.ppo_settings import PpoSettings
from morlrun.algos.deep.train import welfare_curves
from morlrun.algos.rollout import play
from morlrun.arrays import NamedArrays
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare

CURVE_POINTS = 50
# A checkpoint cannot hold a running episode, so all restart at one: rarely, and by counted steps.
HORIZONS_A_CHECKPOINT, FEWEST_STEPS_A_CHECKPOINT = 4, 512
CHECK_SHARE = 0.05  # of `steps`, at most, for choosing between the best action and sampling
SEARCH_SHARE = 0.1  # of `steps`, at most, for the scale of actions without two limits
CHECK_MARGIN = 1.2  # as those episodes may be longer than the mean
FEWEST_CHECKS, MOST_CHECKS = 4, 128  # episodes of each
SHORT_EPISODE = 100  # steps; in a longer one, discrete actions are sampled unless checked
LONGEST_CHECK = 1000  # steps of one; more short episodes judge better than a few long ones


class Ppo(PpoSettings):
    """Proximal policy optimisation of the welfare of each episode, or of the mean return."""

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        from morlrun.algos.deep.auto_reset import AutoReset
        from morlrun.algos.deep.networks import arrays_of, restore
        from morlrun.algos.deep.ppo_update import PpoLearner

        rng, count = training.rng, self.n_envs()
        weights_rng = rng if training.restored is None else np.random.default_rng(0)
        learner = PpoLearner(self, task, welfare, weights_rng, training.device)
        if training.restored is not None:
            restore(learner, training.restored)
        elif task.action_box is not None:
            scale = search_scale(task, welfare, training, int(SEARCH_SHARE * self.steps))
            learner.actor.scale.copy_(learner.actor.encoder.tensor(scale))

        def steps_left() -> int:
            length = min(learner.mean_length, LONGEST_CHECK)
            reserved = 2 * self._n_checks(length) * length
            return self.steps - training.env_steps - int(CHECK_MARGIN * reserved)

        period = count * max(HORIZONS_A_CHECKPOINT * task.horizon, FEWEST_STEPS_A_CHECKPOINT)
        while steps_left() >= count:
            envs = AutoReset(task, count, rng, self.rollout_steps is None, self.pairs_envs())
            checkpoint_at, returns = training.env_steps + period, []
            while steps_left() >= count and training.env_steps < checkpoint_at:
                progress = training.env_steps / self.steps
                batch = learner.collect(
                    envs, steps_left(), rng, partial(training.advance, 0, progress)
                )
                training.advance(int(batch.outcomes.live.sum()), progress)
                learner.update(batch, progress, rng)
                returns += list(batch.outcomes.accrued[batch.outcomes.complete])
                due = training.env_steps * CURVE_POINTS // self.steps > progress * CURVE_POINTS
                # A point just before the last would leave too few episodes for that one.
                due &= steps_left() * CURVE_POINTS > self.steps
                if returns and (due or steps_left() < count):
                    training.log(**welfare_curves(welfare, np.array(returns)))
                    returns = []
            del envs
            training.checkpoint(lambda: arrays_of(learner))

        weights = arrays_of(learner.actor)
        greedy = self._acts_greedily(task, welfare, weights, learner.mean_length, training)
        return self.load(task, welfare, weights | {"greedy": np.array([greedy])})

    def _n_checks(self, mean_length: float) -> int:
        """How many episodes each way of acting plays at the end; 0 if too few would fit."""
        count = min(int(CHECK_SHARE * self.steps / (2 * CHECK_MARGIN * mean_length)), MOST_CHECKS)
        return count if self.greedy is None and count >= FEWEST_CHECKS else 0

    def _acts_greedily(
        self, task: Task, welfare: Welfare, weights: NamedArrays, length: float, training: Training
    ) -> bool:
        """Whether the best action beats sampling: it is more precise, but can circle for ever."""
        count, seed = self._n_checks(min(length, LONGEST_CHECK)), training.rng.integers(2**63)
        if count == 0:
            may_circle = task.action_box is None and length > SHORT_EPISODE
            unchecked = self.criterion == "episode" and not may_circle
            return unchecked if self.greedy is None else self.greedy
        scores = {}
        for greedy in (False, True):
            # Episodes that outlast their steps are judged as they stand: outlasting may be a merit.
            budget = (self.steps - training.env_steps) // (1 if greedy else 2)
            policy = self.load(task, welfare, weights | {"greedy": np.array([greedy])})
            episodes = task.start(count, np.random.default_rng(seed), "validation")
            returns = task.shift[None]
            for step in islice(play(policy, task, episodes, training.rng, budget), LONGEST_CHECK):
                training.advance(int(step.live.sum()), 1)
                returns = step.accrued
            judged = returns if self.criterion == "episode" else returns.mean(axis=0)
            scores[greedy] = float(welfare.value(judged).mean())
        return scores[True] >= scores[False]

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        from morlrun.algos.deep.ppo_actor import PpoPolicy

        return PpoPolicy(task, self.hidden, self.criterion == "episode", arrays)
