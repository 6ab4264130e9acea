"""`algo=mocac`: the multi-objective categorical actor-critic of Reymond et al. (2023).

The update is in `mocac_update.py`.
"""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from morlrun.algos.deep.train import OnPolicy
from morlrun.envs.base import Task
from morlrun.errors import NotApplicableError
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec

MAX_JOINT_ATOMS = 16_384


class Mocac(OnPolicy):
    """A critic of the joint distribution of the return, and the expected welfare under it."""

    atoms: Annotated[int, Field(ge=2, le=1000)]

    def check(self, task: Task, welfare: Welfare) -> None:
        count = len(task.objectives)
        if self.atoms**count > MAX_JOINT_ATOMS:
            fitting = int(MAX_JOINT_ATOMS ** (1 / count) + 1e-9)
            mend = f"atoms={fitting} or " if fitting >= 2 else ""
            raise NotApplicableError(
                f"mocac's critic needs {self.atoms}^{count} atoms for {count} objectives, past the "
                f"limit of {MAX_JOINT_ATOMS:,}; use {mend}algo=maca"
            )
        super().check(task, welfare)

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.mocac_update import MocacLearner

        return MocacLearner(self, spec, welfare, self.atoms)
