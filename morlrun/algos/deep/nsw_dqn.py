"""`algo=nsw_dqn`: welfare Q-learning with a neural network.

The update is in `nsw_dqn_update.py`.
"""

from typing import TYPE_CHECKING, ClassVar

from morlrun.algos.deep.train import OffPolicy, Share
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec


class NswDqn(OffPolicy):
    """It shares the actor-critics' training loop; its Q network stands in for the actor."""

    # Welfare values are not log-probabilities, so sampling from them is not a setting here.
    greedy: ClassVar[bool] = True  # type: ignore[misc]

    exploration: Share
    floor: Share

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.nsw_dqn_update import NswDqnLearner

        return NswDqnLearner(self, spec, welfare, self.exploration, self.floor)
