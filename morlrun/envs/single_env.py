"""One episode after another, for learners that cannot use a batch."""

from functools import singledispatch
from typing import Any

import numpy as np

from morlrun.arrays import BoolArray
from morlrun.envs.base import Task
from morlrun.envs.state_index import key_of


class SingleEnv:
    """A task with finite states, whose observations come as the keys of a `StateIndex`."""

    mask: BoolArray
    """`[1, actions]`. It is replaced when it changes, and may otherwise stay the same object."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng

    @property
    def rng(self) -> np.random.Generator:
        """The generator that its resets and steps draw on."""
        return self._rng

    def reset(self) -> bytes:
        self._episode = self._task.start(1, self._rng)
        return self._look()

    def step(self, action: int) -> tuple[bytes, Any, bool, bool]:
        """The observation, the reward `[objectives]`, and whether it terminated or finished."""
        episode = self._episode
        reward = episode.step(np.array([action]))[0]
        return self._look(), reward, bool(episode.terminated[0]), bool(episode.finished[0])

    def _look(self) -> bytes:
        self.mask = self._episode.mask
        return key_of(self._episode.observation)


@singledispatch
def single_env(task: Task, rng: np.random.Generator) -> SingleEnv:
    """A task that can do without the arrays of a batch registers a quicker one."""
    return SingleEnv(task, rng)
