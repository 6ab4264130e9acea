"""A job list, carried out: check everything, run what is missing, read it all back."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from morlrun.config.inputs import remember_inputs
from morlrun.config.job import Job
from morlrun.config.job_list import JobList
from morlrun.errors import MissingDataError, NotApplicableError
from morlrun.files import without_folders
from morlrun.limits import usable_cores
from morlrun.report.names import report_names
from morlrun.runner.checks import check_job, check_options
from morlrun.runner.listener import Failure, ProgressListener, failure_of
from morlrun.runner.pool import Pool
from morlrun.runner.tasks import Checked, Tasks
from morlrun.runner.tensorboard_log import TensorBoardLog, events_folder
from morlrun.runner.trial import Trial
from morlrun.store.out_files import prepare_out
from morlrun.store.out_folder import StoredRun, save_experiment, shareable
from morlrun.store.records import FORMAT_VERSION, Entry, ExperimentRecord, RunRecord, Skipped
from morlrun.store.run_folder import TrialKey
from morlrun.version import VERSION

_RECORDED_PACKAGES = ("numpy", "numba", "scipy", "torch", "pandas", "gymnasium", "hydra-core")


@dataclass
class Outcome:
    out: Path
    runs: list[StoredRun]
    """The command's own runs and seeds; the folder may hold others."""
    experiment: ExperimentRecord | None
    failures: list[Failure] = field(default_factory=list)


def execute(job_list: JobList, listener: ProgressListener, tasks: Tasks | None = None) -> Outcome:
    """Calls that are given the same `tasks` build each task and bound once."""
    with _environment(job_list.hydra.environment):
        return _execute(_placed(job_list), listener, tasks or Tasks())


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)


def _placed(job_list: JobList) -> JobList:
    """On Slurm, `device=auto` follows what the launcher asks for."""
    if not job_list.hydra.on_slurm:
        return job_list
    device = {"device": job_list.hydra.cluster_device}
    jobs = [
        replace(job, options=job.options.model_copy(update=device))
        if job.algo.uses_device and job.options.device == "auto"
        else job
        for job in job_list.jobs
    ]
    return replace(job_list, jobs=jobs)


def _execute(job_list: JobList, listener: ProgressListener, tasks: Tasks) -> Outcome:
    check_options(job_list)
    ready, skipped = _check_jobs(job_list, tasks)
    jobs = [each.job for each in ready]

    experiment = _experiment_record(job_list, jobs, skipped)
    if experiment:
        from morlrun.report.pooling import require_sound_layout

        require_sound_layout([_run_record(job, []) for job in jobs], experiment)
    names = report_names(job_list.experiment.layout if job_list.experiment else None)
    out = prepare_out(job_list.options.out and job_list.options.out.expanduser(), names)
    if experiment:
        save_experiment(out, experiment)
    measuring = job_list.measures_memory
    trials: dict[tuple[str, TrialKey], Trial] = {}
    for job, checked, damaged in ready:
        folder = job.folder(out)
        folder.create(_run_record(job, checked.notes), damaged)
        remember_inputs(job)
        for key in job.trial_keys:
            measured = measuring and job.source is None and key.seed == job.seeds[0]
            trials[job.run, key] = Trial(job, key, out, folder, checked.memory, measured)
    pending = [trial for trial in trials.values() if not trial.is_done()]
    for trial in pending:
        trial.folder.clear_failure(trial.key)

    for note in job_list.notes:
        listener.note(note)
    listener.started(out, len(pending), len(trials) - len(pending))
    if job_list.hydra.launcher and pending:
        from morlrun.runner.launchers import Launch

        Launch(job_list, pending, out).run(listener)
    else:
        Pool(pending, job_list.options.threads or usable_cores(), tasks, listener).run()

    failures = [failure for trial in pending if (failure := failure_of(trial))]
    if job_list.options.tensorboard:
        _export_missing_events(list(trials.values()))
    seeds: dict[str, set[int]] = {}
    for job in jobs:
        seeds.setdefault(job.run, set()).update(job.seeds)
    folders = {job.run: job.folder(out) for job in jobs}
    runs = [StoredRun.read([folders[run]]).only(kept) for run, kept in seeds.items()]
    return Outcome(out, runs, experiment, failures)


class _Ready(NamedTuple):
    job: Job
    checked: Checked
    damaged: list[Path]


def _check_jobs(job_list: JobList, tasks: Tasks) -> tuple[list[_Ready], list[Skipped]]:
    """The jobs that can run, and those that an experiment goes without."""
    ready = []
    skipped = []
    for job in job_list.jobs:
        try:
            ready.append(_ready(job, job_list, tasks))
        except (NotApplicableError, MissingDataError) as error:
            if job_list.experiment is None:
                raise
            skipped.append(
                Skipped(
                    label=job.label,
                    status="skipped" if isinstance(error, MissingDataError) else "not applicable",
                    reason=getattr(error, "__notes__", [str(error)])[0],
                    components={group: c.record for group, c in job.components.items()},
                )
            )
    return ready, skipped


def _ready(job: Job, job_list: JobList, tasks: Tasks) -> _Ready:
    """A job that is stored whole is not checked, so that resuming builds no task for it."""
    damaged = []
    if job_list.options.out:
        folder = job.folder(job_list.options.out.expanduser())
        damaged = folder.damaged(job.trial_keys)
        if not damaged and all(map(folder.is_finished, job.trial_keys)):
            return _Ready(job, Checked([], 0.0), [])
    return _Ready(job, check_job(job, job_list.catalog, tasks), damaged)


@cache
def _versions() -> dict[str, str]:
    packages = {name: version(name) for name in _RECORDED_PACKAGES}
    return {"morlrun": VERSION, "python": platform.python_version(), **packages}


def _run_record(job: Job, notes: list[str]) -> RunRecord:
    return RunRecord(
        format=FORMAT_VERSION,
        run=job.run,
        components={group: component.record for group, component in job.components.items()},
        device=job.device,
        given=list(job.given),
        cases=[case for case, _ in job.cases],
        inputs=job.inputs,
        code=job.code,
        trained_with=job.trained_with,
        labels=[without_folders(label) for label in job.labels()],
        notes=[without_folders(note) for note in notes],
        versions=_versions(),
        trained_welfare=job.trained_welfare.record if job.trained_welfare else None,
    )


def _experiment_record(
    job_list: JobList, jobs: list[Job], skipped: list[Skipped]
) -> ExperimentRecord | None:
    if job_list.experiment is None:
        return None
    record = ExperimentRecord(
        format=FORMAT_VERSION,
        name=job_list.experiment.name,
        layout=job_list.experiment.layout.model_dump(by_alias=True, exclude_defaults=True),
        entries=[Entry(label=job.label, run=job.run, seeds=list(job.seeds)) for job in jobs],
        skipped=skipped,
    )
    return shareable(record)


def _export_missing_events(trials: list[Trial]) -> None:
    """For seeds that were trained before TensorBoard was asked for."""
    for trial in trials:
        events = events_folder(trial.out, trial.folder, trial.key)
        if trial.folder.is_finished(trial.key) and not events.exists():
            log = TensorBoardLog(events)
            log.add_curves(trial.folder.result(trial.key).curves)
            log.close()
