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
        if self.weights is not None:
            return self._trainer(task, welfare, training).run()
        count = self.candidates or _CANDIDATES

        def candidate(scores: list[float], best: KeepBest) -> Method:
            """First weights that even out the scales, then any, then ones near the best."""
            rng, objectives = training.rng, len(task.objectives)
            if not scores:
                weights = 1 / task.reward_scale
            elif len(scores) > count // 2 and max(scores) > min(scores):
                weights = rng.lognormal(0, _NUDGE, objectives) / best.arrays["table0.units"]
            else:
                weights = rng.dirichlet(np.ones(objectives)) / task.reward_scale
            return weighted_sum(weights / weights.sum())

        return self._trainer(task, welfare, training, candidates=count).run(True, candidate)
