"""How large the lattice of a grid would be, estimated without building it."""

import math

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.dp.lattice import STEP_COST
from morlrun.dp.table import FINEST
from morlrun.envs.model import TabularTask

_FINEST_POWER = -10  # of two: the first grid after the exact one
_HUGE = 1e18


def bytes_needed(task: TabularTask, transitions: float) -> float:
    """What the lattice keeps, and the work arrays of a step that may hold half of it."""
    return transitions * (60 + 32 * len(task.objectives))


def grids_down_to(task: TabularTask, coarsest: float) -> FloatArray:
    """Cells `[grids, objectives]`, from the finest up to `coarsest` times the largest reward."""
    shares = np.append(FINEST, 2.0 ** np.arange(_FINEST_POWER, math.log2(coarsest) + 0.25, 0.5))
    return np.outer(shares, task.reward_scale)


def finest_grid(task: TabularTask, coarsest: float, steps: int, room: float) -> FloatArray | None:
    """The cell `[objectives]` of the finest grid that should fit in `room` transitions, if any."""
    cells = grids_down_to(task, coarsest)
    fits = estimate_transitions(task, cells, steps, room) <= room
    return cells[fits.argmax()] if fits.any() else None


def _ranges(first: IntArray, end: IntArray) -> tuple[IntArray, IntArray]:
    """Every index of the ranges `first[i]:end[i]` in turn, after the i that each belongs to."""
    counts = end - first
    owner = np.repeat(np.arange(len(first)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


def _units(task: TabularTask) -> FloatArray:
    """`[objectives]`: what every sum of rewards is a multiple of, or 0."""
    thousandths = 1000 * task.transitions.reward
    whole = np.round(np.clip(thousandths, -1e15, 1e15))
    regular = np.isclose(thousandths, whole, rtol=1e-12, atol=0).all(axis=0) & (task.gamma == 1)
    return np.where(regular, np.gcd.reduce(whole.astype(np.int64), axis=0) / 1000, 0.0)


def estimate_transitions(
    task: TabularTask, cells: FloatArray, steps: int, limit: float
) -> FloatArray:
    """`[grids]`, for `cells` `[grids, objectives]`. Counting stops once all are past `limit`.

    A state has no more nodes than there are paths to it, cells in the range of its accrued
    rewards, or (without discount) multisets of rewards.
    """
    offsets, next_state, _, reward, terminal = task.transitions
    width, units = len(task.objectives), _units(task)
    spacing = np.maximum(cells, units) / task.reward_scale
    pieces = 2.0 ** np.einsum("xo,go->g", reward != 0, (cells > units) / len(reward))
    pays = np.count_nonzero(reward, axis=1) > 0
    fingerprints = np.einsum("xo,o->x", reward[pays], np.sqrt(np.arange(width) + np.pi))
    kinds = len(np.unique(fingerprints))

    # The greatest sums so far, by state: of each reward, its negative, all together, and payments.
    states, paths = np.unique(task.starts), np.ones(len(np.unique(task.starts)))
    most, totals = np.zeros((len(states), 2 * width + 2)), np.zeros(len(cells))
    for t in range(steps):
        first, end = offsets[states * task.n_actions], offsets[(states + 1) * task.n_actions]
        spans = most[:, :width] + most[:, width:-2]
        slack = (most[:, -2] + most[:, width:-2].sum(axis=1))[:, None]
        box, simplex = np.ones((2, len(states), len(cells)))
        for i in range(width):
            box = np.minimum(box * (spans[:, i, None] / spacing[:, i] + 1), _HUGE)
            simplex = np.minimum(simplex * (slack / spacing[:, i] + i + 1) / (i + 1), _HUGE)
        in_cells = np.minimum(box, simplex)
        nodes = np.where(in_cells < paths[:, None], in_cells * pieces, paths[:, None])
        totals += ((end - first)[:, None] * nodes).sum(axis=0) + STEP_COST
        owner, outcomes = _ranges(first, end)
        order = np.flatnonzero(~terminal[outcomes])
        if totals.min() > limit or not len(order):
            break
        order = order[next_state[outcomes[order]].argsort(kind="stable")]
        owner, outcomes = owner[order], outcomes[order]
        paid = task.gamma**t * reward[outcomes] / task.reward_scale
        gains = np.column_stack((paid, -paid, paid.sum(axis=1), pays[outcomes]))
        groups = np.flatnonzero(np.diff(next_state[outcomes], prepend=-1))
        states = next_state[outcomes[groups]].astype(np.int64)
        most = np.maximum.reduceat(most[owner] + gains, groups)
        paths = np.minimum(np.add.reduceat(paths[owner], groups), _HUGE)
        if task.gamma == 1:
            counts, which = np.unique(most[:, -1].astype(int), return_inverse=True)
            multisets = [min(math.comb(kinds + count, count), _HUGE) for count in counts.tolist()]
            paths = np.minimum(paths, np.array(multisets, np.float64)[which])
    return totals
