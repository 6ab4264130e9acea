"""`algo=mcsp`: MCSP, of Nguyen et al. (2021).

The update is in `a2c.py`.
"""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from morlrun.algos.deep.train import OnPolicy
from morlrun.envs.base import Task
from morlrun.errors import UserError
from morlrun.welfare.base import Welfare

if TYPE_CHECKING:
    from morlrun.algos.deep.learner import Learner
    from morlrun.algos.deep.networks import NetworkSpec


class Mcsp(OnPolicy):
    """Multi-Critic Single Policy: fixed weights on each objective's advantage."""

    weights: list[Annotated[float, Field(ge=0, le=1e9)]] | None

    def ensemble_size(self, task: Task) -> int:
        return len(task.objectives)

    def check(self, task: Task, welfare: Welfare) -> None:
        super().check(task, welfare)
        weights, count = self.weights, len(task.objectives)
        if weights is not None and (len(weights) != count or not any(weights)):
            raise UserError(
                f"weights={weights} does not fit the {count} objectives; give one weight for each, "
                "not all 0"
            )

    def learner(self, spec: "NetworkSpec", welfare: Welfare) -> "Learner":
        from morlrun.algos.deep.a2c import A2cLearner

        return A2cLearner(self, spec, self.weights)
