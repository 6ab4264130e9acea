"""One run's folder, which stands alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from morlrun.arrays import NamedArrays
from morlrun.envs.base import Task
from morlrun.errors import UserError
from morlrun.store.files import read_record, remove_abandoned, write_atomically, write_record
from morlrun.store.migrations import upgraded, upgraded_policy
from morlrun.store.records import CheckpointRecord, RunRecord, SeedRecord

RUN_FILE = "run.json"
_CHECKPOINT_HEADER = "__checkpoint__"


class TrialKey(NamedTuple):
    """One seed of one case: what is trained, stored and resumed."""

    seed: int
    case: int

    def __str__(self) -> str:
        return f"seed-{self.seed}-case-{self.case}"


def _write_arrays(path: Path, arrays: NamedArrays) -> None:
    # safetensors copies raw memory, so a strided view would be stored scrambled.
    write_atomically(path, save({name: np.asarray(a, order="C") for name, a in arrays.items()}))


def _read_arrays(path: Path) -> NamedArrays:
    try:
        # Sorted, because safetensors returns them in no fixed order.
        return dict(sorted(load(path.read_bytes()).items()))
    except SafetensorError as error:
        raise UserError(f"{path} is damaged ({error}); delete it and train again") from error


@dataclass(frozen=True)
class RunFolder:
    """Every write is atomic and a trial's record comes last, so a record means a finished trial.

    Results are repeatable, so two commands that fill one trial agree, and no lock is needed.
    """

    path: Path

    def _file(self, key: TrialKey, suffix: str) -> Path:
        return self.path / f"{key}.{suffix}"

    def create(self, record: RunRecord) -> None:
        if (self.path / RUN_FILE).exists():
            remove_abandoned(self.path)
        else:
            write_atomically(self.path / RUN_FILE, record.model_dump_json(indent=2) + "\n")

    def record(self) -> RunRecord:
        stored = read_record(self.path / RUN_FILE, RunRecord)
        components = {group: upgraded(c, stored.format) for group, c in stored.components.items()}
        return stored.model_copy(update={"components": components})

    def is_finished(self, key: TrialKey) -> bool:
        return self._file(key, "json").exists()

    def results(self) -> list[SeedRecord]:
        records = [read_record(path, SeedRecord) for path in self.path.glob("seed-*.json")]
        return sorted(records, key=lambda record: (record.seed, record.case))

    def result(self, key: TrialKey) -> SeedRecord:
        return read_record(self._file(key, "json"), SeedRecord)

    def finish(self, result: SeedRecord, policy: NamedArrays) -> None:
        key = TrialKey(result.seed, result.case)
        if not self.is_finished(key):
            _write_arrays(self._file(key, "safetensors"), policy)
            write_record(self._file(key, "json"), result)
        self._file(key, "checkpoint").unlink(missing_ok=True)

    def policy(self, key: TrialKey, task: Task) -> NamedArrays:
        path = self._file(key, "safetensors")
        if not path.exists():
            raise UserError(f"the stored policy {path} is missing; copy the run's whole folder")
        stored = read_record(self.path / RUN_FILE, RunRecord)
        return upgraded_policy(stored.components["algo"], stored.format, _read_arrays(path), task)

    def save_checkpoint(self, key: TrialKey, header: CheckpointRecord, state: NamedArrays) -> None:
        encoded = np.frombuffer(header.model_dump_json().encode(), np.uint8)
        _write_arrays(self._file(key, "checkpoint"), {**state, _CHECKPOINT_HEADER: encoded})

    def checkpoint(self, key: TrialKey) -> tuple[CheckpointRecord, NamedArrays] | None:
        try:
            state = _read_arrays(self._file(key, "checkpoint"))
        except FileNotFoundError:
            return None
        return CheckpointRecord.model_validate_json(state.pop(_CHECKPOINT_HEADER).tobytes()), state

    def failure_file(self, key: TrialKey) -> Path:
        return self._file(key, "failure.txt")

    def save_failure(self, key: TrialKey, cause: str, details: str) -> None:
        write_atomically(self.failure_file(key), f"{cause}\n\n{details}")

    def failure(self, key: TrialKey) -> str | None:
        """The one-line cause, if the trial's last attempt failed."""
        try:
            return self.failure_file(key).read_text("utf-8").partition("\n")[0]
        except FileNotFoundError:
            return None

    def clear_failure(self, key: TrialKey) -> None:
        self.failure_file(key).unlink(missing_ok=True)
