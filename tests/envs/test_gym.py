import importlib.util
import random
import re
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from morlrun.envs.base import Capability
from morlrun.envs.single_env import SingleEnv, single_env
from morlrun.errors import UserError
from tests.components import component

FINITE = ["fruit-tree", "deep-sea-treasure", "fishwood", "resource-gathering", "breakable-bottles"]
FINITE += ["four-room"]


class Lottery(gymnasium.Env):
    """It draws from the global generators, and has nested observations and compound actions."""

    action_space = spaces.MultiDiscrete([2, 3], start=[0, -1])
    observation_space = spaces.Tuple(
        [spaces.Discrete(3, start=-1), spaces.Dict(level=spaces.Box(0, np.inf, (1,)))]
    )

    def reset(self, *, seed=None, options=None):
        return (0, {"level": np.array([1e9])}), {}

    def step(self, action):
        reward = [np.random.normal(), random.random(), action[0]]  # noqa: NPY002
        return (action[1], {"level": np.array([0.5])}), reward, False, bool(action[0]), {}


gymnasium.register("Lottery-v0", Lottery, max_episode_steps=20)


def build(name, **changes):
    return component("env", "gym", id=name, **changes).build(0)


def random_rewards(task, seed):
    rng = np.random.default_rng(seed)
    episodes = task.start(3, rng)
    return np.array([episodes.step(rng.integers(task.n_actions, size=3)) for _ in range(20)])


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize("name", [*FINITE, "minecart"])
def test_an_episode_equals_the_environments_own(name):
    task, env = build(f"{name}-v0"), mo_gymnasium.make(f"{name}-v0")
    assert (Capability.FINITE_STATES in task.offers) == (name in FINITE)
    episodes = task.start(1, np.random.default_rng(0))
    env.reset(seed=episodes._envs[0].np_random_seed)
    for action in np.random.default_rng(1).integers(task.n_actions, size=40):
        seen, reward, terminated, _, _ = env.step(action)
        parts = [seen[key] for key in env.observation_space] if isinstance(seen, dict) else [seen]
        assert episodes.step(np.array([action]))[0].tolist() == list(reward)
        assert episodes.observation[0].tolist() == np.hstack(parts).tolist()
        assert episodes.terminated[0] == terminated
        features = task.features(episodes.observation, episodes.mask)
        assert (features.codes < task.n_codes).all() and np.abs(features.context).max() <= 1
        if terminated:
            break


def test_truncation_is_not_termination_and_a_finished_episode_earns_nothing():
    task = build("Lottery-v0", objectives=[2])
    episodes = task.start(2, np.random.default_rng(0))
    assert (task.n_actions, task.horizon, task.objectives) == (6, 20, ("2",))
    assert np.abs(task.features(episodes.observation, episodes.mask).context).max() < 25
    assert episodes.step(np.array([5, 0])).tolist() == [[1], [0]]
    assert episodes.observation.tolist() == [[1, 0.5], [-1, 0.5]]
    assert (episodes.finished.tolist(), episodes.terminated.any()) == ([True, False], False)
    assert episodes.step(np.array([5, 5])).tolist() == [[0], [1]]


def test_the_horizon_replaces_the_environments_limit():
    episodes = build("deep-sea-treasure-v0", horizon=150).start(1, np.random.default_rng(0))
    assert sum(episodes.step(np.array([0]))[0, 1] for _ in range(150)) == -150
    assert not episodes.terminated[0]


@pytest.mark.parametrize("name", ["fishwood-v0", "Lottery-v0"])
def test_a_seed_repeats_across_threads_and_leaves_global_generators_alone(name):
    task, before = build(name), random.getstate()
    with ThreadPoolExecutor(4) as pool:
        *same, other = pool.map(lambda seed: random_rewards(task, seed), [0] * 7 + [1])
    assert all(np.array_equal(same[0], each) for each in same)
    assert not np.array_equal(same[0], other)
    assert random.getstate() == before


def test_minecart_is_seen_to_draw_from_global_generators():
    assert build("minecart-v0").draws_from_globals
    assert not build("fruit-tree-v0").draws_from_globals


def test_a_welfare_that_is_always_zero_is_refused_with_a_shift_that_works():
    nash, treasure = component("welfare", "nash"), "deep-sea-treasure-v0"
    with pytest.raises(UserError, match=re.escape("0 for every policy; add env.shift=[0,100]")):
        build(treasure).check(nash)
    with pytest.raises(UserError, match="0 for every policy"):
        build(treasure, shift=[0, 1]).check(nash)
    build(treasure, shift=[0, 100]).check(nash)
    build(treasure, objectives=[0]).check(nash)
    build(treasure).check(component("welfare", "ggf"))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("CartPole-v1", {}, "one number a step"),
        ("frut-tree-v0", {}, "Did you mean: `fruit-tree`"),
        ("no_such_module:Env-v0", {}, "cannot import no_such_module"),
        ("fruit-tree-v0", {"kwargs": {"dept": 5}}, "refuses env.kwargs.*'dept'"),
        ("fruit-tree-v0", {"objectives": [6]}, "no objective 6; choose from 0 to 5"),
        ("fruit-tree-v0", {"objectives": [0, 1], "shift": [1]}, "give 2 numbers"),
    ],
)
def test_refusals(name, changes, message):
    with pytest.raises(UserError, match=message):
        build(name, **changes)


def test_a_missing_mo_gymnasium_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.delitem(gymnasium.registry, "fruit-tree-v0")
    with pytest.raises(UserError, match="pip install mo-gymnasium"):
        build("fruit-tree-v0")


def test_names_and_masks_survive_both_directions_of_the_bridge():
    task, direct = build("morlrun/Momdp-v0"), component("env", "momdp").build(0)
    episodes = task.start(20, np.random.default_rng(0))
    for _ in range(4):
        episodes.step(episodes.mask.argmax(axis=1))
    assert (task.objectives, task.horizon) == (direct.objectives, 1000)
    assert not episodes.mask.all()
    assert np.array_equal(episodes.mask, direct.mask[episodes.observation[:, 0]])


@pytest.mark.parametrize("name", ["breakable-bottles-v0", "fishwood-v0", "deep-sea-treasure-v0"])
def test_the_quick_single_env_equals_the_general_one(name):
    task, trails = build(name, objectives=[1]), []
    general, quick = (make(task, np.random.default_rng(0)) for make in (SingleEnv, single_env))
    assert type(quick) is not SingleEnv
    for env in (general, quick):
        trails.append([env.reset()])
        for action in np.random.default_rng(1).integers(task.n_actions, size=50).tolist():
            key, reward, terminated, finished = env.step(action)
            trails[-1].append((key, list(reward), terminated, finished))
            if finished:
                break
    assert trails[0] == trails[1]
