"""Several linear policies that take turns.

Each learns by `update.py`, beside this file, with its weighted sum as the welfare.
"""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from morlrun.algos.base import Policy, Training
from morlrun.algos.tabular.method import Method, weighted_sum
from morlrun.algos.tabular.q_learning import QLearning, Weights, require_one_for_each_objective
from morlrun.envs.base import Task
from morlrun.settings import Horizon
from morlrun.welfare.base import Welfare

_PERIODS = 32


class Mixture(QLearning):
    """Linear Q-learning policies that take turns."""

    steps_per_pair: ClassVar[int] = 200

    weights: Annotated[list[Weights], Field(min_length=1, max_length=1000)] | None
    period: Horizon | None

    def check(self, task: Task, welfare: Welfare) -> None:
        for weights in self.weights or []:
            require_one_for_each_objective(weights, task)
        super().check(task, welfare)

    def methods(self, task: Task, welfare: Welfare) -> list[Method]:
        return [weighted_sum(row) for row in self.weights or np.diag(1 / task.reward_scale)]

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        lengths = sorted({round(length) for length in np.geomspace(1, task.horizon, _PERIODS)})
        periods = lengths if self.period is None else [self.period]
        return self._trainer(task, welfare, training, periods).run()
