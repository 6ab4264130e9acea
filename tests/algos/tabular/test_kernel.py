"""The compiled loop against a plain transcription, and against worked numbers."""

import math
from collections import Counter

import numpy as np
import pytest

from morlrun.algos.tabular.argmax import new_stream
from morlrun.algos.tabular.method import UPDATES
from morlrun.algos.tabular.samplers import ModelSampler, SteppedSampler
from tests.algos.tabular.helpers import NASH, WithoutModel, untrained
from tests.algos.tabular.transcription import algorithm_1
from tests.components import component
from tests.random_tasks import OWN_WELFARES, WELFARES, one_state, random_task

EVERY_WELFARE = {
    **WELFARES,
    **OWN_WELFARES,
    **{
        f"p={p}": component("welfare", "p_mean", p=p)
        for p in (1.0, 0.3, -1.0, -1.5, -30.0, -math.inf)
    },
}
SETTINGS = {"alpha": 0.3, "epsilon": 0.4, "epsilon_decay": 0.99, "initial_q": 2.0}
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
    q = table.q.transpose(0, 2, 1).copy()
    seed = int(new_stream(np.random.default_rng(7))[0])
    plain = algorithm_1(task, welfare, component("algo", "nsw_q", **settings), q, table.units, seed)
    sampler = ModelSampler(task, SHORT)
    sampler._burst = 1
    for _, steps in sampler.train(table, 25, np.random.default_rng(7)):
        assert [next(plain) for _ in range(steps)] == [False] * (steps - 1) + [True]
        assert np.array_equal(table.q.transpose(0, 2, 1), q)


@pytest.mark.parametrize("stationary", [False, True])
@pytest.mark.parametrize("accrual", ["discounted", "plain"])
@pytest.mark.parametrize("update", UPDATES)
def test_every_variant_follows_the_transcription(update, accrual, stationary):
    tree = component("env", "ftn", depth=5, picks=3).build(0)
    for task in (task_of(1), task_of(2), tree):
        variant = {"update": update, "accrual": accrual, "stationary": stationary}
        assert_follows_algorithm_1(task, NASH, **variant)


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
        list(ModelSampler(task, length).train(table, 200, np.random.default_rng(0)))
        tables.append(table.q)
    assert np.array_equal(*tables)


@pytest.mark.parametrize("accrual", ["discounted", "plain"])
@pytest.mark.parametrize("update", UPDATES)
def test_stepping_from_python_gives_the_same_bits(update, accrual):
    task = task_of(5, outcomes=1, starts=1)
    hidden, settings = WithoutModel(task), {**SETTINGS, "update": update, "accrual": accrual}
    (compiled,), (stepped,) = (untrained(one, **settings).tables for one in (task, hidden))
    list(ModelSampler(task, SHORT).train(compiled, 30, np.random.default_rng(0)))
    list(SteppedSampler(hidden).train(stepped, 30, np.random.default_rng(0)))
    states = stepped.arrays()["observations"][:, 0]
    assert len(states) > 3
    assert np.array_equal(stepped.q[1:], compiled.q[states])


@pytest.mark.parametrize(("limit", "horizon"), [(None, 2), (2, 50)])
def test_a_time_limit_is_bootstrapped_through(limit, horizon):
    task = one_state([[1.0]], horizon=horizon)
    task.gamma = 0.5
    hidden = WithoutModel(task, limit)
    (table,) = untrained(hidden, alpha=1.0, initial_q=0.0).tables
    assert list(SteppedSampler(hidden).train(table, 2, np.random.default_rng(0))) == [(1, 2)] * 2
    assert table.q[1, 0, 0] == 1 + 0.5 + 0.25 + 0.125


def test_ties_fall_evenly_among_legal_actions():
    task, count = one_state(np.ones((20, 2)), horizon=1), 8000
    policy, mask = untrained(task), np.ones((count, 20), bool)
    mask[:, [0, *range(8, 16)]] = False
    policy.tables[0].q[0, :, [2, 17]] = 0.0
    rng = np.random.default_rng(0)
    chosen = Counter(policy.act(np.zeros(count, int), np.ones((count, 2)), 0, mask, rng).tolist())
    assert sorted(chosen) == [1, 3, 4, 5, 6, 7, 16, 18, 19]
    assert list(chosen.values()) == pytest.approx([count / 9] * 9, rel=0.12)


def test_exploring_tries_legal_actions_evenly():
    legal = [1, 2, 9, 18]
    task = one_state(np.ones((4, 1)), actions=legal, horizon=4000)
    (table,) = untrained(task, alpha=1e-6, epsilon=1.0, initial_q=0.0).tables
    list(ModelSampler(task, SHORT).train(table, 1, np.random.default_rng(0)))
    visits = table.q[0, 0] / 1e-6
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
    policy.tables[0].q[0] = np.transpose(q)
    batch = np.zeros(30, int), np.tile(accrued, (30, 1)), 0, np.ones((30, 3), bool)
    assert set(policy.act(*batch, np.random.default_rng(0))) == {best}
