"""`algo=fairrec`: FairRec, of Liu et al.

The update is in `fairrec_update.py`.
"""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from morlrun.algos.deep.train import OffPolicy, Strength
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec


class FairRec(OffPolicy):
    """DDPG on one reward that pays more for under-served groups."""

    noise: Strength
    recent: Annotated[int, Field(ge=1, le=100)]
    fairness_bonus: Strength

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.fairrec_update import FairRecLearner

        return FairRecLearner(self, spec, self.noise, self.recent, self.fairness_bonus)
