"""An output folder: its runs and experiments, and finding them again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from morlrun.errors import UserError
from morlrun.files import without_folders
from morlrun.settings import leaves, with_leaves
from morlrun.store.files import file_name, is_another_programs, read_record, write_record
from morlrun.store.out_files import not_ours
from morlrun.store.records import ExperimentRecord, RunRecord, SeedRecord
from morlrun.store.run_folder import RUN_FILE, RunFolder, TrialKey, as_of_today

_EXPERIMENT_FILES = "experiment-*.json"


@dataclass(frozen=True)
class StoredRun:
    """A run's record and its finished trials, each with the folder that holds its policy."""

    record: RunRecord
    results: list[SeedRecord]
    folders: dict[TrialKey, RunFolder]

    @classmethod
    def read(cls, copies: Sequence[RunFolder]) -> Self:
        """Merge the folders of one run. A trial that several hold counts once."""
        found = {TrialKey(r.seed, r.case): (r, copy) for copy in copies for r in copy.results()}
        keys = sorted(found)
        return cls(copies[0].record(), [found[s][0] for s in keys], {s: found[s][1] for s in keys})

    def only(self, seeds: Iterable[int]) -> Self:
        kept = set(seeds)
        return type(self)(self.record, [r for r in self.results if r.seed in kept], self.folders)


def run_folder(out: Path, algo: str, env: str, run: str) -> RunFolder:
    return RunFolder(out / "runs" / f"{file_name(algo)}-{file_name(env)}-{run}")


def _records(root: Path, pattern: str) -> list[Path]:
    """Hidden folders, such as that of a search's trials, are passed over."""
    return [
        path
        for path in sorted(root.rglob(pattern))
        if not any(part.startswith(".") for part in path.relative_to(root).parts)
        and not is_another_programs(path)
    ]


def find_runs(roots: Sequence[Path]) -> list[StoredRun]:
    """Every run under these folders. It reads only JSON."""
    copies: dict[str, list[RunFolder]] = {}
    for root in roots:
        if not root.is_dir():
            raise UserError(f"{root} is not a folder; give the out folder of an earlier command")
        folders = [RunFolder(path.parent) for path in _records(root, RUN_FILE)]
        if not folders and not _records(root, _EXPERIMENT_FILES):
            raise UserError(f"{root} holds no runs; give the out folder of an earlier command")
        for folder in folders:
            copies.setdefault(folder.record().run, []).append(folder)
    return [StoredRun.read(folders) for folders in copies.values()]


def shareable(record: ExperimentRecord) -> ExperimentRecord:
    """Without absolute paths, which parameters, overrides and reasons may hold."""
    texts = {p: without_folders(v) for p, v in leaves(record.layout) if isinstance(v, str)}
    skipped = [
        each.model_copy(
            update={
                "label": without_folders(each.label),
                "reason": without_folders(each.reason),
                "components": {
                    g: as_of_today(c, record.format) for g, c in each.components.items()
                },
            }
        )
        for each in record.skipped
    ]
    entries = [e.model_copy(update={"label": without_folders(e.label)}) for e in record.entries]
    layout = with_leaves(record.layout, texts)
    return record.model_copy(update={"layout": layout, "entries": entries, "skipped": skipped})


def save_experiment(out: Path, record: ExperimentRecord) -> None:
    path = out / _EXPERIMENT_FILES.replace("*", file_name(record.name))
    if path.exists():
        try:
            read_record(path, ExperimentRecord)
        except UserError as error:
            raise not_ours([path]) from error
    write_record(path, record)


def find_experiments(roots: Sequence[Path]) -> list[ExperimentRecord]:
    paths = {path.resolve() for root in roots for path in _records(root, _EXPERIMENT_FILES)}
    return [shareable(read_record(path, ExperimentRecord)) for path in sorted(paths)]


def count_runs(out: Path) -> int:
    return len(list(out.glob(f"runs/*-*-*/{RUN_FILE}")))
