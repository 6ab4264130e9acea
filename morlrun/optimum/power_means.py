"""Scores and proven ceilings for every p-mean at once.

A p-mean never falls as p rises, and so neither does a policy's score or the optimum. Between two
neighbours in `POWERS`, a policy therefore has at least its score at the lower, and no policy more
than the ceiling at the higher. A "place" is an index into `POWERS`, and a "curve" has one value
for each.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.dp.induction import Tick
from morlrun.dp.linear import LinearSolver
from morlrun.envs.model import TabularTask
from morlrun.optimum.pareto_front import lorenz_undominated, pareto_front
from morlrun.welfare.builtin import PowerMean

_EVEN = 2 - 1 / np.linspace(0.001, 1, 1000)  # p-means change about evenly along these
ROUND_POWERS = np.array([-np.inf, *(float(f"{p:.2g}") for p in _EVEN.round(2))]) + 0.0
POWERS: FloatArray = np.union1d(ROUND_POWERS, _EVEN.round(3) + 0.0)
"""From minus infinity, the minimum, up to 1, the mean."""

_STANDARD_ERRORS = 2
_FRONT_WORK = 100_000_000
_CUT_WORK = 30_000_000
_NEGLIGIBLE = 1e-9  # of the optimum at p = 1; below it, there is nothing to earn
_BLENDS = np.linspace(0, 1, 17)[:, None]


class Served(NamedTuple):
    """The places `first` to `last`, both included, that one policy serves."""

    policy: int
    first: int
    last: int


def score_curves(returns: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mean p-mean of `returns` `[episodes, objectives]`, and that less its sampling error."""
    distinct, counts = np.unique(np.sort(returns, axis=1), axis=0, return_counts=True)
    shares, mean, spread = counts / len(returns), np.empty(len(POWERS)), np.empty(len(POWERS))
    for place, p in enumerate(POWERS):
        scores = PowerMean(p=p).value(distinct)
        mean[place] = scores @ shares
        spread[place] = np.sqrt((scores - mean[place]) ** 2 @ shares)
    return mean, (mean - _STANDARD_ERRORS * spread / np.sqrt(len(returns))).clip(0)


def share(score: FloatArray, ceiling: FloatArray) -> FloatArray:
    """Where nothing can be earned, any policy has it all."""
    shares: FloatArray = np.divide(score, ceiling, out=np.ones(score.shape), where=ceiling > 0)
    return shares


def optimum_curve(task: TabularTask, tick: Tick) -> FloatArray | None:
    """The exact optimum, where the task involves no chance and its Pareto front is small."""
    if not task.certain or (front := pareto_front(task, tick, _FRONT_WORK)) is None:
        return None
    # Every p-mean has its highest value at a return that is not Lorenz-dominated.
    fair = front[lorenz_undominated(front.clip(0))]
    return np.array([PowerMean(p=p).value(fair).max() for p in POWERS])


def cut(task: TabularTask, weights: FloatArray) -> FloatArray | None:
    """A multiple c of `weights` with c . y <= 1 for every mean y of returns clipped at 0."""
    weights = weights.clip(0)
    solver = LinearSolver(task, reward=task.transitions.reward.clip(0))
    ceiling = solver.solve(weights, _CUT_WORK).ceiling - weights @ task.shift.clip(max=0)
    return weights / ceiling if ceiling > 0 else None


def ceiling_curve(bounds: dict[int, float], cuts: dict[int, FloatArray]) -> FloatArray:
    """What no policy passes, from the `bounds` at some places, the last among them, and `cuts`."""
    ceiling = np.full(len(POWERS), np.inf)
    ceiling[list(bounds)] = list(bounds.values())
    # By Hoelder's inequality, the logarithm of the optimum is convex in 1/p where p > 0.
    positive = sorted((at for at in bounds if POWERS[at] > 0 and bounds[at] > 0), reverse=True)
    if positive:
        between = slice(positive[-1], positive[0])
        chord = np.interp(1 / POWERS[between], 1 / POWERS[positive], np.log(ceiling[positive]))
        ceiling[between] = np.exp(chord)
    if cuts:
        # Blends of cuts are cuts. Under one, the highest p-mean is 1 / (n x the q-mean of c),
        # with 1/p + 1/q = 1; by Jensen's inequality it bounds the expected p-mean too.
        ordered = [cuts[place] for place in sorted(cuts)]
        blends = np.vstack([*ordered, *(a + _BLENDS * (b - a) for a, b in pairwise(ordered))])
        with np.errstate(divide="ignore"):
            duals = np.append(1, POWERS[1:] / -(1 - POWERS[1:]))
            means = np.array([PowerMean(p=q).value(blends).max() for q in duals])
            ceiling = np.minimum(ceiling, 1 / (blends.shape[1] * means))
    return np.minimum.accumulate(ceiling[::-1])[::-1]


def proven_shares(score: FloatArray, ceiling: FloatArray, served: Served) -> FloatArray:
    """The least share of the ceiling from each served place up to the next."""
    ceiling = np.where(ceiling > _NEGLIGIBLE * ceiling[-1], ceiling, 0)
    shares = share(score[:-1], ceiling[1:])
    # Where a return is 0, both fall steeply as p nears 0. But for p > 0 their logarithms are convex
    # in 1/p, so the optimum lies below its chord, and the score above the next chord's extension.
    low = np.flatnonzero((POWERS[:-2] > 0) & (score[1:-1] > 0) & (score[2:] > 0))
    middle, high = low + 1, low + 2
    reach = (1 / POWERS[low] - 1 / POWERS[middle]) / (1 / POWERS[middle] - 1 / POWERS[high])
    extended = score[middle] * (score[middle] / score[high]) ** reach
    ends = np.minimum(share(extended, ceiling[low]), share(score[middle], ceiling[middle]))
    shares[low] = np.maximum(shares[low], ends)
    last = share(score[[served.last]], ceiling[[served.last]])
    return np.append(shares[served.first : served.last], last)


def place_to_bound(
    score: FloatArray, ceiling: FloatArray, served: Served, bounded: Sequence[int], slack: float
) -> list[int]:
    """A place whose bound could raise this policy's proven share by more than `slack`, if any."""
    proven = proven_shares(score, ceiling, served)
    worst = served.first + int(proven.argmin())
    low = max(place for place in bounded if place <= worst)
    high = min((place for place in bounded if place > worst), default=low)
    known = [place for place in bounded if served.first <= place <= served.last]
    if proven.min() >= share(score[known], ceiling[known]).min(initial=1) - slack:
        return []
    ends = [place for place in (served.first, served.last) if low < place < high]
    halfway = (max(low, served.first) + min(high, served.last)) // 2
    return [place for place in (*ends, halfway) if low < place < high][:1]
