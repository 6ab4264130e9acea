"""Welfare Q-learning: a vector Q-table, and actions that maximise the welfare of the return.

These are the settings. The algorithm is in `update.py`, beside this file.
"""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from morlrun.algos.base import Policy, Training
from morlrun.algos.tabular.method import UPDATES, Method
from morlrun.algos.tabular.q_learning import QLearning
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare


class WelfareQ(QLearning):
    """Tabular Q-learning that maximises the welfare of the return."""

    steps_per_pair: ClassVar[int] = 1000

    update: Literal["myopic", "immediate", "pseudo_sarsa"]
    stationary: bool
    accrual: Literal["discounted", "plain"]
    floor: Annotated[float, Field(ge=1e-9, le=1e9)]
    keep_best: bool

    def methods(self, task: Task, welfare: Welfare) -> list[Method]:
        # Nash ranks alike in any units, so each objective gets its own. The others compare sizes.
        units = task.reward_scale if welfare.is_scale_invariant else np.ones(len(task.objectives))
        floor = self.floor * float(np.min(task.reward_scale / units)) if welfare.clips else 0.0
        update, discounted = UPDATES.index(self.update), self.accrual == "discounted"
        return [Method(welfare.compiled(), units, floor, update, self.stationary, discounted)]

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        policy = self._untrained(task, self.methods(task, welfare))
        self._trainer(task, welfare, training).run(policy, self.keep_best)
        return policy
