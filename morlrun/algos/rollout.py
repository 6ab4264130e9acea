"""The one loop that plays a batch of episodes from Python."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from morlrun.algos.base import Policy, Step
from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Episodes, Task


class Decision(NamedTuple):
    """A batch of episodes before step `t`. The fields are those of `Step`."""

    t: int
    observation: AnyArray
    mask: BoolArray
    accrued: FloatArray
    total: FloatArray
    live: BoolArray

    def padded(self, actions: AnyArray) -> AnyArray:
        """The live episodes' actions, with an unused legal one for each finished episode."""
        if self.live.all():
            return actions
        continuous = actions.ndim == 2
        shape = (len(self.live), *actions.shape[1:])
        padded: AnyArray = np.zeros(shape) if continuous else self.mask.argmax(axis=1)
        padded[self.live] = actions
        return padded


def run_episodes(
    task: Task,
    episodes: Episodes,
    act: Callable[[Decision], AnyArray | None],
    max_steps: int | None = None,
    budget: float = math.inf,
) -> Iterator[Step]:
    """Yield each step, until all episodes finish or reach the horizon or `max_steps`.

    `act` gives an action for every episode, or None to stop before that step. It also stops
    before the steps of all episodes together would pass `budget`.
    """
    accrued = total = np.tile(task.shift, (len(episodes.mask), 1))
    for t in range(min(task.horizon, max_steps or task.horizon)):
        observation, live = episodes.observation, ~episodes.finished
        running = np.count_nonzero(live)
        budget -= running
        if running == 0 or budget < 0:
            return
        action = act(Decision(t, observation, episodes.mask, accrued, total, live))
        if action is None:
            return
        reward = episodes.step(action)
        accrued, total = accrued + task.gamma**t * reward, total + reward
        yield Step(
            t,
            observation,
            action,
            reward,
            accrued,
            episodes.observation,
            episodes.mask,
            episodes.terminated,
            total,
            live,
        )


def play(
    policy: Policy,
    task: Task,
    episodes: Episodes,
    rng: np.random.Generator,
    budget: float = math.inf,
) -> Iterator[Step]:
    """Yield each step of a policy, which is asked only about episodes that are still running."""

    def act(now: Decision) -> AnyArray:
        accrued, live = now.accrued if policy.discounts_accrued else now.total, now.live
        if np.count_nonzero(live) == len(live):  # several times quicker than `all`
            return policy.act(now.observation, accrued, now.t, now.mask, rng)
        actions = policy.act(now.observation[live], accrued[live], now.t, now.mask[live], rng)
        return now.padded(actions)

    return run_episodes(task, episodes, act, budget=budget)


def returns_of(
    policy: Policy, task: Task, episodes: Episodes, rng: np.random.Generator
) -> FloatArray:
    """The discounted returns `[episodes, objectives]`."""
    for step in play(policy, task, episodes, rng):
        accrued = step.accrued
    return accrued
