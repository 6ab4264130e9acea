"""A tighter bound, by Jensen's inequality on each branch of the first steps apart.

The relaxation may average an episode that serves one objective with one that serves another. Here
the choices and gambles that cannot be undone are played out exactly, and only what follows each of
them is relaxed.
"""

import numpy as np

from morlrun.arrays import BoolArray, FloatArray
from morlrun.dp.induction import Tick, return_extent, steps_that_matter
from morlrun.dp.lattice import Lattice, Leaves
from morlrun.dp.lattice_kernels import HIGH
from morlrun.dp.structure import Components, Subtask, reachable
from morlrun.dp.table import FINEST
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import ENDED
from morlrun.optimum.cuts import Cut
from morlrun.optimum.relaxation import cut_heights, relax
from morlrun.welfare.base import Welfare

_TRANSITIONS = 1_000_000
_RELAXED_LEAVES = 24
_WORK_PER_LEAF = 100_000_000
_MOST_OUTCOMES = 200_000  # of a task whose parts can be relaxed so many times
_LEAST_GAIN, _PATIENCE = 1e-4, 3
# With so few steps that matter, chance stays a large part of the return in any task.
_FEW_STEPS, _NEGLECTED = 100, 1e-2
_VANISHED = 1e-9  # of the discount


def branching_bound(
    task: TabularTask, welfare: Welfare, parts: Components, cut: Cut, tick: Tick
) -> float:
    """A proven bound, or infinity where branching would not help. `cut` is the relaxation's."""
    is_short = steps_that_matter(task, _NEGLECTED) <= _FEW_STEPS
    if (parts.n_endings < 2 and not is_short) or len(task.transitions.reward) > _MOST_OUTCOMES:
        return np.inf
    lattice = Lattice(task, FINEST * task.reward_scale, tick, None if is_short else parts.closed)
    depth = steps_that_matter(task, _VANISHED)
    while lattice.t < depth and lattice.outcomes.any() and lattice.grow(_TRANSITIONS):
        pass
    leaves = lattice.finish()
    unrelaxed, extent = leaves.state != ENDED, return_extent(task)
    values = np.where(unrelaxed, np.inf, welfare.value(leaves.high))
    _lower(values, task, welfare, cut, leaves, np.ones(task.n_states, np.bool_), tick)

    # Relax the leaf that the most hopeful policy relies on most, until that no longer helps.
    ceilings: list[float] = []
    seen_states = set()
    while True:
        ceilings.append(float(lattice.solve(values[:, None])[HIGH]))
        chance = np.where(unrelaxed, lattice.chances()[leaves.node], 0).clip(0)
        by_state = np.bincount(leaves.state[unrelaxed], chance[unrelaxed], task.n_states)
        fresh = [state for state in np.flatnonzero(by_state) if state not in seen_states]
        gain = ceilings[-1 - _PATIENCE] - ceilings[-1] if len(ceilings) > _PATIENCE else np.inf
        stalled = not fresh and gain <= _LEAST_GAIN * abs(ceilings[-1])
        if stalled or not chance.any() or len(ceilings) > _RELAXED_LEAVES:
            return ceilings[-1]
        if fresh:
            chance *= leaves.state == max(fresh, key=lambda state: by_state[state])
        # Evenly spread quantiles reach leaves of every kind, where the likeliest are all alike.
        quantile = (0.5 + len(ceilings) * (5**0.5 - 1) / 2) % 1
        leaf = int(np.searchsorted(np.cumsum(chance), quantile * chance.sum()))
        state, t = int(leaves.state[leaf]), int(leaves.t[leaf])
        onward = reachable(task, state)
        rest = Subtask(task, task.mask & onward[:, None], state, t, leaves.high[leaf])
        ceiling, _, cut = relax(rest, welfare, tick, _WORK_PER_LEAF, extent)
        _lower(values, task, welfare, cut, leaves, onward, tick)
        values[leaf], unrelaxed[leaf] = min(values[leaf], ceiling), False
        seen_states.add(state)


def _lower(
    values: FloatArray,
    task: TabularTask,
    welfare: Welfare,
    cut: Cut,
    leaves: Leaves,
    within: BoolArray,
    tick: Tick,
) -> None:
    """Bring the values of the leaves `within` `[states]`, which no action leaves, down to a cut."""
    rows = np.flatnonzero((leaves.state != ENDED) & within[leaves.state])
    if len(rows) and np.isfinite(cut.offset):
        allowed = task.mask & within[:, None]
        part = Subtask(task, allowed, int(leaves.state[rows[0]]), 0, task.shift)
        states = np.searchsorted(part.states, leaves.state[rows])
        places = leaves.t[rows], states, leaves.high[rows]
        heights = cut_heights(part, welfare, cut, *places, _WORK_PER_LEAF, tick)
        values[rows] = np.fmin(values[rows], heights)
