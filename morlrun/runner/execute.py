"""A job list, carried out: check everything, run what is missing, read it all back."""

import platform
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

from morlrun.config.job import Job
from morlrun.config.job_list import JobList
from morlrun.errors import MissingDataError, NotApplicableError
from morlrun.limits import usable_cores
from morlrun.runner.listener import Failure, ProgressListener, failure_of
from morlrun.runner.pool import Pool
from morlrun.runner.tasks import Tasks, check_job, check_options
from morlrun.runner.training import TensorBoardLog, events_folder
from morlrun.runner.trial import Trial
from morlrun.store.out_files import prepare_out
from morlrun.store.out_folder import StoredRun, save_experiment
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
    tasks = tasks or Tasks()
    check_options(job_list)
    launcher = None
    if job_list.launcher:
        from morlrun.runner.launchers import Launcher

        launcher = Launcher(job_list)
    checked, skipped = _check_jobs(job_list, tasks)
    jobs = [job for job, _ in checked]

    out = prepare_out(job_list.options.out and job_list.options.out.expanduser())
    experiment = _experiment_record(job_list, jobs, skipped)
    if experiment:
        save_experiment(out, experiment)
    trials: dict[tuple[str, TrialKey], Trial] = {}
    for job, notes in checked:
        folder = job.folder(out)
        folder.create(_run_record(job, notes))
        trials |= {(job.run, key): Trial(job, key, out, folder) for key in job.trial_keys}
    pending = [trial for trial in trials.values() if not trial.folder.is_finished(trial.key)]
    for trial in pending:
        trial.folder.clear_failure(trial.key)

    listener.started(out, len(pending), len(trials) - len(pending))
    if launcher and pending:
        launcher.run(pending, out, listener)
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


def _check_jobs(
    job_list: JobList, tasks: Tasks
) -> tuple[list[tuple[Job, list[str]]], list[Skipped]]:
    """The jobs that can run, each with its notes, and those that an experiment goes without."""
    checked: list[tuple[Job, list[str]]] = []
    skipped = []
    for job in job_list.jobs:
        try:
            finished = _is_finished(job, job_list.options.out)
            checked.append((job, [] if finished else check_job(job, job_list.catalog, tasks)))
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
    return checked, skipped


def _is_finished(job: Job, out: Path | None) -> bool:
    return out is not None and all(map(job.folder(out.expanduser()).is_finished, job.trial_keys))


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
        labels=job.labels(),
        notes=notes,
        versions=_versions(),
        trained_welfare=job.trained_welfare.record if job.trained_welfare else None,
    )


def _experiment_record(
    job_list: JobList, jobs: list[Job], skipped: list[Skipped]
) -> ExperimentRecord | None:
    if job_list.experiment is None:
        return None
    return ExperimentRecord(
        format=FORMAT_VERSION,
        name=job_list.experiment.name,
        layout=job_list.experiment.layout.model_dump(by_alias=True, exclude_defaults=True),
        entries=[Entry(label=job.label, run=job.run, seeds=list(job.seeds)) for job in jobs],
        skipped=skipped,
    )


def _export_missing_events(trials: list[Trial]) -> None:
    """For seeds that were trained before TensorBoard was asked for."""
    for trial in trials:
        events = events_folder(trial.out, trial.folder, trial.key)
        if trial.folder.is_finished(trial.key) and not events.exists():
            log = TensorBoardLog(events)
            log.add_curves(trial.folder.result(trial.key).curves)
            log.close()
