"""Value iteration over step, state and accrued reward on a grid, where they can be reached.

A node is a step, a state and a grid cell, and keeps the smallest box that holds every accrued
reward it stands for. A box that a reward pushes across an edge is split in pieces. The best and the
worst piece bracket the true value, and the bracket closes wherever no two different sums share a
cell.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import Tick
from morlrun.dp.structure import Components, outcomes_by_state
from morlrun.dp.table import CELL_OFFSET, FINEST, ActionTable, key_of
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import Transitions
from morlrun.welfare.base import Welfare

STEP_COST = 1000
"""A step takes about as long as this many transitions, however few it has."""

ENDED = -1
LOW, MIDDLE, HIGH = range(3)

_EDGE_GAP = 1e-7  # of a cell: keeps a piece on its own side of an edge
_ROUNDING = 1e-10
_MOST_TRANSITIONS = 2**31 - 1
_MOST_SPLITS = 30
_SPARE_NODES = 1000
_NODES_PER_TICK = 1_000_000
# Once this share of the room is spent, growth is carried on to the horizon. It may overshoot.
_SAMPLE_SHARE, _OVERSHOOT = 0.03, 2


class Leaves(NamedTuple):
    """The nodes that were not expanded, whose values must come from elsewhere."""

    node: IntArray
    t: IntArray
    state: IntArray  # or ENDED
    low: FloatArray  # [leaves, objectives]
    high: FloatArray


class _Graph(NamedTuple):
    """Nodes in order of step. Their pieces are in order of action and outcome."""

    state: IntArray  # [nodes]; ENDED for every leaf
    first_piece: IntArray  # [nodes]
    child: IntArray  # [pieces]: a node, or ~node where the same outcome has a further piece
    share: FloatArray  # [pieces]: of its outcome; empty if no box was split


class _Expansion(NamedTuple):
    """Room for the pieces of one step, and for the nodes of the next."""

    first_piece: IntArray
    child: IntArray
    share: FloatArray
    states: IntArray
    keys: IntArray
    boxes: FloatArray  # [nodes, (low, high), objectives]
    slots: IntArray  # a hash table of the nodes, by key

    @classmethod
    def empty(cls, parents: int, pieces: int, nodes: int, width: int) -> Self:
        return cls(
            first_piece=np.empty(parents, np.int32),
            child=np.empty(pieces, np.int32),
            share=np.empty(pieces, np.float32),
            states=np.empty(nodes, np.int32),
            keys=np.empty(nodes, np.uint64),
            boxes=np.empty((nodes, 2, width)),
            slots=np.full(1 << (3 * nodes // 2).bit_length(), -1, np.int32),
        )


@compiled()
def _expand(
    transitions: Transitions,
    n_actions: int,
    discount: float,
    is_last: bool,
    cell: FloatArray,
    states: IntArray,
    boxes: FloatArray,
    out: _Expansion,
) -> tuple[int, int]:
    """Expand one step's nodes. Returns the counts of pieces and new nodes, or -1 without room."""
    first_piece, child, share, reached, keys, reached_boxes, slots = out
    offsets, next_state, _, reward, terminal = transitions
    width, pieces, count = len(cell), 0, 0
    whole_low, whole_high, low, high = np.empty((4, width))
    crossing, edges = np.empty(width, np.int64), np.empty(width)
    for node in range(len(states)):
        first_piece[node] = pieces
        if states[node] == ENDED:
            continue
        first = states[node] * n_actions
        for outcome in range(offsets[first], offsets[first + n_actions]):
            state, splits = ENDED if is_last or terminal[outcome] else next_state[outcome], 0
            for i in range(width):
                paid = discount * reward[outcome, i]
                low[i] = whole_low[i] = boxes[node, 0, i] + paid
                high[i] = whole_high[i] = boxes[node, 1, i] + paid
                if high[i] > low[i]:
                    edge = (math.floor(high[i] / cell[i] + CELL_OFFSET) - CELL_OFFSET) * cell[i]
                    if low[i] < edge:
                        crossing[splits], edges[splits] = i, edge
                        splits += 1
            if splits > _MOST_SPLITS or pieces + (1 << splits) > len(child):
                return -1, -1
            for sides in range(1 << splits):
                part = 1.0
                for split in range(splits):
                    i, edge = crossing[split], edges[split]
                    bottom, top, gap = whole_low[i], whole_high[i], _EDGE_GAP * cell[i]
                    if sides >> split & 1:
                        low[i], high[i] = min(edge + gap, top), top
                        part *= (top - edge) / (top - bottom)
                    else:
                        low[i], high[i] = bottom, max(edge - gap, bottom)
                        part *= (edge - bottom) / (top - bottom)
                key = key_of(state, low, cell)
                slot = np.int64(key >> np.uint64(32)) & (len(slots) - 1)
                while slots[slot] >= 0 and keys[slots[slot]] != key:
                    slot = (slot + 1) & (len(slots) - 1)
                found = slots[slot]
                if found < 0:
                    if count == len(keys):
                        return -1, -1
                    found = slots[slot] = count
                    reached[found], keys[found], count = state, key, count + 1
                    for i in range(width):
                        reached_boxes[found, 0, i], reached_boxes[found, 1, i] = low[i], high[i]
                else:
                    for i in range(width):
                        reached_boxes[found, 0, i] = min(reached_boxes[found, 0, i], low[i])
                        reached_boxes[found, 1, i] = max(reached_boxes[found, 1, i], high[i])
                child[pieces] = found if sides + 1 == 1 << splits else ~found
                share[pieces] = part
                pieces += 1
    return pieces, count


@compiled()
def _back_up(
    transitions: Transitions,
    n_actions: int,
    graph: _Graph,
    first: int,
    end: int,
    values: FloatArray,
    actions: IntArray,
    first_chosen: IntArray,
) -> None:
    """The nodes' three values. Each takes the action that is best by the middle one."""
    offsets, _, probability, _, _ = transitions
    states, first_piece, child, share = graph
    for node in range(end - 1, first - 1, -1):
        if states[node] == ENDED:
            continue
        piece, guaranteed, best, ceiling = first_piece[node], -np.inf, -np.inf, -np.inf
        actions[node] = -1
        for action in range(n_actions):
            pair, begins = states[node] * n_actions + action, piece
            if offsets[pair] == offsets[pair + 1]:
                continue
            low, middle, high = 0.0, 0.0, 0.0
            for outcome in range(offsets[pair], offsets[pair + 1]):
                worst, mean, highest, more = np.inf, 0.0, -np.inf, True
                while more:
                    more = child[piece] < 0
                    after = ~child[piece] if more else child[piece]
                    worst = min(worst, values[after, LOW])
                    mean += values[after, MIDDLE] * (share[piece] if len(share) else 1.0)
                    highest = max(highest, values[after, HIGH])
                    piece += 1
                low += probability[outcome] * worst
                middle += probability[outcome] * mean
                high += probability[outcome] * highest
            if middle > best or actions[node] < 0:
                guaranteed, best, actions[node], first_chosen[node] = low, middle, action, begins
            ceiling = max(ceiling, high)
        values[node, LOW], values[node, MIDDLE], values[node, HIGH] = guaranteed, best, ceiling


@compiled()
def _flow(
    transitions: Transitions,
    n_actions: int,
    graph: _Graph,
    actions: IntArray,
    first_chosen: IntArray,
    chance: FloatArray,
) -> None:
    """Carry the roots' `chance` forward. It is -1 at the nodes that cannot be reached."""
    offsets, _, probability, _, _ = transitions
    states, _, child, share = graph
    for node in range(len(states)):
        if states[node] == ENDED or chance[node] < 0:
            continue
        piece, pair = first_chosen[node], states[node] * n_actions + actions[node]
        for outcome in range(offsets[pair], offsets[pair + 1]):
            more = True
            while more:
                more = child[piece] < 0
                after = ~child[piece] if more else child[piece]
                part = probability[outcome] * (share[piece] if len(share) else 1.0)
                chance[after] = max(chance[after], 0.0) + chance[node] * part
                piece += 1


class Lattice:
    """Grown one step at a time from the task's starts, then solved for any values of its leaves.

    Nodes in the `unexpanded` `[states]` become leaves at once.
    """

    def __init__(
        self, task: TabularTask, cell: FloatArray, tick: Tick, unexpanded: BoolArray | None = None
    ) -> None:
        self._task, self._cell, self._tick = task, cell, tick
        stops = np.zeros(task.n_states, np.bool_) if unexpanded is None else unexpanded
        self._outcomes = np.append(outcomes_by_state(task) * ~stops, 0)  # the last is for ENDED
        starts, which = np.unique(task.starts, return_inverse=True)
        self._root_chance = np.bincount(which, task.start_probability)
        self.states: IntArray = starts.astype(np.int32)
        """`[nodes]`: of the latest step."""
        self._keys: IntArray = np.array(
            [key_of(s, task.shift, cell) for s in self.states], np.uint64
        )
        self._boxes: FloatArray = np.tile(task.shift.astype(np.float64), (len(starts), 2, 1))
        self.t = self.work = self._n_nodes = self._n_pieces = 0
        self._spare = 1
        self._layers: list[tuple[_Graph, IntArray]] = []
        self._leaves: list[Leaves] = []

    @property
    def outcomes(self) -> IntArray:
        """`[nodes]`: the transitions that each of the latest step's nodes has."""
        return self._outcomes[self.states]

    def grow(self, room: float, is_last: bool = False) -> bool:
        """Add a step, unless the work would then pass `room` transitions."""
        task, outcomes = self._task, self.outcomes
        room = min(room, _MOST_TRANSITIONS) - self.work - STEP_COST
        states, needed = np.where(outcomes > 0, self.states, np.int32(ENDED)), int(outcomes.sum())
        if needed > room:
            return False
        is_last = is_last or self.t + 1 == task.horizon
        rules = task.transitions, task.n_actions, float(task.gamma**self.t), is_last, self._cell
        while True:
            most_pieces = int(min(needed * self._spare, room))
            most_nodes = min(most_pieces, 2 * self._spare * len(states) + _SPARE_NODES)
            out = _Expansion.empty(len(states), most_pieces, most_nodes, len(self._cell))
            pieces, count = _expand(*rules, states, self._boxes, out)
            if pieces >= 0:
                break
            if most_nodes == int(room):
                return False
            self._spare *= 2
        split, following = pieces > needed, self._n_nodes + len(states)
        self._spare = 2 + pieces // needed if split else 1
        child, share = out.child[:pieces], out.share[: pieces * split].copy()
        child = child + (np.where(child < 0, -following, following) if split else following)
        first_piece = out.first_piece + self._n_pieces
        self._add_layer(_Graph(states, first_piece, child.astype(np.int32, copy=False), share))
        self.states, self._keys = out.states[:count], out.keys[:count]
        self._boxes = out.boxes[:count]
        self.t, self.work = self.t + 1, self.work + pieces + STEP_COST
        self._tick()
        return True

    def _add_layer(self, layer: _Graph) -> None:
        rows = np.flatnonzero(layer.state == ENDED)
        if len(rows):
            steps, (low, high) = np.full(len(rows), self.t), self._boxes[rows].swapaxes(0, 1)
            self._leaves.append(Leaves(self._n_nodes + rows, steps, self.states[rows], low, high))
        self._layers.append((layer, self._keys.copy()))
        self._n_nodes += len(layer.state)
        self._n_pieces += len(layer.child)

    def finish(self) -> Leaves:
        """Stop growing: the latest step's nodes become leaves too."""
        ended, nothing = np.full(len(self.states), ENDED, np.int32), np.empty(0, np.int32)
        self._add_layer(_Graph(ended, ended, nothing, nothing.astype(np.float32)))
        layers, keys = zip(*self._layers, strict=True)
        if any(len(layer.share) for layer in layers):
            layers = tuple(
                one if len(one.share) else one._replace(share=np.ones(len(one.child), np.float32))
                for one in layers
            )
        self._first_node = np.cumsum([0, *map(len, keys)])
        self._graph = _Graph(*map(np.concatenate, zip(*layers, strict=True)))
        self._keys, self._layers = np.concatenate(keys), []
        leaves = Leaves(*map(np.concatenate, zip(*self._leaves, strict=True)))
        self._leaf_nodes, self._leaves = leaves.node, []
        return leaves

    def solve(self, leaf_values: FloatArray) -> FloatArray:
        """The `(LOW, MIDDLE, HIGH)` value of the starts, from the leaves' `[leaves, 3]`."""
        task, count = self._task, self._n_nodes
        values = np.empty((count, 3))
        values[self._leaf_nodes] = leaf_values
        self._choices = np.empty(count, np.int32), np.empty(count, np.int32)
        for end in range(count, 0, -_NODES_PER_TICK):
            nodes = max(end - _NODES_PER_TICK, 0), end
            _back_up(task.transitions, task.n_actions, self._graph, *nodes, values, *self._choices)
            self._tick()
        roots = self._root_chance
        return np.asarray(np.einsum("r,rv->v", roots, values[: len(roots)]))

    def chances(self) -> FloatArray:
        """`[nodes]`: how likely the latest solution is to reach each; -1 where it cannot."""
        task, chance = self._task, np.full(self._n_nodes, -1.0)
        chance[: len(self._root_chance)] = self._root_chance
        _flow(task.transitions, task.n_actions, self._graph, *self._choices, chance)
        return chance

    def table(self) -> ActionTable:
        """The latest solution's actions, at the nodes that it can reach, which are few."""
        nodes = np.flatnonzero((self.chances() >= 0) & (self._graph.state != ENDED))
        first = np.searchsorted(nodes, self._first_node[:-1])
        steps = np.repeat(np.arange(len(first) - 1), np.diff(first))
        nodes = nodes[np.lexsort((self._keys[nodes], steps))]
        return ActionTable(self._cell, first, self._keys[nodes], self._choices[0][nodes])


class Solution(NamedTuple):
    lattice: Lattice
    guaranteed: float
    """The policy of `lattice.table()` has at least this expected welfare."""
    ceiling: float
    """No policy has more."""

    @property
    def error(self) -> float:
        """The most that the policy can fall short of the optimum; 0 if only by rounding."""
        gap = abs(self.ceiling - self.guaranteed)
        return gap if gap > _ROUNDING * abs(self.ceiling) else 0.0


def _solved(lattice: Lattice, welfare: Welfare) -> Solution:
    _, _, _, low, high = lattice.finish()
    values = np.repeat(welfare.value(low)[:, None], 3, axis=1)
    wide = np.flatnonzero((high > low).any(axis=1))
    values[wide, MIDDLE:] = welfare.value([(low[wide] + high[wide]) / 2, high[wide]]).T
    guaranteed, _, ceiling = lattice.solve(values).tolist()
    return Solution(lattice, guaranteed, ceiling)


def solve_lattice(
    task: TabularTask, welfare: Welfare, cell: FloatArray, steps: int, room: float, tick: Tick
) -> Solution | None:
    """The best policy for the first `steps` steps, or None past `room` transitions."""
    lattice = Lattice(task, cell, tick)
    while lattice.outcomes.any():
        if not lattice.grow(room, lattice.t + 1 == steps):
            return None
    return _solved(lattice, welfare)


def solve_exactly(
    task: TabularTask, welfare: Welfare, parts: Components, room: float, tick: Tick
) -> Solution | None:
    """The optimum, or None as soon as it is clear that it takes more than `room` transitions.

    Nodes in states on a cycle beget as many at every later step. Where rewards differ within a
    cycle, each step also adds a sum of its own.
    """
    horizon, persists = task.horizon, np.append(parts.cyclic, False)
    if parts.branching > 1 and parts.branching * horizon**2 / 2 > room:
        return None
    lattice, sizes = Lattice(task, FINEST * task.reward_scale, tick), []
    while (outcomes := lattice.outcomes).any():
        t, size = lattice.t, float(outcomes[persists[lattice.states]].sum())
        sizes.append(size)
        to_come = (size + STEP_COST) * (horizon - t) if size else 0.0
        if lattice.work - t * STEP_COST > _SAMPLE_SHARE * room and 0 < sizes[t // 2] < size:
            power = 1 + math.log2(size / sizes[t // 2])
            with np.errstate(over="ignore"):
                growing = size * t / power * (np.float64(horizon / t) ** power - 1)
            to_come = max(to_come, float(growing))
        if lattice.work + to_come > _OVERSHOOT * room or not lattice.grow(room):
            return None
    return _solved(lattice, welfare)
