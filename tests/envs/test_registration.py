import re
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import morlrun.envs.registration  # noqa: F401
from tests.components import component

SMALL_DATA = {"dataset": {"name": "synthetic", "users": 60}}


@pytest.mark.parametrize(
    "name", ["Taxi", "FruitTree", "ResourceGathering", "Momdp", "Recsys", "Species"]
)
def test_gymnasiums_checker_objects_only_to_vector_rewards(name):
    env = gymnasium.make(f"morlrun/{name}-v0", **(SMALL_DATA if name == "Recsys" else {})).unwrapped
    with warnings.catch_warnings(record=True, action="always") as raised:
        check_env(env)
    allowed = "The reward returned by" + "|infinity" * (name == "Species")  # its state is unbounded
    assert [str(w.message) for w in raised if not re.search(allowed, str(w.message))] == []
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(5):
        observation, reward, *_ = env.step(env.action_space.sample())
        assert observation in env.observation_space and reward in env.reward_space


def test_the_tree_terminates_at_the_chosen_fruit():
    env = gymnasium.make("morlrun/FruitTree-v0", depth=5)
    env.reset(seed=0)
    steps = [env.step(action) for action in (1, 0, 0, 1, 1)]
    assert [step[2:4] for step in steps] == [(False, False)] * 4 + [(True, False)]
    assert steps[-1][1] == pytest.approx(component("env", "ftn", depth=5).leaves()[1][0b10011])


def test_the_taxi_is_truncated_at_its_horizon():
    env = gymnasium.make("morlrun/Taxi-v0", horizon=2)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_recommendation_rewards_sum_to_the_metrics():
    env = gymnasium.make("morlrun/Recsys-v0", **SMALL_DATA)
    env.reset(seed=0)
    steps = [env.step(action) for action in range(10)]
    total, info = np.sum([step[1] for step in steps], axis=0), steps[-1][4]
    assert steps[-1][2] and total[0] > 0
    assert total == pytest.approx([info["accuracy"], info["propfair"]], abs=1e-6)
