"""Summaries of a sample: estimates with 95% intervals, and inequality."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from morlrun.arrays import AnyArray, FloatArray

ROUNDING = 1e-12
"""Scores that differ by less than this share are the same sum, added in another order."""


class Estimate(NamedTuple):
    value: float
    margin: float
    """Half the width of the interval; NaN where there are too few seeds to give one."""

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin


def _margin(standard_error: float, degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # late, as it is slow and training needs none of it

    return float(stdtrit(degrees_of_freedom, 0.975) * standard_error)


def _standard_error(values: FloatArray) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values))


def mean(values: FloatArray) -> Estimate:
    """With Student's t interval."""
    if len(values) < 2:
        return Estimate(float(values[0]), math.nan)
    return Estimate(float(values.mean()), _margin(_standard_error(values), len(values) - 1))


def interquartile_mean(values: FloatArray) -> Estimate:
    """The 25% trimmed mean, with Yuen's interval from the winsorised variance."""
    count, cut = len(values), len(values) // 4
    middle = np.sort(values)[cut : count - cut]
    if len(middle) < 2:
        return Estimate(float(middle[0]), math.nan)
    winsorised_squares = values.clip(middle[0], middle[-1]).var() * count
    error = math.sqrt(winsorised_squares / (len(middle) * (len(middle) - 1)))
    return Estimate(float(middle.mean()), _margin(error, len(middle) - 1))


def paired_difference(
    first: Mapping[int, float], second: Mapping[int, float]
) -> tuple[Estimate, float]:
    """First less second over their common seeds, and the two-sided p-value of a paired t-test.

    A difference that is the same on every seed has no spread to test against, and so no p-value.
    """
    from scipy.special import stdtr

    pairs = np.array([(value, second[seed]) for seed, value in first.items() if seed in second])
    if len(pairs) == 0:
        return Estimate(math.nan, math.nan), math.nan
    noise = ROUNDING * np.abs(pairs).max()
    differences = pairs[:, 0] - pairs[:, 1]
    differences = np.where(np.abs(differences) <= noise, 0.0, differences)
    estimate = mean(differences)
    if len(differences) == 1:
        return estimate, math.nan
    error = _standard_error(differences)
    if error <= noise:
        return Estimate(estimate.value, 0.0), math.nan if estimate.value else 1.0
    return estimate, float(2 * stdtr(len(differences) - 1, -abs(estimate.value) / error))


def gini(amounts: AnyArray) -> float:
    """0 where all get the same, and (n - 1) / n where one gets it all. Losses count as 0."""
    gains, count = np.sort(amounts).clip(0), len(amounts)
    spread = (2 * np.arange(count) + 1 - count) @ (gains - gains[:1])
    return float(spread / (count * gains.sum())) if gains.any() else 0.0
