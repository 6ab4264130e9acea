import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

from morlrun.algos.base import Training
from morlrun.dp.lattice import Lattice, least_work, solve_lattice
from morlrun.dp.structure import components
from morlrun.envs.model import TabularTask
from morlrun.errors import UserError
from morlrun.optimum.bound import best_possible
from morlrun.optimum.branching import branching_bound
from morlrun.optimum.cuts import tangent
from morlrun.optimum.losses import bound_with_losses
from morlrun.optimum.relaxation import relax
from tests import exact
from tests.components import component
from tests.forks import from_file
from tests.random_tasks import OWN_WELFARES, WELFARES, Best, one_state, random_task, sampled_welfare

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


def test_a_search_that_outgrows_the_memory_is_refused(monkeypatch):
    task = component("env", "taxi", horizon=400).build(0)
    monkeypatch.setattr("morlrun.limits.free_memory", lambda: 1_000_000)
    with pytest.raises(UserError, match=r"a search of [\d,]+ transitions needs about"):
        solve_lattice(task, NASH, task.reward_scale / 30, 400, 1e8, lambda: None)


def test_the_least_work_of_an_exact_search_is_no_more_than_it_takes():
    for seed in range(40):
        task = random_task(seed, states=5, horizon=6, whole=seed % 2 == 0)
        lattice, work, foreseen = Lattice(task, 1e-9 * task.reward_scale, lambda: None), [], []
        while lattice.outcomes.any():
            foreseen.append(least_work(task, lattice.states, task.horizon - lattice.t))
            work.append(lattice.outcomes.sum())
            lattice.grow(1e9)
        assert (foreseen <= np.cumsum(work[::-1])[::-1]).all(), seed


def test_the_least_work_on_a_tree_is_every_branch_for_each_node():
    tree = component("env", "ftn", depth=3, picks=2).build(0)
    assert least_work(tree, np.repeat(tree.starts, 10), 3) == 10 * (2 + 4 + 8)


def every_bound(task, welfare):
    """Each method's own bound, also where a better one would be reported."""
    relaxed, tick = relax(task, welfare, lambda: None), lambda: None
    return {
        "relaxation": relaxed.ceiling,
        "spent relaxation": relax(task, welfare, tick, budget=1).ceiling,
        "branching": branching_bound(task, welfare, components(task), relaxed.cut, tick),
        "losses": bound_with_losses(task, welfare, tick),
        "grid": solve_lattice(
            task, welfare, task.reward_scale / 3, task.horizon, 1e7, tick
        ).ceiling,
    }


@pytest.mark.parametrize("name", [*WELFARES, *OWN_WELFARES, "convex"])
def test_a_small_task_gets_its_optimum(name):
    welfare = {**WELFARES, **OWN_WELFARES, "convex": Best()}[name]
    for seed in range(40):
        task = varied_task(seed)
        expected = approx(exact.optimum(task, welfare), abs=1e-7)
        assert best_possible(task, welfare) == (expected, True), seed


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 100), marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", [*WELFARES, *OWN_WELFARES])
def test_no_bound_is_below_the_optimum(name, seeds, monkeypatch):
    welfare = {**WELFARES, **OWN_WELFARES}[name]
    monkeypatch.setattr("morlrun.optimum.losses._MOST_POINTS", 40)
    monkeypatch.setattr("morlrun.optimum.branching._RELAXED_LEAVES", 4)
    for seed in seeds:
        # Small budgets leave leaves at every depth, and stationary policies to bound them.
        monkeypatch.setattr("morlrun.optimum.branching._TRANSITIONS", 1100 * (seed % 4))
        monkeypatch.setattr("morlrun.optimum.branching._WORK_PER_LEAF", 10 ** (1 + 3 * (seed % 3)))
        monkeypatch.setattr("morlrun.optimum.branching._FEW_STEPS", 100 * (seed % 5 > 1))
        task = varied_task(seed, states=6, one_way=seed % 5 < 3)
        optimum = exact.optimum(task, welfare)
        for method, value in every_bound(task, welfare).items():
            assert value >= optimum - 1e-9, (seed, method)


@pytest.mark.parametrize("name", ["nash", "ggf", "utilitarian"])
def test_no_bound_is_below_the_optimum_of_a_weighted_welfare(name):
    welfare = component("welfare", name, weights=[3, 1, 0] if name == "ggf" else [3, 1, 2])
    for seed in range(10):
        task = varied_task(seed, objectives=3)
        optimum = exact.optimum(task, welfare)
        assert best_possible(task, welfare) == (approx(optimum, abs=1e-7), True), seed
        assert min(every_bound(task, welfare).values()) >= optimum - 1e-9, seed


@pytest.mark.parametrize(
    ("file", "horizon", "optimum", "is_exact"),
    [
        ("oneshot", 1, 1, True),
        ("cost", 30, 30, True),
        ("one_policy", 30, 0.19784, True),
        ("rare_outcome", 2, 1.2225, True),
        ("fork_noisy", 300, 1196, True),
        ("fork_det", 10_000, 39_996, True),
        ("fork_det", 1_000_000, 3_999_996, False),
        ("gamble", 1000, 4045.949, False),
    ],
)
def test_tasks_whose_best_mean_is_far_above_their_optimum(file, horizon, optimum, is_exact):
    assert best_possible(from_file(file, horizon), NASH) == (approx(optimum, rel=1e-4), is_exact)


def test_losses_that_chance_cannot_undo_are_counted_at_any_horizon():
    rewards = [[10, -9], [0, 0], [-9, 11], [0, 0], [1, 1]]
    odds = {"actions": [0, 0, 1, 1, 2], "probability": [0.9, 0.1, 0.9, 0.1, 1]}
    assert best_possible(one_state(rewards, horizon=3000, **odds), NASH).value == approx(3000, 1e-3)


def test_a_grid_that_rounds_up_tightens_the_bound_where_no_sums_coincide(monkeypatch):
    monkeypatch.setattr("morlrun.optimum.bound.EXACT_TRANSITIONS", 0)
    task = random_task(5, states=3, horizon=18, whole=False, ending=0)
    value, is_exact = best_possible(task, EGALITARIAN)
    policy = component("algo", "ravi").train(task, EGALITARIAN, Training(0))
    assert not is_exact
    assert value <= 1.02 * sampled_welfare(task, EGALITARIAN, policy, 20_000)
    assert value <= 0.95 * relax(task, EGALITARIAN, lambda: None).ceiling


@pytest.mark.parametrize("welfare", [EGALITARIAN, OWN_WELFARES["own minimum"]])
def test_the_bound_is_the_linear_programme_also_for_a_kink_of_ones_own(welfare):
    for seed in range(20):
        task = varied_task(seed, horizon=6)
        expected = best_minimum_of_means(task)
        assert expected - 1e-7 <= relax(task, welfare, lambda: None).ceiling <= expected + 0.005, (
            seed
        )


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
    assert relax(gamble, NASH, lambda: None).ceiling == approx(2)


def test_certain_costs_are_not_left_out():
    task = one_state([[3, -1], [-1, 3]], horizon=2)
    assert relax(task, NASH, lambda: None).ceiling == approx(2, 1e-4)


@pytest.mark.parametrize("width", [2, 50])
def test_nash_with_many_objectives_on_very_different_scales(width):
    task = one_state(np.diag(np.geomspace(1e-9, 1e9, width)), horizon=100)
    assert relax(task, NASH, lambda: None).ceiling == approx(100 / width, rel=1e-4)


def test_there_is_no_bound_without_a_model_nor_on_a_large_task_without_concavity():
    assert best_possible(random_task(0, horizon=5000), Best()) is None
    recommender = component("env", "recsys", dataset=component("dataset", "synthetic")).build(0)
    assert not isinstance(recommender, TabularTask)
    assert best_possible(recommender, NASH) is None


@pytest.mark.parametrize("env", [{"option": "ftn", "picks": 3}, {"option": "taxi"}])
def test_tick_can_interrupt(env):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        best_possible(component("env", **env).build(0), NASH, interrupt)
