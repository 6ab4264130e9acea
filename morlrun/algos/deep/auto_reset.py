"""A batch of environments in which a new episode begins as soon as one is over."""

from functools import partial
from typing import NamedTuple

import numpy as np

from morlrun.algos.deep.encoder import States
from morlrun.algos.deep.paired_episodes import PairedEpisodes
from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Task


class Outcome(NamedTuple):
    """What a step led to, in each environment."""

    accrued: FloatArray
    live: BoolArray  # a step was taken, as opposed to waiting for the other episodes
    ended: BoolArray  # terminated or at the horizon, so that nothing follows
    cut: BoolArray  # stopped otherwise, so that a learner bootstraps
    complete: BoolArray  # over, and as long as it would be in evaluation


class AutoReset:
    """With `together`, or where episodes cannot restart singly, they wait for one another.

    With `paired`, they are `PairedEpisodes`.
    """

    def __init__(
        self, task: Task, count: int, rng: np.random.Generator, together: bool, paired: bool
    ) -> None:
        self._task, self._count, self._rng, self._together = task, count, rng, together
        self._shift, self._paired = task.shift, paired
        self._start()

    def _start(self) -> None:
        count, horizon = self._count, self._task.horizon
        seeds = count // 2 if self._paired else count
        start = partial(PairedEpisodes, self._task) if self._paired else self._task.start
        self._episodes = episodes = start(seeds, self._rng)
        self._together = self._together or not episodes.restartable
        accrued, t = np.tile(self._shift, (count, 1)), np.zeros(count, np.int64)
        self.states = States(episodes.observation, episodes.mask, accrued, t)
        self.live = np.ones(count, np.bool_)
        # First episodes of unequal length keep each batch from holding one phase of the task only.
        staggered = -(-horizon * (np.arange(count) % seeds + 1) // seeds)
        self._limit = np.full(count, horizon) if self._together else staggered

    def step(self, actions: AnyArray) -> tuple[Outcome, States]:
        """Also returns the states that were reached. `states` then holds those to act in."""
        task, episodes, live = self._task, self._episodes, self.live
        reward = episodes.step(actions)
        if task.gamma < 1:
            reward = task.gamma ** self.states.t[:, None] * reward
        accrued, t = self.states.accrued + reward, self.states.t + live
        self.states = reached = States(episodes.observation, episodes.mask, accrued, t)
        over = (episodes.finished | (t == self._limit)) & live
        if not np.count_nonzero(over):
            return Outcome(accrued, live, over, over, over), reached

        ended = over & (episodes.terminated | (t == task.horizon))
        outcome = Outcome(accrued, live, ended, over & ~ended, ended | over & episodes.finished)
        if self._together:
            self.live = live & ~over
            if not self.live.any():
                del self._episodes, episodes  # so that their copies of an environment are reused
                self._start()
        else:
            episodes.restart(over)
            self._limit[over] = task.horizon
            accrued = np.where(over[:, None], self._shift, accrued)
            self.states = States(episodes.observation, episodes.mask, accrued, t * ~over)
        return outcome, reached
