"""The most expected welfare that any policy can have on a tabular task."""

import math
from typing import NamedTuple

from morlrun.dp.induction import Tick
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.optimum.menu import search_menu
from morlrun.optimum.relaxation import relax
from morlrun.welfare.base import Welfare

EXACT_TRANSITIONS = 30_000_000
"""The work allowed for the exact optimum: about a second."""

_GRID_TRANSITIONS = 20_000_000
_COARSEST_GRID = 1 / 8  # of the largest reward; a coarser one rounds up by more than it gains
_LONGEST_GRID = 200
_EXACT_WITHIN = 1e-7


class Bound(NamedTuple):
    value: float
    exact: bool
    """Whether some policy is known to reach it."""


def best_possible(task: Task, welfare: Welfare, tick: Tick = lambda: None) -> Bound | None:
    """The optimum of E[W(return)], or else a proven upper bound on it.

    None without a model, or where a welfare that is not concave is too costly to solve exactly.
    `tick` is called several times a second, and may raise to interrupt.
    """
    if not isinstance(task, TabularTask):
        return None
    if task.menu is not None and welfare.concave:
        bound = Bound(*search_menu(task.menu, task.shift, welfare, tick))
    else:
        bound = _bound_of_model(task, welfare, tick)
    return bound if math.isfinite(bound.value) else None


def _bound_of_model(task: TabularTask, welfare: Welfare, tick: Tick) -> Bound:
    """The first method that is exact, or else the least of all that apply."""
    # A menu needs none of these, nor the part of scipy that they load.
    from morlrun.dp.grids import finest_grid
    from morlrun.dp.lattice import solve_exactly, solve_lattice
    from morlrun.dp.structure import components
    from morlrun.optimum.branching import branching_bound
    from morlrun.optimum.losses import bound_with_losses

    relaxed = relax(task, welfare, tick) if welfare.concave else None
    if relaxed and (relaxed.reached or welfare.is_linear):
        return Bound(relaxed.ceiling, relaxed.reached)
    parts = components(task)
    solution = solve_exactly(task, welfare, parts, EXACT_TRANSITIONS, tick)
    if solution and solution.error <= _EXACT_WITHIN * abs(solution.ceiling):
        return Bound(solution.ceiling, True)
    if not relaxed:
        return Bound(math.inf, False)
    if not solution and task.horizon <= _LONGEST_GRID:
        cell = finest_grid(task, _COARSEST_GRID, task.horizon, _GRID_TRANSITIONS)
        if cell is not None:
            solution = solve_lattice(task, welfare, cell, task.horizon, _GRID_TRANSITIONS, tick)
    ceilings = [
        relaxed.ceiling,
        solution.ceiling if solution else math.inf,
        branching_bound(task, welfare, parts, relaxed.cut, tick),
        bound_with_losses(task, welfare, tick),
    ]
    return Bound(min(ceilings), False)
