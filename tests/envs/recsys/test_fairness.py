from math import log

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from morlrun.envs.recsys.scoring import fairness_gains, greatest_fairness, proportional_fairness


def test_worked_values():
    accepted = np.array([[3, 3], [4, 0], [0, 0], [1, 3]])
    expected = [3 * log(1.5), log(2), 0, log(1.25) + 2 * log(1.75)]
    assert proportional_fairness(accepted, np.array([1.0, 2.0])) == approx(expected)


def test_a_gain_is_the_change_from_one_more_item():
    rng = np.random.default_rng(0)
    accepted, weights = rng.poisson(0.5, (50, 4)), rng.uniform(0.5, 2, 4)
    after = proportional_fairness(accepted[:, None] + np.eye(4, dtype=int), weights)
    before = proportional_fairness(accepted, weights)
    assert fairness_gains(accepted, weights) == approx(after - before[:, None])


def test_ten_equal_groups_reach_at_most_0_9531():
    assert greatest_fairness(np.ones(10)) == approx(10 * log(1.1))


@pytest.mark.parametrize("weights", [[1, 1.2, 0.9], [5, 1, 1], [3, 2.5, 0.1, 2]])
def test_the_maximum_agrees_with_a_solver(weights):
    found = minimize(
        lambda shares: -np.log1p(shares) @ weights,
        np.full(len(weights), 1 / len(weights)),
        bounds=[(0, 1)] * len(weights),
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
    )
    assert greatest_fairness(np.array(weights, float)) == approx(-found.fun, abs=1e-5)
