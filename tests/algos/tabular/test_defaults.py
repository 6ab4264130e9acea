"""Default settings on tasks that they were not tuned for, and budgets."""

from pathlib import Path

import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.optimum.bound import best_possible
from tests.algos.tabular.helpers import NASH, WithoutModel, q_of, trained
from tests.components import component
from tests.exact import expected_welfare, optimum
from tests.random_tasks import WELFARES, random_task, random_taxi, sampled_welfare

TASKS = Path(__file__).parents[2] / "fixtures" / "tasks"
CLINIC = """state,action,next_state,probability,reward_north,reward_south
depot,drive north,north,1,0,0
depot,drive south,south,0.8,0,0
depot,drive south,depot,0.2,0,0
north,treat,depot,1,5,0
south,treat,depot,1,0,3
"""
FAMILIES = ("loops", "deterministic", "costs", "random_starts", "endings", "forks")


@pytest.mark.parametrize(("replay", "least"), [(True, 0.98), (False, 0.9)])
@pytest.mark.parametrize(
    ("name", "settings", "welfare", "best"),
    [
        ("clinic", {"horizon": 12}, "nash", 10.527),
        ("two_arms", {}, "nash", 15),
        ("van", {"start": "city_q111", "horizon": 20}, "nash", 17.619),
        ("short_loop", {"horizon": 5}, "nash", 3.4641),
        ("costs_loop", {"horizon": 8}, "egalitarian", 3),
    ],
)
def test_loops_are_played_for_their_horizon(write, name, settings, welfare, best, replay, least):
    path = write(CLINIC) if name == "clinic" else TASKS / f"{name}.csv"
    task, welfare = component("env", "momdp", path=path, **settings).build(0), WELFARES[welfare]
    policy = trained(task, welfare=welfare, replay=replay)
    assert least < sampled_welfare(task, welfare, policy, 4000) / best < 1.01
    largest_return = task.horizon * task.reward_scale / policy.tables[0].units
    assert (q_of(policy) <= largest_return[:, None]).all()


def generated(seed):
    rng = np.random.default_rng(seed)
    states, actions, objectives, horizon = rng.integers([4, 2, 2, 4], [9, 4, 4, 9]).tolist()
    shape = {"states": states, "actions": actions, "objectives": objectives, "horizon": horizon}
    return component("env", "generated", family=FAMILIES[seed % len(FAMILIES)], **shape).build(seed)


def shares_of_the_optimum(welfare, count):
    optima = [(task, optimum(task, welfare)) for task in map(generated, range(count))]
    return [
        expected_welfare(task, welfare, trained(task, welfare=welfare)) / best
        for task, best in optima
        if best > 0
    ]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *((name, 12) for name in ("nash", "egalitarian", "ggf")),
        pytest.param("nash", 220, marks=pytest.mark.slow),
    ],
)
def test_random_tasks_come_close_to_their_optimum(name, count):
    shares = shares_of_the_optimum(WELFARES[name], count)
    assert len(shares) > 0.9 * count
    assert np.mean(shares) > 0.97
    assert np.quantile(shares, 0.05) > 0.85
    assert min(shares) > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ("taxi", {"horizon": 100}),
        ("taxi", {"layout": "large4", "horizon": 65, "gamma": 1.0}),
        ("taxi", {"layout": "large5", "horizon": 2000, "gamma": 1.0}),
        ("rg", {"horizon": 100}),
        ("town", {"horizon": 300, "gamma": 0.99}),
    ],
)
def test_towns_come_close_to_the_planner(env, settings):
    if env == "town":
        task = random_taxi(0, size=15, count=4, **settings)
    else:
        task = component("env", env, **settings).build(0)
    ours, planned = (sampled_welfare(task, NASH, trained(task, a), 32) for a in ("nsw_q", "plan"))
    assert ours > 0.9 * planned > 0


@pytest.mark.slow
def test_ggf_leaves_out_no_distant_locations():
    task, ggf = (
        component("env", "taxi", layout="large5", horizon=1000, gamma=1.0).build(0),
        WELFARES["ggf"],
    )
    ours = sampled_welfare(task, ggf, trained(task, welfare=ggf), 4)
    assert ours > 0.85 * best_possible(task, ggf).value


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("algo", ["nsw_q", "linear_q", "mixture"])
@pytest.mark.parametrize(("steps", "horizon"), [(1, 5), (7, 20), (333, 10), (2500, 12)])
def test_steps_is_all_that_the_environment_is_asked_for(algo, replay, steps, horizon):
    task = random_task(0, horizon=horizon, ending=0.0)
    hidden, learner = WithoutModel(task), component("algo", algo, steps=steps, replay=replay)
    for each in (task, hidden):
        training = Training(0)
        assert sampled_welfare(each, NASH, learner.train(each, NASH, training), 1) >= 0
        assert 0.8 * steps <= training.env_steps <= steps
    assert hidden.steps_taken == training.env_steps + horizon


@pytest.mark.parametrize("replay", [False, True])
def test_training_stops_at_whichever_budget_is_spent_first(replay):
    task, spent = random_task(0, horizon=10, ending=0.0), []
    for steps in (None, 500):
        training = Training(0)
        component("algo", "nsw_q", episodes=1000, steps=steps, replay=replay).train(
            task, NASH, training
        )
        spent.append(training.env_steps)
    assert 10_000 <= spent[0] <= 13_000
    assert 400 <= spent[1] <= 500
