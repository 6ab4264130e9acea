"""An environment from two plain functions, `reset` and `step`, which numba compiles and batches."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.envs.base import ActionBox, Environment, Task
from morlrun.errors import UserError
from morlrun.settings import Discount, Horizon


class Simulator(Environment):
    """A state is a vector of floats, which the agent observes.

    Each further argument of `reset` and `step` receives the setting of the same name.
    """

    objectives: ClassVar[Sequence[str]]
    actions: ClassVar[int | ActionBox]
    """How many discrete actions there are, or the limits of continuous ones."""

    horizon: Horizon
    gamma: Discount

    @staticmethod
    @abstractmethod
    def reset(rng: np.random.Generator, *settings: Any) -> FloatArray:
        """A first state. Draw any randomness from `rng`."""

    @staticmethod
    @abstractmethod
    def step(
        state: FloatArray, action: Any, rng: np.random.Generator, *settings: Any
    ) -> tuple[Sequence[float], bool]:
        """Change `state` in place. Return each objective's reward, and whether it terminated."""

    def build(self, seed: int) -> Task:
        from morlrun.envs.simulator_task import Rules, SimulatorTask

        name = type(self).__name__
        if not (hasattr(self, "objectives") and hasattr(self, "actions")):
            raise UserError(
                f"{name} is incomplete; give it the class variables objectives and actions"
            )
        rules = Rules(
            name, self.reset, self.step, self._arguments("reset", 1), self._arguments("step", 3)
        )
        return SimulatorTask(rules, self.objectives, self.actions, self.horizon, self.gamma)

    def _arguments(self, function: str, given: int) -> tuple[Any, ...]:
        names = list(inspect.signature(getattr(self, function)).parameters)[given:]
        if unknown := [name for name in names if name not in type(self).model_fields]:
            raise UserError(
                f"{type(self).__name__}.{function} takes '{unknown[0]}', which is not one of its "
                "settings; declare it as a field, and make the function a @staticmethod"
            )
        values = [getattr(self, name) for name in names]
        return tuple(np.array(value) if isinstance(value, list) else value for value in values)
