"""One run's folder, which stands alone."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from morlrun.arrays import NamedArrays
from morlrun.envs.base import Task
from morlrun.errors import UserError
from morlrun.files import without_folders
from morlrun.settings import leaves, with_leaves
from morlrun.store.files import read_record, remove_abandoned, write_atomically, write_record
from morlrun.store.migrations import upgraded, upgraded_policy
from morlrun.store.records import (
    FORMAT_VERSION,
    CheckpointRecord,
    ComponentRecord,
    RunRecord,
    SeedRecord,
)

RUN_FILE = "run.json"
_CHECKPOINT_HEADER = "__checkpoint__"
_INPUT_FAULT = "This is a fault of the settings or the input."
_TRAIN_AGAIN = "repeat the command that made it, to train that seed again"


class TrialKey(NamedTuple):
    """One seed of one case: what is trained, stored and resumed."""

    seed: int
    case: int

    def __str__(self) -> str:
        return f"seed-{self.seed}-case-{self.case}"


class StoredFailure(NamedTuple):
    cause: str  # one line
    blames_input: bool


def _digest(arrays: NamedArrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _write_arrays(path: Path, arrays: NamedArrays) -> None:
    # safetensors copies raw memory, so a strided view would be stored scrambled.
    plain = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_atomically(path, save(plain, {"sha256": _digest(plain)}))


def _read_arrays(path: Path) -> NamedArrays:
    """The arrays, checked against the digest in their file. Format 1 has none."""
    if not path.exists():
        raise UserError(f"{path} is missing; copy the run's whole folder, or {_TRAIN_AGAIN}")
    try:
        with safe_open(path, "np") as file:
            arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
            if (stored := file.metadata()) and stored.get("sha256") != _digest(arrays):
                raise ValueError("its content has changed")
    except (SafetensorError, ValueError, FileNotFoundError) as error:
        raise UserError(f"{path} is damaged ({error}); {_TRAIN_AGAIN}") from error
    return arrays


def _with_short_paths(component: ComponentRecord) -> ComponentRecord:
    """Format 1 stored whole paths, which must not reach a report."""
    whole = {
        place: value
        for place, value in leaves(component.settings)
        if isinstance(value, str) and (value[:1] == "/" or PureWindowsPath(value).is_absolute())
    }
    short = {place: PureWindowsPath(value).name for place, value in whole.items()}
    settings = with_leaves(component.settings, short)
    return component.model_copy(
        update={"settings": settings, "paths": list(whole), "found_at": whole}
    )


def as_of_today(component: ComponentRecord, stored_format: int) -> ComponentRecord:
    if stored_format == FORMAT_VERSION:
        return component
    return _with_short_paths(upgraded(component, stored_format))


@dataclass(frozen=True)
class RunFolder:
    """Every write is atomic and a trial's record comes last, so a record means a finished trial.

    Results are repeatable, so two commands that fill one trial agree, and no lock is needed.
    """

    path: Path

    def _file(self, key: TrialKey, suffix: str) -> Path:
        return self.path / f"{key}.{suffix}"

    def _model_file(self, key: TrialKey, seeded: bool) -> Path:
        return self.path / f"model-{key if seeded else f'case-{key.case}'}.safetensors"

    def create(self, record: RunRecord, damaged: Iterable[Path] = ()) -> None:
        """Or mend it, by removing the `damaged` files so that they are made again."""
        for path in damaged:
            path.unlink(missing_ok=True)
        if (self.path / RUN_FILE).exists():
            remove_abandoned(self.path)
        else:
            write_atomically(self.path / RUN_FILE, record.model_dump_json(indent=2) + "\n")

    def damaged(self, keys: Iterable[TrialKey]) -> list[Path]:
        """Files that cannot be read, and the records of those trials whose policy is not whole."""

        def read_trial(path: Path) -> None:
            read_record(path, SeedRecord)
            _read_arrays(path.with_suffix(".safetensors"))

        readers: dict[Path, Callable[[Path], object]] = {
            self.path / RUN_FILE: lambda _: self.record()
        }
        readers |= dict.fromkeys(self.path.glob("model-*.safetensors"), _read_arrays)
        readers |= {self._file(key, "json"): read_trial for key in keys}
        found = []
        for path, read in readers.items():
            try:
                if path.exists():
                    read(path)
            except UserError:
                found.append(path)
        return found

    def record(self) -> RunRecord:
        stored = read_record(self.path / RUN_FILE, RunRecord)
        trained = stored.trained_welfare
        return stored.model_copy(
            update={
                "components": {
                    g: as_of_today(c, stored.format) for g, c in stored.components.items()
                },
                "trained_welfare": trained and as_of_today(trained, stored.format),
                "notes": list(map(without_folders, stored.notes)),
            }
        )

    def is_finished(self, key: TrialKey) -> bool:
        return self._file(key, "json").exists()

    def results(self) -> list[SeedRecord]:
        records = [read_record(path, SeedRecord) for path in self.path.glob("seed-*.json")]
        return sorted(records, key=lambda record: (record.seed, record.case))

    def result(self, key: TrialKey) -> SeedRecord:
        return read_record(self._file(key, "json"), SeedRecord)

    def finish(self, result: SeedRecord, policy: NamedArrays) -> None:
        key = TrialKey(result.seed, result.case)
        if not self.is_finished(key) or result.peak_memory_mb is not None:
            _write_arrays(self._file(key, "safetensors"), policy)
            write_record(self._file(key, "json"), result)
        self.clear_checkpoint(key)

    def policy(self, key: TrialKey, task: Task) -> NamedArrays:
        arrays = _read_arrays(self._file(key, "safetensors"))
        stored = read_record(self.path / RUN_FILE, RunRecord)
        return upgraded_policy(stored.components["algo"], stored.format, arrays, task)

    def has_model(self, key: TrialKey, seeded: bool) -> bool:
        """Whether it holds the trial's task, which all seeds share unless it is `seeded`."""
        return self._model_file(key, seeded).exists()

    def model(self, key: TrialKey, seeded: bool) -> NamedArrays:
        return _read_arrays(self._model_file(key, seeded))

    def save_model(self, key: TrialKey, seeded: bool, arrays: NamedArrays) -> None:
        _write_arrays(self._model_file(key, seeded), arrays)

    def save_checkpoint(self, key: TrialKey, header: CheckpointRecord, state: NamedArrays) -> None:
        encoded = np.frombuffer(header.model_dump_json().encode(), np.uint8)
        _write_arrays(self._file(key, "checkpoint"), {**state, _CHECKPOINT_HEADER: encoded})

    def checkpoint(self, key: TrialKey) -> tuple[CheckpointRecord, NamedArrays] | None:
        try:
            state = _read_arrays(self._file(key, "checkpoint"))
        except UserError:
            return None  # Training from the start gives the same result.
        return CheckpointRecord.model_validate_json(state.pop(_CHECKPOINT_HEADER).tobytes()), state

    def clear_checkpoint(self, key: TrialKey) -> None:
        self._file(key, "checkpoint").unlink(missing_ok=True)

    def failure_file(self, key: TrialKey) -> Path:
        return self._file(key, "failure.txt")

    def save_failure(self, key: TrialKey, failure: StoredFailure, traceback: str) -> None:
        kind = _INPUT_FAULT if failure.blames_input else ""
        text = f"{failure.cause}\n{kind}\n{traceback}"
        write_atomically(self.failure_file(key), without_folders(text))

    def failure(self, key: TrialKey) -> StoredFailure | None:
        """Why the trial's last attempt failed, if it did."""
        try:
            cause, _, rest = self.failure_file(key).read_text("utf-8").partition("\n")
        except FileNotFoundError:
            return None
        return StoredFailure(cause, rest.startswith(_INPUT_FAULT))

    def clear_failure(self, key: TrialKey) -> None:
        self.failure_file(key).unlink(missing_ok=True)
