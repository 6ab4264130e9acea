"""Continuous actions: their limits, and the search for the scale of an open side."""

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.algos.deep.action_scale import into_box, search_scale
from morlrun.algos.rollout import returns_of
from morlrun.envs.base import ActionBox, Episodes, Features, Task
from tests.components import component

UTILITARIAN = component("welfare", "utilitarian")
INF = np.inf


class Aim(Task):
    """Each part of the action pays most at its target, under noise that dwarfs the difference."""

    horizon, gamma, n_actions = 5, 1.0, 1

    def __init__(self, low, high, target):
        self.action_box, self.target = ActionBox(np.array(low), np.array(high)), np.array(target)
        self.objectives, self.reward_scale = tuple("abcd"[: len(low)]), np.ones(len(low))
        self.tried = []

    def start(self, count, rng, split="train"):
        return Shots(self, count, rng)

    def features(self, observation, mask):
        return Features(np.empty((len(mask), 0), int), observation, mask)


class Shots(Episodes):
    def __init__(self, task, count, rng):
        self.task, self.rng = task, rng
        self.observation, self.mask = np.zeros((count, 1), np.float32), np.ones((count, 1), bool)
        self.terminated = self.finished = np.zeros(count, bool)

    def step(self, actions):
        self.task.tried += list(actions)
        miss = np.abs(actions - self.task.target) / np.where(self.task.target, self.task.target, 1)
        return -np.log1p(np.abs(miss)) + self.rng.normal(0, 10, actions.shape)


def test_raw_actions_fill_every_kind_of_box():
    box = ActionBox(np.array([2, 2, -INF, -INF]), np.array([6, INF, 2, INF]))
    found = into_box(np.arcsinh([[0] * 4, [3] * 4, [-3] * 4]), box, np.full(4, 10))
    assert found == approx(np.array([[4, 12, -8, 0], [6, 42, 2, 30], [2, 2, -38, -30]]))


@pytest.mark.parametrize(
    ("low", "high", "target", "scale"),
    [
        ([0], [INF], [4096], [4096]),
        ([0], [INF], [1 / 64], [1 / 64]),
        ([-INF], [10], [-54], [64]),
        ([-INF], [INF], [-512], [512]),
        ([0], [INF], [0], [1]),  # doing nothing is best
        ([0, 0, -1], [INF, INF, 1], [1024, 1 / 32, 0.5], [1024, 1 / 32, 1]),
    ],
)
def test_the_scale_is_that_of_the_best_constant(low, high, target, scale):
    task = Aim(low, high, target)
    assert search_scale(task, UTILITARIAN, Training(0), 20_000).tolist() == scale
    assert np.abs(task.tried).max() <= 16 * max(*scale, 2)


@pytest.mark.parametrize("budget", [0, 31, 32, 500])
def test_the_search_counts_its_steps_and_keeps_to_its_budget(budget):
    task, training = Aim([0, 0], [INF, INF], [1e6, 1e-6]), Training(0)
    search_scale(task, UTILITARIAN, training, budget)
    assert len(task.tried) == training.env_steps <= budget


def test_two_limits_need_no_search():
    task = Aim([0], [9], [3])
    assert search_scale(task, UTILITARIAN, Training(0), 500).tolist() == [1]
    assert not task.tried


def test_ppo_finds_a_far_target_under_noise():
    task, rng = Aim([0], [INF], [3000]), np.random.default_rng(0)
    settings = component("algo", "ppo", steps=12_000, envs=64, rollout_steps=5, hidden=8)
    policy = settings.train(task, UTILITARIAN, Training(0))
    returns_of(policy, task, task.start(50, rng), rng)
    assert np.mean(task.tried[-250:]) == approx(3000, rel=0.1)
