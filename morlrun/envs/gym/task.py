"""A Gymnasium environment as a task."""

import math
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Capability, Episodes, Features, Split, Task
from morlrun.envs.gym.episodes import EnvPool, GymEpisodes, LendingEpisodes, SingleGymEnv
from morlrun.envs.gym.making import globals_position, lent_globals
from morlrun.envs.single_env import SingleEnv, single_env
from morlrun.errors import UserError
from morlrun.limits import MAX_OBJECTIVES
from morlrun.welfare.base import Welfare

_DEFAULT_HORIZON = 1000
_TRIAL_STEPS = 200


class GymTask(Task):
    """Each running episode has its own copy of the environment."""

    def __init__(
        self,
        spec: EnvSpec,
        kwargs: dict[str, Any],
        objectives: list[int] | None,
        shift: list[float] | None,
        horizon: int | None,
        gamma: float,
    ) -> None:
        self._spec, id = spec, spec.id
        self.horizon = horizon or self._spec.max_episode_steps or _DEFAULT_HORIZON
        self.gamma = gamma
        with lent_globals(np.random.default_rng(0)):
            before = globals_position()
            self.pool = pool = EnvPool(spec, kwargs)
            env = pool.idle[0]
            trial = self._try_out(env)
            self.draws_from_globals = globals_position() != before
        pool.masked, self.n_actions = trial.masked, len(pool.actions)
        self.n_codes = pool.observations.n_codes
        self.offers = frozenset({Capability.FINITE_STATES} if pool.observations.finite else ())

        width = len(trial.lowest)
        chosen = objectives or list(range(width))
        if max(chosen) >= width:
            raise UserError(f"{id} has no objective {max(chosen)}; choose from 0 to {width - 1}")
        if len(chosen) > MAX_OBJECTIVES:
            raise UserError(
                f"{id} has over {MAX_OBJECTIVES} objectives; choose with env.objectives"
            )
        if shift is not None and len(shift) != len(chosen):
            raise UserError(f"env.shift={shift} does not fit; give {len(chosen)} numbers")
        pool.n_objectives = len(chosen)
        pool.chosen = None if objectives is None else np.array(chosen)
        names = _attribute(env, "objective_names") or range(width)
        self.objectives = tuple(str(names[index]) for index in chosen)
        self._shift = np.array(shift or [0.0] * len(chosen))

        declared = _attribute(env, "reward_space")
        low, high = (getattr(declared, side, math.nan) for side in ("low", "high"))
        self._lowest = np.fmin(np.where(np.isfinite(low), low, np.nan), trial.lowest)[chosen]
        self._highest = np.maximum(np.nan_to_num(high, nan=np.inf, posinf=np.inf), trial.highest)
        known = np.where(np.isfinite(self._highest), self._highest, trial.highest)[chosen]
        self._highest = self._highest[chosen]
        largest = np.maximum(np.abs(self._lowest), np.abs(known))
        self.reward_scale = np.where(largest > 0, largest, 1.0)

    def _try_out(self, env: gymnasium.Env[Any, Any]) -> "_Trial":
        """A few random steps show what an environment does not declare."""
        rng, rewards, ended = np.random.default_rng(0), [], True
        for step in range(_TRIAL_STEPS):
            if ended:
                _, info = env.reset(seed=step)
            legal = np.flatnonzero(info.get("action_mask", np.ones(len(self.pool.actions))))
            _, reward, terminated, truncated, info = env.step(self.pool.actions[rng.choice(legal)])
            ended = terminated or truncated
            rewards.append(np.array(reward, np.float64))
        if rewards[0].ndim != 1:
            raise UserError(
                f"{self._spec.id} pays one number a step, not a vector; "
                "choose a multi-objective environment, such as fruit-tree-v0"
            )
        if not np.isfinite(rewards).all():
            raise UserError(f"{self._spec.id} pays NaN or infinity; make its rewards finite")
        masked = "action_mask" in env.reset(seed=0)[1]
        return _Trial(np.min(rewards, axis=0), np.max(rewards, axis=0), masked)

    @property
    def shift(self) -> FloatArray:
        return self._shift.copy()

    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> Episodes:
        return (LendingEpisodes if self.draws_from_globals else GymEpisodes)(self.pool, count, rng)

    def features(self, observation: AnyArray, mask: BoolArray) -> Features:
        return self.pool.observations.features(observation, mask)

    def check(self, welfare: Welfare) -> None:
        # An objective that only costs is at its best after one step.
        best = np.where(self._highest > 0, 1.0, self._shift + self._highest)
        if welfare.clips and welfare.value(best) == 0:
            steps = float(np.sum(self.gamma ** np.arange(self.horizon)))
            needed = np.where(best > 0, self._shift, np.maximum(np.ceil(-self._lowest * steps), 1))
            raise UserError(
                f"objective {self.objectives[int((best <= 0).argmax())]} of {self._spec.id} never "
                "has a positive return, so this welfare is 0 for every policy; add "
                f"env.shift=[{','.join(f'{value:g}' for value in needed)}], leave it out with "
                "env.objectives, or use welfare=ggf"
            )


class _Trial(NamedTuple):
    lowest: FloatArray
    highest: FloatArray
    masked: bool


def _attribute(env: gymnasium.Env[Any, Any], name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


@single_env.register
def _single_gym_env(task: GymTask, rng: np.random.Generator) -> SingleEnv:
    if task.pool.masked or task.draws_from_globals:
        return SingleEnv(task, rng)
    return SingleGymEnv(task.pool, rng)
