"""How a tabular learner meets its task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.memory import Memory
from morlrun.algos.tabular.policy import TablePolicy
from morlrun.algos.tabular.sizing import Budget
from morlrun.algos.tabular.table import QTable
from morlrun.arrays import FloatArray, IntArray, NamedArrays


class Check(NamedTuple):
    """Whole episodes of greedy play."""

    returns: FloatArray  # [episodes, objectives]
    steps: int
    paid: FloatArray
    """`[steps, objectives + 1]`: each step's total reward, and the episodes that took that step.

    Only a sampler that remembers fills it.
    """


class Sampler(ABC):
    """One that `remembers` keeps every step that it takes, for replay."""

    horizon: int
    """The task's, or a shorter time limit that the environment has been seen to impose."""

    @abstractmethod
    def train(
        self, table: QTable, budget: Budget, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        """Learn online in short bursts, and yield the episodes and the steps of each."""

    @abstractmethod
    def explore(
        self,
        policy: TablePolicy,
        greedy_steps: int,
        may_restart: bool,
        budget: Budget,
        rng: np.random.Generator,
    ) -> Iterator[tuple[int, int]]:
        """As `train`, but only remember. An episode is greedy for up to `greedy_steps` first."""

    @abstractmethod
    def check(self, policy: TablePolicy, budget: Budget, rng: np.random.Generator) -> Check:
        """Play as many episodes as are sure to end within the budget."""

    @abstractmethod
    def memory(self) -> Memory:
        """All steps so far, of which there must be one."""

    @abstractmethod
    def pairs_tried(self) -> int:
        """How many distinct (state, action) the memory holds."""

    def observations(self) -> IntArray:
        """Without a model, those that the memory's states stand for."""
        return np.empty((0, 0), np.int64)

    @abstractmethod
    def state(self) -> NamedArrays:
        """What a checkpoint needs."""

    @abstractmethod
    def restore(self, state: NamedArrays) -> None: ...
