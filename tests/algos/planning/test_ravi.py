import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.errors import NotApplicableError
from tests import exact
from tests.components import component
from tests.random_tasks import WELFARES, Best, one_state, random_task

NASH = WELFARES["nash"]


def solve(task, welfare, **settings):
    """The exact expected welfare of the saved and loaded policy, and its stated error."""
    ravi, training = component("algo", "ravi", **settings), Training(0)
    policy = ravi.load(task, welfare, ravi.train(task, welfare, training).arrays())
    return exact.expected_welfare(task, welfare, policy), training.figures["grid_error"]


@pytest.mark.parametrize("welfare", [*WELFARES.values(), Best()], ids=[*WELFARES, "convex"])
def test_ravi_equals_exhaustive_search(welfare):
    for seed in range(12):
        whole = seed % 2 == 0
        task = random_task(
            seed,
            objectives=2 + seed % 3,
            lowest=-(seed % 3),
            whole=whole,
            gamma=1.0 if whole else 0.9,
            shift=seed % 4 == 1,
        )
        result = solve(task, welfare, grid=1.0 if whole else None)
        assert result == (approx(exact.optimum(task, welfare)), 0), seed


@pytest.mark.parametrize("name", ["nash", "egalitarian"])
def test_a_coarse_grid_loses_no_more_than_it_states(name):
    losses = []
    for seed in range(20):
        task = random_task(seed, states=2, horizon=5, whole=False, lowest=-(seed % 2), gamma=0.95)
        value, error = solve(task, WELFARES[name], grid=(0.5, 3.0)[seed % 2])
        losses.append(exact.optimum(task, WELFARES[name]) - value)
        assert losses[-1] <= error + 1e-9, seed
    assert max(losses) > 1e-3


def test_ravi_refuses_a_gamble_that_is_fair_only_on_average():
    task = one_state(
        [[10, 0], [0, 10], [1, 1]], actions=[0, 0, 1], probability=[0.5, 0.5, 1], horizon=1
    )
    assert solve(task, NASH) == (approx(1), 0)


def test_ravi_solves_a_task_that_no_stationary_policy_does():
    # A coin with chance p pays both objectives with chance 2p(1 - p), which is at most 1/2.
    assert solve(one_state([[1, 0], [0, 1]], horizon=2), NASH) == (approx(1), 0)


@pytest.mark.parametrize("env", [{"option": "taxi"}, {"option": "ftn", "picks": 5}])
def test_ravi_refuses_before_training_and_points_to_plan(env):
    with pytest.raises(NotApplicableError, match=r"max_transitions=.*algo=plan"):
        component("algo", "ravi").check(component("env", **env).build(0), NASH)


def test_ravi_refuses_what_memory_cannot_hold(monkeypatch):
    monkeypatch.setattr("morlrun.limits.free_memory", lambda: 10_000_000)
    with pytest.raises(NotApplicableError, match=r"GB is free; use algo=plan"):
        component("algo", "ravi").check(component("env", "momdp").build(0), NASH)
