"""Jobs through a Hydra launcher. Each stores its own results; this process watches the files."""

import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from morlrun.config.job_list import JobList
from morlrun.config.overrides import quoted
from morlrun.errors import StorageError
from morlrun.files import without_folders
from morlrun.limits import free_memory, usable_cores
from morlrun.runner.listener import ProgressListener
from morlrun.runner.pool import WORKER_BYTES, Pool, block_interrupts, exit_with, kill
from morlrun.runner.tasks import Tasks
from morlrun.runner.trial import Trial
from morlrun.text import one_line

_POLL_SECONDS = 0.3


@dataclass(frozen=True)
class _JobRunner:
    """What the launcher calls in each worker."""

    jobs: list[bytes]  # Unpickled only once `import_paths` can find users' own classes.
    import_paths: list[str]
    threads: int | None
    parent: int | None  # None on a cluster
    folder: Path

    def __call__(self, config: DictConfig) -> None:
        import cloudpickle

        self.start_mark(config.job_index).touch()
        if self.parent is None:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would ignore `scancel`
        elif self.parent != os.getpid():
            exit_with(self.parent)
        sys.path += [path for path in self.import_paths if path not in sys.path]
        trials = cloudpickle.loads(self.jobs[config.job_index])
        allotted = min(usable_cores(), int(os.environ.get("SLURM_CPUS_ON_NODE", usable_cores())))
        Pool(trials, self.threads or allotted, Tasks(), ProgressListener()).run()

    def start_mark(self, index: int) -> Path:
        return self.folder / f"{index}.started"


class Launch:
    """One command's trials, handed over job by job. A worker that dies fails only its own job."""

    def __init__(self, job_list: JobList, trials: Sequence[Trial], out: Path) -> None:
        self._job_list, self._trials = job_list, trials
        self._folder = out.absolute() / "launcher" / secrets.token_hex(4)
        self._stopping = threading.Event()
        self._errors: list[Exception] = []
        by_run: dict[str, list[Trial]] = {}
        for trial in trials:
            by_run.setdefault(trial.job.run, []).append(trial)
        self._jobs = list(by_run.values())

    def run(self, listener: ProgressListener) -> None:
        earlier_children = set(psutil.Process().children(recursive=True))
        thread = threading.Thread(target=self._launch_all, daemon=True)
        thread.start()
        try:
            _watch(thread, self._trials, listener)
        except BaseException:
            self._stopping.set()
            if self._job_list.hydra.on_slurm and (submitted := self._slurm_jobs()):
                arrays = {job.partition("_")[0] for job in submitted}
                subprocess.run(["scancel", *sorted(arrays)], check=False)
            kill(set(psutil.Process().children(recursive=True)) - earlier_children)
            raise
        finally:
            self._tidy()
        for error in self._errors:
            if isinstance(error, StorageError):
                raise error
        if self._errors and not all(trial.is_done() for trial in self._trials):
            cause = one_line(str(self._errors[0]))
            listener.note(f"the launcher failed ({cause}); its logs are in {self._folder}")

    def _config(self) -> DictConfig:
        hydra, job = self._job_list.hydra, self._job_list.jobs[0]
        # Each worker composes again from these overrides, and writes where they say.
        folder = f"hydra.sweep.dir={quoted(str(self._folder))}"
        overrides = [*hydra.overrides, folder, "hydra.output_subdir=null"]
        config = self._job_list.catalog.hydra_config(overrides, RunMode.MULTIRUN)
        for path, value in (job.options.model_dump(mode="json") | job.given).items():
            OmegaConf.update(config, path, value, merge=False, force_add=True)  # for `${threads}`
        return config

    def _launch_all(self) -> None:
        import cloudpickle

        block_interrupts()
        try:
            hydra, config = self._job_list.hydra, self._config()
            workers, threads = len(self._jobs), self._job_list.options.threads
            if not hydra.on_slurm:
                workers, threads = self._share_machine(config.hydra.launcher)
            self._runner = _JobRunner(
                [cloudpickle.dumps(trials) for trials in self._jobs],
                list(sys.path),
                threads,
                None if hydra.on_slurm else os.getpid(),
                self._folder,
            )
            context = HydraContext(self._job_list.catalog.loader, Callbacks())
            self._plugin: Any = Plugins.instance().instantiate_launcher(
                context, self._runner, config
            )
            every = list(range(len(self._jobs)))
            if hydra.on_slurm:
                self._launch_array(every)
            elif hydra.launcher == "LocalLauncher":  # It starts at once all that it is given.
                with ThreadPoolExecutor(workers) as executor:
                    list(executor.map(self._launch, [[index] for index in every]))
            else:
                self._launch_queue(every)
        except Exception as error:
            self._errors.append(error)

    def _share_machine(self, settings: DictConfig) -> tuple[int, int]:
        """How many workers this machine takes, and the threads of each."""
        threads = self._job_list.options.threads
        seed_bytes = max(trial.memory for trial in self._trials)
        seeds_fit = max(1, int(free_memory() // (seed_bytes + WORKER_BYTES)))
        most = max(1, min(usable_cores(), seeds_fit) // (threads or 1))
        if "n_jobs" in settings:
            settings.n_jobs = most if settings.n_jobs < 0 else min(settings.n_jobs, seeds_fit)
        workers = min(len(self._jobs), settings.get("n_jobs") or most)
        return workers, max(1, min(threads or usable_cores() // workers, seeds_fit // workers))

    def _launch(self, indices: list[int]) -> bool:
        """Wait for these jobs, and say whether every worker returned."""
        if self._stopping.is_set():
            return True
        groups = self._job_list.hydra.overrides
        overrides = [[*groups, f"+job_index={index}"] for index in indices]
        try:
            returned = self._plugin.launch(overrides, indices[0])
        except Exception as error:
            self._errors.append(error)
            return False
        for each in returned:
            try:
                _ = each.return_value  # raises what the worker raised
            except Exception as error:
                self._errors.append(error)
        return True

    def _launch_queue(self, indices: list[int]) -> None:
        """One dead worker takes the whole queue down. Running alone shows which job it was."""
        while indices and not self._launch(indices):
            begun = [index for index in indices if self._runner.start_mark(index).exists()]
            if not begun:
                return
            for index in begun:
                if not all(trial.has_ended() for trial in self._jobs[index]):
                    self._launch([index])
            indices = [index for index in indices if index not in begun]

    def _launch_array(self, indices: list[int]) -> None:
        """The plug-in stops waiting at the first task that fails or times out."""
        from submitit import SlurmJob

        if self._launch(indices):
            return
        logs = self._folder / ".submitit" / "%j"
        for job in [SlurmJob[Any](logs, name) for name in self._slurm_jobs()]:
            while not job.done() and not all(trial.has_ended() for trial in self._trials):
                if self._stopping.wait(_POLL_SECONDS):
                    return

    def _slurm_jobs(self) -> list[str]:
        return [path.parent.name for path in self._folder.rglob("*_submitted.pkl")]

    def _tidy(self) -> None:
        """Leave only logs, without this machine's folders: `out` is for sharing."""
        for path in [path for path in self._folder.rglob("*") if path.is_file()]:
            with suppress(OSError):
                if path.suffix in (".pkl", ".started"):
                    path.unlink()
                else:
                    text = without_folders(path.read_text("utf-8", errors="replace"))
                    path.write_text(text, "utf-8")


def _watch(thread: threading.Thread, trials: Sequence[Trial], listener: ProgressListener) -> None:
    waiting = list(trials)
    while waiting or thread.is_alive():
        thread.join(_POLL_SECONDS)
        over = not thread.is_alive()
        ended = {trial for trial in waiting if over or trial.has_ended()}
        for trial in waiting:
            if trial in ended:
                listener.ended(trial)
        waiting = [trial for trial in waiting if trial not in ended]
