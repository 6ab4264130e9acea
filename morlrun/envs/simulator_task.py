"""A `Simulator`'s two functions, compiled into loops over a batch of episodes."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError

from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import ActionBox, Episodes, Features, Split, Task
from morlrun.errors import UserError
from morlrun.text import one_line

_TRIAL_EPISODES, _TRIAL_STEPS = 16, 200


class Rules(NamedTuple):
    name: str
    reset: Callable[..., Any]
    step: Callable[..., Any]
    reset_settings: tuple[Any, ...]
    step_settings: tuple[Any, ...]


@cache
def _batched(reset: Callable[..., Any], step: Callable[..., Any]) -> tuple[Any, Any, Any]:
    """`reset` itself, and both as loops.

    They are not cached on disk, where numba would miss a change to a user's helper or constant.
    """
    jit = numba.njit(nogil=True, boundscheck=True)
    reset_one, step_one = jit(reset), jit(step)

    def reset_some(states: FloatArray, which: BoolArray, rng: Any, settings: Any) -> None:
        for episode in range(len(states)):
            if which[episode]:
                state = reset_one(rng, *settings)
                if len(state) != states.shape[1]:
                    raise ValueError("reset must always return a state of one length")
                for part in range(len(state)):
                    states[episode, part] = state[part]

    def step_all(
        states: FloatArray,
        actions: AnyArray,
        ended: BoolArray,
        rewards: FloatArray,
        rng: Any,
        settings: Any,
    ) -> None:
        for episode in range(len(states)):
            if not ended[episode]:
                reward, ended[episode] = step_one(states[episode], actions[episode], rng, *settings)
                if len(reward) != rewards.shape[1]:
                    raise ValueError("step must return one reward for each objective")
                for objective in range(len(reward)):
                    rewards[episode, objective] = reward[objective]

    return reset_one, jit(reset_some), jit(step_all)


def _call(name: str, loop: Any, *arguments: Any) -> Any:
    try:
        return loop(*arguments)
    except NumbaError as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        cause = next((line for line in lines if "Failed in" not in line), lines[0])
        place = re.search(r'File "(?:.*[/\\])?(.*)", line (\d+)', str(error))
        where = f" at {place[1]}:{place[2]}" if place else ""
        raise UserError(
            f"numba cannot compile {name}{where} ({cause.strip()}); use only numbers, loops and "
            "the numpy functions that numba supports, mark helpers @numba.njit, and make all "
            "rewards floats"
        ) from error
    except Exception as error:
        raise UserError(f"{name} failed ({one_line(repr(error))}); mend it") from error


class SimulatorEpisodes(Episodes):
    restartable = True

    def __init__(
        self,
        rules: Rules,
        shape: tuple[int, int],
        n_objectives: int,
        actions: int | ActionBox,
        rng: np.random.Generator,
    ) -> None:
        self._rules, self._n_objectives, self._actions, self._rng = (
            rules,
            n_objectives,
            actions,
            rng,
        )
        _, self._reset, self._step = _batched(rules.reset, rules.step)
        self.observation, self.terminated = np.zeros(shape), np.zeros(shape[0], np.bool_)
        self.mask = np.ones((shape[0], actions if isinstance(actions, int) else 1), np.bool_)
        self.restart(~self.terminated)

    def restart(self, which: BoolArray) -> None:
        rules, self.observation = self._rules, self.observation.copy()
        _call(
            f"{rules.name}.reset",
            self._reset,
            self.observation,
            which,
            self._rng,
            rules.reset_settings,
        )
        self.terminated = self.finished = self.terminated & ~which

    def step(self, actions: AnyArray) -> FloatArray:
        if isinstance(self._actions, ActionBox):
            actions = np.ascontiguousarray(np.clip(actions, *self._actions), np.float64)
        else:
            actions = np.ascontiguousarray(actions, np.int64)
        rules, states, ended = self._rules, self.observation.copy(), self.terminated.copy()
        name, rewards = f"{rules.name}.step", np.zeros((len(states), self._n_objectives))
        _call(name, self._step, states, actions, ended, rewards, self._rng, rules.step_settings)
        if not np.isfinite(rewards.sum() + states.sum()):
            raise UserError(f"{name} gave NaN or infinity; keep its state and rewards finite")
        self.observation, self.terminated, self.finished = states, ended, ended
        return rewards


class SimulatorTask(Task):
    """Random play at the start shows the sizes of its states and rewards."""

    def __init__(
        self,
        rules: Rules,
        objectives: Sequence[str],
        actions: int | ActionBox,
        horizon: int,
        gamma: float,
    ) -> None:
        self._rules, self.objectives, self.horizon, self.gamma = (
            rules,
            tuple(objectives),
            horizon,
            gamma,
        )
        if isinstance(actions, int):
            self.n_actions = actions
        else:
            limits = np.broadcast_arrays(*(np.atleast_1d(side) * 1.0 for side in actions))
            self.n_actions, self.action_box = 1, ActionBox(*map(np.array, limits))
        rng, reset = np.random.default_rng(0), _batched(rules.reset, rules.step)[0]
        self._width = np.size(_call(f"{rules.name}.reset", reset, rng, *rules.reset_settings))

        episodes, states, rewards = self.start(_TRIAL_EPISODES, rng), [], []
        for _ in range(min(horizon, _TRIAL_STEPS)):
            states.append(episodes.observation)
            box, count = self.action_box, _TRIAL_EPISODES
            chosen = box.sample(count, rng) if box else rng.integers(self.n_actions, size=count)
            rewards.append(episodes.step(chosen))
            episodes.restart(episodes.finished)
        largest, spread = np.abs(rewards).max(axis=(0, 1)), np.std(states, axis=(0, 1))
        self.reward_scale = np.where(largest > 0, largest, 1.0)
        self._middle = np.mean(states, axis=(0, 1))
        self._spread = np.where(np.ptp(states, axis=(0, 1)) > 0, spread, 1.0)

    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> Episodes:
        actions = self.action_box or self.n_actions
        return SimulatorEpisodes(
            self._rules, (count, self._width), len(self.objectives), actions, rng
        )

    def features(self, observation: AnyArray, mask: BoolArray) -> Features:
        # A good policy may go far beyond the states of random play.
        context = np.arcsinh((observation - self._middle) / self._spread, dtype=np.float32)
        return Features(np.empty((len(mask), 0), np.int64), context, mask)
