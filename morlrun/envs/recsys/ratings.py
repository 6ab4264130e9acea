"""What a log's ratings are: a scale such as stars, or amounts such as plays and hours."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.datasets.base import Interactions
from morlrun.errors import UserError

ACCEPTED_SHARE_OF_TOP = 0.8  # 4 of 5 stars, 8 of 10 points
SIMULATED_SHARE_OF_TOP = 0.6
_LEAST_ACCEPTED = 0.1  # fewer ratings near the top mean a long tail, and so amounts
_QUANTILES = 500


class Thresholds(NamedTuple):
    accept_from: float
    """The least accepted rating."""
    simulated_above: float
    """The predicted rating that a simulated user must pass."""


def _top(levels: FloatArray) -> float:
    return math.ceil(levels[-1]) if levels[-1] > 1 else float(levels[-1])


def _near_top(levels: FloatArray) -> float:
    """A scale that runs below 0 is taken to be neutral there."""
    return _top(levels) * (0.5 if levels[0] < 0 else ACCEPTED_SHARE_OF_TOP)


def share_from(data: Interactions, threshold: float) -> float:
    """The share of the ratings that are `threshold` or more."""
    levels, counts = data.rating_counts
    return float(counts[levels >= threshold].sum() / counts.sum())


def are_amounts(data: Interactions) -> bool:
    """Whether the ratings have no top that people use, as counts and durations have none."""
    if data.rating is None or len(levels := data.rating_counts[0]) <= 2:
        return False
    return share_from(data, _near_top(levels)) < _LEAST_ACCEPTED


def _middle(levels: FloatArray, counts: IntArray) -> float:
    """The rating from which most nearly half are accepted."""
    below = np.cumsum(counts)[:-1]
    return float(levels[1 + np.abs(2 * below - counts.sum()).argmin()])


def thresholds(
    data: Interactions, accept_from: float | None, simulated_above: float | None, simulated: bool
) -> Thresholds:
    """The given thresholds, checked, or those that fit the ratings where they are None."""
    if data.rating is None:
        return Thresholds(0.5, 0.5)
    levels, counts = data.rating_counts
    low, high = float(levels[0]), float(levels[-1])
    if low == high:
        raise UserError(
            f"every rating is {low:g}; remove the rating column, so that negatives are drawn"
        )
    on_scale = len(levels) > 2 and not are_amounts(data) and low < _near_top(levels)
    if accept_from is None:
        least = _near_top(levels) if on_scale else _middle(levels, counts)
        accept_from = float(levels[levels >= np.float32(least)][0])
    # In the ratings' own precision, so that accept_from=3.7 accepts a rating of 3.7.
    least = float(np.clip(accept_from, -1e30, 1e30).astype(np.float32))
    if not low < least <= high:
        raise _one_answer("accept_from", accept_from, low, high)
    if simulated_above is None:
        simulated_above = SIMULATED_SHARE_OF_TOP * _top(levels)
        if not (on_scale and 0 <= low < simulated_above):
            simulated_above = (float(levels[levels < least][-1]) + least) / 2
    if simulated and not low < simulated_above < high:
        raise _one_answer("simulated_above", simulated_above, low, high)
    return Thresholds(least, simulated_above)


def _one_answer(name: str, value: float, low: float, high: float) -> UserError:
    return UserError(
        f"{name}={value:g} gives every item the same answer, as the ratings run from {low:g} to "
        f"{high:g}; choose a value between them"
    )


def normal_scores(known: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Points of a rising curve that takes the `known` ratings to a standard normal."""
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    scores = [NormalDist().inv_cdf(share) for share in shares]
    knots, knot = np.unique(np.quantile(known, shares, method="nearest"), return_inverse=True)
    return knots, np.bincount(knot, scores) / np.bincount(knot)
