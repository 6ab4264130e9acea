"""Whether a job can work, found out before any training."""

import importlib.util
from collections.abc import Iterable
from typing import Any

from morlrun.algos.base import Algorithm
from morlrun.config.catalog import Catalog
from morlrun.config.job import Job
from morlrun.config.job_list import JobList
from morlrun.envs.base import Capability, Task
from morlrun.errors import NotApplicableError, UserError
from morlrun.limits import memory_requests, usable_device
from morlrun.runner.tasks import Checked, Tasks
from morlrun.settings import load_settings
from morlrun.store.run_folder import TrialKey


def check_options(job_list: JobList) -> None:
    if job_list.options.tensorboard and importlib.util.find_spec("tensorboard") is None:
        raise UserError("tensorboard=true needs TensorBoard; run: pip install tensorboard")
    devices = {job.device for job in job_list.jobs if job.algo.uses_device}
    if not devices and (asked := {job.options.device for job in job_list.jobs} - {"auto", "cpu"}):
        raise UserError(f"device={min(asked)} is for neural learners; drop it to use the CPU")
    for device in () if job_list.hydra.on_slurm else devices:
        usable_device(device)


def fitting_algorithms(catalog: Catalog, offers: Iterable[Capability]) -> dict[str, Any]:
    """The algorithms, by option, whose needs a task meets."""
    return {
        option: kind
        for option, kind in catalog.classes("algo").items()
        if issubclass(kind, Algorithm) and kind.needs <= set(offers)
    }


def check_job(job: Job, catalog: Catalog, tasks: Tasks) -> Checked:
    """Raise if the job cannot work."""
    cached_as = job.run, job.seeds[0] if job.env.seeded else None
    if cached_as in tasks.checked:
        return tasks.checked[cached_as]
    notes: list[str] = []
    memory = 0.0
    _require_needs(job, job.env.offers, catalog)
    for case in range(len(job.cases)):
        task = tasks.task(job, TrialKey(job.seeds[0], case))
        if not _takes_its_actions(job.algo, task):
            cause = "it needs discrete actions, and these are continuous"
            raise _refusal(job, cause, _passing_algorithms(job, task, catalog))
        _require_needs(job, task.offers, catalog)
        job.welfare.check(len(task.objectives))
        job.welfare.compiled()
        task.check(job.welfare)
        try:
            with memory_requests() as requests:
                job.protocol.check(task, job.algo)
                job.algo.check(task, job.acting_welfare)
        except NotApplicableError as error:
            raise _refusal(job, str(error), _passing_algorithms(job, task, catalog)) from error
        notes += task.notes
        memory = max(memory, sum(requests))
    return tasks.checked.setdefault(cached_as, Checked(list(dict.fromkeys(notes)), memory))


def _takes_its_actions(algorithm: Algorithm, task: Task) -> bool:
    return task.action_box is None or algorithm.takes_continuous_actions


def _require_needs(job: Job, offers: frozenset[Capability], catalog: Catalog) -> None:
    if lacking := sorted(need.value for need in job.algo.needs - offers):
        cause = f"it needs {' and '.join(lacking)}"
        raise _refusal(job, cause, fitting_algorithms(catalog, offers))


def _passing_algorithms(job: Job, task: Task, catalog: Catalog) -> list[str]:
    """The algorithms that pass the same checks with their default settings."""
    passing = []
    for option, kind in fitting_algorithms(catalog, task.offers).items():
        try:
            algorithm = load_settings(catalog.file("algo", option), kind, option)
            if not _takes_its_actions(algorithm, task):
                continue
            job.protocol.check(task, algorithm)
            algorithm.check(task, job.welfare)
        except UserError:
            continue
        passing.append(option)
    return passing


def _refusal(job: Job, cause: str, fitting: Iterable[str]) -> NotApplicableError:
    algo, env = job.components["algo"].option, job.components["env"].option
    others = ", ".join(option for option in fitting if option != algo) or "none"
    error = NotApplicableError(f"algo={algo} cannot run on env={env}: {cause}. These fit: {others}")
    error.add_note(cause)
    return error
