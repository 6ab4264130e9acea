"""The Python interface. It runs the same code as the command line."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from morlrun.config.catalog import Catalog, offer_class
from morlrun.config.job_list import JobList, make_job_list
from morlrun.config.overrides import quoted
from morlrun.config.stored import stored_job_list
from morlrun.errors import UserError
from morlrun.report.files import merged_results
from morlrun.report.results import Results
from morlrun.runner.agents import Agent, load_agent, stored_trials
from morlrun.runner.execute import execute
from morlrun.runner.listener import ProgressListener
from morlrun.runner.reporting import report_outcome
from morlrun.store.out_folder import find_runs

__all__ = ["Agent", "RunFailedError", "evaluate", "load_policy", "load_results", "run", "sweep"]

Folder: TypeAlias = str | PathLike[str]


class RunFailedError(Exception):
    """A job or a claim failed. `results` holds everything that finished."""

    def __init__(self, problems: list[str], results: pd.DataFrame) -> None:
        super().__init__("\n".join(problems))
        self.problems, self.results = problems, results


def run(*overrides: str, config_dir: Folder | None = None, **settings: Any) -> pd.DataFrame:
    """Run one job or one experiment, and return the rows of `results.csv`.

    Each of `overrides` is one `key=value`, as on the command line. A keyword is a bare key, with
    `__` for a dot; a group also takes your own class, whose settings are then keywords too.
    `attrs["out"]` names the folder written.
    """
    arguments = _one_value_each(overrides, settings)
    return _execute(make_job_list(_catalog(config_dir), arguments, multirun=False))


def sweep(*overrides: str, config_dir: Folder | None = None, **settings: Any) -> pd.DataFrame:
    """As `run`, over every combination. A list, tuple, range or array holds a keyword's values."""
    several = (list, tuple, range, np.ndarray)
    swept = {
        key: value if isinstance(value, several) else [value] for key, value in settings.items()
    }
    return _execute(
        make_job_list(_catalog(config_dir), [*overrides, *_arguments(swept)], multirun=True)
    )


def evaluate(
    folder: Folder, *overrides: str, config_dir: Folder | None = None, **settings: Any
) -> pd.DataFrame:
    """Evaluate stored policies again, as `morlrun eval` does."""
    arguments = _one_value_each(overrides, settings)
    return _execute(stored_job_list(_catalog(config_dir), [Path(folder)], arguments))


def load_results(*folders: Folder) -> pd.DataFrame:
    """The rows of every run stored under these folders. It writes nothing."""
    roots = [Path(folder) for folder in folders]
    return _frame(Results(find_runs(roots)))


def load_policy(folder: Folder, config_dir: Folder | None = None, **which: Any) -> Agent:
    """A stored policy. Keywords such as `seed=3`, `picks=2` or `algo="nsw_q"` choose among several.

    By default it is the first seed's, for the last case.
    """
    arguments = [f"{key.replace('__', '.')}={value}" for key, value in which.items()]
    found = stored_trials(_catalog(config_dir), [Path(folder)], arguments)
    if len(found) > 1:
        runs = "; ".join(f"run='{job.source.record.run}' ({job})" for job, _ in found if job.source)
        raise UserError(f"{folder} holds several runs; choose by a setting or one of: {runs}")
    return load_agent(*found[0])


def _catalog(config_dir: Folder | None) -> Catalog:
    return Catalog([Path(config_dir)] if config_dir else [])


def _execute(job_list: JobList) -> pd.DataFrame:
    report = report_outcome(execute(job_list, ProgressListener()))
    frame = _frame(merged_results(report.sections))
    frame.attrs["out"] = str(report.out)
    if report.problems:
        raise RunFailedError(report.problems, frame)
    return frame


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
