"""Replay buffers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from morlrun.algos.deep.encoder import Inputs, ObservationEncoder, States
from morlrun.algos.deep.experience import Rollout
from morlrun.arrays import AnyArray, BoolArray, FloatArray, NamedArrays, prefixed, section
from morlrun.envs.base import Capability
from morlrun.limits import require_memory

REHEARSED_STEPS = 16  # how many of the steps before a reward count as leading up to it


class Replay:
    """The last `capacity` rows of named columns. Memory is allocated as it fills."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._added = 0
        self._columns: NamedArrays = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rows: NamedArrays) -> None:
        """Append a batch: the same names each time, each with one entry a row."""
        rows = {name: column[-self._capacity :] for name, column in rows.items()}
        count = len(next(iter(rows.values())))
        needed = min(self._added + count, self._capacity)
        if not self._columns or needed > len(next(iter(self._columns.values()))):
            self._grow(rows, min(2 * needed, self._capacity))
        places = (self._added + np.arange(count)) % self._capacity
        for name, column in rows.items():
            self._columns[name][places] = column
        self._added += count

    def _grow(self, rows: NamedArrays, size: int) -> None:
        row_bytes = sum(column[:1].nbytes for column in rows.values())
        require_memory(size * row_bytes, f"a replay of {size:,} steps", "lower its capacity")
        for name, column in rows.items():
            grown = np.empty((size, *column.shape[1:]), column.dtype)
            if name in self._columns:
                grown[: len(self)] = self._columns[name][: len(self)]
            self._columns[name] = grown

    def sample(self, count: int, rng: np.random.Generator) -> NamedArrays:
        """Rows drawn evenly, with replacement."""
        places = rng.integers(len(self), size=count)
        return {name: column.take(places, axis=0) for name, column in self._columns.items()}

    def arrays(self) -> NamedArrays:
        """The content, for a checkpoint."""
        filled = {name: column[: len(self)].copy() for name, column in self._columns.items()}
        return {**filled, "_added": np.array([self._added])}

    def restore(self, arrays: NamedArrays) -> None:
        self._columns = {name: np.array(array) for name, array in arrays.items()}
        self._added = int(self._columns.pop("_added")[0])


class Batch(NamedTuple):
    """Replayed steps. `states` and `inputs` hold those before the steps, then those after."""

    states: States
    inputs: Inputs
    candidate: Tensor
    reward: Tensor
    bootstrap_discount: Tensor


class StepReplay(Replay):
    """A replay of steps that keeps raw observations, and encodes them when they are drawn.

    Where rewards are rare, a share `rehearsal` of each batch can come from the steps that led up
    to a positive one, evenly for each objective. Lucky outcomes then look too likely.
    """

    def __init__(
        self, capacity: int, encoder: ObservationEncoder, discount: float, rehearsal: float = 0.0
    ) -> None:
        super().__init__(capacity)
        self._rehearsal = rehearsal
        self._paying = [Replay(capacity) for _ in encoder.task.objectives if rehearsal]
        self._encoder, self._discount = encoder, discount
        # A recommendation's observation implies its mask, which is as wide as the catalogue.
        task = encoder.task
        self._mask_width = 0 if Capability.RECOMMENDATION in task.offers else task.n_actions

    def record(
        self, rollout: Rollout, reward: FloatArray, episodes: BoolArray | None = None
    ) -> None:
        """Keep `rollout.steps()`, or those of some `episodes`, with the reward to learn from."""
        t, episode = rollout.steps()
        _, after, discount = rollout.n_step_returns(1, self._discount)
        pairs = np.stack([rollout.row(t, episode), after], axis=1)
        states = rollout.states._replace(mask=rollout.states.mask[:, : self._mask_width])
        rows: NamedArrays = {name: column[pairs] for name, column in states._asdict().items()}
        rows["candidate"] = rollout.candidate[t, episode]
        rows["reward"] = reward.astype(np.float32)
        rows["bootstrap_discount"] = discount.astype(np.float32)
        kept = np.ones(len(t), np.bool_) if episodes is None else episodes[episode]
        self.add({name: column[kept] for name, column in rows.items()})
        if self._rehearsal:
            paid = replace(rollout, reward=(rollout.reward > 0).astype(np.float64))
            paying = paid.n_step_returns(REHEARSED_STEPS, 1.0)[0].T > 0
            for replay, chosen in zip(self._paying, paying, strict=True):
                replay.add({name: column[chosen & kept] for name, column in rows.items()})

    def sample(self, count: int, rng: np.random.Generator) -> NamedArrays:
        rows = super().sample(count, rng)
        for objective, replay in enumerate(self._paying):
            places = np.arange(objective, int(count * self._rehearsal), len(self._paying))
            if len(replay):
                for name, column in replay.sample(len(places), rng).items():
                    rows[name][places] = column
        return rows

    def arrays(self) -> NamedArrays:
        arrays = prefixed("all", super().arrays())
        for objective, replay in enumerate(self._paying):
            arrays |= prefixed(f"paying{objective}", replay.arrays())
        return arrays

    def restore(self, arrays: NamedArrays) -> None:
        super().restore(section("all", arrays))
        for objective, replay in enumerate(self._paying):
            replay.restore(section(f"paying{objective}", arrays))

    def batch(self, count: int, rng: np.random.Generator) -> Batch:
        rows = self.sample(count, rng)

        def unpaired(name: str) -> AnyArray:
            return np.concatenate([rows[name][:, 0], rows[name][:, 1]])

        states = States._make(map(unpaired, States._fields))
        candidate, reward, discount = (
            torch.as_tensor(rows[name], device=self._encoder.device)
            for name in ("candidate", "reward", "bootstrap_discount")
        )
        return Batch(states, self._encoder(states)[0], candidate, reward, discount)


class SeparateReplays(StepReplay):
    """A replay for each of several learners. A batch holds an equal run of steps from each."""

    def __init__(self, parts: list[StepReplay], encoder: ObservationEncoder) -> None:
        self.parts, self._encoder = parts, encoder

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def sample(self, count: int, rng: np.random.Generator) -> NamedArrays:
        # Under a tiny budget a learner may have played nothing yet.
        parts = [part if len(part) else max(self.parts, key=len) for part in self.parts]
        drawn = [part.sample(count // len(parts), rng) for part in parts]
        return {name: np.concatenate([rows[name] for rows in drawn]) for name in drawn[0]}

    def arrays(self) -> NamedArrays:
        arrays: NamedArrays = {}
        for index, part in enumerate(self.parts):
            arrays |= prefixed(f"part{index}", part.arrays())
        return arrays

    def restore(self, arrays: NamedArrays) -> None:
        for index, part in enumerate(self.parts):
            part.restore(section(f"part{index}", arrays))
