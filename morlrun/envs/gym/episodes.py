"""Stepping copies of a Gymnasium environment."""

import inspect
import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.envs.base import Episodes
from morlrun.envs.gym.making import OLD_API, failure, lent_globals, make, with_tuples
from morlrun.envs.gym.spaces import ActionSpace, ObservationRows
from morlrun.envs.single_env import SingleEnv
from morlrun.errors import UserError

Env: TypeAlias = gymnasium.Env[Any, Any]


class EnvPool:
    """Copies of one environment, and checked calls to them.

    Idle copies are reused. All are closed when the pool is dropped, or at exit.
    """

    chosen: IntArray | None = None
    """Which parts of the reward count, unless all do."""
    width = 0
    """The length of a reward, once the first has shown it."""

    def __init__(self, spec: EnvSpec, kwargs: dict[str, Any]) -> None:
        self._spec, self._kwargs, self.name = spec, with_tuples(spec, kwargs), spec.id
        self._made: list[Env] = []
        weakref.finalize(self, _close, self._made)
        env = self._make()
        self.idle = deque([env])
        if not {"seed", "kwargs"} & set(inspect.signature(env.reset).parameters):
            raise UserError(f"{spec.id} {OLD_API}")
        for space in ("action_space", "observation_space"):
            if not isinstance(getattr(env, space, None), gymnasium.Space):
                raise UserError(f"{spec.id} has no {space}; set one from gymnasium.spaces")
        self.actions = ActionSpace(env.action_space, spec.id)
        self.observations = ObservationRows(env.observation_space, spec.id)

    def _make(self) -> Env:
        env = make(self._spec, self._kwargs)
        self._made.append(env)
        return env

    def take(self) -> Env:
        try:
            return self.idle.pop()
        except IndexError:
            with lent_globals(np.random.default_rng(0)):
                return self._make()

    def reset(self, env: Env, seed: int | None) -> tuple[Any, BoolArray | None]:
        """The observation, and the legal actions if the environment names them."""
        try:
            result = env.reset(seed=seed)
        except Exception as error:
            raise failure(self.name, "in reset", error) from error
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise UserError(f"{self.name} {OLD_API}")
        return result[0], self.actions.legal(result[1])

    def step(self, env: Env, action: Any) -> tuple[Any, list[float], bool, bool, BoolArray | None]:
        """The observation, the whole reward, whether it terminated or finished, and the mask."""
        try:
            result: Any = env.step(action)
        except Exception as error:
            raise failure(self.name, "in step", error) from error
        try:
            seen, reward, terminated, truncated, info = result
        except (TypeError, ValueError) as error:
            raise UserError(f"{self.name} {OLD_API}") from error
        try:
            values = reward.tolist() if type(reward) is np.ndarray else [*map(float, reward)]
            self.width = self.width or len(values)
            valid = 0 < len(values) == self.width and math.isfinite(sum(values))
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise self._bad_reward(reward)
        return seen, values, terminated, terminated or truncated, self.actions.legal(info)

    def _bad_reward(self, reward: Any) -> UserError:
        if not self.width and np.isscalar(reward):
            return UserError(
                f"{self.name} pays one number a step, not a vector; "
                "choose a multi-objective environment, such as fruit-tree-v0"
            )
        shown = reward.tolist() if isinstance(reward, np.ndarray) else reward
        return UserError(
            f"{self.name} paid the reward {shown}; "
            f"make every step pay a vector of {self.width or 'some'} finite numbers"
        )


def _close(envs: list[Env]) -> None:
    for env in envs:
        with suppress(Exception):  # The others must still be closed.
            env.close()


class GymEpisodes(Episodes):
    restartable = True

    def __init__(self, pool: EnvPool, count: int, rng: np.random.Generator) -> None:
        self._pool = pool
        self._envs: list[Env] = []
        self._envs.extend(pool.take() for _ in range(count))
        self._seen: list[Any] = [None] * count
        self.mask = np.ones((count, pool.actions.count), np.bool_)
        self.terminated = self.finished = np.zeros(count, np.bool_)
        self._reset({episode: _seed(rng) for episode in range(count)})

    def restart(self, which: BoolArray) -> None:
        self.terminated, self.finished = self.terminated & ~which, self.finished & ~which
        self._reset(dict.fromkeys(np.flatnonzero(which).tolist()))

    def _reset(self, seeds: dict[int, Any]) -> None:
        self.mask = self.mask.copy()
        for episode, seed in seeds.items():
            self._seen[episode], legal = self._pool.reset(self._envs[episode], seed)
            self.mask[episode] = True if legal is None else legal
        self.observation = self._pool.observations.rows(self._seen)

    def step(self, actions: AnyArray) -> FloatArray:
        pool, taken = self._pool, self._pool.actions.of_env(actions)
        rewards = [[0.0] * pool.width] * len(taken)
        self.mask = np.ones_like(self.mask)
        terminated, finished = self.terminated.tolist(), self.finished.tolist()
        for e, env in enumerate(self._envs):
            if not finished[e]:
                self._seen[e], rewards[e], terminated[e], finished[e], legal = pool.step(
                    env, taken[e]
                )
                if legal is not None:
                    self.mask[e] = legal
        self.observation = pool.observations.rows(self._seen)
        self.terminated, self.finished = np.array(terminated, bool), np.array(finished, bool)
        whole = np.array(rewards, np.float64)
        return whole if pool.chosen is None else whole.take(pool.chosen, axis=1)

    def __del__(self) -> None:
        self._pool.idle.extend(self._envs)


class LendingEpisodes(GymEpisodes):
    """Episodes of an environment that draws from the global generators."""

    def __init__(self, pool: EnvPool, count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        with lent_globals(rng):
            super().__init__(pool, count, rng)

    def restart(self, which: BoolArray) -> None:
        with lent_globals(self._rng):
            super().restart(which)

    def step(self, actions: AnyArray) -> FloatArray:
        with lent_globals(self._rng):
            return super().step(actions)


class SingleGymEnv(SingleEnv):
    """One copy, seeded once. A batch's arrays would cost more than a small environment's step."""

    def __init__(self, pool: EnvPool, rng: np.random.Generator) -> None:
        self._pool, self._env = pool, pool.take()
        pool.reset(self._env, _seed(rng))
        self._actions, self._key = pool.actions.listed, pool.observations.key
        self.mask = self._unmasked = np.ones((1, pool.actions.count), np.bool_)

    @property
    def rng(self) -> np.random.Generator:
        """The generator that its resets and steps draw on."""
        return self._env.unwrapped.np_random

    def reset(self) -> bytes:
        seen, legal = self._pool.reset(self._env, None)
        self.mask = self._unmasked if legal is None else legal[None]
        return self._key(seen)

    def step(self, action: int) -> tuple[bytes, Any, bool, bool]:
        pool = self._pool
        seen, reward, terminated, finished, legal = pool.step(self._env, self._actions[action])
        self.mask = self._unmasked if legal is None else legal[None]
        if pool.chosen is not None:
            reward = [reward[objective] for objective in pool.chosen]
        return self._key(seen), reward, bool(terminated), bool(finished)

    def __del__(self) -> None:
        self._pool.idle.append(self._env)


def _seed(rng: np.random.Generator) -> int:
    """31 bits, which every environment accepts."""
    return rng.bit_generator.random_raw() >> 33
