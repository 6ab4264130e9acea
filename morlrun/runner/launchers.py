"""Jobs through a Hydra launcher. Each stores its own results; this process watches the files."""

import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from morlrun.config.job_list import JobList
from morlrun.config.overrides import Override
from morlrun.errors import StorageError, UserError
from morlrun.limits import usable_cores
from morlrun.runner.listener import ProgressListener
from morlrun.runner.pool import Pool, block_interrupts, exit_with, kill
from morlrun.runner.tasks import Tasks
from morlrun.runner.trial import Trial

_PLUGINS = {"joblib": "hydra-joblib-launcher", "submitit": "hydra-submitit-launcher"}


@dataclass(frozen=True)
class _JobRunner:
    """What the launcher calls in each worker."""

    jobs: bytes  # Unpickled only once `import_paths` can find users' own classes.
    import_paths: list[str]
    threads: int | None
    parent: int | None  # None on a cluster

    def __call__(self, config: DictConfig) -> None:
        import cloudpickle

        if self.parent is None:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would ignore `scancel`
        elif self.parent != os.getpid():
            exit_with(self.parent)
        sys.path += [path for path in self.import_paths if path not in sys.path]
        trials = cloudpickle.loads(cloudpickle.loads(self.jobs)[config.job_index])
        allotted = min(usable_cores(), int(os.environ.get("SLURM_CPUS_ON_NODE", usable_cores())))
        Pool(trials, self.threads or allotted, Tasks(), ProgressListener()).run()


class Launcher:
    """Creating one checks the launcher's settings."""

    def __init__(self, job_list: JobList) -> None:
        self._job_list = job_list
        chosen = next(a for a in job_list.launcher if a.lstrip("+").startswith("hydra/launcher="))
        override = Override.parse(chosen, may_sweep=False)
        available = job_list.catalog.options("hydra/launcher")
        plugin = _PLUGINS.get(override.text.partition("_")[0])
        if plugin and not any(name.startswith(override.text[:6]) for name in available):
            raise UserError(f"{chosen} needs its plug-in; run: pip install {plugin}")
        override.options(available)
        self._config = job_list.catalog.hydra_config(job_list.launcher, RunMode.MULTIRUN)
        self._config.hydra.job.name = "morlrun"
        self._on_slurm = "Slurm" in self._config.hydra.launcher._target_

    def run(self, trials: Sequence[Trial], out: Path, listener: ProgressListener) -> None:
        folder = out.absolute() / "launcher" / secrets.token_hex(4)
        self._config.hydra.sweep.dir = str(folder)
        jobs: dict[str, list[Trial]] = {}
        for trial in trials:
            jobs.setdefault(trial.job.run, []).append(trial)
        errors: list[BaseException] = []

        def launch() -> None:
            block_interrupts()
            try:
                self._launch(list(jobs.values()))
            except Exception as error:
                errors.append(error)

        earlier_children = set(psutil.Process().children(recursive=True))
        thread = threading.Thread(target=launch, daemon=True)
        thread.start()
        try:
            _watch(thread, trials, listener)
        except BaseException:
            if self._on_slurm:
                _cancel_slurm_jobs(folder)
            kill(set(psutil.Process().children(recursive=True)) - earlier_children)
            raise
        for error in errors:
            if isinstance(error, StorageError):
                raise error
            listener.note(f"the launcher failed ({error}); its logs are in {folder}")

    def _launch(self, jobs: list[list[Trial]]) -> None:
        import cloudpickle

        settings, threads = self._config.hydra.launcher, self._job_list.options.threads
        at_once = len(jobs)
        if not self._on_slurm:
            # Workers on this machine share its cores.
            most = max(1, usable_cores() // (threads or 1))
            if settings.get("n_jobs", 0) < 0:
                settings.n_jobs = most
            workers = min(len(jobs), settings.get("n_jobs") or most)
            threads = threads or max(1, usable_cores() // workers)
            # joblib queues jobs, whereas submitit_local starts all that it is given.
            at_once = len(jobs) if "n_jobs" in settings else workers
        runner = _JobRunner(
            cloudpickle.dumps([cloudpickle.dumps(trials) for trials in jobs]),
            list(sys.path),
            threads,
            None if self._on_slurm else os.getpid(),
        )
        context = HydraContext(self._job_list.catalog.loader, Callbacks())
        launcher: Any = Plugins.instance().instantiate_launcher(context, runner, self._config)
        indices = [[f"+job_index={index}"] for index in range(len(jobs))]
        for first in range(0, len(jobs), at_once):
            for returned in launcher.launch(indices[first : first + at_once], first):
                _ = returned.return_value  # raises what the worker raised


def _watch(thread: threading.Thread, trials: Sequence[Trial], listener: ProgressListener) -> None:
    waiting = list(trials)
    while waiting or thread.is_alive():
        thread.join(0.3)
        over = not thread.is_alive()
        ended = {
            t for t in waiting if over or t.folder.is_finished(t.key) or t.folder.failure(t.key)
        }
        for trial in waiting:
            if trial in ended:
                listener.ended(trial)
        waiting = [trial for trial in waiting if trial not in ended]


def _cancel_slurm_jobs(folder: Path) -> None:
    submitted = {path.name.partition("_")[0] for path in folder.rglob("*_submitted.pkl")}
    if submitted:
        subprocess.run(["scancel", *sorted(submitted)], check=False)
