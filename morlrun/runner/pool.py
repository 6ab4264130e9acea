"""Trials across this machine's cores, in threads or in processes that never outlive the command."""

import contextlib
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from morlrun.errors import StorageError
from morlrun.limits import SINGLE_THREADED
from morlrun.optimum.bound import Bound
from morlrun.runner.listener import ProgressListener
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


class _Stopped(BaseException):
    """Unwinds a training once the command is stopping."""


class Pool:
    """One thread for each core. A thread hands a learner that holds the GIL to its own process."""

    def __init__(
        self, trials: Sequence[Trial], threads: int, tasks: Tasks, listener: ProgressListener
    ):
        self._queue = deque(trials)
        self._size = min(threads, len(trials))
        self._tasks, self._listener = tasks, listener
        self._stopping = threading.Event()
        self._errors: list[BaseException] = []
        self._workers: dict[int, WorkerProcess] = {}

    def run(self) -> None:
        # Daemons, so that Ctrl-C need not wait for a compilation or an evaluation.
        threads = [threading.Thread(target=self._drain, daemon=True) for _ in range(self._size)]
        try:
            with threadpool_limits(1):
                for thread in threads:
                    thread.start()
                for thread in threads:
                    while thread.is_alive() and not self._errors:
                        thread.join(0.1)
        finally:
            self._stopping.set()
            for worker in list(self._workers.values()):
                worker.close()
        if self._errors:
            # A thread that is still writing must finish or clean up before the command ends.
            for thread in threads:
                thread.join()
            raise self._errors[0]

    def _drain(self) -> None:
        block_interrupts()
        try:
            while not self._stopping.is_set() and (trial := self._next()):
                trial.attempt(partial(self._run, trial))
                self._listener.ended(trial)
        except _Stopped:
            pass
        except BaseException as error:
            self._errors.append(error)

    def _next(self) -> Trial | None:
        try:
            return self._queue.popleft()
        except IndexError:
            return None

    def _run(self, trial: Trial) -> None:
        def report(share_done: float = 0.0) -> None:
            if self._stopping.is_set():
                raise _Stopped
            self._listener.progress(trial, share_done)

        if trial.folder.is_finished(trial.key):  # by another command that shares the folder
            return
        task = self._tasks.task(trial.job, trial.key)
        bound = self._tasks.bound(trial.job, trial.key, report)
        if self._size == 1 or trial.job.source or not trial.job.algo.holds_gil(task):
            trial.run(task, bound, report)
            return
        try:
            self._own_worker().run(trial, bound, report)
        except ChildProcessError:
            report()  # A worker that was killed to stop the command has not failed.
            raise

    def _own_worker(self) -> WorkerProcess:
        thread = threading.get_ident()
        if thread not in self._workers or not self._workers[thread].is_alive():
            self._workers[thread] = WorkerProcess()
        return self._workers[thread]
