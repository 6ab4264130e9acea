"""A Gymnasium environment as a task."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Capability, Episodes, Features, Split, Task
from morlrun.envs.gym.episodes import Env, EnvPool, GymEpisodes, LendingEpisodes, SingleGymEnv
from morlrun.envs.gym.making import globals_position, lent_globals
from morlrun.envs.single_env import SingleEnv, single_env
from morlrun.errors import UserError
from morlrun.limits import MAX_OBJECTIVES
from morlrun.welfare.base import Welfare

_DEFAULT_HORIZON = 1000
_TRIAL_STEPS = 200
_LONG_TRIAL_STEPS = 10_000  # to meet a rare loss, before suggesting a shift for it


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
            trial = self._try_out(env, _TRIAL_STEPS)
            self.draws_from_globals = globals_position() != before
        self.n_actions, self.action_box = pool.actions.count, pool.actions.box
        self.n_codes = pool.observations.n_codes
        finite = pool.observations.finite and self.action_box is None
        self.offers = frozenset({Capability.FINITE_STATES} if finite else ())

        width, lowest, highest = pool.width, trial.rewards.min(axis=0), trial.rewards.max(axis=0)
        chosen = objectives or list(range(width))
        if max(chosen) >= width:
            raise UserError(f"{id} has no objective {max(chosen)}; choose from 0 to {width - 1}")
        if len(chosen) > MAX_OBJECTIVES:
            raise UserError(
                f"{id} has over {MAX_OBJECTIVES} objectives; choose with env.objectives"
            )
        if shift is not None and len(shift) != len(chosen):
            raise UserError(f"env.shift={shift} does not fit; give {len(chosen)} numbers")
        pool.chosen = None if objectives is None else np.array(chosen)
        names = _attribute(env, "objective_names") or range(width)
        if len(names) != width:
            raise UserError(f"{id} has {len(names)} objective_names for {width} rewards; mend them")
        self.objectives = tuple(str(names[index]) for index in chosen)
        self._shift = np.array(shift or [0.0] * len(chosen))

        declared = _attribute(env, "reward_space")
        low, high = (getattr(declared, side, math.nan) for side in ("low", "high"))
        if declared is not None and np.size(low) not in (1, width):
            raise UserError(f"{id} pays {width} rewards, unlike its reward_space; make them agree")
        self._lowest = np.fmin(np.where(np.isfinite(low), low, np.nan), lowest)[chosen]
        self._highest = np.maximum(np.nan_to_num(high, nan=np.inf, posinf=np.inf), highest)
        known = np.where(np.isfinite(self._highest), self._highest, highest)[chosen]
        self._highest = self._highest[chosen]
        largest = np.maximum(np.abs(self._lowest), np.abs(known))
        self.reward_scale = np.where(largest > 0, largest, 1.0)

    def _try_out(self, env: Env, steps: int) -> "_Trial":
        """Random steps show what an environment does not declare."""
        pool, rng = self.pool, np.random.default_rng(0)
        limit = min(self.horizon, self._spec.max_episode_steps or self.horizon)
        rewards, terminal, t, finished = [], [], 0, True
        for step in range(steps):
            if finished or t == limit:
                (seen, legal), t = pool.reset(env, step), 0
            pool.observations.rows([seen])
            if box := pool.actions.box:
                chosen: AnyArray = box.sample(1, rng)
            else:
                allowed = np.arange(pool.actions.count) if legal is None else np.flatnonzero(legal)
                chosen = np.array([rng.choice(allowed)])
            seen, reward, ended, finished, legal = pool.step(env, pool.actions.of_env(chosen)[0])
            rewards.append(reward)
            terminal.append(ended)
            t += 1
        return _Trial(np.array(rewards, np.float64), np.array(terminal, np.bool_))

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
            needed = np.where(best > 0, self._shift, np.maximum(np.ceil(self._worst_loss()), 1))
            raise UserError(
                f"objective {self.objectives[int((best <= 0).argmax())]} of {self._spec.id} never "
                "has a positive return, so this welfare is 0 for every policy; add "
                f"env.shift=[{','.join(f'{value:g}' for value in needed)}], leave it out with "
                "env.objectives, or use welfare=ggf"
            )

    def _worst_loss(self) -> FloatArray:
        """The most that an episode can lose: a loss seen only at terminal steps comes once."""
        env = self.pool.take()
        with lent_globals(np.random.default_rng(0)):
            rewards, terminal = self._try_out(env, _LONG_TRIAL_STEPS)
        self.pool.idle.append(env)
        rewards = rewards if self.pool.chosen is None else rewards[:, self.pool.chosen]
        once = (rewards[terminal] < 0).any(axis=0) & (rewards[~terminal] >= 0).all(axis=0)
        steps = np.where(once, 1, np.sum(self.gamma ** np.arange(self.horizon)))
        return np.asarray(-np.minimum(self._lowest, rewards.min(axis=0)) * steps)


class _Trial(NamedTuple):
    rewards: FloatArray  # [steps, parts of the reward]
    terminal: BoolArray  # [steps]


def _attribute(env: Env, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


@single_env.register
def _single_gym_env(task: GymTask, rng: np.random.Generator) -> SingleEnv:
    if task.draws_from_globals:
        return SingleEnv(task, rng)
    return SingleGymEnv(task.pool, rng)
