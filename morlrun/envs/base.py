"""The interface between environments and everything that trains or evaluates on them."""

from abc import ABC, abstractmethod
from enum import Enum
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.settings import Settings
from morlrun.welfare.base import Welfare

Split: TypeAlias = Literal["train", "validation", "test"]


class Capability(Enum):
    """What a task may offer and an algorithm may need."""

    MODEL = "a known transition model"
    FINITE_STATES = "finitely many observations"
    RECOMMENDATION = "users and items"


class Features(NamedTuple):
    """A batch of observations as a network reads them. An unused part has width 0 or is None."""

    codes: IntArray
    """`[episodes, codes]`: categorical inputs, each below `Task.n_codes`."""
    context: FloatArray
    """`[episodes, width]`: float32 inputs of about unit size."""
    mask: BoolArray
    """`[episodes, candidates]`: which candidates may be chosen."""
    candidates: FloatArray | None = None
    """`[episodes, candidates, width]`: float32 features of each, where actions have any."""
    actions: IntArray | None = None
    """`[episodes, candidates]`: the action behind each, where they are a shortlist."""


class ActionBox(NamedTuple):
    """Continuous actions: vectors between `low` and `high`, either of which may be infinite."""

    low: FloatArray
    high: FloatArray

    def sample(self, count: int, rng: np.random.Generator) -> FloatArray:
        """`[count, width]`: uniform, exponential or normal, for two limits, one or none."""
        shape, below, above = (count, len(self.low)), np.isfinite(self.low), np.isfinite(self.high)
        low, high = np.where(below, self.low, 0), np.where(above, self.high, 0)
        beyond = rng.exponential(size=shape)
        draws = [low + (high - low) * rng.random(shape), low + beyond, high - beyond]
        return np.asarray(np.select([below & above, below, above], draws, rng.normal(size=shape)))


class Episodes(ABC):
    """A batch of episodes that start together. The caller stops them at `Task.horizon`.

    Each step replaces the arrays below instead of changing them, so a caller may keep them.
    """

    observation: AnyArray
    """`[episodes, ...]`; integers where the task offers `FINITE_STATES`."""
    mask: BoolArray
    """`[episodes, actions]`: the legal actions. A finished episode has at least one, unused."""
    terminated: BoolArray
    """`[episodes]`: reached a terminal state, after which nothing more is earned."""
    finished: BoolArray
    """`[episodes]`: terminated, or cut by a time limit, which a learner bootstraps through."""

    restartable: ClassVar[bool] = False
    """Whether it defines `restart`. If not, a learner waits for the whole batch to finish."""

    @abstractmethod
    def step(self, actions: AnyArray) -> FloatArray:
        """Act, and return rewards `[episodes, objectives]`. Finished episodes stay and earn 0.

        `actions` are integers `[episodes]`, or floats `[episodes, width]` in `Task.action_box`.
        """

    def restart(self, which: BoolArray) -> None:
        """Replace the episodes marked in `which` by new ones."""
        raise NotImplementedError

    def metrics(self) -> dict[str, float]:
        """The task's own result columns, once the episodes are over."""
        return {}


class Task(ABC):
    """A built environment. It holds no episode state, so threads may share it."""

    offers: frozenset[Capability] = frozenset()
    objectives: tuple[str, ...]
    n_actions: int
    action_box: ActionBox | None = None
    """Where actions are continuous. `n_actions` is then 1, and masks say nothing."""
    horizon: int
    gamma: float
    reward_scale: FloatArray
    """`[objectives]`: the largest absolute reward of one step, or 1 where that is 0 or unknown."""
    n_codes: int = 0
    encoded_at_once: int | None = None
    """The most states that a policy gives to `features` in one call, where those are large."""
    notes: tuple[str, ...] = ()
    """What a user should know about the input, such as how many rows were left out and why."""

    @property
    def shift(self) -> FloatArray:
        """`[objectives]`: the accrued reward that every episode starts with."""
        return np.zeros(len(self.objectives))

    @abstractmethod
    def start(self, count: int, rng: np.random.Generator, split: Split = "train") -> Episodes:
        """Start `count` episodes. Only a task with held-out data looks at `split`."""

    @abstractmethod
    def features(self, observation: AnyArray, mask: BoolArray) -> Features:
        """A batch of observations, encoded for a network."""

    def population(self, split: Split) -> int | None:
        """How many distinct episodes a split holds, or None. Starting that many plays each once."""
        return None

    def check(self, welfare: Welfare) -> None:  # noqa: B027
        """Raise `UserError` if this welfare cannot tell any two policies apart here."""


class Environment(Settings):
    """The settings of a task, and the way to build it."""

    offers: ClassVar[frozenset[Capability]] = frozenset()
    """The most that its tasks offer. The built task has the last word."""

    seeded: ClassVar[bool] = False
    """Whether the task depends on the run's seed, as a split of users does."""

    def cases(self) -> list[tuple[dict[str, Any], Self]]:
        """The variants that one run trains separately, each with its result columns."""
        return [({}, self)]

    @abstractmethod
    def build(self, seed: int) -> Task:
        """Build one case. It also runs before any training, so leave slow fitting until used."""
