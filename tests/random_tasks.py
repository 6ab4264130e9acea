"""Seeded random tasks."""

from typing import ClassVar

import numpy as np

from morlrun.algos.rollout import returns_of
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import UserWelfare
from tests.components import component
from tests.exact import optimum

WELFARES = {
    "nash": component("welfare", "nash"),
    "utilitarian": component("welfare", "utilitarian"),
    "egalitarian": component("welfare", "egalitarian"),
    "ggf": component("welfare", "ggf"),
    "p=0.5": component("welfare", "p_mean", p=0.5),
    "p=-2": component("welfare", "p_mean", p=-2.0),
}


class Minimum(UserWelfare):
    concave: ClassVar[bool] = True

    @staticmethod
    def score(returns):
        return returns.min()


class Roots(UserWelfare):
    concave: ClassVar[bool] = True
    clips: ClassVar[bool] = True

    @staticmethod
    def score(returns):
        total = 1.0
        for value in returns:
            total += max(value, 0.0) ** 0.5
        return total


class Best(UserWelfare):
    """Convex, so it has no bound."""

    @staticmethod
    def score(returns):
        return returns.max()


OWN_WELFARES = {"own minimum": Minimum(), "own roots": Roots()}


class ShiftedTask(TabularTask):
    shift = None


def one_state(rewards, *, horizon, actions=None, probability=1.0):
    """A task with one outcome for each row of `rewards`, by default each an action of its own."""
    nowhere = np.zeros(len(rewards))
    return TabularTask(
        objectives=[f"objective_{number}" for number in range(len(rewards[0]))],
        state=nowhere,
        action=np.arange(len(rewards)) if actions is None else actions,
        next_state=nowhere,
        probability=probability,
        reward=rewards,
        starts=0,
        horizon=horizon,
        gamma=1.0,
    )


def random_task(
    seed,
    *,
    states=4,
    actions=2,
    outcomes=2,
    objectives=2,
    horizon=4,
    gamma=1.0,
    lowest=0,
    whole=True,
    ending=0.1,
    starts=2,
    shift=0.0,
    one_way=False,
):
    """Rewards lie in `lowest` to 3. Action 0 is always legal, and each other one mostly.

    `one_way` never leads back from a pair of states to an earlier pair.
    """
    rng = np.random.default_rng(seed)
    legal = rng.random((states, actions)) < 0.85
    legal[:, 0] = True
    state, action = np.repeat(np.nonzero(legal), outcomes, axis=1)
    size = (len(state), objectives)
    reward = rng.integers(lowest, 4, size) if whole else rng.uniform(lowest, 3, size)
    task = ShiftedTask(
        objectives=[f"objective_{number}" for number in range(objectives)],
        state=state,
        action=action,
        next_state=rng.integers(state // 2 * 2 if one_way else 0, states, len(state)),
        probability=rng.dirichlet(np.ones(outcomes), legal.sum()).ravel(),
        reward=reward * (rng.random(size) < 0.6),
        terminal=rng.random(len(state)) < ending,
        starts=np.arange(starts),
        start_probability=rng.dirichlet(np.ones(starts)),
        horizon=horizon,
        gamma=gamma,
    )
    task.shift = shift * np.linspace(0.5, 1, objectives)
    return task


def random_taxi(seed, size=None, count=None, **settings):
    """By default 6 to 10 cells a side and 2 to 5 locations, on distinct cells."""
    rng = np.random.default_rng(seed)
    size, count = size or int(rng.integers(6, 11)), count or int(rng.integers(2, 6))
    cells = [divmod(int(cell), size) for cell in rng.choice(size * size, 2 * count, replace=False)]
    town = {"size": size, "pickups": cells[:count], "dropoffs": cells[count:]}
    return component("env", "taxi", **town, **settings).build(0)


def sampled_welfare(task, welfare, policy, episodes):
    rng = np.random.default_rng(0)
    return welfare.value(returns_of(policy, task, task.start(episodes, rng), rng)).mean()


def with_rare_outcomes(seed):
    """Up to three outcomes an action, of which the unlikely ones pay much more."""
    rng, rows = np.random.default_rng(seed), []
    states = rng.integers(3, 8)
    for state in range(states):
        for action in range(rng.integers(2, 4)):
            odds = rng.dirichlet(np.full(rng.integers(1, 4), 0.5)).clip(0.01)
            for chance in odds / odds.sum():
                reward = rng.integers(0, 5, 2) * (rng.random(2) < 0.6) * (5 if chance < 0.15 else 1)
                rows.append((state, action, rng.integers(states + 1), chance, reward))
    fields = ("state", "action", "next_state", "probability", "reward")
    columns = dict(zip(fields, zip(*rows, strict=True), strict=True))
    return TabularTask(
        objectives="ab", starts=0, horizon=int(rng.integers(2, 7)), gamma=1, **columns
    )


def small_problems(seeds):
    """Each seed, a task of each family in turn, a welfare, and its optimum, if positive."""
    families = ["loops", "deterministic", "costs", "random_starts", "endings", "forks", "gambles"]
    for seed in seeds:
        task, welfare = with_rare_outcomes(seed), WELFARES[("nash", "egalitarian", "ggf")[seed % 3]]
        if seed % 10 < len(families):
            shape = {"objectives": 2 + seed // 10 % 2, "gamma": (1.0, 0.9)[seed % 7 == 0]}
            settings = {"family": families[seed % 10], "horizon": 6 if shape["gamma"] < 1 else 8}
            task = component("env", "generated", **settings, **shape).build(seed)
        if (best := optimum(task, welfare)) > 0:
            yield seed, task, welfare, best
