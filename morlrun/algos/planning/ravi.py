"""`algo=ravi`: reward-aware value iteration (Peng, Tian and Fain, AAMAS 2025).

`morlrun.dp.lattice` holds the value iteration.
"""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from morlrun.algos.base import Algorithm, Policy, Training
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays
from morlrun.envs.base import Capability, Task
from morlrun.envs.model import TabularTask
from morlrun.errors import NotApplicableError
from morlrun.limits import require_memory
from morlrun.welfare.base import Welfare

_COARSEST = 0.25
_MEND = "use algo=plan, or try a shorter horizon, a wider grid or a higher max_transitions"


class GridPolicy(Policy):
    def __init__(self, table: NamedArrays) -> None:
        from morlrun.dp.table import ActionTable

        self._table = ActionTable(**table)

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        from morlrun.dp.table import MISSING, look_up_rows

        actions = look_up_rows(self._table, observation, accrued, t)
        # Only a history that the policy itself never makes is missing from its table.
        return np.where(actions == MISSING, mask.argmax(axis=1), actions)

    def arrays(self) -> NamedArrays:
        return self._table._asdict()


class Ravi(Algorithm):
    needs: ClassVar[frozenset[Capability]] = frozenset({Capability.MODEL})

    grid: Annotated[float, Field(gt=0, le=1e100)] | None
    max_transitions: Annotated[int, Field(ge=10_000, le=2_000_000_000)]

    def check(self, task: Task, welfare: Welfare) -> None:
        assert isinstance(task, TabularTask)
        self._cell(task)

    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        from morlrun.dp.lattice import solve_lattice

        assert isinstance(task, TabularTask)
        cell, room = self._cell(task), 2 * self.max_transitions
        solution = solve_lattice(
            task, welfare, cell, task.horizon, room, lambda: training.advance(0, 0.5)
        )
        if solution is None:
            raise self._too_large()
        training.report(grid_error=solution.error)
        return GridPolicy(solution.lattice.table()._asdict())

    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        return GridPolicy(arrays)

    def _cell(self, task: TabularTask) -> FloatArray:
        """`[objectives]`: the grid that was asked for, or else the finest that fits."""
        from morlrun.dp.grids import bytes_needed, estimate_transitions, grids_down_to

        cells = grids_down_to(task, _COARSEST)
        if self.grid is not None:
            cells = np.maximum(cells[:1], self.grid)
        sizes = estimate_transitions(task, cells, task.horizon, self.max_transitions)
        if sizes.min() > self.max_transitions:
            raise self._too_large()
        finest = (sizes <= self.max_transitions).argmax()
        require_memory(bytes_needed(task, sizes[finest]), "ravi", _MEND, NotApplicableError)
        return np.asarray(cells[finest])

    def _too_large(self) -> NotApplicableError:
        return NotApplicableError(
            f"ravi's table of steps, states and accrued rewards would pass "
            f"max_transitions={self.max_transitions:,}; {_MEND}"
        )
