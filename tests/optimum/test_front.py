from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

from morlrun.envs.fruit_tree import tree_task
from morlrun.optimum.convex_front import convex_front
from morlrun.optimum.pareto_front import hypervolume, lorenz_undominated, pareto_front
from tests.random_tasks import one_state, random_task


def no_tick():
    pass


def undominated_by_hand(points):
    points = set(points)
    return {p for p in points if not any(q != p and min(np.subtract(q, p)) >= 0 for q in points)}


def mean_returns(task, state, t=0):
    """Those of every deterministic policy that may depend on the history, in exact fractions."""
    offsets, next_state, probability, reward, terminal = task.transitions
    found = set()
    for pair in state * task.n_actions + np.flatnonzero(task.mask[state]):
        branches = []
        for at in range(offsets[pair], offsets[pair + 1]):
            now = np.array([Fraction(str(r)) * Fraction(str(task.gamma)) ** t for r in reward[at]])
            over = terminal[at] or t + 1 == task.horizon
            later = [0] if over else mean_returns(task, next_state[at], t + 1)
            branches.append([Fraction(probability[at]) * (now + np.array(x)) for x in later])
        found |= {tuple(sum(picked)) for picked in product(*branches)}
    return found


@pytest.mark.parametrize("seed", range(40))
def test_the_exact_front_equals_enumeration(seed):
    task = random_task(
        seed,
        actions=3,
        outcomes=1,
        starts=1,
        objectives=1 + seed % 4,
        horizon=5,
        gamma=(1.0, 0.9, 0.5)[seed % 3],
        lowest=-(seed % 2),
        whole=seed % 5 > 0,
        shift=seed % 7,
    )
    expected = np.array(sorted(undominated_by_hand(mean_returns(task, 0))), float) + task.shift
    found = pareto_front(task, no_tick)
    assert found[np.lexsort(found.round(9).T[::-1])] == approx(expected, abs=1e-10)


def test_sums_that_are_equal_count_once():
    task = one_state([[0.1, 0.6], [0.2, 0.5], [0.3, 0.4]], horizon=6)
    assert len(pareto_front(task, no_tick)) == 13
    assert len(pareto_front(one_state([[1 / 3, 2 / 3], [1, 0], [0, 1]], horizon=3), no_tick)) == 9


def test_a_front_past_the_budget_is_given_up():
    assert pareto_front(one_state(np.eye(4), horizon=60), no_tick, budget=1_000_000) is None


def shortfall(points, target, span):
    """The least share of `span` by which a mixture of `points` misses `target`."""
    rising = np.column_stack([-points.T, -span])
    mixture = [[*np.ones(len(points)), 0]]
    return linprog([*np.zeros(len(points)), 1], rising, -target, mixture, [1]).fun


@pytest.mark.parametrize("tolerance", [0, 0.05])
@pytest.mark.parametrize("seed", range(6))
def test_no_policy_passes_the_convex_front_by_more_than_its_error(seed, tolerance):
    task = random_task(seed, objectives=2 + seed % 3, horizon=3, starts=1, lowest=-1, whole=False)
    every = np.array(list(mean_returns(task, 0)), float)
    points, error = convex_front(task, tolerance, no_tick)
    assert error <= tolerance
    assert all(np.abs(every - point).max(axis=1).min() < 1e-9 for point in points)
    assert max(shortfall(points, p, np.ptp(every, axis=0)) for p in every) <= error + 1e-7


@pytest.mark.parametrize(("objectives", "budget"), [(4, 1), (4, 5_000_000), (12, 5_000_000)])
def test_the_error_holds_when_the_budget_runs_out(objectives, budget):
    fruits = np.abs(np.random.default_rng(0).normal(size=(64, objectives)))
    fruits /= np.linalg.norm(fruits, axis=1, keepdims=True)
    task = tree_task(tuple(map(str, range(objectives))), fruits, 1)
    points, error = convex_front(task, 0, no_tick, budget)
    assert 0 < max(shortfall(points, f, np.ptp(fruits, axis=0)) for f in fruits) <= error < 1


def test_the_lorenz_subset():
    points = np.array([[0, 10], [3, 5], [5, 3], [4, 4], [6, 2.5], [9, 0.0]])
    assert lorenz_undominated(points).tolist() == [True, False, False, True, True, False]
    assert lorenz_undominated(np.array([[1.0, 3], [3, 1]])).all()


def test_hypervolume_of_two_boxes_and_of_too_many_to_count():
    assert hypervolume(np.array([[1.0, 3], [3, 1], [9, -1]]), np.zeros(2)) == (5, True)
    boxes = np.tile([[1.0, 1, 1, 1, 1, 1, 1, 300], [2, 1, 1, 1, 1, 1, 1, 100]], (100, 1))
    assert hypervolume(boxes, np.zeros(8)) == (approx(400, rel=0.02), False)
