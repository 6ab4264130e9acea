"""Q-learning on a weighted sum of the objectives, with a search for the best weights.

The update is that of `update.py`, beside this file, with the sum as the welfare.
"""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from morlrun.algos.base import Policy, Training
from morlrun.algos.selection import KeepBest
from morlrun.algos.tabular.method import Method, weighted_sum
from morlrun.algos.tabular.q_learning import QLearning, Weights, require_one_for_each_objective
from morlrun.arrays import FloatArray, prefixed, section
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare

_CANDIDATES = 24
_NUDGE = 0.3  # the standard deviation of a weight's logarithm, around the best so far


class LinearQ(QLearning):
    """Tabular Q-learning on a weighted sum, with a search for the weights."""

    steps_per_pair: ClassVar[int] = 200

    weights: Weights | None
    candidates: Annotated[int, Field(ge=1, le=1000)] | None

    @model_validator(mode="after")
    def _given_or_searched(self) -> Self:
        if self.weights is not None and self.candidates is not None:
            raise ValueError(
                "candidates is the size of a search for weights; give only one of them"
            )
        return self

    def check(self, task: Task, welfare: Welfare) -> None:
        if self.weights is not None:
            require_one_for_each_objective(self.weights, task)
        super().check(task, welfare)

    def methods(self, task: Task, welfare: Welfare) -> list[Method]:
        return [weighted_sum(self.weights or np.ones(len(task.objectives)))]

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        if self.weights is None:
            return self._search(task, welfare, training)
        policy = self._untrained(task, self.methods(task, welfare))
        self._trainer(task, welfare, training).run(policy)
        return policy

    def _search(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        """Train a policy for each candidate's weights, and keep the one with the best welfare."""
        trainer, count = self._trainer(task, welfare, training), self.candidates or _CANDIDATES
        best, scores = KeepBest(prefer_later=False), []
        if training.restored is not None:
            best.restore(section("best", training.restored))
            scores = training.restored["scores"].tolist()
        for number in range(len(scores), count):
            refine = number > count // 2 and max(scores) > min(scores)
            weights = _candidate(task, best, refine, training.rng)
            policy = self._untrained(task, [weighted_sum(weights)])
            scores.append(trainer.trial(policy, (number / count, (number + 1) / count)))
            best.offer(scores[-1], (policy.arrays() | {"weights": weights}).copy)
            training.log(welfare=max(scores))
            training.checkpoint(
                lambda: {"scores": np.array(scores)} | prefixed("best", best.state())
            )
        return self.load(task, welfare, best.arrays)


def _candidate(task: Task, best: KeepBest, refine: bool, rng: np.random.Generator) -> FloatArray:
    """First weights that even out the objectives' scales, then any, then ones near the best."""
    count = len(task.objectives)
    if not best.arrays:
        weights = 1 / task.reward_scale
    elif refine:
        weights = best.arrays["weights"] * rng.lognormal(0, _NUDGE, count)
    else:
        weights = rng.dirichlet(np.ones(count)) / task.reward_scale
    return np.asarray(weights / weights.sum())
