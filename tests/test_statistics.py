import math
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from morlrun.statistics import gini, interquartile_mean, mean, paired_difference


@pytest.mark.parametrize("count", [2, 3, 8, 21])
def test_estimates_agree_with_scipy(count):
    first, second = np.random.default_rng(count).gamma(2, size=(2, count))
    assert (mean(first).low, mean(first).high) == approx(
        stats.ttest_1samp(first, 0).confidence_interval()
    )
    assert interquartile_mean(first).value == approx(stats.trim_mean(first, 0.25))
    test = stats.ttest_rel(first, second)
    difference, p = paired_difference(dict(enumerate(first)), dict(enumerate(second)))
    assert (difference.low, difference.high, p) == approx(
        (*test.confidence_interval(), test.pvalue)
    )


def test_the_interquartile_interval_covers_the_centre_95_times_in_100():
    estimates = [interquartile_mean(s) for s in np.random.default_rng(0).normal(size=(3000, 20))]
    assert np.mean([e.low < 0 < e.high for e in estimates]) == approx(0.95, abs=0.015)


def test_one_seed_gives_no_interval():
    assert math.isnan(mean(np.array([3.0])).margin)
    assert math.isnan(interquartile_mean(np.array([3.0])).margin)


def test_rounding_noise_is_no_evidence():
    tenths = dict.fromkeys(range(5), 0.1 + 0.2)
    assert paired_difference(tenths, dict.fromkeys(range(5), 0.3)) == ((0, 0), 1)
    difference, p = paired_difference({0: 0.1 + 0.2, 1: 0.3}, {0: 0.2, 1: 0.2})
    assert difference == approx((0.1, 0)) and math.isnan(p)


def test_pairs_are_matched_by_seed():
    difference, _ = paired_difference({0: 5, 1: 9, 2: 100}, {1: 8, 0: 4})
    assert difference == (1, 0)


def test_gini_is_half_the_relative_mean_difference():
    amounts = np.random.default_rng(0).poisson(1, 40)
    differences = np.mean([abs(one - other) for one, other in product(amounts, amounts)])
    assert gini(amounts) == approx(differences / (2 * amounts.mean()))


@pytest.mark.parametrize(
    ("amounts", "expected"), [([2, 2], 0), ([0, 0], 0), ([0, 0, 0, 8], 0.75), ([1, 3], 0.25)]
)
def test_gini_of_worked_cases(amounts, expected):
    assert gini(np.array(amounts, float)) == expected
