"""`algo=nsw_dqn`: welfare Q-learning with a neural network.

The update is in `nsw_dqn_update.py`.
"""

from typing import TYPE_CHECKING, ClassVar

from morlrun.algos.deep.train import OffPolicy, Share
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec

LONG_CHECK_EPISODES, LONG_CHECK = 4, 4


class NswDqn(OffPolicy):
    """It shares the actor-critics' training loop; its Q networks stand in for the actor."""

    # Welfare values are not log-probabilities, so sampling from them is not a setting here.
    greedy: ClassVar[bool] = True  # type: ignore[misc]

    exploration: Share
    floor: Share
    stationary: bool

    def ensemble_size(self, task: Task) -> int:
        return 2

    def check_size(self, task: Task) -> tuple[int, int]:
        """Where training episodes are cut, a check plays fewer and longer ones.

        Short ones would not show how a policy takes turns between the objectives.
        """
        if self.episode_limit(task) == task.horizon:
            return super().check_size(task)
        return LONG_CHECK_EPISODES, min(task.horizon, LONG_CHECK * self.episode_limit(task))

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.nsw_dqn_update import NswDqnLearner

        return NswDqnLearner(self, spec, welfare, self.exploration, self.floor, self.stationary)
