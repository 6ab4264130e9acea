"""`algo=motiac`: multi-objective actor-critics.

The update is in `motiac_update.py`.
"""

from typing import TYPE_CHECKING

from morlrun.algos.deep.train import OnPolicy, Strength
from morlrun.envs.base import Task
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec


class Motiac(OnPolicy):
    """A worker for each objective updates one global policy, with adaptive weights."""

    sharpness: Strength

    def ensemble_size(self, task: Task) -> int:
        return len(task.objectives)

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.motiac_update import MotiacLearner

        return MotiacLearner(self, spec, self.sharpness)
