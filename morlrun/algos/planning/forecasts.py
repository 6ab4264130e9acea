"""Forecasts: an action, and the distribution of the return that follows it, as a few atoms.

A forecast holds at any accrued reward, so a policy follows whichever promises most welfare.
"""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.table import key_of
from morlrun.simd.unrolling import inlined
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import CompiledWelfare

DEFER = -1
"""In place of an action: leave the rest of the episode to the controller."""

MOST_ATOMS = 8
SAME_POINT = 1e-18
"""The squared distance, in units of `Ranking.size`, up to which two returns count as one."""

_SAME_SUM, _UNRANKED = 1e-12, DEFER - 1

uncounted = compiled(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a function too long to inline, and called too often to count references to its arrays."""


class Ranking(NamedTuple):
    """The welfare, plus a trace of a strictly concave function that breaks its many ties."""

    rule: CompiledWelfare
    trace: float
    size: FloatArray  # [objectives]: the return at which that function has half its height


class Forecasts(NamedTuple):
    """Those of step t are `first[t]:first[t + 1]`, sorted by state."""

    first: IntArray  # [steps + 1]
    state: IntArray  # [forecasts]
    action: IntArray  # [forecasts]; or DEFER
    first_atom: IntArray  # [forecasts + 1]; a state's only forecast needs no atoms
    atoms: FloatArray  # [atoms, 1 + objectives], float32: a chance, and a return over `size`


def no_forecasts(width: int) -> Forecasts:
    zero, nothing = np.zeros(1, np.int64), np.empty(0, np.int32)
    return Forecasts(zero, nothing, nothing, zero, np.empty((0, 1 + width), np.float32))


@inlined
def rank_of(ranking: Ranking, returns: FloatArray) -> float:
    total = 0.0
    for i in range(len(returns)):
        total += returns[i] / (ranking.size[i] + max(returns[i], 0.0))
    return welfare_value(ranking.rule, returns) + ranking.trace * total


@inlined
def expected_rank(
    ranking: Ranking, accrued: FloatArray, atoms: FloatArray, final: FloatArray
) -> float:
    total = 0.0
    for atom in range(len(atoms)):
        for i in range(len(accrued)):
            final[i] = accrued[i] + atoms[atom, 1 + i] * ranking.size[i]
        total += atoms[atom, 0] * rank_of(ranking, final)
    return total


@uncounted
def best_action(
    forecasts: Forecasts,
    ranking: Ranking,
    state: int,
    accrued: FloatArray,
    t: int,
    final: FloatArray,
) -> int:
    first, states, actions, first_atom, atoms = forecasts
    if t + 1 >= len(first):
        return DEFER
    row, end = first[t], first[t + 1]
    above = end
    while row < above:
        middle = (row + above) // 2
        row, above = (middle + 1, above) if states[middle] < state else (row, middle)
    action, best = DEFER, -np.inf
    while row < end and states[row] == state:
        rank = expected_rank(ranking, accrued, atoms[first_atom[row] : first_atom[row + 1]], final)
        if rank > best:
            action, best = actions[row], rank
        row += 1
    return action


@compiled()
def overrule(
    forecasts: Forecasts,
    ranking: Ranking,
    states: IntArray,
    accrued: FloatArray,
    t: int,
    actions: IntArray,
) -> None:
    """Replace the controller's `actions` wherever the best forecast has one of its own."""
    final, cell = np.empty(accrued.shape[1]), _SAME_SUM * ranking.size
    # Episodes that have fared alike are common, and ranking costs far more than a look-up.
    keys, chosen = np.zeros(2 * len(states), np.uint64), np.full(2 * len(states), _UNRANKED)
    for row in range(len(states)):
        key = key_of(states[row], accrued[row], cell)
        slot = (key >> np.uint64(32)) % np.uint64(len(keys))
        if chosen[slot] == _UNRANKED or keys[slot] != key:
            keys[slot] = key
            chosen[slot] = best_action(forecasts, ranking, states[row], accrued[row], t, final)
        if chosen[slot] != DEFER:
            actions[row] = chosen[slot]


@inlined
def same_atoms(atoms: FloatArray, others: FloatArray) -> bool:
    if len(atoms) != len(others):
        return False
    for atom in range(len(atoms)):
        for i in range(atoms.shape[1]):
            if (atoms[atom, i] - others[atom, i]) ** 2 > SAME_POINT:
                return False
    return True


@inlined
def _moments(atoms: FloatArray, column: int) -> tuple[float, float]:
    mean, variance = 0.0, 0.0
    for atom in range(len(atoms)):
        mean += atoms[atom, 0] * atoms[atom, column]
    for atom in range(len(atoms)):
        variance += atoms[atom, 0] * (atoms[atom, column] - mean) ** 2
    return mean, variance


@uncounted
def compress(atoms: FloatArray, kept: FloatArray) -> int:
    """Fit `atoms` into all but the last row of `kept`, with the same means and variances.

    Each further atom makes the two that are cheapest to merge, by Ward's rule, become one.
    """
    count, columns = 0, atoms.shape[1]
    for atom in range(len(atoms)):
        for i in range(columns):
            kept[count, i] = atoms[atom, i]
        count += 1
        one, other, least = 0, 0, np.inf
        for b in range(1 if count == len(kept) else max(count - 1, 1), count):
            for a in range(b):
                apart = 0.0
                for i in range(1, columns):
                    apart += (kept[a, i] - kept[b, i]) ** 2
                cost = apart * kept[a, 0] * kept[b, 0] / (kept[a, 0] + kept[b, 0])
                if cost < least:
                    one, other, least = a, b, cost
        if count == len(kept) or least <= SAME_POINT:
            kept[one, 0] += kept[other, 0]
            for i in range(1, columns):
                kept[one, i] += (kept[other, i] - kept[one, i]) * kept[other, 0] / kept[one, 0]
            count -= 1
            for i in range(columns):
                kept[other, i] = kept[count, i]
    for i in range(1, columns if count + 1 == len(kept) < len(atoms) + 1 else 1):
        mean, variance = _moments(kept[:count], i)
        if variance > SAME_POINT:
            stretch = np.sqrt(_moments(atoms, i)[1] / variance)
            for atom in range(count):
                kept[atom, i] = mean + stretch * (kept[atom, i] - mean)
    return count
