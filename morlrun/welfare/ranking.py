"""The order in which a welfare function ranks actions, eight actions at a time.

A score only has to rank, so Nash needs no root and no logarithm. Reported values never come from
here: they are exact, while these follow `Welfare.smoothed`, so that a zero makes no ties.
"""

import math
from typing import NamedTuple

from morlrun.arrays import FloatArray
from morlrun.simd.calls import call_user_score, user_score_of_lanes
from morlrun.simd.exponentials import exp2, log2, rough_log2
from morlrun.simd.f64x8 import (
    WIDTH,
    F64x8,
    aligned_zeros,
    load,
    maximum,
    minimum,
    round_down,
    splat,
    sqrt,
    store,
)
from morlrun.simd.unrolling import Size, as_int, fixed, inlined, unrolled_range
from morlrun.welfare.kinds import (
    EGALITARIAN,
    GINI,
    NASH,
    POWER_MEAN,
    USER,
    UTILITARIAN,
    CompiledWelfare,
)

LEAK = 1e-9
"""A negative return keeps this slope, times the floor, so that the smaller loss wins a tie."""

_GROUP = 16  # so many factors cannot overflow, and nor can 16 groups' 16th roots
_HIGHEST_POWER = 5  # of any return from 1e-60 to 1e60, without overflow
_SMALLEST_POWER = 1e-7  # nearer to 0, rounding would hide more than Nash misses; so too with 1 / p
_LARGEST_SPECIALISED = 16  # objectives or actions


class Scalariser(NamedTuple):
    """A welfare function as action choice applies it."""

    welfare: CompiledWelfare
    floor: float
    """Added to each clipped return; 0 for a welfare that does not clip."""
    temperature: float
    """Above 0, a soft minimum, which also counts the returns just above, ranks for min and GGF."""
    scratch: FloatArray  # [(objectives + 1) * WIDTH]
    kind: Size
    objectives: Size
    blocks: Size
    """How many groups of eight actions there are."""
    ensemble_size: Size
    """How many tables lie one after another in Q. An action scores by its best."""

    def specialised(self) -> "Scalariser":
        """The same, for a compilation of its own: equal results, nearly twice as fast."""
        if max(self.objectives, WIDTH * self.blocks) > _LARGEST_SPECIALISED:  # type: ignore[operator]
            return self
        return Scalariser(*self[:4], *map(fixed, self[4:]))  # type: ignore[arg-type]


def scalariser_for(
    welfare: CompiledWelfare, floor: float, objectives: int, actions: int
) -> Scalariser:
    kind, p = welfare.kind, welfare.p
    if kind == POWER_MEAN:
        kind = (
            EGALITARIAN if p < -1 / _SMALLEST_POWER else NASH if abs(p) < _SMALLEST_POWER else kind
        )
    if kind == USER:
        lanes = user_score_of_lanes(welfare.address, objectives, min(actions, WIDTH))
        welfare = welfare._replace(address=lanes.address)
    scratch = aligned_zeros((objectives + 1) * WIDTH)
    return Scalariser(welfare, floor, 0.0, scratch, kind, objectives, -(-actions // WIDTH), 1)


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


@inlined
def _minimum(candidates: CandidateReturns, objectives: Size) -> F64x8:
    lowest = splat(math.inf)
    for objective in unrolled_range(objectives):
        lowest = minimum(lowest, _returns(candidates, objective))
    return lowest


@inlined
def _soft_minimum(scalariser: Scalariser, candidates: CandidateReturns, sharpness: float) -> F64x8:
    """In the order of -log2(sum of 2^(-sharpness x)) / sharpness, where x is each return.

    A power mean is the same of their logarithms, with -p as the sharpness.
    """
    lowest, total, values = splat(math.inf), splat(0.0), scalariser.scratch
    for objective in unrolled_range(scalariser.objectives):
        value = _returns(candidates, objective)
        if as_int(scalariser.kind) == POWER_MEAN:
            value = log2(_smoothed(value, scalariser.floor))
        store(values, objective * WIDTH, sharpness * value)
        lowest = minimum(lowest, sharpness * value)
    lowest = round_down(lowest)  # a whole power of two, taken out so that nothing overflows
    for objective in unrolled_range(scalariser.objectives):
        total = total + exp2(lowest - load(values, objective * WIDTH))
    return math.copysign(1.0, sharpness) * (lowest - rough_log2(total))


@inlined
def _users_scores(scalariser: Scalariser, candidates: CandidateReturns) -> F64x8:
    scratch, floor = scalariser.scratch, scalariser.floor
    for objective in unrolled_range(scalariser.objectives):
        value = _returns(candidates, objective)
        store(scratch, (1 + objective) * WIDTH, _smoothed(value, floor) if floor > 0 else value)
    call_user_score(scalariser.welfare.address, scratch.ctypes.data, 0)
    return maximum(load(scratch, 0), -math.inf)  # which NaN loses to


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
    elif kind == EGALITARIAN and scalariser.temperature == 0:
        total = _minimum(candidates, objectives)
    elif kind == GINI and scalariser.temperature == 0:
        total = _gini(candidates, objectives, scalariser.scratch)
    elif kind == POWER_MEAN and abs(p) <= _HIGHEST_POWER and 2 * p == math.floor(2 * p):
        total = _sum_of_powers(candidates, objectives, scalariser.floor, p)
    elif kind == USER:
        total = _users_scores(scalariser, candidates)
    else:
        sharpness = -p if kind == POWER_MEAN else 1 / scalariser.temperature
        total = _soft_minimum(scalariser, candidates, sharpness)
    return total
