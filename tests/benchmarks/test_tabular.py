"""The tabular learners: the compiled loop, whole studies, large tasks and rendering."""

import math
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.render.animation import render_gif
from tests.benchmarks.measure import best_seconds, command_cost
from tests.benchmarks.peer import peer  # noqa: F401
from tests.components import component
from tests.random_tasks import Roots, random_taxi

NASH = component("welfare", "nash")
TAXI = component("env", "taxi").build(0)
ON_TAXI = {
    "update": "myopic",
    "alpha": 0.25,
    "alpha_decay": 1.0,
    "epsilon": 0.1,
    "epsilon_decay": 0.9,
    "initial_q": 30.0,
}


def speed(task=TAXI, welfare=NASH, episodes=2500, threads=1, algo="nsw_q", **changes):
    """Millions of training steps a second, online. The checks add time and count no steps."""
    settings = {**ON_TAXI, **changes}
    if algo != "nsw_q":
        del settings["update"]

    def train(seed, episodes=episodes):
        component("algo", algo, episodes=episodes, **settings).train(task, welfare, Training(seed))

    with ThreadPoolExecutor(threads) as pool:
        train(0, math.ceil(100_000 / task.horizon))
        seconds = best_seconds(lambda: list(pool.map(train, [0] * threads)))
    return threads * episodes * task.horizon / seconds / 1e6


def test_taxi_on_one_core_and_two(record):
    one, two = speed(episodes=5000), speed(episodes=5000, threads=2)
    record("taxi: nsw_q on one core", one, "M steps/s", at_least=30)
    record("taxi: nsw_q on two cores against one", two / one, "x", at_least=1.8)
    record("taxi: nsw_q at a constant epsilon of 0.1", speed(epsilon_decay=1.0), "M steps/s")
    record("taxi: linear_q", speed(algo="linear_q", weights=[1, 1, 1]), "M steps/s")


def test_beside_morl_baselines(record, peer):  # noqa: F811
    script, checkout = Path(__file__).with_name("peer_moq.py"), Path(__file__).parents[2]
    theirs = peer(script, sysconfig.get_path("purelib"), checkout, 40_000)
    tree = component("env", "ftn", depth=6, picks=1).build(0)
    ours = {
        "taxi": speed(episodes=5000),
        "tree": speed(tree, episodes=2_000_000, epsilon_decay=1.0),
    }
    for name, least in (("taxi", 1000), ("tree", None)):
        record(f"{name}: MOQLearning with a Nash scalariser", theirs[name], "steps/s")
        ratio = 1e6 * ours[name] / theirs[name]
        record(f"{name}: nsw_q on its compiled model against it", ratio, "x", at_least=least)
    stepped = component("env", "gym", id="morlrun.envs.registration:morlrun/Taxi-v0", gamma=0.999)
    ratio = 1e6 * speed(stepped.build(0), episodes=500) / theirs["taxi"]
    record("taxi: nsw_q through the same Gymnasium task against it", ratio, "x", at_least=1.5)


def test_every_update_and_welfare(record):
    nash = speed()
    for update in ("immediate", "pseudo_sarsa"):
        record(f"taxi: {update}", nash / speed(update=update), "x myopic's time", at_most=3)
    limited = {name: component("welfare", name) for name in ("utilitarian", "egalitarian", "ggf")}
    for p in (1.0, 0.5, -1.0, -2.0, -math.inf):
        limited[f"p_mean p={p:g}"] = component("welfare", "p_mean", p=p)
    for name, welfare in limited.items():
        record(f"taxi: {name}", nash / speed(welfare=welfare), "x Nash's time", at_most=3)
    others = {f"p_mean p={p:g}": component("welfare", "p_mean", p=p) for p in (0.3, -30.0)}
    for name, welfare in (others | {"a user's welfare": Roots()}).items():
        record(f"taxi: {name}", nash / speed(welfare=welfare), "x Nash's time", at_most=6)


def test_default_training(record):
    """The first limit is what the published 5,000 episodes take at 50 M steps/s."""
    tasks = {
        "taxi small": (TAXI, 1),
        "taxi large5": (component("env", "taxi", layout="large5").build(0), 1.5),
        "taxi 15 x 15, 4 objectives": (random_taxi(0, size=15, count=4), 3),
    }
    for name, (task, limit) in tasks.items():
        train = partial(component("algo", "nsw_q").train, task, NASH)
        train(Training(0))
        seconds = best_seconds(lambda train=train: train(Training(0)))
        record(f"{name}: nsw_q with default settings", seconds, "s", at_most=limit)


def test_a_large_town(record):
    town = random_taxi(0, size=30, count=12)
    nash, gini = (speed(town, w, episodes=1500) for w in (NASH, component("welfare", "ggf")))
    record("taxi 30 x 30, 12 objectives: nsw_q", nash, "M steps/s")
    record("taxi 30 x 30, 12 objectives: ggf", nash / gini, "x Nash's time", at_most=3)


def test_the_full_taxi_study(record, tmp_path):
    runs = ["algo=nsw_q", "algo=nsw_q stationary=true", "algo=linear_q weights=[1,1,1]"]
    online = " ".join(f"{key}={value}" for key, value in ON_TAXI.items() if key != "update")
    shared = f"env=taxi algo.episodes=5000 {online}"
    labelled = [f'{{label: "{run}", with: "{shared} {run}"}}' for run in runs]
    (tmp_path / "experiment").mkdir()
    study = f"title: The full study\nseeds: 50\nruns: [{', '.join(labelled)}]\n"
    (tmp_path / "experiment" / "study.yaml").write_text(study)
    command = ["--config-dir", tmp_path, "experiment=study"]
    command_cost([*command, "seeds=1", "algo.episodes=10", f"out={tmp_path / 'warm'}"])
    cost = command_cost([*command, f"out={tmp_path / 'run'}"])
    record("the full taxi study, 7.5e9 steps", cost.seconds, "s", at_most=180)
    record("the full taxi study, memory", cost.megabytes, "MB", at_most=500)


def test_a_deep_tree(record, tmp_path):
    deep = component("env", "ftn", depth=16, picks=5)
    record("tree of depth 16, 5 picks: building", best_seconds(lambda: deep.build(0)), "s")
    cost = command_cost(["env=ftn", "depth=14", "seeds=2", f"out={tmp_path}"])
    record("morlrun env=ftn depth=14 seeds=2", cost.seconds, "s")
    record("morlrun env=ftn depth=14 seeds=2, memory", cost.megabytes, "MB")


@pytest.mark.parametrize(("name", "settings"), [("ftn", {"picks": 5}), ("taxi", {}), ("rg", {})])
def test_rendering(record, tmp_path, name, settings):
    env, rng = component("env", name, **settings), np.random.default_rng(0)
    task = env.build(0)
    policy = component("algo", "nsw_q", episodes=5).train(task, NASH, Training(0))
    seconds = best_seconds(lambda: render_gif(env, task, policy, rng, tmp_path / "agent.gif"))
    record(f"rendering {name}", seconds, "s")
