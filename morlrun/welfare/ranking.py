"""The order in which a welfare function ranks actions, eight actions at a time.

A score only has to rank, so Nash needs no root and no logarithm. Reported values never come from
here: they are exact, while these follow `Welfare.smoothed`, so that a zero makes no ties.
"""

import math
from typing import NamedTuple

from morlrun.arrays import FloatArray
from morlrun.compiled import compiled
from morlrun.simd.f64x8 import WIDTH, F64x8, load, maximum, minimum, splat, sqrt, store
from morlrun.simd.unrolling import Size, as_int, fixed, inlined, unrolled_range
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import EGALITARIAN, GINI, NASH, POWER_MEAN, UTILITARIAN, CompiledWelfare

LEAK = 1e-9
"""A negative return keeps this slope, times the floor, so that the smaller loss wins a tie."""

_GROUP = 16  # so many factors cannot overflow, and nor can 16 groups' 16th roots
_HIGHEST_POWER = 5  # of any return from 1e-60 to 1e60, without overflow


class Scalariser(NamedTuple):
    """A welfare function as action choice applies it."""

    welfare: CompiledWelfare
    floor: float
    """Added to each clipped return; 0 for a welfare that does not clip."""
    scratch: FloatArray  # [(objectives + 1) * WIDTH]
    kind: Size
    objectives: Size
    blocks: Size
    """How many groups of eight actions there are."""

    def specialised(self) -> "Scalariser":
        """The same, for a compilation of its own: equal results, nearly twice as fast."""
        return Scalariser(*self[:3], *map(fixed, self[3:]))  # type: ignore[arg-type]


class CandidateReturns(NamedTuple):
    """The returns `base + factor * Q(state, action)` of up to eight neighbouring actions."""

    base: FloatArray  # [objectives]
    factor: float
    q: FloatArray  # [states, objectives, actions], with WIDTH spare values after it
    state: int
    first_action: int


@inlined
def _returns(candidates: CandidateReturns, objective: int) -> F64x8:
    base, factor, q, state, first_action = candidates
    row = load(q, (state * q.shape[1] + objective) * q.shape[2] + first_action)
    return base[objective] + factor * row


@inlined
def _smoothed(returns: F64x8, floor: float) -> F64x8:
    return maximum(returns, LEAK * floor * returns) + floor


@inlined
def _nash(candidates: CandidateReturns, objectives: Size, floor: float) -> F64x8:
    count = as_int(objectives)
    product = splat(1.0)
    if count <= _GROUP:
        for objective in unrolled_range(objectives):
            product = product * _smoothed(_returns(candidates, objective), floor)
        return product
    group = splat(1.0)
    for objective in unrolled_range(objectives):
        group = group * _smoothed(_returns(candidates, objective), floor)
        if (objective + 1) % _GROUP == 0 or objective + 1 == count:
            product, group = product * sqrt(sqrt(sqrt(sqrt(group)))), splat(1.0)
    return product


@inlined
def _gini(candidates: CandidateReturns, objectives: Size, ranked: FloatArray) -> F64x8:
    """An insertion sort, in every lane at once."""
    for objective in unrolled_range(objectives):
        rising = _returns(candidates, objective)
        for place in unrolled_range(objectives):
            if place == objective:
                break
            held = load(ranked, place * WIDTH)
            # Without the 0, LLVM would store only the changed lanes, which stalls the next load.
            store(ranked, place * WIDTH, maximum(rising, held + 0.0))
            rising = minimum(held, rising)
        store(ranked, objective * WIDTH, rising)
    total = splat(0.0)
    for place in unrolled_range(objectives):
        total = 0.5 * total + load(ranked, place * WIDTH)
    return total


@inlined
def _sum_of_powers(candidates: CandidateReturns, objectives: Size, floor: float, p: float) -> F64x8:
    """The power mean's order where p is a multiple of 1/2, by multiplying."""
    total, halves = splat(0.0), int(abs(2 * p))
    for objective in unrolled_range(objectives):
        value = _smoothed(_returns(candidates, objective), floor)
        power = sqrt(value) if halves % 2 else value
        for _ in unrolled_range((halves - 1) // 2):
            power = power * value
        total = total + (power if p > 0 else -1.0 / power)
    return total


@compiled(forceinline=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _score_singly(
    candidates: CandidateReturns, welfare: CompiledWelfare, floor: float, scratch: FloatArray
) -> None:
    """Any welfare, through its exact value. The scores land at the start of the scratch space."""
    base, factor, q, state, first_action = candidates
    returns = scratch[WIDTH : WIDTH + len(base)]
    for lane in range(min(WIDTH, q.shape[2] - first_action)):
        for objective in unrolled_range(len(base)):
            value = base[objective] + factor * q[state, objective, first_action + lane]
            if floor > 0:
                value = max(value, LEAK * floor * value) + floor
            returns[objective] = value
        score = welfare_value(welfare, returns)
        scratch[lane] = -math.inf if math.isnan(score) else score


@inlined
def scores(scalariser: Scalariser, candidates: CandidateReturns) -> F64x8:
    """Numbers that rise with the welfare of each candidate."""
    kind, p, objectives = as_int(scalariser.kind), scalariser.welfare.p, scalariser.objectives
    if kind == NASH:
        return _nash(candidates, objectives, scalariser.floor)
    total = splat(0.0)
    if kind == UTILITARIAN:
        for objective in unrolled_range(objectives):
            total = total + _returns(candidates, objective)
    elif kind == EGALITARIAN or (kind == POWER_MEAN and p == -math.inf):
        total = splat(math.inf)
        for objective in unrolled_range(objectives):
            total = minimum(total, _returns(candidates, objective))
    elif kind == GINI:
        total = _gini(candidates, objectives, scalariser.scratch)
    elif kind == POWER_MEAN and abs(p) <= _HIGHEST_POWER and 2 * p == math.floor(2 * p):
        total = _sum_of_powers(candidates, objectives, scalariser.floor, p)
    else:
        _score_singly(candidates, scalariser.welfare, scalariser.floor, scalariser.scratch)
        total = load(scalariser.scratch, 0)
    return total
