"""A command that asks for jobs step by step, each step chosen from the results so far."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from morlrun.arrays import FloatArray, NamedArrays
from morlrun.config.catalog import Catalog
from morlrun.config.job import Job, target_class
from morlrun.config.job_list import JobList, make_job_list, parse_overrides
from morlrun.envs.base import Capability, Environment
from morlrun.errors import UserError
from morlrun.report.markup import csv_text, markdown
from morlrun.report.pictures import Picture
from morlrun.report.rows import Row, as_cell, as_text
from morlrun.report.tables import Table
from morlrun.runner.checks import check_job
from morlrun.runner.execute import Outcome, execute
from morlrun.runner.listener import ProgressListener
from morlrun.runner.tasks import Tasks
from morlrun.settings import Settings, validated
from morlrun.store.files import write_atomically
from morlrun.store.out_files import prepare_out, write_files
from morlrun.store.run_folder import TrialKey
from morlrun.version import VERSION

Own = TypeVar("Own", bound=Settings)

_QUIET_SECONDS = 10
_SUFFIXES = ("md", "png", "pdf")


class JobsFailedError(Exception):
    """A study cannot go on without these jobs. Those that finished are stored."""

    def __init__(self, problems: list[str], out: Path) -> None:
        super().__init__("\n".join(problems))
        self.problems, self.out = problems, out


@dataclass(frozen=True)
class Findings:
    out: Path
    files: list[str]
    rows: list[Row]
    tables: list[Table]
    details: Row
    """For Python's callers, what only the tables show."""


def own_settings(name: str, kind: type[Own], arguments: Sequence[str]) -> tuple[Own, list[str]]:
    """A command's own settings, and the arguments left for its jobs."""
    own = [a for a in arguments if a.partition("=")[0] in kind.model_fields]
    values = {o.key: o.single().values()[0] for o in parse_overrides(own, may_sweep=False)}
    return validated(kind, values, name), [a for a in arguments if a not in own]


def mean_return(job: Job, objectives: Sequence[str], key: TrialKey | None = None) -> FloatArray:
    return mean_results(job, [f"return_{name}" for name in objectives], key)


def mean_results(job: Job, columns: Sequence[str], key: TrialKey | None = None) -> FloatArray:
    """A finished job's result `columns`, in one trial or averaged over all."""
    assert job.source is not None
    values = [
        [result.columns[name] for name in columns]
        for result in job.source.results
        if key in (None, (result.seed, result.case))
    ]
    mean: FloatArray = np.array(values, np.float64).mean(axis=0)
    return mean


def with_settings(job: Job, group: str, **changes: Any) -> Job:
    """The job with other values in one group. They are not checked, and cost no composing."""
    component = job.components[group]
    changed = replace(component, settings=component.settings.model_copy(update=changes))
    named = {f"{group}.{name}": value for name, value in changes.items()}
    return replace(job, components=job.components | {group: changed}, given=job.given | named)


def _set_by_primary_config(catalog: Catalog) -> set[str]:
    """The groups and top-level settings that a user's --config-name changes."""
    if catalog.config_name == "config":
        return set()
    own, usual = (
        values | options for options, values in (catalog.compose({}), Catalog().compose({}))
    )
    return {key for key in own if own[key] != usual.get(key)}


class Study:
    """Its jobs are ordinary runs in one folder, so repeating the command resumes it."""

    template: JobList
    """The command, whose `out` and launcher all its jobs share."""

    def __init__(
        self, name: str, catalog: Catalog, listener: ProgressListener, rows_file: str = ""
    ) -> None:
        self.name, self.catalog, self.listener, self.tasks = name, catalog, listener, Tasks()
        self.files = [rows_file or f"{name}.csv", *(f"{name}.{suffix}" for suffix in _SUFFIXES)]
        self._out: Path | None = None
        self._said_at = time.monotonic()

    def check(self, job: Job) -> None:
        """Refuse a job that cannot work, before anything is written."""
        check_job(job, self.catalog, self.tasks)

    def title(self, job: Job, case: Row | None = None) -> str:
        """The task and what the command said about it."""
        env = job.components["env"]
        given = [key.split(".")[1] for key in job.given if key.startswith("env.")]
        values = {key: env.record.settings[key] for key in given} | (case or {})
        named = [f"{key}={as_text(as_cell(value))}" for key, value in values.items()]
        return " ".join([f"algo={job.components['algo'].option}", f"env={env.option}", *named])

    def tick(self, doing: str) -> None:
        """Now and then, say what a long stretch without jobs is spent on."""
        if time.monotonic() > self._said_at + _QUIET_SECONDS:
            self._said_at = time.monotonic()
            self.listener.note(doing)

    def folder(self) -> Path:
        """The folder `out`, which is checked and created on the first call."""
        if self._out is None:
            out = self.template.options.out
            self._out = prepare_out(out and out.expanduser(), self.files)
        return self._out

    def attempt(self, jobs: Sequence[Job], out: Path, listener: ProgressListener) -> Outcome:
        """Train these side by side. Some may fail."""
        jobs = [replace(job, options=job.options.model_copy(update={"out": out})) for job in jobs]
        return execute(replace(self.template, jobs=jobs, experiment=None), listener, self.tasks)

    def run(self, jobs: Sequence[Job]) -> list[Job]:
        """Train these side by side. Each comes back with its stored run as `source`."""
        out = self.folder()
        outcome = self.attempt(jobs, out, self.listener)
        if outcome.failures:
            raise JobsFailedError([f"job failed: {failure}" for failure in outcome.failures], out)
        self._said_at = time.monotonic()
        stored = {run.record.run: run for run in outcome.runs}
        return [replace(job, source=stored[job.run]) for job in jobs]

    def remembered(self, name: str, compute: Callable[[], NamedArrays]) -> NamedArrays:
        """Work beside the jobs, kept for resuming. `name` holds all that it depends on."""
        path = self.folder() / f".{self.name}" / f"{VERSION}-{name}.safetensors"
        try:
            return load(path.read_bytes())
        except (FileNotFoundError, SafetensorError):
            arrays = {part: array.copy(order="C") for part, array in compute().items()}
            write_atomically(path, save(arrays))
            return arrays

    def finish(
        self, rows: list[Row], tables: list[Table], picture: Picture, **details: Any
    ) -> Findings:
        contents = csv_text(rows), "\n".join(map(markdown, tables)), picture.png, picture.pdf
        write_files(self.folder(), dict(zip(self.files, contents, strict=True)))
        return Findings(self.folder(), self.files, rows, tables, details)


class WelfareStudy(Study):
    """A study of one task under several welfare functions.

    Unless the command says otherwise there is one seed, and the planner that fits the task.
    """

    def __init__(
        self,
        name: str,
        catalog: Catalog,
        arguments: Sequence[str],
        listener: ProgressListener,
        chosen: Sequence[str] = (),
    ) -> None:
        """`chosen` are the keys that the study sets itself, beside the welfare."""
        super().__init__(name, catalog, listener)
        self._arguments = list(arguments)
        for key in ("experiment", "welfare", *chosen):
            if self.was_given(key):
                raise UserError(f"{name} chooses its own jobs and their welfare; drop {key}")
        in_file = _set_by_primary_config(catalog)
        if not (self.was_given("seeds") or "seeds" in in_file):
            self._arguments.append("seeds=1")
        if not (self.was_given("algo") or "algo" in in_file):
            self._arguments.append(f"algo={self._planner()}")

    def was_given(self, *keys: str) -> bool:
        return any(argument.lstrip("+").partition("=")[0] in keys for argument in self._arguments)

    def _planner(self) -> str:
        named = parse_overrides([a for a in self._arguments if a.startswith("env=")], False)
        chosen = {o.key: o.single().options(self.catalog.options("env"))[0] for o in named}
        options, values = self.catalog.compose(chosen)
        kind = target_class("env", options["env"], values["env"].get("_target_"))
        assert issubclass(kind, Environment)
        if not kind.offers & {Capability.MODEL, Capability.FINITE_STATES}:
            raise UserError(f"no planner fits env={options['env']}; give {self.name} an algo")
        return "plan" if Capability.MODEL in kind.offers else "explore_plan"

    def _job_list(self, overrides: Sequence[str]) -> JobList:
        return make_job_list(self.catalog, [*self._arguments, *overrides], multirun=False)

    def job(self, *overrides: str) -> Job:
        """The command's job, with further settings. Nothing is built or written."""
        self.template = self._job_list(overrides)
        if len(self.template.jobs) > 1:
            raise UserError(f"{self.name} takes one task at a time; drop the sweep")
        return self.template.jobs[0]
