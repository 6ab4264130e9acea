"""A task, seen as a Gymnasium environment with vector rewards."""

from abc import abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from morlrun.arrays import AnyArray, BoolArray, FloatArray
from morlrun.envs.base import Episodes, Split, Task
from morlrun.envs.model import TabularTask
from morlrun.errors import UserError

_LARGEST_FEATURE = 100.0  # features are of about unit size; agents expect finite bounds


class TaskEnv(gymnasium.Env[AnyArray, Any]):
    """It follows MO-Gymnasium's conventions. `info["action_mask"]` marks the legal actions."""

    reward_space: spaces.Box

    def __init__(self, task: Task, split: Split = "train") -> None:
        self.task, self._split = task, split
        self.objective_names, self.reward_dim = task.objectives, len(task.objectives)
        self._episodes: Episodes | None = None
        self._t = 0

    @abstractmethod
    def _look(self, episodes: Episodes) -> tuple[AnyArray, BoolArray]:
        """The observation of a batch of one episode, and its legal actions."""

    def _task_action(self, action: Any) -> Any:
        if self.task.action_box is not None:
            return np.ravel(action)
        if not 0 <= int(action) < len(self._legal):
            raise UserError(f"there is no action {action}; choose from 0 to {len(self._legal) - 1}")
        # Most Gymnasium agents know nothing of masks, so an illegal action must do something.
        return int(action) if self._legal[int(action)] else int(self._legal.argmax())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[AnyArray, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes, self._t = self.task.start(1, self.np_random, self._split), 0
        observation, self._legal = self._look(self._episodes)
        return observation, {"action_mask": self._legal.astype(np.int8)}

    def step(self, action: Any) -> tuple[AnyArray, Any, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        if episodes is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        reward: FloatArray = episodes.step(np.array([self._task_action(action)]))[0]
        self._t += 1
        terminated = bool(episodes.terminated[0])
        truncated = self._t >= self.task.horizon and not terminated
        observation, self._legal = self._look(episodes)
        info: dict[str, Any] = {"action_mask": self._legal.astype(np.int8)}
        if terminated or truncated:
            info |= episodes.metrics()
        return observation, reward.astype(np.float32), terminated, truncated, info


class TabularEnv(TaskEnv):
    """The observation is the state's description by small integers, such as row and column."""

    def __init__(self, task: TabularTask) -> None:
        super().__init__(task)
        codes = task.features(np.arange(task.n_states), task.mask).codes
        self._parts = (codes - codes.min(axis=0)).astype(np.int32)
        highest = self._parts.max(axis=0).clip(min=1)
        self.observation_space = spaces.Box(np.zeros_like(highest), highest, dtype=np.int32)
        self.action_space = spaces.Discrete(task.n_actions)
        rewards = task.transitions.reward.astype(np.float32)
        self.reward_space = spaces.Box(rewards.min(axis=0), rewards.max(axis=0))

    def _look(self, episodes: Episodes) -> tuple[AnyArray, BoolArray]:
        return self._parts[episodes.observation[0]].copy(), episodes.mask[0]


class SimulatorEnv(TaskEnv):
    """The observation is a `Simulator`'s state."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        state, _ = self._look(task.start(1, np.random.default_rng(0)))
        self.observation_space = spaces.Box(-np.inf, np.inf, state.shape, np.float64)
        self.action_space = spaces.Discrete(task.n_actions)
        if task.action_box is not None:
            low, high = task.action_box
            self.action_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self.reward_space = spaces.Box(-np.inf, np.inf, (self.reward_dim,))

    def _look(self, episodes: Episodes) -> tuple[AnyArray, BoolArray]:
        return episodes.observation[0].copy(), episodes.mask[0]


class ShortlistEnv(TaskEnv):
    """An action is a place in the task's shortlist. The observation holds the share of steps
    taken, the context, the features of each place, and the mask.
    """

    def __init__(self, task: Task, split: Split = "train") -> None:
        super().__init__(task, split)
        observation, legal = self._look(task.start(1, np.random.default_rng(0), split))
        self.observation_space = spaces.Box(-_LARGEST_FEATURE, _LARGEST_FEATURE, observation.shape)
        self.action_space = spaces.Discrete(len(legal))
        self.reward_space = spaces.Box(-np.inf, np.inf, (self.reward_dim,))

    def _look(self, episodes: Episodes) -> tuple[AnyArray, BoolArray]:
        features = self.task.features(episodes.observation, episodes.mask)
        self._shortlist = np.ravel(np.asarray(features.actions))
        parts = [self._t / self.task.horizon, features.context, features.candidates, features.mask]
        row = np.concatenate([np.asarray(part).ravel() for part in parts], dtype=np.float32)
        return row.clip(-_LARGEST_FEATURE, _LARGEST_FEATURE), features.mask[0]

    def _task_action(self, action: Any) -> int:
        return int(self._shortlist[super()._task_action(action)])
