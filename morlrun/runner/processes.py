"""Worker processes, for learners that hold the GIL. None outlives its command."""

import contextlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import psutil

from morlrun.errors import StorageError
from morlrun.limits import SINGLE_THREADED
from morlrun.optimum.bound import Bound
from morlrun.runner.tasks import Tasks
from morlrun.runner.trial import Trial

_WATCH_SECONDS = 0.1


def exit_with(parent: int) -> None:
    """End this process when that one ends, even by SIGKILL."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def block_interrupts() -> None:
    """Leave Ctrl-C to the main thread. Processes started from this thread inherit the block."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _serve(connection: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(parent)
    tasks = Tasks()

    def run(trial: Trial, bound: Bound | None) -> None:
        trial.run(tasks.task(trial.job, trial.key), bound, connection.send)

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            trial, bound = pickle.loads(connection.recv_bytes())
            try:
                trial.attempt(partial(run, trial, bound))
                connection.send(None)
            except StorageError as error:
                connection.send(error)


class WorkerProcess:
    """Runs trials one at a time. loky starts it without importing the caller's script again."""

    def __init__(self) -> None:
        from loky.backend import get_context

        context = get_context("loky")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(theirs, os.getpid()), env=SINGLE_THREADED, daemon=True
        )
        self._process.start()
        theirs.close()

    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def run(self, trial: Trial, bound: Bound | None, report: Callable[[float], None]) -> None:
        import cloudpickle

        try:
            self._connection.send_bytes(cloudpickle.dumps((trial, bound)))
            while (message := self._connection.recv()) is not None:
                if isinstance(message, StorageError):
                    raise message
                report(message)
        except (EOFError, ConnectionError):
            self._process.join()
            raise ChildProcessError(
                f"the worker ended with status {self._process.exitcode}; if memory ran out, "
                "lower threads"
            ) from None

    def close(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.is_alive():
                psutil.Process(self._process.pid).kill()
        self._process.join()
