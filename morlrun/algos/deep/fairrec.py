"""`algo=fairrec`: FairRec, of Liu et al.

The update is in `fairrec_update.py`.
"""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from morlrun.algos.deep.train import OffPolicy, Strength
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.encoder import ObservationEncoder
    from morlrun.algos.deep.learner import Learner


class FairRec(OffPolicy):
    """DDPG on one reward that pays more for under-served groups."""

    noise: Strength
    recent: Annotated[int, Field(ge=1, le=100)]
    fairness_bonus: Strength

    def learner(
        self, encoder: "ObservationEncoder", welfare: Welfare, rng: np.random.Generator
    ) -> "Learner":
        from morlrun.algos.deep.fairrec_update import FairRecLearner

        return FairRecLearner(
            self, encoder, rng, noise=self.noise, recent=self.recent, bonus=self.fairness_bonus
        )
