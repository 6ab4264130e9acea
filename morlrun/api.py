"""The Python interface. It runs the same code as the command line."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from morlrun.config.catalog import Catalog, offer_class
from morlrun.config.job_list import JobList, make_job_list
from morlrun.config.overrides import quoted
from morlrun.config.stored import stored_job_list
from morlrun.report.files import merged_results
from morlrun.report.results import Results
from morlrun.runner import recommending
from morlrun.runner.agents import Agent, load_agent, one_stored_trial
from morlrun.runner.execute import execute
from morlrun.runner.listener import ProgressListener
from morlrun.runner.reporting import report_outcome
from morlrun.store.out_folder import find_runs
from morlrun.studies import export as exporting
from morlrun.studies import front as fronts
from morlrun.studies import tradeoff as tradeoffs
from morlrun.studies import tune as tuning
from morlrun.studies.study import Findings, JobsFailedError

__all__ = [
    "Agent",
    "RunFailedError",
    "evaluate",
    "export",
    "front",
    "load_policy",
    "load_results",
    "recommend",
    "run",
    "sweep",
    "tradeoff",
    "tune",
]

Folder: TypeAlias = str | PathLike[str]
Folders: TypeAlias = Folder | Sequence[Folder] | None


class RunFailedError(Exception):
    """A job or a claim failed. `results` holds everything that finished."""

    def __init__(self, problems: list[str], results: pd.DataFrame) -> None:
        super().__init__("\n".join(problems))
        self.problems, self.results = problems, results


def run(*overrides: str, config_dir: Folders = None, **settings: Any) -> pd.DataFrame:
    """Run one job or one experiment, and return the rows of `results.csv`.

    Each of `overrides` is one `key=value`, as on the command line. A keyword is a bare key, with
    `__` for a dot; a group also takes your own class, whose settings are then keywords too.
    `attrs["out"]` names the folder written.
    """
    arguments = _one_value_each(overrides, settings)
    return _execute(make_job_list(_catalog(config_dir), arguments, multirun=False))


def sweep(*overrides: str, config_dir: Folders = None, **settings: Any) -> pd.DataFrame:
    """As `run`, over every combination. A list, tuple, range or array holds a keyword's values."""
    several = (list, tuple, range, np.ndarray)
    swept = {
        key: value if isinstance(value, several) else [value] for key, value in settings.items()
    }
    return _execute(
        make_job_list(_catalog(config_dir), [*overrides, *_arguments(swept)], multirun=True)
    )


def evaluate(
    folder: Folder, *overrides: str, config_dir: Folders = None, **settings: Any
) -> pd.DataFrame:
    """Evaluate stored policies again, as `morlrun eval` does."""
    arguments = _one_value_each(overrides, settings)
    return _execute(stored_job_list(_catalog(config_dir), [Path(folder)], arguments))


def front(*overrides: str, config_dir: Folders = None, **settings: Any) -> pd.DataFrame:
    """The rows of `front.csv`. `attrs["fronts"]` has each front's kind, error and hypervolume."""
    return _study(fronts.front, config_dir, _one_value_each(overrides, settings))


def tradeoff(*overrides: str, config_dir: Folders = None, **settings: Any) -> pd.DataFrame:
    """The rows of `tradeoff.csv`. `load_policy(attrs["out"], p=...)` loads a row's policy."""
    return _study(tradeoffs.tradeoff, config_dir, _one_value_each(overrides, settings))


def tune(*overrides: str, config_dir: Folders = None, **settings: Any) -> pd.DataFrame:
    """The rows of `trials.csv`. A range is text, as `alpha="interval(0.1,1)"`.

    `attrs["best"]` has the winner's settings, and `attrs["scores"]` compares it with the defaults.
    """
    return _study(tuning.tune, config_dir, _one_value_each(overrides, settings))


def export(
    folder: Folder, config_dir: Folders = None, out: Folder | None = None, **which: Any
) -> dict[str, pd.DataFrame]:
    """Write the tables "episodes" and "policy", and return them. `which` is as in `load_policy`."""
    written = exporting.export(
        _catalog(config_dir), [Path(folder)], _choices(which), Path(out) if out else None
    )
    return {path.stem: pd.DataFrame(rows) for path, rows in written.items()}


def recommend(
    folder: Folder, k: int = 10, config_dir: Folders = None, out: Folder | None = None, **which: Any
) -> pd.DataFrame:
    """`k` unseen items for every user of the log. `which` is as in `load_policy`.

    It writes `recommendations.csv` only where `out` is given. `attrs["exposure"]` holds each
    group's share of the lists.
    """
    made = recommending.recommend(
        _catalog(config_dir),
        [Path(folder)],
        [f"k={k}", *_choices(which)],
        Path(out) if out else None,
    )
    frame = pd.DataFrame(made.columns)
    frame.attrs["exposure"] = made.exposure
    return frame


def load_results(*folders: Folder) -> pd.DataFrame:
    """The rows of every run stored under these folders. It writes nothing."""
    roots = [Path(folder) for folder in folders]
    return _frame(Results(find_runs(roots)))


def load_policy(folder: Folder, config_dir: Folders = None, **which: Any) -> Agent:
    """A stored policy. Keywords such as `seed=3`, `picks=2` or `algo="nsw_q"` choose among several.

    By default it is the first seed's, for the last case.
    """
    return load_agent(*one_stored_trial(_catalog(config_dir), [Path(folder)], _choices(which)))


def _catalog(config_dir: Folders) -> Catalog:
    folders = [config_dir] if isinstance(config_dir, str | PathLike) else config_dir or []
    return Catalog([Path(folder) for folder in folders])


def _execute(job_list: JobList) -> pd.DataFrame:
    if job_list.experiment and job_list.experiment.layout.tune:
        job_list = tuning.tuned_experiment(job_list, ProgressListener())
    report = report_outcome(execute(job_list, ProgressListener()))
    frame = _frame(merged_results(report.sections))
    frame.attrs["out"] = str(report.out)
    if report.problems:
        raise RunFailedError(report.problems, frame)
    return frame


def _study(
    study: Callable[[Catalog, Sequence[str], ProgressListener], Findings],
    config_dir: Folders,
    arguments: Sequence[str],
) -> pd.DataFrame:
    try:
        findings = study(_catalog(config_dir), arguments, ProgressListener())
    except JobsFailedError as error:
        raise RunFailedError(error.problems, load_results(error.out)) from None
    frame = pd.DataFrame(findings.rows)
    frame.attrs.update(out=str(findings.out), **findings.details)
    return frame


def _choices(which: Mapping[str, Any]) -> list[str]:
    return [f"{key.replace('__', '.')}={value}" for key, value in which.items()]


def _frame(results: Results) -> pd.DataFrame:
    columns, rows = results.public()
    frame = pd.DataFrame([[row.get(column) for column in columns] for row in rows], columns=columns)
    return frame.astype({"bound": float, "share_of_bound": float})


def _one_value_each(overrides: Sequence[str], settings: Mapping[str, Any]) -> list[str]:
    return [*overrides, *_arguments({key: [value] for key, value in settings.items()})]


def _arguments(settings: Mapping[str, Iterable[Any]]) -> list[str]:
    return [
        f"{key.replace('__', '.')}={','.join(_text(_offered(key, value)) for value in values)}"
        for key, values in settings.items()
    ]


def _offered(key: str, value: Any) -> Any:
    """A class becomes an option of its group, under its own name."""
    return offer_class(key, value) if isinstance(value, type) else value


def _text(value: Any) -> str:
    """A Python value in Hydra's override grammar."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | PathLike):
        return quoted(str(value))
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{name}:{_text(item)}" for name, item in value.items()) + "}"
    if isinstance(value, Sequence):
        return "[" + ",".join(_text(item) for item in value) + "]"
    return "null" if value is None else str(value)
