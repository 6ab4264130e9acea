"""Stepping copies of a Gymnasium environment."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.envs.base import Episodes
from morlrun.envs.gym.making import lent_globals
from morlrun.envs.single_env import SingleEnv

if TYPE_CHECKING:
    from morlrun.envs.gym.task import GymTask


class GymEpisodes(Episodes):
    def __init__(self, task: "GymTask", count: int, rng: np.random.Generator) -> None:
        self._task = task
        self._envs: list[gymnasium.Env[Any, Any]] = []
        self._envs.extend(task.take_copy() for _ in range(count))
        self._running = list(range(count))
        self.mask = np.ones((count, task.n_actions), np.bool_)
        self.terminated = self.finished = np.zeros(count, np.bool_)
        self._seen = []
        for episode, env in enumerate(self._envs):
            seen, info = env.reset(seed=_seed(rng))
            self._seen.append(seen)
            if task.masked:
                self.mask[episode] = info["action_mask"]
        self.observation = task.observations.rows(self._seen)

    def step(self, actions: IntArray) -> FloatArray:
        task, chosen, ended = self._task, actions.tolist(), []
        rewards = np.zeros((len(chosen), len(task.objectives)))
        if task.masked:
            self.mask = self.mask.copy()
        for episode in self._running:
            result: Any = self._envs[episode].step(task.actions[chosen[episode]])
            self._seen[episode], reward, terminated, truncated, info = result
            rewards[episode] = reward if task.chosen is None else np.take(reward, task.chosen)
            if terminated or truncated:
                ended.append((episode, terminated))
            if task.masked:
                legal = np.asarray(info.get("action_mask", True))
                self.mask[episode] = legal if legal.any() else True
        self.observation = task.observations.rows(self._seen)
        if ended:
            self.terminated, self.finished = self.terminated.copy(), self.finished.copy()
            for episode, terminated in ended:
                self.terminated[episode], self.finished[episode] = terminated, True
                self._running.remove(episode)
        return rewards

    def __del__(self) -> None:
        self._task.idle.extend(self._envs)


class LendingEpisodes(GymEpisodes):
    """Episodes of an environment that draws from the global generators."""

    def __init__(self, task: "GymTask", count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        with lent_globals(rng):
            super().__init__(task, count, rng)

    def step(self, actions: IntArray) -> FloatArray:
        with lent_globals(self._rng):
            return super().step(actions)


class SingleGymEnv(SingleEnv):
    """One copy, seeded once. A batch's arrays would cost more than a small environment's step."""

    def __init__(self, task: "GymTask", rng: np.random.Generator) -> None:
        self._idle, self._env = task.idle, task.take_copy()
        self._env.reset(seed=_seed(rng))
        self._actions, self._chosen, self._key = task.actions, task.chosen, task.observations.key
        self.mask = np.ones((1, task.n_actions), np.bool_)

    def reset(self) -> bytes:
        return self._key(self._env.reset()[0])

    def step(self, action: int) -> tuple[bytes, Any, bool, bool]:
        reward: Any
        seen, reward, terminated, truncated, _ = self._env.step(self._actions[action])
        if self._chosen is not None:
            reward = np.take(reward, self._chosen)
        return self._key(seen), reward, bool(terminated), bool(terminated or truncated)

    def __del__(self) -> None:
        self._idle.append(self._env)


def _seed(rng: np.random.Generator) -> int:
    """31 bits, which every environment accepts."""
    return rng.bit_generator.random_raw() >> 33
