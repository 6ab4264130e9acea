"""Episodes in pairs that meet the same chance events (common random numbers)."""

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Episodes, Task


class PairedEpisodes(Episodes):
    """Episode `e` and episode `e + pairs` start from one seed."""

    def __init__(self, task: Task, pairs: int, rng: np.random.Generator) -> None:
        seed, self._pairs = rng.integers(2**63), pairs
        self._first, self._second = (task.start(pairs, np.random.default_rng(seed)) for _ in "ab")
        self.restartable = self._first.restartable  # type: ignore[misc]
        self._join()

    def step(self, actions: AnyArray) -> FloatArray:
        first, second = actions[: self._pairs], actions[self._pairs :]
        rewards = np.concatenate([self._first.step(first), self._second.step(second)])
        self._join()
        return rewards

    def restart(self, which: BoolArray) -> None:
        for half, over in zip((self._first, self._second), which.reshape(2, -1), strict=True):
            if np.count_nonzero(over):
                half.restart(over)
        self._join()

    def _join(self) -> None:
        first, second = self._first, self._second
        self.observation = np.concatenate([first.observation, second.observation])
        self.mask = np.concatenate([first.mask, second.mask])
        self.terminated = np.concatenate([first.terminated, second.terminated])
        self.finished = np.concatenate([first.finished, second.finished])
