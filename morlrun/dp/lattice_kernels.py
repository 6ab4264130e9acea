"""The compiled passes over a `Lattice`: expand a step, back values up, and let chances flow."""

import math
from typing import NamedTuple, Self

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.table import CELL_OFFSET, key_of
from morlrun.envs.transitions import ENDED, Transitions

LOW, MIDDLE, HIGH = range(3)
_EDGE_GAP = 1e-7  # of a cell: keeps a piece on its own side of an edge
_MOST_SPLITS = 30


class Graph(NamedTuple):
    """Nodes in order of step. Their pieces are in order of action and outcome."""

    state: IntArray  # [nodes]; ENDED for every leaf
    first_piece: IntArray  # [nodes]
    child: IntArray  # [pieces]: a node, or ~node where the same outcome has a further piece
    share: FloatArray  # [pieces]: of its outcome; empty if no box was split


class Expansion(NamedTuple):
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
def expand(
    transitions: Transitions,
    n_actions: int,
    discount: float,
    is_last: bool,
    cell: FloatArray,
    states: IntArray,
    boxes: FloatArray,
    out: Expansion,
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
def back_up(
    transitions: Transitions,
    n_actions: int,
    graph: Graph,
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
def flow(
    transitions: Transitions,
    n_actions: int,
    graph: Graph,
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
