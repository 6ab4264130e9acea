import numpy as np
import pytest
from pytest import approx

from morlrun.optimum import portfolio, power_means
from morlrun.optimum.portfolio import FIRST_PLACES, PortfolioSearch
from morlrun.optimum.power_means import POWERS
from tests import exact
from tests.components import component
from tests.random_tasks import random_task


def optimum(task, p):
    return exact.optimum(task, component("welfare", "p_mean", p=float(p)))


def test_the_first_policies_are_for_the_total_nash_and_the_minimum():
    assert POWERS[list(FIRST_PLACES)].tolist() == [1, 0, -np.inf]


@pytest.mark.parametrize("seed", range(6))
def test_no_policy_passes_the_ceiling_at_any_p(seed):
    task = random_task(seed, horizon=3, lowest=-(seed % 2), shift=seed % 3 - 1)
    rng = np.random.default_rng(seed)
    bounds = {at: optimum(task, POWERS[at]) for at in (*FIRST_PLACES, len(POWERS) - 350)}
    cuts = {at: power_means.cut(task, rng.dirichlet([3, 3])) for at in bounds}
    ceiling = power_means.ceiling_curve(bounds, cuts)
    for p in 2 - 1 / rng.uniform(0.001, 1, 12):
        assert optimum(task, p) <= ceiling[np.searchsorted(POWERS, p)] + 1e-9


def test_one_cut_is_tight_where_time_is_shared():
    # Under y1 / 8 + y2 / 2 <= 1, the best returns are (8, 0), (4, 1) and (1.6, 1.6).
    ceiling = power_means.ceiling_curve({len(POWERS) - 1: 9.0}, {0: np.array([1 / 8, 1 / 2])})
    assert ceiling[list(FIRST_PLACES)] == approx([4, 2, 1.6])


def test_a_policy_between_two_others_is_dropped_if_they_cover_it():
    curves = np.array(
        [power_means.score_curves(np.array([r]))[0] for r in ([10.0, 0], [4, 4], [4.2, 3.81])]
    )
    first, second = portfolio.fewest_policies(curves, 0.99 * curves.max(axis=0))
    assert (first.policy, second.policy) == (0, 1)
    assert (first.last, first.first, second.first) == (len(POWERS) - 1, second.last, 0)
    # 10 x 2^(-1/p) = 4
    assert POWERS[first.first] == approx(1 / np.log2(2.5), abs=0.002)


@pytest.mark.parametrize("returns", [[9.0, 0], [5.0, 2, 0], [5.0, 2, 1]])
def test_the_only_policy_is_proven_optimal_even_where_its_score_vanishes(returns):
    score = power_means.score_curves(np.array([returns]))[0]
    whole = power_means.Served(0, 0, len(POWERS) - 1)
    assert power_means.proven_shares(score, score, whole) == approx(1, abs=0.003)
    assert power_means.proven_shares(score / 2, score, whole).min() == approx(0.5, abs=0.003)


def searched(best_return, tolerance=0.01, policies=100):
    """The number chosen, their true worst share and the number trained, without any ceiling."""

    def curve(place):
        return p_means(best_return(POWERS[place]))

    search = PortfolioSearch(lambda places: ([*map(curve, places)], None), tolerance, policies, 60)
    served = search.run().served
    shares = [
        search.curves[policy, place] / curve(place)[place]
        for policy, first, last in served
        for place in range(first, last + 1, 7)
    ]
    return len(served), min(shares), len(search.trained)


def p_means(returns):
    p = np.where(POWERS == 0, 1e-8, POWERS)[:, None]
    with np.errstate(all="ignore"):
        unit = np.where(p > 0, returns.max(), returns.min())
        means = unit * ((returns / unit) ** p).mean(axis=1, keepdims=True) ** (1 / p)
    return np.nan_to_num(means[:, 0])


def shared_time(rates):
    """The best return for each p, where a share of the time earns that share of a rate."""

    def best_return(p):
        time = (rates / rates.max()) ** (-1 if p == -np.inf else p / (1 - p + 1e-9))
        return rates * time / time.sum()

    return best_return


@pytest.mark.parametrize("seed", range(4))
def test_the_search_meets_its_tolerance_on_smooth_and_on_discrete_choices(seed):
    rng = np.random.default_rng(seed)
    menu = rng.dirichlet(np.ones(4), 300) * [8, 4, 2, 1]
    scores = np.array([*map(p_means, menu)])
    assert searched(lambda p: menu[scores[:, np.searchsorted(POWERS, p)].argmax()])[1] >= 0.9895
    assert searched(shared_time(rng.uniform(1, 8, 3 + seed)))[1] >= 0.9895


def test_a_limit_on_the_policies_widens_the_tolerance():
    count, worst, _ = searched(shared_time(np.array([3.0, 2.1, 7.4, 1.1, 2.1])), policies=8)
    assert count == 8
    assert 0.98 < worst < 0.99
