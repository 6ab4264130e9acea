"""`algo=plan`: a near-optimal policy from the task's model. `planner.Planner` holds the method."""

from typing import Annotated, ClassVar

from pydantic import Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.arrays import NamedArrays
from morlrun.envs.base import Capability, Task
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import Welfare

Effort = Annotated[float, Field(ge=0.01, le=100)]
"""A multiple of the usual work of the searches."""


class Plan(Algorithm):
    needs: ClassVar[frozenset[Capability]] = frozenset({Capability.MODEL})

    effort: Effort

    def check(self, task: Task, welfare: Welfare) -> None:
        from morlrun.algos.planning.base_policies import require_policies_fit

        assert isinstance(task, TabularTask)
        require_policies_fit(task)

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        from morlrun.algos.planning.planner import Planner

        assert isinstance(task, TabularTask)
        return Planner(
            task, welfare, self.effort, training.rng, lambda: training.advance(0, 0.5)
        ).plan()

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        from morlrun.algos.planning.planner import PlannedPolicy

        assert isinstance(task, TabularTask)
        return PlannedPolicy.load(task, welfare, arrays)
