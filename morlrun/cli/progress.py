"""A progress bar on a terminal, and a line now and then in a log."""

import threading
import time
from pathlib import Path
from typing import Self

from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from morlrun.cli.terminal import console
from morlrun.errors import wants_tracebacks
from morlrun.runner.listener import ProgressListener, failure_of
from morlrun.runner.trial import Trial
from morlrun.text import one_line

_LOG_SECONDS = 30


class ProgressDisplay(ProgressListener):
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=5,
        )
        self._task = self._bar.add_task("")
        self._lock = threading.Lock()
        self._running: dict[Trial, float] = {}
        self._failed_runs: set[str] = set()
        self._ended = self._total = 0
        self._logged_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def note(self, text: str) -> None:
        self._console.print(one_line(text), soft_wrap=True)

    def started(self, out: Path, pending: int, reused: int) -> None:
        self._total = self._ended + pending
        stored = f", {reused} already stored" if reused else ""
        self.note(f"out={out}: {pending} to run{stored}")
        self._update()
        if self._console.is_terminal:
            self._bar.start()

    def progress(self, trial: Trial, share_done: float) -> None:
        with self._lock:
            self._running[trial] = min(max(share_done, 0.0), 1.0)
            self._update()

    def ended(self, trial: Trial) -> None:
        with self._lock:
            self._running.pop(trial, None)
            self._ended += 1
            self._update()
            if trial.job.run not in self._failed_runs and (failure := failure_of(trial)):
                self._failed_runs.add(trial.job.run)
                self.note(f"failed: {failure}")
                if failure.details and wants_tracebacks():
                    for line in Path(failure.details).read_text("utf-8").splitlines():
                        self._console.print(line, soft_wrap=True)

    def _update(self) -> None:
        description = f"{self._ended} of {self._total} done"
        completed = self._ended + sum(self._running.values())
        self._bar.update(
            self._task, description=description, completed=completed, total=self._total
        )
        if not self._console.is_terminal and time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            self.note(description)
