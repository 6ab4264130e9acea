"""Stepping copies of a Gymnasium environment."""

from collections import deque
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from morlrun.arrays import FloatArray, IntArray
from morlrun.envs.base import Episodes
from morlrun.envs.gym.making import lent_globals, make
from morlrun.envs.gym.spaces import ObservationRows, list_actions
from morlrun.envs.single_env import SingleEnv


class EnvPool:
    """Copies of one environment, and how to read them. Idle copies are reused."""

    chosen: IntArray | None = None
    """Which parts of the reward count, unless all do."""
    n_objectives: int
    masked = False
    """Whether `info` holds an action mask."""

    def __init__(self, spec: EnvSpec, kwargs: dict[str, Any]) -> None:
        self._spec, self._kwargs = spec, kwargs
        env = make(spec, kwargs)
        self.idle = deque([env])
        self.actions = list_actions(env.action_space, spec.id)
        self.observations = ObservationRows(env.observation_space, spec.id)

    def take(self) -> gymnasium.Env[Any, Any]:
        try:
            return self.idle.pop()
        except IndexError:
            with lent_globals(np.random.default_rng(0)):
                return make(self._spec, self._kwargs)


class GymEpisodes(Episodes):
    def __init__(self, pool: EnvPool, count: int, rng: np.random.Generator) -> None:
        self._pool = pool
        self._envs: list[gymnasium.Env[Any, Any]] = []
        self._envs.extend(pool.take() for _ in range(count))
        self._running = list(range(count))
        self.mask = np.ones((count, len(pool.actions)), np.bool_)
        self.terminated = self.finished = np.zeros(count, np.bool_)
        self._seen = []
        for episode, env in enumerate(self._envs):
            seen, info = env.reset(seed=_seed(rng))
            self._seen.append(seen)
            if pool.masked:
                self.mask[episode] = info["action_mask"]
        self.observation = pool.observations.rows(self._seen)

    def step(self, actions: IntArray) -> FloatArray:
        pool, chosen, ended = self._pool, actions.tolist(), []
        rewards = np.zeros((len(chosen), pool.n_objectives))
        if pool.masked:
            self.mask = self.mask.copy()
        for episode in self._running:
            result: Any = self._envs[episode].step(pool.actions[chosen[episode]])
            self._seen[episode], reward, terminated, truncated, info = result
            rewards[episode] = reward if pool.chosen is None else np.take(reward, pool.chosen)
            if terminated or truncated:
                ended.append((episode, terminated))
            if pool.masked:
                legal = np.asarray(info.get("action_mask", True))
                self.mask[episode] = legal if legal.any() else True
        self.observation = pool.observations.rows(self._seen)
        if ended:
            self.terminated, self.finished = self.terminated.copy(), self.finished.copy()
            for episode, terminated in ended:
                self.terminated[episode], self.finished[episode] = terminated, True
                self._running.remove(episode)
        return rewards

    def __del__(self) -> None:
        self._pool.idle.extend(self._envs)


class LendingEpisodes(GymEpisodes):
    """Episodes of an environment that draws from the global generators."""

    def __init__(self, pool: EnvPool, count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        with lent_globals(rng):
            super().__init__(pool, count, rng)

    def step(self, actions: IntArray) -> FloatArray:
        with lent_globals(self._rng):
            return super().step(actions)


class SingleGymEnv(SingleEnv):
    """One copy, seeded once. A batch's arrays would cost more than a small environment's step."""

    def __init__(self, pool: EnvPool, rng: np.random.Generator) -> None:
        self._idle, self._env = pool.idle, pool.take()
        self._env.reset(seed=_seed(rng))
        self._actions, self._chosen, self._key = pool.actions, pool.chosen, pool.observations.key
        self.mask = np.ones((1, len(pool.actions)), np.bool_)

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
