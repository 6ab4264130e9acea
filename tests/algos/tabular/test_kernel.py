"""The compiled loop against a plain transcription, and against worked numbers."""

import math
from collections import Counter

import numba
import numpy as np
import pytest

from morlrun.algos.tabular.argmax import new_stream
from morlrun.algos.tabular.method import UPDATES
from morlrun.simd.exponentials import exp2, log2
from morlrun.simd.f64x8 import load, store
from tests.algos.tabular.helpers import (
    NASH,
    WithoutModel,
    actions_of,
    q_of,
    train_online,
    untrained,
)
from tests.algos.tabular.transcription import algorithm_1
from tests.components import component
from tests.random_tasks import OWN_WELFARES, WELFARES, one_state, random_task

EVERY_WELFARE = {
    **WELFARES,
    **OWN_WELFARES,
    **{
        f"p={p}": component("welfare", "p_mean", p=p)
        for p in (1.0, 0.3, -1.0, -1.5, -30.0, 1e-4, -math.inf)
    },
}
SETTINGS = {
    "alpha": 0.3,
    "epsilon": 0.4,
    "epsilon_decay": 0.99,
    "initial_q": 2.0,
    "time_aware": False,
    "update": "myopic",
}
SHORT, LONG = 1, 10**9  # trainings that take the general loop, and a specialised one


def task_of(seed, **changes):
    shape = {"states": 6, "actions": 4, "objectives": 3, "horizon": 12, "gamma": 0.9, "lowest": -1}
    return random_task(seed, whole=False, **{**shape, "shift": 0.5, **changes})


def assert_follows_algorithm_1(task, welfare, scramble=False, **changes):
    """Any one differing step would leave its mark in the Q-table at the episode's end."""
    settings = {**SETTINGS, **changes}
    (table,) = untrained(task, welfare, **settings).tables
    if scramble:
        table.q[:] = np.random.default_rng(0).uniform(0.5, 2, table.q.shape)
    q = table.q[0].swapaxes(2, 3).copy()
    seed = int(new_stream(np.random.default_rng(7))[0])
    plain = algorithm_1(task, welfare, component("algo", "nsw_q", **settings), q, table.units, seed)
    for _, steps in train_online(table, task, 25, seed=7):
        assert [next(plain) for _ in range(steps)] == [False] * (steps - 1) + [True]
        assert np.array_equal(table.q[0].swapaxes(2, 3), q)


@pytest.mark.parametrize("stationary", [False, True])
@pytest.mark.parametrize("accrual", ["discounted", "plain"])
@pytest.mark.parametrize("update", UPDATES)
def test_every_variant_follows_the_transcription(update, accrual, stationary):
    tree = component("env", "ftn", depth=5, picks=3).build(0)
    for task in (task_of(1), task_of(2), tree):
        variant = {"update": update, "accrual": accrual, "stationary": stationary}
        assert_follows_algorithm_1(task, NASH, **variant)


@pytest.mark.parametrize("update", UPDATES)
def test_a_table_by_steps_left_follows_the_transcription(update):
    assert untrained(task_of(1)).tables[0].q.shape[1] == 12
    assert_follows_algorithm_1(task_of(1), NASH, update=update, time_aware=True)


@pytest.mark.parametrize("name", EVERY_WELFARE)
def test_every_welfare_follows_the_transcription(name):
    for seed, update in enumerate(UPDATES):
        assert_follows_algorithm_1(task_of(seed), EVERY_WELFARE[name], True, update=update)


@pytest.mark.parametrize(("objectives", "actions"), [(1, 1), (50, 3), (3, 8), (4, 9), (256, 21)])
@pytest.mark.parametrize("name", ["nash", "ggf", "p=0.3"])
def test_any_number_of_objectives_and_actions(name, objectives, actions):
    task = task_of(3, objectives=objectives, actions=actions, lowest=0, horizon=4)
    assert_follows_algorithm_1(task, EVERY_WELFARE[name], True, epsilon=0.0)


@pytest.mark.parametrize(
    "name", ["nash", *(pytest.param(n, marks=pytest.mark.slow) for n in ("ggf", "p=-1.0"))]
)
def test_a_specialised_loop_gives_the_same_bits(name):
    task, tables = task_of(4), []
    for length in (SHORT, LONG):
        (table,) = untrained(task, EVERY_WELFARE[name], **SETTINGS).tables
        list(train_online(table, task, 200, length=length))
        tables.append(table.q)
    assert np.array_equal(*tables)


@pytest.mark.parametrize("time_aware", [False, True])
@pytest.mark.parametrize("accrual", ["discounted", "plain"])
@pytest.mark.parametrize("update", UPDATES)
def test_stepping_from_python_gives_the_same_bits(update, accrual, time_aware):
    task = task_of(5, outcomes=1, starts=1)
    hidden = WithoutModel(task)
    settings = {**SETTINGS, "update": update, "accrual": accrual, "time_aware": time_aware}
    (compiled,), (stepped,) = (untrained(one, **settings).tables for one in (task, hidden))
    list(train_online(compiled, task, 30))
    list(train_online(stepped, hidden, 30))
    states = stepped.arrays()["observations"][:, 0]
    assert len(states) > 3
    assert np.array_equal(stepped.q[:, :, 1:], compiled.q[:, :, states])


@pytest.mark.parametrize(
    ("limit", "horizon", "time_aware", "value"),
    [(None, 2, True, 1.5), (None, 2, False, 1.875), (2, 50, True, 1.875)],
    ids=["the task's end", "as published", "a cut"],
)
def test_only_the_horizon_is_not_bootstrapped_through(limit, horizon, time_aware, value):
    task = one_state([[1.0]], horizon=horizon)
    task.gamma = 0.5
    hidden = WithoutModel(task, limit)
    policy = untrained(hidden, alpha=1.0, initial_q=0.0, time_aware=time_aware)
    assert list(train_online(policy.tables[0], hidden, 2)) == [(1, 2)] * 2
    assert q_of(policy)[1].item() == value


def test_a_horizon_too_long_to_count_becomes_a_discount():
    task = one_state([[1.0]], horizon=200_000)
    policy = untrained(task, alpha=1.0)
    list(train_online(policy.tables[0], task, 20))
    assert policy.tables[0].q.item() == pytest.approx(200_000)


def test_ties_fall_evenly_among_legal_actions():
    task, count = one_state(np.ones((20, 2)), horizon=1), 8000
    policy, mask = untrained(task), np.ones((count, 20), bool)
    mask[:, [0, *range(8, 16)]] = False
    policy.tables[0].q[0, 0, 0, :, [2, 17]] = 0.0
    rng = np.random.default_rng(0)
    chosen = Counter(policy.act(np.zeros(count, int), np.ones((count, 2)), 0, mask, rng).tolist())
    assert sorted(chosen) == [1, 3, 4, 5, 6, 7, 16, 18, 19]
    assert list(chosen.values()) == pytest.approx([count / 9] * 9, rel=0.12)


def test_exploring_tries_legal_actions_evenly():
    legal = [1, 2, 9, 18]
    task = one_state(np.ones((4, 1)), actions=legal, horizon=4000)
    (table,) = untrained(task, alpha=1e-6, epsilon=1.0, initial_q=0.0, time_aware=False).tables
    list(train_online(table, task, 1))
    visits = table.q[0, 0, 0, 0] / 1e-6
    assert np.flatnonzero(visits).tolist() == legal
    assert visits[legal] == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize(
    ("accrued", "q", "best"),
    [
        ([0, 0], [[0, 1], [0, 3], [0, 2]], 1),
        ([-9, -9], [[1, 1], [2, 1], [0, 1]], 1),
        ([4, 0], [[3, 1], [1, 1.2], [0, 2]], 2),
    ],
    ids=["a zero", "losses", "accrued reward"],
)
def test_nash_tells_these_actions_apart(accrued, q, best):
    policy = untrained(one_state(np.ones((3, 2)), horizon=1))
    q_of(policy)[0] = np.transpose(q)
    batch = np.zeros(30, int), np.tile(accrued, (30, 1)), 0, np.ones((30, 3), bool)
    assert set(policy.act(*batch, np.random.default_rng(0))) == {best}


@pytest.mark.parametrize(("temperature", "best"), [(0.0, 0), (0.01, 0), (1.0, 1)])
def test_a_soft_minimum_counts_the_returns_just_above_it(temperature, best):
    task = one_state(np.ones((2, 2)), horizon=1)
    policy = untrained(task, WELFARES["egalitarian"], temperature=temperature)
    q_of(policy)[0] = np.transpose([[5000, 5000], [4999.9, 5003]])
    assert actions_of(policy, task).item() == best


def test_powers_and_logarithms_agree_with_numpy():
    @numba.njit
    def both(values):
        store(values, 0, exp2(load(values, 0)))
        store(values, 8, log2(load(values, 8)))

    rng = np.random.default_rng(0)
    for width in np.geomspace(1e-6, 1000, 200):
        powers = rng.uniform(-width, width, 8)
        values = np.append(powers, 2**powers)
        both(values)
        assert values[:8] == pytest.approx(2**powers, rel=1e-13, abs=0)
        assert values[8:] == pytest.approx(powers, rel=1e-13, abs=1e-13)
