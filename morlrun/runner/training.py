"""Training that reports progress and survives being killed."""

import json
import time
from collections.abc import Callable

import numpy as np
import psutil

from morlrun.algos.base import Training
from morlrun.arrays import NamedArrays
from morlrun.store.records import CheckpointRecord
from morlrun.store.run_folder import RunFolder, TrialKey

_REPORT_SECONDS = 0.1
# A large state would otherwise spend most of its time being saved.
_TRAINING_PER_CHECKPOINT_TIME = 20


class StoredTraining(Training):
    """`report` takes the share done and raises to stop; `on_point` takes each curve point."""

    def __init__(
        self,
        folder: RunFolder,
        key: TrialKey,
        device: str,
        checkpoint_seconds: float,
        report: Callable[[float], None],
        on_point: Callable[[str, int, float], None] | None,
    ) -> None:
        super().__init__(key.seed, device)
        self._folder, self._key, self._report, self._on_point = folder, key, report, on_point
        self._interval = checkpoint_seconds
        self._next_checkpoint = time.monotonic() + checkpoint_seconds
        self._next_report = 0.0
        self.peak_memory = 0
        if saved := folder.checkpoint(key):
            self._restore(*saved)

    def _restore(self, header: CheckpointRecord, state: NamedArrays) -> None:
        self.restored, self.env_steps, self.curves = state, header.env_steps, header.curves
        self._started -= header.seconds
        self.rng.spawn(header.rng_children)
        self.rng.bit_generator.state = json.loads(header.rng_state)

    def measure_memory(self) -> None:
        self.peak_memory = max(self.peak_memory, psutil.Process().memory_info().rss)

    def advance(self, env_steps: int, share_done: float) -> None:
        super().advance(env_steps, share_done)
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _REPORT_SECONDS
            self.measure_memory()
            self._report(share_done)

    def log(self, **values: float) -> None:
        super().log(**values)
        if self._on_point:
            for name, value in values.items():
                self._on_point(name, self.env_steps, float(value))

    def checkpoint(self, state: Callable[[], NamedArrays]) -> None:
        began = time.monotonic()
        if began < self._next_checkpoint:
            return
        seeds = self.rng.bit_generator.seed_seq
        header = CheckpointRecord(
            rng_state=json.dumps(self.rng.bit_generator.state),
            rng_children=seeds.n_children_spawned
            if isinstance(seeds, np.random.SeedSequence)
            else 0,
            env_steps=self.env_steps,
            seconds=self.seconds,
            curves=self.curves,
        )
        self._folder.save_checkpoint(self._key, header, state())
        ended = time.monotonic()
        pause = max(self._interval, _TRAINING_PER_CHECKPOINT_TIME * (ended - began))
        self._next_checkpoint = ended + pause
