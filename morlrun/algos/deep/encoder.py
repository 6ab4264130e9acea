"""States of any task, as tensors on a device."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.envs.base import Task
from morlrun.limits import usable_device

TIME_FEATURES = 2


def choose_device(name: str) -> torch.device:
    """The device that `device=` names; "auto" is a CUDA GPU where there is one.

    It also holds torch to one thread: sums then never depend on `threads`, and networks this
    small gain more from running seeds side by side.
    """
    torch.set_num_threads(1)
    return torch.device(usable_device(name))


class States(NamedTuple):
    """All that a policy knows in each of a batch of states."""

    observation: AnyArray
    mask: BoolArray
    accrued: FloatArray  # [states, objectives]
    t: IntArray  # [states]


class Inputs(NamedTuple):
    """`Features` on a device. The context also describes the accrued reward and the time."""

    codes: Tensor  # [states, codes]
    context: Tensor  # [states, width]
    mask: Tensor  # [states, candidates]
    candidates: Tensor | None  # [states, candidates, width]

    def rows(self, index: Tensor | slice) -> Self:
        def take(part: Tensor) -> Tensor:  # `index_select` is several times quicker than indexing
            return part[index] if isinstance(index, slice) else part.index_select(0, index)

        return type(self)._make(None if part is None else take(part) for part in self)

    @classmethod
    def joined(cls, batches: list[Self]) -> Self:
        fields = zip(*batches, strict=True)
        return cls._make(None if parts[0] is None else torch.cat(parts) for parts in fields)


class ObservationEncoder:
    """Encodes the states of one task, for training episodes of at most `max_steps` steps."""

    def __init__(self, task: Task, max_steps: int, device: torch.device) -> None:
        self.task, self.device = task, device
        self.n_objectives = len(task.objectives)
        self.steps = min(task.horizon, max_steps)
        self.timed = task.horizon <= max_steps
        """Whether training reaches the horizon. If not, inputs that grow with time are left out."""
        self._shift = task.shift
        self._centring = np.eye(self.n_objectives) - 1 / self.n_objectives  # takes off the mean
        probe = task.start(1, np.random.default_rng(0))
        self.example = States(probe.observation, probe.mask, task.shift[None], np.zeros(1, int))
        inputs, _ = self(self.example)
        self.context_width = inputs.context.shape[1]
        self.n_candidates = inputs.mask.shape[1]
        choices = inputs.mask if inputs.candidates is None else inputs.candidates
        self.choice_width = choices.shape[-1]
        """How many numbers describe a choice: a candidate's features, or else one for each."""

    def __call__(self, states: States) -> tuple[Inputs, IntArray | None]:
        """The inputs, and `Features.actions`."""
        features = self.task.features(states.observation, states.mask)
        earned = (states.accrued - self._shift) / self.task.reward_scale
        parts = [features.context, np.tanh(earned @ self._centring / 2)]
        if self.timed:
            left = (self.task.horizon - states.t)[:, None]
            size = np.sign(earned) * np.log1p(np.abs(earned))
            parts += [size, 2 * left / self.task.horizon - 1, 2 / (1 + left)]
        else:
            # The objectives' ratios decide what is fair next, however much has accrued.
            parts.append(np.arcsinh(earned) @ self._centring)
        inputs = Inputs(
            torch.as_tensor(features.codes.astype(np.int64), device=self.device),
            torch.as_tensor(np.concatenate(parts, axis=1, dtype=np.float32), device=self.device),
            torch.as_tensor(features.mask.copy(), device=self.device),
            None if features.candidates is None else self.tensor(features.candidates),
        )
        return inputs, features.actions

    def chunks(self, states: States) -> Iterator[States]:
        """The states, in parts small enough to encode at once."""
        size = self.task.encoded_at_once or len(states.t)
        for first in range(0, len(states.t), size):
            yield States._make(part[first : first + size] for part in states)

    def without_history(self, inputs: Inputs, keep_time: bool) -> Inputs:
        """The same inputs with the accrued reward, and perhaps the time, set to 0."""
        first = self.context_width - 2 * self.n_objectives - TIME_FEATURES * self.timed
        context = inputs.context.clone()
        context[:, first : first + 2 * self.n_objectives if keep_time else None] = 0
        return Inputs(inputs.codes, context, inputs.mask, inputs.candidates)

    def tensor(self, values: AnyArray) -> Tensor:
        """Numbers as float32 on the device."""
        return torch.as_tensor(np.require(values, np.float32, "W"), device=self.device)

    def indices(self, values: AnyArray) -> Tensor:
        return torch.as_tensor(values, device=self.device)


def actions_of(candidates: IntArray, shortlist: IntArray | None) -> IntArray:
    """The action behind each chosen candidate, given `Features.actions`."""
    return candidates if shortlist is None else shortlist[np.arange(len(candidates)), candidates]
