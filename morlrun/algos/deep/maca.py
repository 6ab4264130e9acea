"""`algo=maca`: the multi-objective actor-critic with attention.

The update is in `maca_update.py`.
"""

from typing import TYPE_CHECKING, Literal

import numpy as np

from morlrun.algos.deep.train import OffPolicy, Strength
from morlrun.envs.base import Task
from morlrun.settings import Probability
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.encoder import ObservationEncoder
    from morlrun.algos.deep.learner import Learner


class Maca(OffPolicy):
    """An actor-critic block for each objective, under a global attention layer."""

    temperature: Strength
    merge: Probability
    attention: bool
    criterion: Literal["episode", "mean"]

    def ensemble_size(self, task: Task) -> int:
        return len(task.objectives)

    def learner(
        self, encoder: "ObservationEncoder", welfare: Welfare, rng: np.random.Generator
    ) -> "Learner":
        from morlrun.algos.deep.maca_update import MacaLearner

        return MacaLearner(
            self,
            encoder,
            welfare,
            rng,
            temperature=self.temperature,
            merge=self.merge,
            attention=self.attention,
            criterion=self.criterion,
        )
