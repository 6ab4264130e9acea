"""Learning through the Gymnasium bridge, beside morl-baselines."""

import sysconfig
from pathlib import Path

import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.algos.rollout import returns_of
from morlrun.optimum.bound import best_possible
from tests.benchmarks.peer import peer  # noqa: F401
from tests.components import component

SCRIPT = Path(__file__).with_name("peer_bridge.py")
BORROWED = sysconfig.get_path("purelib"), Path(__file__).parents[2]
TAXI = "morlrun/Taxi-v0"
TREE_OPTIMUM = 3.80456
EUPG_SECONDS, EUPG_RATE = 60, 0.001
NASH = component("welfare", "nash")


def trained(task, algo, **changes):
    """The training's record, its seconds, and the welfare of its policy."""
    training, rng = Training(0), np.random.default_rng(1)
    policy = component("algo", algo, **changes).train(task, NASH, training)
    seconds = training.seconds
    return training, seconds, NASH.value(returns_of(policy, task, task.start(20, rng), rng)).mean()


@pytest.mark.parametrize("name", ["fruit-tree-v0", "fishwood-v0", TAXI])
def test_tabular_steps_a_second(record, peer, name):  # noqa: F811
    """Both sides learn online, and step the same Gymnasium environment."""
    task = component("env", "gym", id=name, horizon=10_000 if name == TAXI else None).build(0)
    trained(task, "nsw_q", steps=100, replay=False)
    training, seconds, _ = trained(task, "nsw_q", steps=60_000, replay=False)
    theirs = peer(SCRIPT, "taxi", *BORROWED) if name == TAXI else peer(SCRIPT, "q", name)
    ours, theirs = training.env_steps / seconds, theirs["steps_a_second"]
    record(f"{name}: nsw_q", ours, "steps/s")
    record(f"{name}: morl-baselines' MOQLearning", theirs, "steps/s")
    least = 1.5 if name == TAXI else 2  # there the environment takes most of the time
    record(f"{name}: nsw_q against MOQLearning", ours / theirs, "x", at_least=least)


def test_nsw_dqn_beside_eupg(record, peer):  # noqa: F811
    """Both are scored by their best actions, and timed to the first score of EUPG's best."""
    eupg = peer(SCRIPT, "eupg", EUPG_SECONDS, EUPG_RATE)
    training, seconds, welfare = trained(component("env", "gym").build(0), "nsw_dqn")
    name, best = "fruit-tree-v0", max(value for _, value in eupg)
    record(
        f"{name}: EUPG's best in {EUPG_SECONDS} s", 100 * best / TREE_OPTIMUM, "% of the optimum"
    )
    record(f"{name}: nsw_dqn", 100 * welfare / TREE_OPTIMUM, "% of the optimum", at_least=99)
    record(f"{name}: nsw_dqn, one seed", seconds, "s", at_most=15)
    ours = [(at, value) for _, at, value in training.curves["welfare"]]
    for algo, curve in (("EUPG", eupg), ("nsw_dqn", ours)):
        first = min((at for at, value in curve if value >= best - 1e-5), default=np.inf)
        record(f"{name}: {algo}'s time to EUPG's best", first, "s")


@pytest.mark.parametrize(
    ("env", "settings", "least", "seconds"),
    [
        ("ftn", {"picks": 3}, 99, 15),
        ("rg", {}, 90, 15),
        ("taxi", {"layout": "small"}, 90, 60),
        ("taxi", {"layout": "large5"}, 90, 60),
    ],
)
def test_nsw_dqn_against_the_bound(record, env, settings, least, seconds):
    task = component("env", env, **settings).build(0)
    _, took, welfare = trained(task, "nsw_dqn")
    name = " ".join([f"env={env}", *(f"{key}={value}" for key, value in settings.items())])
    share = 100 * welfare / best_possible(task, NASH).value
    record(f"{name}: nsw_dqn", share, "% of the bound", at_least=least)
    record(f"{name}: nsw_dqn, one seed", took, "s", at_most=seconds)


def test_morl_baselines_trains_on_our_tasks(peer):  # noqa: F811
    states = peer(SCRIPT, "ours", *BORROWED)
    assert len(states) == 4 and min(states.values()) > 5
