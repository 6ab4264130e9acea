"""Value iteration over step, state and accrued reward on a grid, where they can be reached.

A node is a state and a grid cell, and keeps the smallest box that holds every accrued reward it
stands for. A box that a reward pushes across an edge is cut in pieces. The best and the worst piece
bracket the true value, and the bracket closes wherever no two different sums share a cell.
"""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.dp.induction import Tick
from morlrun.dp.table import CELL_OFFSET, ActionTable, keys_of, table_of
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import Welfare

_EDGE_GAP = 1e-7  # of a cell: keeps a piece on its own side of an edge
_ROUNDING = 1e-10


class Solution(NamedTuple):
    table: ActionTable
    guaranteed: float
    """The table's policy has at least this expected welfare."""
    ceiling: float
    """No policy has more."""

    @property
    def error(self) -> float:
        """The most that the policy can fall short of the optimum; 0 if only by rounding."""
        gap = abs(self.ceiling - self.guaranteed)
        return gap if gap > _ROUNDING * abs(self.ceiling) else 0.0


class _Nodes(NamedTuple):
    states: IntArray  # -1 once the episode is over
    low: FloatArray  # [nodes, objectives]
    high: FloatArray


class _Layer(NamedTuple):
    """Each acting node has choices, each choice outcomes, and each outcome pieces, in order."""

    keys: IntArray  # [nodes]
    ended: FloatArray  # [(low, middle, high), nodes]: the welfare, where the episode is over
    node: IntArray  # [choices]
    action: IntArray  # [choices]
    choice: IntArray  # [outcomes]
    probability: FloatArray  # [outcomes]
    outcome: IntArray  # [pieces]
    share: FloatArray  # [pieces]
    child: IntArray  # [pieces]


def ranges(first: IntArray, end: IntArray) -> tuple[IntArray, IntArray]:
    """Every index of the ranges `first[i]:end[i]` in turn, after the i that each belongs to."""
    counts = end - first
    owner = np.repeat(np.arange(len(first), dtype=np.int32), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


def firsts(owner: IntArray) -> IntArray:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.diff(owner, prepend=-1))


def _split(
    low: FloatArray, high: FloatArray, cell: FloatArray, room: float
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray] | None:
    """Cut boxes at the cells' edges: each piece's box of origin, share of it, and corners."""
    origin, share = np.arange(len(low), dtype=np.int32), np.ones(len(low))
    for objective in np.flatnonzero((high > low).any(axis=0)):
        bottom, top = low[:, objective], high[:, objective]
        edge = (np.floor(top / cell[objective] + CELL_OFFSET) - CELL_OFFSET) * cell[objective]
        crosses = bottom < edge
        if len(low) + np.count_nonzero(crosses) > room:
            return None
        bottom, top, edge = bottom[crosses], top[crosses], edge[crosses]
        below, gap = (edge - bottom) / (top - bottom), _EDGE_GAP * cell[objective]
        lower = np.flatnonzero(crosses) + np.arange(len(edge))
        copies = 1 + crosses
        origin, share = origin.repeat(copies), share.repeat(copies)
        low, high = low.repeat(copies, axis=0), high.repeat(copies, axis=0)
        high[lower, objective] = np.maximum(edge - gap, bottom)
        low[lower + 1, objective] = np.minimum(edge + gap, top)
        share[lower] *= below
        share[lower + 1] *= 1 - below
    return origin, share, low, high


def _merge(pieces: _Nodes, cell: FloatArray) -> tuple[_Nodes, IntArray, IntArray]:
    """The nodes in the order of their keys, those keys, and each piece's node."""
    keys = keys_of(pieces.states, (pieces.low + pieces.high) / 2, cell)
    order = keys.argsort()
    keys = keys[order]
    is_first = np.append(True, keys[1:] != keys[:-1])
    first, node = np.flatnonzero(is_first), np.empty(len(keys), np.int32)
    node[order] = np.cumsum(is_first) - 1
    low = np.minimum.reduceat(pieces.low[order], first)
    high = np.maximum.reduceat(pieces.high[order], first)
    return _Nodes(pieces.states[order[first]], low, high), keys[first], node


def _ended(nodes: _Nodes, welfare: Welfare) -> FloatArray:
    values, over = np.zeros((3, len(nodes.states))), nodes.states < 0
    low, high = nodes.low[over], nodes.high[over]
    values[:, over] = welfare.value([low, (low + high) / 2, high])
    return values


def _back_up(layer: _Layer, later: FloatArray) -> tuple[FloatArray, IntArray]:
    """The nodes' three values, and each acting node's choice: the best by the middle value."""
    by_outcome, by_choice, by_node = map(firsts, (layer.outcome, layer.choice, layer.node))
    low, middle, high = (
        np.add.reduceat(layer.probability * gather.reduceat(pieces, by_outcome), by_choice)
        for gather, pieces in (
            (np.minimum, later[0, layer.child]),
            (np.add, later[1, layer.child] * layer.share),
            (np.maximum, later[2, layer.child]),
        )
    )
    best, values = np.lexsort((-middle, layer.node))[by_node], layer.ended
    values[:, layer.node[best]] = low[best], middle[best], np.maximum.reduceat(high, by_node)
    return values, best


def solve_lattice(
    task: TabularTask, welfare: Welfare, cell: FloatArray, steps: int, room: float, tick: Tick
) -> Solution | None:
    """The best policy for the first `steps` steps, or None past `room` transitions."""
    offsets, next_state, probability, reward, terminal = task.transitions
    shift = np.tile(task.shift, (len(task.starts), 1))
    nodes, keys, roots = _merge(_Nodes(task.starts, shift, shift), cell)
    layers: list[_Layer] = []
    while (nodes.states >= 0).any():
        t, acting = len(layers), np.flatnonzero(nodes.states >= 0).astype(np.int32)
        pairs = nodes.states[acting] * task.n_actions
        if (offsets[pairs + task.n_actions] - offsets[pairs]).sum() > room:
            return None
        row, action = np.nonzero(task.mask[nodes.states[acting]])
        node, pairs = acting[row], pairs[row] + action
        choice, outcomes = ranges(offsets[pairs], offsets[pairs + 1])
        paid, source = task.gamma**t * reward[outcomes], node[choice]
        cut = _split(nodes.low[source] + paid, nodes.high[source] + paid, cell, room)
        if cut is None:
            return None
        outcome, share, low, high = cut
        room -= len(outcome)
        states = np.where(terminal[outcomes] | (t + 1 == steps), -1, next_state[outcomes])
        layer = (keys, _ended(nodes, welfare), node, action.astype(np.int32), choice)
        nodes, keys, child = _merge(_Nodes(states[outcome].astype(np.int64), low, high), cell)
        layers.append(_Layer(*layer, probability[outcomes], outcome, share, child))
        tick()

    values, choices = _ended(nodes, welfare), []
    for finished in reversed(layers):
        values, best = _back_up(finished, values)
        choices.append(best)
        tick()
    guaranteed, _, ceiling = (values[:, roots] * task.start_probability).sum(axis=1)
    return Solution(_table(cell, layers, choices[::-1], roots), float(guaranteed), float(ceiling))


def _table(
    cell: FloatArray, layers: list[_Layer], choices: list[IntArray], reached: IntArray
) -> ActionTable:
    """Only the nodes that the policy itself can reach, which are few."""
    entries = []
    for layer, best in zip(layers, choices, strict=True):
        best = best[np.isin(layer.node[best], reached, kind="table")]
        entries.append((layer.keys[layer.node[best]], layer.action[best]))
        taken = np.zeros(len(layer.node), np.bool_)
        taken[best] = True
        reached = layer.child[taken[layer.choice[layer.outcome]]]
    return table_of(cell, entries)
