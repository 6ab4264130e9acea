"""The most expected welfare that any policy can have on a tabular task."""

import math
from typing import NamedTuple

from morlrun.dp.induction import Tick
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.optimum.menu import search_menu
from morlrun.optimum.relaxation import relax
from morlrun.welfare.base import Welfare


class Bound(NamedTuple):
    value: float
    exact: bool
    """Whether some policy is known to reach it."""


def best_possible(task: Task, welfare: Welfare, tick: Tick = lambda: None) -> Bound | None:
    """A proven upper bound on E[W(return)], or None without a model or a concave welfare.

    `tick` is called several times a second, and may raise to interrupt.
    """
    if not (isinstance(task, TabularTask) and welfare.concave):
        return None
    if task.menu is None:
        value, exact, _ = relax(task, welfare, tick)
    else:
        value, exact = search_menu(task.menu, task.shift, welfare, tick)
    return Bound(value, exact) if math.isfinite(value) else None
