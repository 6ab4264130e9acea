import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

from morlrun.envs.model import TabularTask
from morlrun.optimum.bound import best_possible
from morlrun.optimum.cuts import tangent
from morlrun.optimum.relaxation import relax
from tests import exact
from tests.components import component
from tests.random_tasks import OWN_WELFARES, WELFARES, Best, one_state, random_task

NASH, EGALITARIAN = WELFARES["nash"], WELFARES["egalitarian"]


def best_minimum_of_means(task):
    """The egalitarian bound as one linear programme over the occupancy of (step, state, action)."""
    offsets, next_state, probability, reward, terminal = task.transitions
    pairs, steps = np.flatnonzero(task.mask), np.arange(task.horizon)
    leaves, enters = np.zeros((2, task.n_states, len(pairs)))
    pays = np.zeros((len(task.objectives), len(pairs)))
    for move, pair in enumerate(pairs):
        leaves[pair // task.n_actions, move] = 1
        for outcome in range(offsets[pair], offsets[pair + 1]):
            enters[next_state[outcome], move] += probability[outcome] * ~terminal[outcome]
            pays[:, move] += probability[outcome] * reward[outcome]
    flow = np.kron(np.eye(task.horizon), leaves) - np.kron(np.eye(task.horizon, k=-1), enters)
    inflow = np.bincount(task.starts, task.start_probability, len(flow))
    return -linprog(
        np.append(np.zeros(flow.shape[1]), -1),
        A_ub=np.column_stack([-np.kron(task.gamma**steps, pays), np.ones(len(pays))]),
        b_ub=task.shift,
        A_eq=np.column_stack([flow, np.zeros(len(flow))]),
        b_eq=inflow,
        bounds=[(0, None)] * flow.shape[1] + [(None, None)],
    ).fun


def varied_task(seed, **changes):
    rng = np.random.default_rng([seed, 1])
    settings = {
        "outcomes": rng.integers(1, 3),
        "objectives": rng.integers(1, 5),
        "gamma": rng.choice([1, 0.9]),
        "lowest": rng.choice([0, -1, -3]),
        "whole": rng.random() < 0.5,
        "ending": rng.choice([0, 0.2]),
        "starts": rng.integers(1, 3),
        "shift": rng.choice([0, 0, -1, 2, 15]),
    }
    return random_task(seed, **{**settings, **changes})


@pytest.mark.parametrize(
    ("layout", "welfare", "expected"),
    [
        ("small", NASH, 1208.5),
        ("large2", NASH, 2355.1),
        ("large3", NASH, 1204.4),
        ("large4", NASH, 677.8),
        ("large5", NASH, 517.4),
        ("small", EGALITARIAN, 1065.7),
    ],
)
def test_the_taxi_bounds(layout, welfare, expected):
    task = component("env", "taxi", layout=layout).build(0)
    assert best_possible(task, welfare) == (approx(expected, rel=1e-3), False)


@pytest.mark.parametrize("name", [*WELFARES, *OWN_WELFARES])
def test_the_bound_is_never_below_the_optimum_and_equals_it_where_it_says_so(name):
    welfare = {**WELFARES, **OWN_WELFARES}[name]
    for seed in range(40):
        task = varied_task(seed)
        optimum, bound = exact.optimum(task, welfare), best_possible(task, welfare)
        assert bound.value >= optimum - 1e-9, seed
        assert not bound.exact or bound.value == approx(optimum, abs=1e-8), seed
        assert bound.exact or name != "utilitarian"
        assert relax(task, welfare, lambda: None, budget=1)[0] >= optimum - 1e-9, seed


@pytest.mark.parametrize("welfare", [EGALITARIAN, OWN_WELFARES["own minimum"]])
def test_the_bound_is_the_linear_programme_also_for_a_kink_of_ones_own(welfare):
    for seed in range(20):
        task = varied_task(seed, horizon=6)
        expected = best_minimum_of_means(task)
        assert expected - 1e-7 <= best_possible(task, welfare).value <= expected + 0.005, seed


def test_any_budget_gives_a_valid_bound_on_a_long_horizon():
    for seed in range(12):
        task = varied_task(seed, horizon=300, states=3, gamma=(1, 0.99)[seed % 2])
        expected = best_minimum_of_means(task)
        for budget in (1, 10_000, 300_000):
            value = relax(task, EGALITARIAN, lambda: None, budget).ceiling
            assert value >= expected - 1e-6, (seed, budget)
        assert value <= expected + 0.03 * abs(expected) + 1e-3, seed


def test_a_cut_taken_on_a_kink_still_lies_above_the_welfare():
    welfare, extent = OWN_WELFARES["own minimum"], np.full(3, 5.0)
    offset, weights = tangent(welfare, np.ones(3), extent)
    points = np.random.default_rng(0).uniform(-extent, extent, (1000, 3))
    assert (offset + points @ weights >= welfare.value(points)).all()


def test_a_gamble_that_clipping_makes_worthwhile_is_covered():
    gamble = one_state([[4, 4], [-100, -100]], actions=[0, 0], probability=0.5, horizon=1)
    assert best_possible(gamble, NASH).value == approx(2)


def test_certain_costs_are_not_left_out():
    assert best_possible(one_state([[3, -1], [-1, 3]], horizon=2), NASH).value == approx(2, 1e-4)


@pytest.mark.parametrize("width", [2, 50])
def test_nash_with_many_objectives_on_very_different_scales(width):
    task = one_state(np.diag(np.geomspace(1e-9, 1e9, width)), horizon=100)
    assert best_possible(task, NASH).value == approx(100 / width, rel=1e-4)


def test_there_is_no_bound_without_concavity_or_without_a_model():
    assert best_possible(random_task(0), Best()) is None
    recommender = component("env", "recsys", dataset=component("dataset", "synthetic")).build(0)
    assert not isinstance(recommender, TabularTask)
    assert best_possible(recommender, NASH) is None


@pytest.mark.parametrize("env", [{"option": "ftn", "picks": 3}, {"option": "taxi"}])
def test_tick_can_interrupt(env):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        best_possible(component("env", **env).build(0), NASH, interrupt)
