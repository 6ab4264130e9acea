import math
from typing import ClassVar

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from morlrun.errors import UserError
from morlrun.welfare.base import UserWelfare
from morlrun.welfare.builtin import Egalitarian, GeneralisedGini, Nash, PowerMean, Utilitarian

BUILT_IN = [Nash(), Utilitarian(), Egalitarian(), GeneralisedGini()]
BUILT_IN += [PowerMean(p=p) for p in (1, 0.5, -1, -30, -math.inf)]
WEIGHTED = [kind(weights=[5, 2, 2, 0]) for kind in (Nash, Utilitarian, GeneralisedGini)]


@pytest.mark.parametrize(
    ("welfare", "positive", "with_a_loss"),
    [
        (Nash(), 4, 0),
        (Utilitarian(), 7, 4),
        (Egalitarian(), 1, -1),
        (GeneralisedGini(), (1 + 4 / 2 + 16 / 4) / 1.75, (-1 + 4 / 2 + 9 / 4) / 1.75),
        (Nash(weights=[1, 1, 2]), 4, 0),
        (Nash(weights=[1, 0, 1]), 8, 6),
        (Utilitarian(weights=[2, 1, 1]), 37 / 4, 21 / 4),
        (GeneralisedGini(weights=[3, 1, 0]), 7 / 4, 1 / 4),
        (PowerMean(p=0.5), (7 / 3) ** 2, (5 / 3) ** 2),
        (PowerMean(p=-1), 3 / (1 + 1 / 4 + 1 / 16), 0),
        (PowerMean(p=0), 4, 0),
        (PowerMean(p=1e-14), 4, 0),
        (PowerMean(p=-math.inf), 1, 0),
    ],
)
def test_worked_values(welfare, positive, with_a_loss):
    assert welfare.value([[16, 1, 4], [9, -1, 4]]) == approx([positive, with_a_loss])


def test_means_agree_with_scipy():
    returns = np.random.default_rng(0).uniform(0.1, 50, (4, 5, 7))
    assert Nash().value(returns) == approx(stats.gmean(returns, axis=-1))
    assert PowerMean(p=-2.5).value(returns) == approx(stats.pmean(returns, -2.5, axis=-1))


@pytest.mark.parametrize("size", [1e-9, 1e9, 1e-250, 1e250])
@pytest.mark.parametrize("welfare", BUILT_IN)
def test_fifty_extreme_objectives_neither_overflow_nor_underflow(welfare, size):
    assert welfare.value(np.full(50, size)) == approx(size, rel=1e-12, abs=0)


@pytest.mark.parametrize("welfare", BUILT_IN + WEIGHTED)
def test_the_gradient_touches_at_the_point_and_lies_above_elsewhere(welfare):
    rng = np.random.default_rng(1)
    points, others = rng.integers(1, 5, (50, 4)), rng.uniform(0, 9, (200, 4))
    weights = welfare.gradient(points)
    assert (weights * points).sum(axis=1) == approx(welfare.value(points))
    assert (weights @ others.T >= welfare.value(others) - 1e-9).all()


def test_weights_that_cannot_be_meant_are_refused():
    with pytest.raises(UserError, match="has 2 values and the task has 3 objectives"):
        Nash(weights=[1, 2]).value([1, 2, 3])
    with pytest.raises(ValueError, match="must not rise"):
        GeneralisedGini(weights=[1, 2])
    with pytest.raises(ValueError, match="must be positive"):
        Utilitarian(weights=[0, 0])


class CobbDouglas(UserWelfare):
    concave: ClassVar[bool] = True
    shares: list[float]

    @staticmethod
    def score(returns, shares):
        return returns[0] ** shares[0] * returns[1] ** shares[1]


def test_a_users_welfare_gets_its_settings_and_its_gradient():
    welfare = CobbDouglas(shares=[0.25, 0.75])
    assert welfare.value([16, 81]) == approx(54)
    assert welfare.gradient([16, 81]) == approx([0.25 * 54 / 16, 0.75 * 54 / 81])


def test_a_score_that_cannot_be_compiled_is_named():
    class Reads(UserWelfare):
        @staticmethod
        def score(returns):
            return stats.gmean(returns)

    with pytest.raises(UserError, match=r"cannot compile Reads\.score"):
        Reads().compiled()
