"""Both planners, with default settings, on tasks that a weighted sum gets wrong."""

import pytest

from morlrun.optimum.bound import best_possible
from tests.exact import expected_welfare
from tests.forks import MADE_UP, WELFARE_NAMES, earned, from_file, made_up, trained
from tests.random_tasks import WELFARES, small_problems

NASH = WELFARES["nash"]
PLANNERS = ["plan", pytest.param("explore_plan", marks=pytest.mark.slow)]


@pytest.mark.parametrize("algo", PLANNERS)
@pytest.mark.parametrize(
    ("file", "horizon", "optimum"),
    [
        ("fork_noisy", 300, 1196),
        pytest.param("fork_noisy", 1000, 3996, marks=pytest.mark.slow),
        pytest.param("fork_det", 10_000, 39_996, marks=pytest.mark.slow),
        pytest.param("gamble", 300, 1210.946, marks=pytest.mark.slow),
        ("gamble", 1000, 4045.949),
    ],
)
def test_the_fair_branch_is_taken_at_any_horizon(algo, file, horizon, optimum):
    assert earned(algo, from_file(file, horizon), NASH, 50) >= 0.99 * optimum


@pytest.mark.parametrize("algo", ["plan", "explore_plan"])
def test_a_rare_outcome_costs_nothing(algo):
    task = from_file("rare_outcome", 2)
    assert expected_welfare(task, NASH, trained(algo, task, NASH)) == pytest.approx(1.2225, 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("number", "name"), list(enumerate(MADE_UP)))
def test_plan_takes_each_kind_of_fork_and_gamble(number, name):
    welfare = WELFARE_NAMES[number % 3]
    task, best = made_up(name, welfare, 2000, (1.0, 0.997)[number % 2])
    assert earned("plan", task, WELFARES[welfare]) >= 0.99 * best


@pytest.mark.parametrize("welfare", WELFARE_NAMES)
@pytest.mark.parametrize("name", ["nested", "four ways", "a good bet behind a corridor"])
def test_the_bound_follows_the_branches(name, welfare):
    task, best = made_up(name, welfare, 20_000, 1.0)
    assert 0.9999 * best <= best_possible(task, WELFARES[welfare]).value <= 1.01 * best


@pytest.mark.parametrize(
    ("algo", "share", "count"), [("plan", 0.9999, 20), ("explore_plan", 0.97, 4)]
)
def test_small_random_tasks(algo, share, count):
    for seed, task, welfare, best in small_problems(range(6, 6 + count)):
        assert expected_welfare(task, welfare, trained(algo, task, welfare)) >= share * best, seed
