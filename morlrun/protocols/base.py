"""What a protocol is given and what it returns."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from morlrun.algos.base import Algorithm, Policy
from morlrun.arrays import FloatArray
from morlrun.envs.base import Task
from morlrun.settings import Settings
from morlrun.welfare.base import Welfare


class Evaluation(NamedTuple):
    returns: FloatArray  # [episodes, objectives]
    metrics: dict[str, float]  # further result columns
    estimates: Callable[[Welfare], dict[str, float]] | None = None
    """Columns that depend on the welfare, where returns are estimated outside the task's model."""


class Floor(NamedTuple):
    """What random play scores on a task."""

    welfare: float
    margin: float
    """How far sampling may have moved `welfare`."""
    suited: list[str]
    """Algorithms made for this kind of task, the likeliest to do well first."""


class Protocol(Settings):
    """A way to sample a policy's returns."""

    shown: list[str]

    def check(self, task: Task, algorithm: Algorithm) -> None:
        """Raise `UserError`, before any training, if these settings cannot be honoured."""

    @abstractmethod
    def evaluate(
        self,
        task: Task,
        policy: Policy,
        fresh_copy: Callable[..., Policy],
        rng: np.random.Generator,
    ) -> Evaluation:
        """Play `policy`, which must stay unchanged.

        `fresh_copy()` gives one that may change, and `fresh_copy(other)` loads it on another task.
        """
