"""What an algorithm is given and what it returns."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from morlrun.arrays import AnyArray, BoolArray, FloatArray, NamedArrays
from morlrun.envs.base import Capability, Task
from morlrun.errors import DivergedError
from morlrun.settings import Settings
from morlrun.streams import Stream, random_stream
from morlrun.welfare.base import Welfare


class Step(NamedTuple):
    """One step of a batch of episodes. `accrued` includes this step's discounted reward."""

    t: int
    observation: AnyArray
    action: AnyArray
    reward: FloatArray
    accrued: FloatArray
    next_observation: AnyArray
    next_mask: BoolArray
    terminated: BoolArray
    total: FloatArray  # as `accrued`, without the discount
    live: BoolArray  # not finished before this step


class Policy(ABC):
    """A trained way to act."""

    discounts_accrued: bool = True
    """False asks for the plain sum of rewards as `accrued`."""

    makes_lists: bool = False
    """Whether it still works when loaded on a recommendation task with other users, items and
    horizon, as one that reads only `Task.features` does. Its lists are then scored too."""

    @abstractmethod
    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> AnyArray:
        """Legal actions `[episodes]` at step `t`, with any randomness drawn from `rng`.

        Continuous actions are `[episodes, width]`.
        `accrued` `[episodes, objectives]` is the task's shift plus the discounted rewards so far.
        """

    @abstractmethod
    def arrays(self) -> NamedArrays:
        """Everything that `Algorithm.load` needs beside the settings and the task."""


class LearningPolicy(Policy):
    """A policy that can go on learning while it is evaluated (`protocol.learn=true`)."""

    @abstractmethod
    def learn(self, step: Step, rng: np.random.Generator) -> None:
        """Update from one step."""


class Training:
    """One seed's random stream, progress, learning curves and checkpoints.

    This base keeps nothing on disk; the runner's subclass does.
    """

    def __init__(self, seed: int, device: str = "cpu") -> None:
        self.seed = seed
        self.device = device
        """As the user gave it: "auto", "cpu", "cuda", ..."""
        self.rng = random_stream(seed, Stream.TRAINING)
        self.env_steps = 0
        self.curves: dict[str, list[tuple[int, float, float]]] = {}
        """For each name, points of (environment steps, seconds, value)."""
        self.figures: dict[str, float] = {}
        self.restored: NamedArrays | None = None
        """The last checkpoint. `rng`, `env_steps` and `curves` are already as they were then."""
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def advance(self, env_steps: int, share_done: float) -> None:
        """Count further environment steps. Call it several times a second: it raises on Ctrl-C."""
        self.env_steps += int(env_steps)

    def log(self, **values: float) -> None:
        """Add a point to learning curves, at most a few hundred times in a training.

        Convergence time is read from the curve named `welfare`.
        """
        for name, value in values.items():
            if not np.isfinite(value):
                raise DivergedError(f"training diverged: {name} is {value}; lower the step size")
            self.curves.setdefault(name, []).append((self.env_steps, self.seconds, float(value)))

    def report(self, **values: float) -> None:
        """Add result columns that only the algorithm knows, such as its own error bound."""
        self.figures |= {name: float(value) for name, value in values.items()}

    def checkpoint(self, state: Callable[[], NamedArrays]) -> None:
        """Offer a point from which training would continue identically.

        `state` is called only when a checkpoint is due, so offer one as often as you like.
        """


class Algorithm(Settings):
    """The settings of a method, and the way to train it."""

    needs: ClassVar[frozenset[Capability]] = frozenset()

    takes_continuous_actions: ClassVar[bool] = False
    """Whether it can also act in a `Task.action_box`."""

    uses_device: ClassVar[bool] = False
    """Whether it trains on `Training.device`. The others run on the CPU."""

    learns_while_acting: ClassVar[bool] = False
    """Whether its policies are `LearningPolicy`."""

    def check(self, task: Task, welfare: Welfare) -> None:
        """Refuse quickly, before any training. Raise `NotApplicableError` for a pair that cannot
        work or fit, and `UserError` for settings that do not match the task.
        """

    def holds_gil(self, task: Task) -> bool:
        """Whether training is long and mostly Python, so that seeds need processes, not threads."""
        return False

    @abstractmethod
    def train(self, task: Task, welfare: Welfare, training: Training) -> Policy:
        """Train one seed, drawing only on `training.rng`: other seeds run at the same time."""

    @abstractmethod
    def load(self, task: Task, welfare: Welfare, arrays: NamedArrays) -> Policy:
        """Rebuild a policy from its `arrays()`."""
