"""Simulators of one's own, and the species task against a plain transcription of its rules."""

from typing import ClassVar

import numpy as np
import pytest
from pytest import approx

from morlrun.envs.base import ActionBox
from morlrun.envs.gym.view import SimulatorEnv
from morlrun.envs.simulator import Simulator
from morlrun.errors import UserError
from tests.components import component

RNG = np.random.default_rng


class Tank(Simulator):
    objectives: ClassVar = ("town", "farm")
    actions: ClassVar = ActionBox(0, [1, 2])
    full: float
    prices: list[float]

    @staticmethod
    def reset(rng, full):
        return np.array([full])

    @staticmethod
    def step(state, action, rng, prices):
        state[0] -= action[0] + action[1]
        return (prices[0] * action[0], prices[1] * action[1]), state[0] <= 0


@pytest.fixture(scope="module")
def tank():
    return Tank(full=4, prices=[1, 10], horizon=9, gamma=1).build(0)


def test_settings_limits_ends_and_restarts(tank):
    episodes = tank.start(2, RNG(0))
    first = episodes.observation
    rewards = [episodes.step(np.array([[5, 5], [0.5, -1]])).tolist() for _ in range(3)]
    assert rewards == [[[1, 20], [0.5, 0]]] * 2 + [[[0, 0], [0.5, 0]]]
    assert (episodes.terminated.tolist(), first.tolist()) == ([True, False], [[4], [4]])
    episodes.restart(episodes.finished)
    assert (episodes.observation.tolist(), episodes.finished.any()) == ([[4], [2.5]], False)


def test_it_is_offered_to_gymnasium(tank):
    env = SimulatorEnv(tank)
    env.reset(seed=0)
    state, reward, *_ = env.step(np.float32([1, 0.5]))
    assert (state.tolist(), reward.tolist()) == ([2.5], [1, 5])
    assert env.action_space.high.tolist() == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda state, action, rng: ((1.0,), False), "one reward for each objective"),
        (lambda state, action, rng: ((state[3], 1.0), False), "IndexError"),
        (lambda state, action, rng: ((np.nan, 1.0), False), "NaN or infinity"),
        (
            lambda state, action, rng: (RNG(0).random(2), False),
            "cannot compile Faulty.step at test_simulator",
        ),
        (lambda state, action, rng, rain: ((1.0, 1.0), False), "'rain', which is not"),
    ],
)
def test_a_fault_gets_one_line(rule, message):
    class Faulty(Tank):
        step = staticmethod(rule)

    with pytest.raises(UserError, match=message):
        Faulty(full=4, prices=[1, 1], horizon=9, gamma=1).build(0)


def transcribed_species(actions, rng):
    """In numbers of female abalone, with an eigenvalue each year, as the rules are stated."""
    areas = np.array([64.78, 109.47, 90.10, 31.35]) * 1e6
    area = areas.sum()
    capacity = areas @ (3.34 * np.array([0.25, 0.5, 0.75, 1])) / area
    rate = areas @ np.linspace(1.05, 1.6, 4) / area
    leslie = np.diag([0.818] * 9, -1)
    leslie[0] = [0.136, 0.26, 0.38, 0.491, 0.593, 0.683, 0.745, 0.795, 0.835, 1.166]
    leslie[0] *= 0.5 * 0.857
    leslie[9, 9] = 0.818

    def grown(females, k):
        wanted = rate * k / ((rate - 1) * females.sum() + k)
        return leslie * wanted / np.abs(np.linalg.eigvals(leslie)).max() @ females

    females = np.array([47, 56, 40, 23, 18, 7, 11, 3, 0, 25]) / 1000 * area / 2
    for _ in range(50):
        females = grown(females, 0.23 * area / 2)
    otters = 0
    for action in actions:
        otters = 100 if action == 1 else otters
        abalone = 2 * grown(females, capacity * area / 2)
        otters *= np.exp(0.191 * (1 - otters / 4073))
        if rng.random() < 0.1:
            otters *= 1 - rng.uniform(0.23, 0.42)
            otters = otters if otters >= 10 else 0
        otters -= {3: 1, 4: 0.5}.get(action, 0) * max(otters - 0.6 * 4073, 0)
        daily = 18 * abalone.sum() / area / (2 * capacity / 3)
        abalone = np.maximum(abalone - 365 * otters * daily / 10, 0)
        factor, high = [1, 0, 0, 1, 0.5][action], rng.random() < 0.5
        taken = 0.1 + factor * ([0.17, 0.23][high] - 0.1) if factor else [0.09, 0.11][high]
        abalone *= 1 - (0.01 if abalone.sum() / area < 0.01 else taken)
        females = abalone / 2
        yield otters / 4073, abalone.sum() / area


def test_species_follows_its_rules():
    actions = [2, 0, 1, *[0] * 150, *RNG(1).choice([0, 2, 3, 4], 200), 1, 2]
    episodes = component("env", "species").build(0).start(1, RNG(0))
    found = np.array([episodes.step(np.array([action]))[0] for action in actions])
    assert found == approx(np.array(list(transcribed_species(actions, RNG(0)))))
    assert found[:, 1].min() < 0.01 and found[:, 0].max() > 0.9
