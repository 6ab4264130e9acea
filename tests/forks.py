"""Tasks with choices and gambles that cannot be undone, written as a user would."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from morlrun.algos.base import Training
from morlrun.algos.rollout import returns_of
from morlrun.envs.model import TabularTask
from tests.components import component

FILES = Path(__file__).parent / "fixtures" / "irreversible"


def from_file(name, horizon):
    return component("env", "momdp", path=FILES / f"{name}.csv", horizon=horizon).build(0)


def task_of(rows, horizon, gamma=1.0, starts=("s",)):
    """From rows of state, action, next state, probability and rewards. "end" has no actions."""
    names = list(dict.fromkeys(name for row in rows for name in (row[0], row[2])))
    actions = {name: list(dict.fromkeys(r[1] for r in rows if r[0] == name)) for name in names}
    return TabularTask(
        objectives=[f"objective_{number}" for number in range(len(rows[0]) - 4)],
        state=[names.index(row[0]) for row in rows],
        action=[actions[row[0]].index(row[1]) for row in rows],
        next_state=[names.index(row[2]) for row in rows],
        probability=[row[3] for row in rows],
        reward=[row[4:] for row in rows],
        starts=[names.index(start) for start in starts],
        horizon=horizon,
        gamma=gamma,
    )


def room(name, *rewards, chance=0.9):
    """A state with an action for each of `rewards`, which pays that on average and stays."""
    rows = []
    for action, reward in enumerate(rewards):
        rows.append((name, action, name, chance, *(r / chance for r in reward)))
        if chance < 1:
            rows.append((name, action, name, 1 - chance, *(0 for _ in reward)))
    return rows


def door(state, action, *targets, width=2):
    """An action that pays nothing and leads to one of `targets`, each as likely."""
    return [(state, action, target, 1 / len(targets), *[0] * width) for target in targets]


def corridor(name, length, end, width=2):
    names = [name, *(f"{name}{step}" for step in range(1, length)), end]
    return [(a, "on", b, 1, *[0] * width) for a, b in pairwise(names)]


ONE_SIDED = room("left", (14, 0)) + room("right", (0, 14))
UNIT = np.eye(4, dtype=int)

# For each task: its rows, its starts, the steps before any reward, and the best welfare of a step
# after those, under Nash, egalitarian and GGF. They ignore noise, which can only cost.
MADE_UP = {
    "nested": (
        door("s", "in", "hall")
        + door("s", "out", "right")
        + door("hall", "bet", "upper", "lower")
        + corridor("hall", 2, "poor")
        + door("upper", "a", "left")
        + door("upper", "b", "even")
        + door("lower", "a", "left", "right")
        + door("lower", "b", "turns")
        + room("poor", (3, 3))
        + room("even", (5, 5))
        + room("turns", (9, 0), (0, 9))
        + ONE_SIDED,
        ("s",),
        3,
        (4.75, 4.75, (5 + 14 / 3) / 2),
    ),
    "four ways": (
        door("s", "bet", *"abcd", width=4)
        + door("s", "one", "a", width=4)
        + door("s", "fair", "all", width=4)
        + room("all", *(12 * UNIT), chance=1)
        + [row for name, unit in zip("abcd", UNIT, strict=True) for row in room(name, 15 * unit)],
        ("s",),
        1,
        (3, 3, 3),
    ),
    "a good bet behind a corridor": (
        corridor("s", 40, "hall")
        + door("hall", "bet", *["rich"] * 7, *["left"] * 3)
        + door("hall", "bad bet", "left", "right")
        + door("hall", "safe", "even")
        + room("rich", (8, 8), (12, 1))
        + room("even", (5.4, 5.4))
        + ONE_SIDED,
        ("s",),
        41,
        (5.6, 5.6, 7),
    ),
    "two starts and a ring": (
        door("s", "a", "left")
        + door("s", "b", "right")
        + door("s", "c", "north")
        + door("t", "bet", "left", "right")
        + door("t", "safe", "even")
        + room("north", (11, 0))
        + door("north", "cross", "south")
        + room("south", (0, 11))
        + door("south", "cross", "north")
        + room("even", (6, 6))
        + ONE_SIDED,
        ("s", "t"),
        1,
        (5.75, 5.75, 5.75),
    ),
    "a door to take in time": (
        room("s", (9, 0), (4, 3), chance=0.97)
        + door("s", "bet", "left", "dull")
        + door("s", "on", "late")
        + room("late", (0, 9), chance=0.97)
        + room("dull", (0, 5))
        + room("left", (14, 0)),
        ("s",),
        1,
        (4.5, 4.5, 4.5),
    ),
}
WELFARE_NAMES = ("nash", "egalitarian", "ggf")


def made_up(name, welfare_name, horizon, gamma):
    """The task, and its optimum, give or take noise and a step."""
    rows, starts, wait, rates = MADE_UP[name]
    span = (gamma ** np.arange(wait, horizon)).sum()
    return task_of(rows, horizon, gamma, starts), span * rates[WELFARE_NAMES.index(welfare_name)]


class EvenLuck:
    """Draws that are spread evenly over each batch, so that a gamble comes out at its odds."""

    def __init__(self):
        self._rng = np.random.default_rng(0)

    def random(self, size):
        count = np.prod(size)
        return ((self._rng.permutation(count) + self._rng.random()) / count).reshape(size)

    def choice(self, options, count, p):
        return options[np.searchsorted(np.cumsum(p), self.random(count))]


def trained(name, task, welfare, seed=0):
    """With default settings, after saving and loading."""
    algorithm = component("algo", name)
    return algorithm.load(task, welfare, algorithm.train(task, welfare, Training(seed)).arrays())


def earned(name, task, welfare, episodes=200):
    policy, luck = trained(name, task, welfare), EvenLuck()
    return welfare.value(returns_of(policy, task, task.start(episodes, luck), luck)).mean()
