"""Welfare Q-learning: a vector Q-table, and actions that maximise the welfare of the return.

These are the settings. The published algorithm is in `update.py`, beside this file, and the
default way to apply its update is in `replay.py`.
"""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from morlrun.algos.base import Policy, Training
from morlrun.algos.selection import KeepBest
from morlrun.algos.tabular.method import PSEUDO_SARSA, UPDATES, Method, is_minimum
from morlrun.algos.tabular.q_learning import QLearning
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare
from morlrun.welfare.kinds import EGALITARIAN, GINI

# Where it is null, each round of replay takes the next, in units of the smallest reward scale.
# GGF alone can settle for leaving out two objectives, since raising either one gains little.
_TEMPERATURES = {
    EGALITARIAN: (0.3, 0.3, 1.0, 1.0, 0.1, 0.3, 0.3, 0.1),
    GINI: (0.0, 0.3, 0.0, 0.0, 0.3, 0.0, 0.0, 0.0),
}


class WelfareQ(QLearning):
    """Tabular Q-learning that maximises the welfare of the return."""

    steps_per_pair: ClassVar[int] = 1000

    update: Literal["myopic", "immediate", "pseudo_sarsa"] | None
    stationary: bool
    accrual: Literal["discounted", "plain"]
    floor: Annotated[float, Field(ge=1e-9, le=1e9)]
    temperature: Annotated[float, Field(ge=0, le=1e9)] | None
    ensemble_size: Annotated[int, Field(ge=1, le=100)] | None
    keep_best: bool

    def _online_settings(self) -> list[str]:
        published = {"stationary=true": self.stationary, "accrual=plain": self.accrual == "plain"}
        return super()._online_settings() + [name for name in published if published[name]]

    @model_validator(mode="after")
    def _an_ensemble_differs(self) -> Self:
        varied = self.replays and self.update in (None, "pseudo_sarsa")
        if (self.ensemble_size or 1) > 1 and not varied:
            raise ValueError(
                "an ensemble's tables differ only with replay and update=pseudo_sarsa; "
                "use those, or leave out ensemble_size"
            )
        return self

    @property
    def _may_count_steps(self) -> bool:
        return not self.stationary

    def _ensemble_size(self, method: Method) -> int | None:
        # Only a check can tell whether an ensemble helps, and only pseudo-SARSA varies its tables.
        may_help = self.keep_best and method.update == PSEUDO_SARSA and not method.linear
        return self.ensemble_size or (None if may_help else 1)

    def methods(self, task: Task, welfare: Welfare) -> list[Method]:
        compiled = welfare.compiled()
        # Nash ranks alike in any units, so each objective gets its own. The others compare sizes.
        units = task.reward_scale if welfare.is_scale_invariant else np.ones(len(task.objectives))
        unit = float(np.min(task.reward_scale / units))
        # Online, the myopic rule is the steadier, except that it leaves a minimum near 0.
        update = "pseudo_sarsa" if self.replays or is_minimum(compiled) else "myopic"
        method = Method(
            welfare=compiled,
            units=units,
            floor=self.floor * unit if welfare.clips else 0.0,
            temperature=(self.temperature or 0.0) * unit,
            update=UPDATES.index(self.update or update),
            stationary=self.stationary,
            discounted=self.accrual == "discounted",
        )
        return [method]

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        (method,), trainer = self.methods(task, welfare), self._trainer(task, welfare, training)
        kind = EGALITARIAN if is_minimum(method.welfare) else method.welfare.kind
        if not (self.replays and self.temperature is None and kind in _TEMPERATURES):
            return trainer.run(self.keep_best)

        def softened(scores: list[float], _: KeepBest) -> Method:
            temperature = _TEMPERATURES[kind][len(scores) % len(_TEMPERATURES[kind])]
            return method._replace(temperature=temperature * float(task.reward_scale.min()))

        return trainer.run(self.keep_best, softened)
