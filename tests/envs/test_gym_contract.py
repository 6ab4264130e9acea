"""Environments as users write them, right and wrong."""

import gc
import re
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from morlrun.envs.single_env import single_env
from morlrun.errors import UserError
from tests.components import component

RNG = np.random.default_rng


class Scripted(gymnasium.Env):
    """Pays `late` from step `at` on, and fails past step `limit`."""

    observation_space = spaces.Discrete(1)
    open = 0

    def __init__(self, actions=None, mask=None, late=(1, 1), at=0, limit=np.inf, **others):
        self.action_space = spaces.Discrete(2) if actions is None else actions
        self.info = {} if mask is None else {"action_mask": mask}
        self.late, self.at, self.limit, self.others = late, at, limit, others
        Scripted.open += 1

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return 0, self.info

    def step(self, action):
        self.t, self.action = self.t + 1, action
        if self.t > self.limit:
            raise IndexError("past the end of the data")
        return 0, self.late if self.t > self.at else (1, 1), False, False, self.info

    def close(self):
        Scripted.open -= 1


@pytest.fixture
def registered(monkeypatch):
    def settings(entry=Scripted, steps=None, given=None, **kwargs):
        spec = gymnasium.envs.registration.EnvSpec("Own-v0", entry, max_episode_steps=steps)
        spec.kwargs = kwargs
        monkeypatch.setitem(gymnasium.registry, "Own-v0", spec)
        return component("env", "gym", id="Own-v0", kwargs=given or {})

    return settings


def test_the_trial_keeps_to_the_registered_time_limit(registered):
    assert registered(steps=5, limit=5).build(0).horizon == 5


@pytest.mark.parametrize(
    ("space", "mask", "legal"),
    [
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 1])), [[1, 0], [1, 2]]),
        (spaces.MultiDiscrete([2, 3]), np.int8([0, 1, 1, 0, 1]), [[1, 0], [1, 2]]),
        (spaces.MultiDiscrete([2, 3]), np.int8([[0, 1, 0], [1, 0, 0]]), [[0, 1], [1, 0]]),
        (spaces.MultiDiscrete([2, 2]), np.int8([0, 1, 1, 0]), [[1, 0]]),
        (spaces.MultiDiscrete([2, 2]), ([0, 0], [1, 0]), [[0, 0], [1, 0]]),
        (spaces.MultiBinary(3), np.int8([1, 0, 2]), [[1, 0, 0], [1, 0, 1]]),
        (spaces.Discrete(3, start=1), [True, False, True], [1, 3]),
        (spaces.Discrete(2), np.int8([0, 0]), [0, 1]),
    ],
)
def test_every_form_of_mask(registered, space, mask, legal):
    task = registered(actions=space, mask=mask).build(0)
    listed, episodes, single = (
        task.pool.actions.listed,
        task.start(1, RNG(0)),
        single_env(task, RNG(0)),
    )
    single.reset()
    masks = [episodes.mask, single.mask]
    episodes.step(episodes.mask.argmax(axis=1))
    single.step(single.mask.argmax())
    for found in [*masks, episodes.mask, single.mask]:
        assert np.array(listed)[found[0]].tolist() == legal


def test_a_mask_of_the_wrong_length_is_refused(registered):
    with pytest.raises(UserError, match="action_mask of 4 entries; give 6 for its actions, or 5"):
        registered(actions=spaces.MultiDiscrete([2, 3]), mask=[1, 1, 1, 1]).build(0)


@pytest.mark.parametrize("late", [1.0, [1.0], np.ones(3), [1, np.nan], np.array([np.inf, 0]), None])
def test_a_reward_that_goes_wrong_after_the_trial_is_the_environments_fault(registered, late):
    task = registered(late=late, at=250).build(0)
    episodes, single = task.start(1, RNG(0)), single_env(task, RNG(0))
    for step in (lambda: episodes.step(np.zeros(1, int)), lambda: single.step(0)):
        for _ in range(250):
            step()
        with pytest.raises(UserError, match=r"Own-v0 paid the reward .* 2 finite numbers"):
            step()


def test_every_copy_is_closed(registered):
    gc.collect()
    before, task = Scripted.open, registered().build(0)
    task.start(5, RNG(0))
    assert Scripted.open == before + 5
    del task
    gc.collect()
    assert Scripted.open == before


def test_kwargs_can_hold_tuples(registered):
    def make(size=(1, 1), cells: list[tuple[int, int]] | None = None, label="", **others):
        return Scripted(size=size, cells=cells, label=label, **others)

    given = {"size": [3, 4], "cells": [[0, 1]], "goal": [2, 2], "at_": "(5, 6)", "label": "(1, 2)"}
    task = registered(make, given=given | {"row": [1]}, goal=(0, 0)).build(0)
    expected = {"size": (3, 4), "cells": [(0, 1)], "goal": (2, 2), "at_": (5, 6), "label": "(1, 2)"}
    assert task.pool.idle[0].others == expected | {"row": [1]}


def test_the_fingerprint_covers_the_registration(registered):
    class Rules:
        def __init__(self, fare):
            self.fare = fare

    def variants():
        changed = np.zeros(5000)
        changed[2500] = 1
        changes = [{}, {"steps": 9}, {"at": 1}, {"table": np.zeros(5000)}, {"table": changed}]
        changes += [{"rules": Rules(1)}, {"rules": Rules(2)}]
        return [registered(**change).fingerprint() for change in changes]

    assert len(set(variants())) == 7
    assert variants() == variants()


HEAD = """
import gymnasium
class Own(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {}
    def step(self, action): return 0, [1, 1], False, False, {}
gymnasium.register("Own-v0", "own:Own")
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Own.step = lambda self, a: 1 / 0", r"failed in step at own.py:8 \(ZeroDivisionError"),
        ("Own.reset = lambda self, seed: {}['x']", r"failed in reset at own.py:8 \(KeyError"),
        ("Own.__init__ = lambda self: len(3)", r"in its constructor at own.py:8 \(TypeError"),
        ("Own.step = lambda self, a: (0, [1, 1], False, {})", "old gym API"),
        ("Own.reset = lambda self: 0", "old gym API"),
        ("Own.reset = lambda self, **kwargs: 0", "old gym API"),
        ("class Own: pass", "old gym API"),
        ("import gym", "old gym API"),
        ("import absent_helper", "imports absent_helper, which is not installed"),
        ("undefined", r"failed on import at own.py:8 \(NameError"),
        ("def broken(:", r"failed on import.*SyntaxError.*line 8"),
        ("Own.step = lambda self, a: ([0, 0], [1, 1], 0, 0, {})", "not fit its observation_space"),
    ],
)
def test_a_fault_of_the_environment_gets_one_true_line(tmp_path, monkeypatch, line, message):
    (tmp_path / "own.py").write_text(HEAD + line)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(UserError, match=message) as raised:
            component("env", "gym", id="own:Own-v0").build(0)
    finally:
        sys.modules.pop("own", None)
        gymnasium.registry.pop("Own-v0", None)
    assert str(tmp_path) not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("mo-hopper-v5", "mujoco", "mujoco"), ("mo-lunar-lander-v3", "Box2D", "box2d")],
)
@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_a_missing_simulator_names_its_package(monkeypatch, name, module, extra):
    for loaded in [each for each in sys.modules if re.search("mujoco|box2d|lunar", each)]:
        monkeypatch.delitem(sys.modules, loaded)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UserError, match=re.escape(f'pip install "gymnasium[{extra}]"')):
        component("env", "gym", id=name).build(0)


@pytest.mark.parametrize("name", ["deep-sea-treasure", "resource-gathering", "breakable-bottles"])
def test_the_suggested_shift_is_the_documented_one(name):
    page = (Path(__file__).parents[2] / "docs" / "environments" / "gym.md").read_text()
    documented = re.search(rf"\| `{name}-v0` \| `(shift=\[.*?\])`", page)[1]
    with pytest.raises(UserError, match=re.escape(documented)):
        component("env", "gym", id=f"{name}-v0").build(0).check(component("welfare", "nash"))


def test_continuous_actions_arrive_clipped_and_in_their_shape(registered):
    task = registered(actions=spaces.Box(-1, 2, (2, 1))).build(0)
    episodes = task.start(1, RNG(0))
    episodes.step(np.array([[0.5, 7.0]]))
    action = episodes._envs[0].action
    assert (action.tolist(), action.dtype, task.offers) == ([[0.5], [2]], np.float32, frozenset())


def test_a_restart_leaves_the_other_episodes_alone(registered):
    episodes = registered().build(0).start(2, RNG(0))
    episodes.step(np.zeros(2, int))
    episodes.restart(np.array([False, True]))
    assert [env.t for env in episodes._envs] == [1, 0]
