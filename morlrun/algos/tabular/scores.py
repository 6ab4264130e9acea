"""The order in which a welfare function ranks actions, eight actions at a time.

A score only has to rank, so Nash needs no root and no logarithm. Reported values never come from
here: they are exact, while these are smoothed so that a zero does not make all actions tie.
"""

import math
from typing import NamedTuple

from morlrun.algos.tabular.lanes import WIDTH, Lanes, filled, larger, load, root, smaller, store
from morlrun.algos.tabular.sizes import Size, each, fixed, number
from morlrun.arrays import FloatArray
from morlrun.compiled import compiled
from morlrun.welfare.kernels import welfare_value
from morlrun.welfare.kinds import EGALITARIAN, GINI, NASH, POWER_MEAN, UTILITARIAN, CompiledWelfare

inlined = compiled(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Part of a hot loop: no call, no reference counts, and no time spent compiling a Python entry."""

LEAK = 1e-9
"""A negative return keeps this slope, times the floor, so that the smaller loss wins a tie."""

_GROUP = 16  # so many factors cannot overflow, and nor can 16 groups' 16th roots
_HIGHEST_POWER = 5  # of any return from 1e-60 to 1e60, without overflow


class Judge(NamedTuple):
    """A welfare function as action choice applies it."""

    rule: CompiledWelfare
    floor: float
    """Added to each clipped return; 0 for a welfare that does not clip."""
    scratch: FloatArray  # [(objectives + 1) * WIDTH]
    kind: Size
    objectives: Size
    blocks: Size
    """How many groups of eight actions there are."""

    def specialised(self) -> "Judge":
        """The same, for a compilation of its own: equal results, nearly twice as fast."""
        return Judge(*self[:3], *map(fixed, self[3:]))  # type: ignore[arg-type]


class Prospects(NamedTuple):
    """The returns `base + factor * Q(state, action)` of up to eight neighbouring actions."""

    base: FloatArray  # [objectives]
    factor: float
    q: FloatArray  # [states, objectives, actions], with WIDTH spare values after it
    state: int
    first_action: int


@inlined
def _returns(prospects: Prospects, objective: int) -> Lanes:
    base, factor, q, state, first_action = prospects
    row = load(q, (state * q.shape[1] + objective) * q.shape[2] + first_action)
    return base[objective] + factor * row


@inlined
def _smoothed(returns: Lanes, floor: float) -> Lanes:
    return larger(returns, LEAK * floor * returns) + floor


@inlined
def _nash(prospects: Prospects, objectives: Size, floor: float) -> Lanes:
    count = number(objectives)
    product = filled(1.0)
    if count <= _GROUP:
        for objective in each(objectives):
            product = product * _smoothed(_returns(prospects, objective), floor)
        return product
    group = filled(1.0)
    for objective in each(objectives):
        group = group * _smoothed(_returns(prospects, objective), floor)
        if (objective + 1) % _GROUP == 0 or objective + 1 == count:
            product, group = product * root(root(root(root(group)))), filled(1.0)
    return product


@inlined
def _gini(prospects: Prospects, objectives: Size, ranked: FloatArray) -> Lanes:
    """An insertion sort, in every lane at once."""
    for objective in each(objectives):
        rising = _returns(prospects, objective)
        for place in each(objectives):
            if place == objective:
                break
            held = load(ranked, place * WIDTH)
            # Without the 0, LLVM would store only the changed lanes, which stalls the next load.
            store(ranked, place * WIDTH, larger(rising, held + 0.0))
            rising = smaller(held, rising)
        store(ranked, objective * WIDTH, rising)
    total = filled(0.0)
    for place in each(objectives):
        total = 0.5 * total + load(ranked, place * WIDTH)
    return total


@inlined
def _sum_of_powers(prospects: Prospects, objectives: Size, floor: float, p: float) -> Lanes:
    """The power mean's order where p is a multiple of 1/2, by multiplying."""
    total, halves = filled(0.0), int(abs(2 * p))
    for objective in each(objectives):
        value = _smoothed(_returns(prospects, objective), floor)
        power = root(value) if halves % 2 else value
        for _ in each((halves - 1) // 2):
            power = power * value
        total = total + (power if p > 0 else -1.0 / power)
    return total


@compiled(forceinline=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _score_singly(
    prospects: Prospects, rule: CompiledWelfare, floor: float, scratch: FloatArray
) -> None:
    """Any welfare, through its exact value. The scores land at the start of the scratch space."""
    base, factor, q, state, first_action = prospects
    returns = scratch[WIDTH : WIDTH + len(base)]
    for lane in range(min(WIDTH, q.shape[2] - first_action)):
        for objective in each(len(base)):
            value = base[objective] + factor * q[state, objective, first_action + lane]
            if floor > 0:
                value = max(value, LEAK * floor * value) + floor
            returns[objective] = value
        score = welfare_value(rule, returns)
        scratch[lane] = -math.inf if math.isnan(score) else score


@inlined
def scores(judge: Judge, prospects: Prospects) -> Lanes:
    """Numbers that rise with the welfare of each prospect."""
    kind, p, objectives = number(judge.kind), judge.rule.p, judge.objectives
    if kind == NASH:
        return _nash(prospects, objectives, judge.floor)
    total = filled(0.0)
    if kind == UTILITARIAN:
        for objective in each(objectives):
            total = total + _returns(prospects, objective)
    elif kind == EGALITARIAN or (kind == POWER_MEAN and p == -math.inf):
        total = filled(math.inf)
        for objective in each(objectives):
            total = smaller(total, _returns(prospects, objective))
    elif kind == GINI:
        total = _gini(prospects, objectives, judge.scratch)
    elif kind == POWER_MEAN and abs(p) <= _HIGHEST_POWER and 2 * p == math.floor(2 * p):
        total = _sum_of_powers(prospects, objectives, judge.floor, p)
    else:
        _score_singly(prospects, judge.rule, judge.floor, judge.scratch)
        total = load(judge.scratch, 0)
    return total
