import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.optimum.bound import best_possible
from tests import exact
from tests.components import component
from tests.random_tasks import (
    OWN_WELFARES,
    WELFARES,
    Best,
    one_state,
    random_task,
    random_taxi,
    sampled_welfare,
)

NASH = WELFARES["nash"]


def planned(task, welfare, **settings):
    """The policy after saving and loading."""
    plan = component("algo", "plan", **settings)
    return plan.load(task, welfare, plan.train(task, welfare, Training(0)).arrays())


def share_of_bound(task, welfare, episodes=32, **settings):
    score = sampled_welfare(task, welfare, planned(task, welfare, **settings), episodes)
    return score / best_possible(task, welfare).value


@pytest.mark.parametrize("depth", [5, 6, 7])
def test_plan_finds_the_fruit_trees_optimum_without_its_menu(depth):
    for picks in range(1, 6):
        task = component("env", "ftn", depth=depth, picks=picks).build(0)
        optimum, task.menu = best_possible(task, NASH).value, None
        assert sampled_welfare(task, NASH, planned(task, NASH), 1) == approx(optimum, rel=1e-12)


@pytest.mark.parametrize("name", [*WELFARES, *OWN_WELFARES])
def test_plan_equals_exhaustive_search_on_small_tasks(name):
    welfare = {**WELFARES, **OWN_WELFARES}[name]
    for seed in range(8):
        task = random_task(
            seed,
            outcomes=1 + seed % 2,
            objectives=2 + seed % 3,
            lowest=-(seed % 3),
            whole=seed < 4,
            gamma=1.0 if seed < 4 else 0.9,
            shift=seed % 4 == 1,
        )
        optimum = exact.optimum(task, welfare)
        assert exact.expected_welfare(task, welfare, planned(task, welfare)) == approx(optimum), (
            seed
        )


def test_plan_takes_a_welfare_that_is_not_concave():
    task = random_task(0)
    policy = planned(task, Best())
    assert exact.expected_welfare(task, Best(), policy) == approx(exact.optimum(task, Best()))


def test_plan_prefers_a_sure_thing_to_a_gamble_that_is_fair_only_on_average():
    task = one_state(
        [[10, 0], [0, 10], [1, 1]], actions=[0, 0, 1], probability=[0.5, 0.5, 1], horizon=1
    )
    assert exact.expected_welfare(task, NASH, planned(task, NASH)) == approx(1)


def test_plan_takes_turns_where_no_stationary_policy_could():
    task = one_state([[1e-9, 0], [0, 1e9]], horizon=3000)
    assert sampled_welfare(task, NASH, planned(task, NASH, effort=0.1), 1) == approx(1500, rel=1e-4)


@pytest.mark.parametrize("name", ["nash", "egalitarian"])
def test_feedback_alone_is_near_ravi(name, monkeypatch):
    for budget in (
        "planner._EXACT_TRANSITIONS",
        "planner._GRID_TRANSITIONS",
        "point_based._ATOMS_RANKED",
    ):
        monkeypatch.setattr(f"morlrun.algos.planning.{budget}", 0)
    for seed in range(3):
        task = random_task(seed, states=6, actions=3, horizon=20, ending=0)
        welfare = WELFARES[name]
        best = component("algo", "ravi").train(task, welfare, Training(0))
        policy = planned(task, welfare)
        reached, optimum = (sampled_welfare(task, welfare, p, 5000) for p in (policy, best))
        assert reached >= 0.97 * optimum, seed


def test_plan_nears_the_bound_on_the_hardest_taxi_and_stays_small_on_disk():
    task = component("env", "taxi", layout="large5").build(0)
    policy = planned(task, NASH)
    assert sampled_welfare(task, NASH, policy, 32) >= 0.995 * best_possible(task, NASH).value
    assert sum(array.nbytes for array in policy.arrays().values()) < 2_000_000


@pytest.mark.parametrize("name", ["nash", "egalitarian"])
def test_plan_nears_the_bound_on_resource_gathering(name):
    assert share_of_bound(component("env", "rg").build(0), WELFARES[name]) >= 0.995


def test_a_plan_that_covers_every_episode_stores_few_base_policies():
    task = component("env", "ftn", depth=12, picks=3).build(0)
    assert sum(array.nbytes for array in planned(task, NASH).arrays().values()) < 8_000_000


def test_an_action_depends_only_on_state_accrued_reward_and_step():
    task, rng = random_taxi(0, size=4, count=2, horizon=500), np.random.default_rng(0)
    policy = planned(task, NASH, effort=0.1)
    states, accrued = rng.integers(task.n_states, size=50), rng.uniform(0, 300, (50, 2))
    together = policy.act(states, accrued, 100, task.mask[states], rng)
    for row in reversed(range(50)):
        policy.act(states[[row]], accrued[[row]], row, task.mask[states[[row]]], rng)
        alone = policy.act(states[[row]], accrued[[row]], 100, task.mask[states[[row]]], rng)
        assert alone == together[row]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["small", "large2", "large3", "large4"])
def test_plan_nears_the_bound_on_the_other_taxi_layouts(layout):
    assert share_of_bound(component("env", "taxi", layout=layout).build(0), NASH) >= 0.995
