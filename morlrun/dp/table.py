"""Actions looked up by step, state and the grid cell of the accrued reward.

Stored policies hold these keys, so `key_of` and its constants are part of the stored format.
"""

import math
from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled

CELL_OFFSET = 0.4871329506
"""Cell c holds the values from (c - this) cells up. No round number then lies on an edge."""

FINEST = 2.0**-24
"""A cell this share of the largest reward merges only sums that differ by rounding."""

MISSING = -1
_MIX, _FOLD = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


class ActionTable(NamedTuple):
    """The entries of step t are `first[t]:first[t + 1]`, sorted by key."""

    cell: FloatArray  # [objectives]
    first: IntArray  # [steps + 1], int64
    keys: IntArray  # [entries], uint64
    actions: IntArray  # [entries], int32


def empty_table(cell: FloatArray) -> ActionTable:
    return ActionTable(cell, np.zeros(1, np.int64), np.empty(0, np.uint64), np.empty(0, np.int32))


@compiled(forceinline=True)
def key_of(state: int, accrued: FloatArray, cell: FloatArray) -> np.uint64:
    """A 64-bit hash of the state and the cell."""
    key = np.uint64(state) * _MIX
    for objective in range(len(cell)):
        index = math.floor(accrued[objective] / cell[objective] + CELL_OFFSET)
        key = ((key ^ (key >> _FOLD)) + np.uint64(index)) * _MIX
    return key


@compiled()
def keys_of(states: IntArray, accrued: FloatArray, cell: FloatArray) -> IntArray:
    keys = np.empty(len(states), np.uint64)
    for row in range(len(states)):
        keys[row] = key_of(states[row], accrued[row], cell)
    return keys


@compiled()
def look_up(table: ActionTable, state: int, accrued: FloatArray, t: int) -> int:
    """The action, or `MISSING`."""
    if t + 1 >= len(table.first):
        return MISSING
    key, low, high = key_of(state, accrued, table.cell), table.first[t], table.first[t + 1]
    while low < high:
        middle = (low + high) // 2
        if table.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    found = low < table.first[t + 1] and table.keys[low] == key
    return int(table.actions[low]) if found else MISSING


@compiled()
def look_up_rows(table: ActionTable, states: IntArray, accrued: FloatArray, t: int) -> IntArray:
    actions = np.empty(len(states), np.int64)
    for row in range(len(states)):
        actions[row] = look_up(table, states[row], accrued[row], t)
    return actions
