"""Value iteration over step, state and accrued reward on a grid, where they can be reached.

A node is a step, a state and a grid cell, and keeps the smallest box that holds every accrued
reward it stands for. A box that a reward pushes across an edge is split in pieces. The best and the
worst piece bracket the true value, and the bracket closes wherever no two different sums share a
cell.
"""

import math
from typing import NamedTuple

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.dp.induction import Tick
from morlrun.dp.lattice_kernels import MIDDLE, Expansion, Graph, back_up, expand, flow
from morlrun.dp.structure import Components, outcomes_by_state
from morlrun.dp.table import FINEST, ActionTable, key_of
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import ENDED
from morlrun.limits import require_memory
from morlrun.welfare.base import Welfare

STEP_COST = 1000
"""A step takes about as long as this many transitions, however few it has."""


_ROUNDING = 1e-10
_MOST_TRANSITIONS = 2**31 - 1
_SPARE_NODES = 1000
_BYTES_A_PIECE, _BYTES_A_NODE, _BYTES_A_SIDE = 12, 60, 16  # a side is of a node's box
_UNCHECKED_BYTES = 10_000_000
_NODES_PER_TICK = 1_000_000
# Once this share of the room is spent, growth is carried on to the horizon. It may overshoot.
_SAMPLE_SHARE, _OVERSHOOT = 0.03, 2
_LOOKING_SHARE = 0.5


class Leaves(NamedTuple):
    """The nodes that were not expanded, whose values must come from elsewhere."""

    node: IntArray
    t: IntArray
    state: IntArray  # or ENDED
    low: FloatArray  # [leaves, objectives]
    high: FloatArray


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
        self._spare, self._checked_bytes = 1, _UNCHECKED_BYTES
        self._layers: list[tuple[Graph, IntArray]] = []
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
            self._require_memory(most_pieces, most_nodes)
            out = Expansion.empty(len(states), most_pieces, most_nodes, len(self._cell))
            pieces, count = expand(*rules, states, self._boxes, out)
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
        self._add_layer(Graph(states, first_piece, child.astype(np.int32, copy=False), share))
        self.states, self._keys = out.states[:count], out.keys[:count]
        self._boxes = out.boxes[:count]
        self.t, self.work = self.t + 1, self.work + pieces + STEP_COST
        self._tick()
        return True

    def _require_memory(self, pieces: int, nodes: int) -> None:
        """For one more step, and for solving what has grown so far."""
        needed = _BYTES_A_PIECE * (self._n_pieces + pieces) + _BYTES_A_NODE * self._n_nodes
        needed += (_BYTES_A_NODE + _BYTES_A_SIDE * len(self._cell)) * nodes
        if needed > 2 * self._checked_bytes:  # Asking the system takes longer than a small step.
            self._checked_bytes = needed
            purpose = f"a search of {self._n_pieces + pieces:,} transitions"
            require_memory(needed, purpose, "shorten the horizon, or use fewer threads")

    def _add_layer(self, layer: Graph) -> None:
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
        self._add_layer(Graph(ended, ended, nothing, nothing.astype(np.float32)))
        layers, keys = zip(*self._layers, strict=True)
        if any(len(layer.share) for layer in layers):
            layers = tuple(
                one if len(one.share) else one._replace(share=np.ones(len(one.child), np.float32))
                for one in layers
            )
        self._first_node = np.cumsum([0, *map(len, keys)])
        self._graph = Graph(*map(np.concatenate, zip(*layers, strict=True)))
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
            back_up(task.transitions, task.n_actions, self._graph, *nodes, values, *self._choices)
            self._tick()
        roots = self._root_chance
        return np.asarray(np.einsum("r,rv->v", roots, values[: len(roots)]))

    def chances(self) -> FloatArray:
        """`[nodes]`: how likely the latest solution is to reach each; -1 where it cannot."""
        task, chance = self._task, np.full(self._n_nodes, -1.0)
        chance[: len(self._root_chance)] = self._root_chance
        flow(task.transitions, task.n_actions, self._graph, *self._choices, chance)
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


def least_work(task: TabularTask, states: IntArray, steps: int) -> float:
    """The transitions that nodes in `states` must beget in so many steps, with no sums merged.

    Different sums stay different under one reward, so a state has at least as many nodes as any
    that leads to it.
    """
    goes_on, outcomes = ~task.transitions.terminal, outcomes_by_state(task)
    source = task.transitions.pairs()[goes_on] // task.n_actions
    target = task.transitions.next_state[goes_on]
    nodes, work = np.bincount(states[states != ENDED], minlength=task.n_states), 0.0
    for _ in range(steps):
        work += float(nodes @ outcomes)
        nodes, before = np.zeros_like(nodes), nodes
        np.maximum.at(nodes, target, before[source])
    return work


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
    n_outcomes = len(task.transitions.reward)
    while (outcomes := lattice.outcomes).any():
        t, size = lattice.t, float(outcomes[persists[lattice.states]].sum())
        sizes.append(size)
        to_come = (size + STEP_COST) * (horizon - t) if size else 0.0
        if lattice.work - t * STEP_COST > _SAMPLE_SHARE * room and 0 < sizes[t // 2] < size:
            power = 1 + math.log2(size / sizes[t // 2])
            with np.errstate(over="ignore"):
                growing = size * t / power * (np.float64(horizon / t) ** power - 1)
            to_come = max(to_come, float(growing))
        if lattice.work + to_come > _OVERSHOOT * room:
            return None
        # Looking ahead costs a small part of what this step will.
        ahead = min(int(_LOOKING_SHARE * outcomes.sum() / n_outcomes), horizon - t)
        if ahead > 1 and lattice.work + least_work(task, lattice.states, ahead) > room:
            return None
        if not lattice.grow(room):
            return None
    return _solved(lattice, welfare)
