"""PPO's speed and welfare beside NLMOPPO and Stable-Baselines3. It takes about 20 minutes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from morlrun.algos.base import Training
from morlrun.algos.rollout import returns_of
from tests.benchmarks.peer import peer  # noqa: F401
from tests.components import component

SCRIPT = Path(__file__).with_name("peer_ppo.py")
NASH = component("welfare", "nash")
TUNING_SEED = 1000
MINECART = {"id": "minecart-v0", "objectives": [0, 1], "shift": [0, 0], "episodes": 200}
FOUR_ROOM = {"id": "four-room-v0", "objectives": [0, 1, 2], "shift": [0, 0, 0], "episodes": 50}
HOPPER = {"id": "mo-hopper-2obj-v5", "objectives": [0, 1], "shift": [0, 0], "episodes": 10}
CHEETAH = {"id": "mo-halfcheetah-v5", "objectives": [0, 1], "shift": [0, 6000], "episodes": 10}
GYM_STEPS, MUJOCO_STEPS = 512_000, 102_400
MUJOCO_SEEDS = 4  # one seed of either side can score five times another


def ours(task, steps, seed=0):
    built = component("env", "gym", **{k: v for k, v in task.items() if k != "episodes"}).build(0)
    component("algo", "ppo", steps=100).train(built, NASH, Training(0))  # imports and compiles
    training, rng = Training(seed), np.random.default_rng(1)
    policy = component("algo", "ppo", steps=steps).train(built, NASH, training)
    result = {"seconds": training.seconds, "steps": training.env_steps}
    returns = returns_of(policy, built, built.start(task["episodes"], rng), rng)
    return result | {"welfare": NASH.value(returns).mean()}


def tuned(peer, name, task, steps, rates, seeds=1):  # noqa: F811
    """The peer on the first seeds, at the step size that did best on another seed."""

    def run(rate, seed):
        return peer(SCRIPT, name, json.dumps(task), steps, rate, seed)

    best = max(rates, key=lambda rate: run(rate, TUNING_SEED)["welfare"])
    return [run(best, seed) for seed in range(seeds)]


def record_both(record, task, name, we, they, speed_up):
    we, they = pd.DataFrame(we), pd.DataFrame(they)
    speeds = [side.steps.sum() / side.seconds.sum() for side in (we, they)]
    record(f"{task['id']}: ppo", speeds[0], "steps/s")
    record(f"{task['id']}: {name}", speeds[1], "steps/s")
    record(f"{task['id']}: ppo against {name}", speeds[0] / speeds[1], "x", at_least=speed_up)
    for method, side in (("ppo", we), (name, they)):
        each = ", ".join(f"{welfare:.4g}" for welfare in side.welfare)
        label = f"{task['id']}: {method} after {side.steps.max():,} steps"
        record(label, side.welfare.mean(), f"Nash welfare ({each})")
    return we.welfare.mean() - they.welfare.mean()


@pytest.mark.parametrize("task", [MINECART, FOUR_ROOM], ids=lambda task: task["id"])
def test_beside_nlmoppo(record, peer, task):  # noqa: F811
    (they,) = tuned(peer, "nlmoppo", task, GYM_STEPS, (0.00025, 0.001, 0.003))
    runs = [ours(task, GYM_STEPS // fraction) for fraction in (16, 8, 4, 2, 1)]
    record_both(record, task, "NLMOPPO", runs[-1:], [they], speed_up=2)
    matched = [run["seconds"] for run in runs if run["welfare"] >= they["welfare"] - 1e-6]
    share = min(matched, default=np.inf) / they["seconds"]
    record(f"{task['id']}: ppo's time to NLMOPPO's final welfare", share, "of its", at_most=1 / 3)


@pytest.mark.parametrize("task", [HOPPER, CHEETAH], ids=lambda task: task["id"])
def test_beside_stable_baselines(record, peer, task):  # noqa: F811
    they = tuned(peer, "sb3", task, MUJOCO_STEPS, (0.0003, 0.001), MUJOCO_SEEDS)
    we = [ours(task, MUJOCO_STEPS, seed) for seed in range(MUJOCO_SEEDS)]
    lead = record_both(record, task, "Stable-Baselines3", we, they, speed_up=4)
    record(f"{task['id']}: ppo's welfare less its", lead, "", at_least=0)
