import numpy as np
import pytest
from pytest import approx

from morlrun.envs.recsys.ratings import are_amounts, normal_scores, share_from, thresholds
from tests.envs.recsys.logs import synthetic_log


def rated(values):
    return synthetic_log(rating=np.asarray(values, np.float32))


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (range(1, 6), (4, 3)),
        (np.arange(1, 11) / 2, (4, 3)),
        (np.arange(1, 10) / 2, (4, 3)),
        (range(1, 11), (8, 6)),
        (range(0, 101, 5), (80, 60)),
        (np.arange(11) / 10, (0.8, 0.6)),
        ([0, 1], (1, 0.5)),
        ([-1, 0, 1], (1, 0.5)),
        (range(-10, 11), (5, 4.5)),
        ([8, 9, 9, 10, 10, 10], (10, 9.5)),
    ],
    ids=str,
)
def test_thresholds_follow_the_scale(levels, expected):
    assert not are_amounts(rated(levels))
    assert thresholds(rated(levels), None, None, True) == approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_amounts_are_cut_in_the_middle_whatever_their_unit(seed):
    hours = np.random.default_rng(seed).lognormal(1, 1 + seed, 2000)
    for data in (rated(hours), rated(60 * hours), rated(np.ceil(20 * hours))):
        assert are_amounts(data)
        assert share_from(data, thresholds(data, None, None, True)[0]) == approx(0.5, abs=0.01)


def test_counts_that_are_mostly_one_accept_a_repeat():
    plays = rated(np.random.default_rng(0).geometric(0.7, 2000))
    assert thresholds(plays, None, None, False).accept_from == 2


def test_normal_scores_undo_a_rising_distortion():
    normal = np.random.default_rng(0).normal(size=20_000)
    restored = np.interp(np.exp(3 * normal), *normal_scores(np.exp(3 * normal)))
    assert np.abs(restored - normal).mean() < 0.02
