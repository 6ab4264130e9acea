"""Trials across this machine's cores, in threads or in processes that never outlive the command."""

import contextlib
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from morlrun.errors import StorageError
from morlrun.limits import SINGLE_THREADED, free_memory
from morlrun.optimum.bound import Bound
from morlrun.runner.listener import ProgressListener
from morlrun.runner.tasks import Tasks
from morlrun.runner.trial import Trial

WORKER_BYTES = 400e6
"""A process that has imported numba and torch."""

_WATCH_SECONDS = 0.1
# The first may fill the cache of compiled code, or finish from a checkpoint.
_MEASURING_ATTEMPTS = 2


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


_spare_workers: ContextVar[deque[WorkerProcess] | None] = ContextVar("spare_workers", default=None)


@contextlib.contextmanager
def reusing_workers() -> Iterator[deque[WorkerProcess]]:
    """Within the block, pools hand their idle workers on, which saves importing torch again."""
    if (outer := _spare_workers.get()) is not None:
        yield outer
        return
    workers: deque[WorkerProcess] = deque()
    earlier = _spare_workers.set(workers)
    try:
        yield workers
    finally:
        _spare_workers.reset(earlier)
        while workers:
            workers.pop().close()


class _Stopped(BaseException):
    """Unwinds a training once the command is stopping."""


class Pool:
    """One thread for each core. A thread hands a learner that holds the GIL to another process.

    Fewer trials run at once where memory would not hold one for each thread.
    """

    def __init__(
        self, trials: Sequence[Trial], threads: int, tasks: Tasks, listener: ProgressListener
    ):
        self._queue = deque(trials)
        self._size = min(threads, len(trials))
        self._tasks, self._listener = tasks, listener
        self._stopping = threading.Event()
        self._errors: list[BaseException] = []
        self._busy_workers: set[WorkerProcess] = set()
        self._free, self._reserved = free_memory(), list[float]()
        self._released = threading.Condition()

    def run(self) -> None:
        with reusing_workers() as self._idle_workers:
            self._run_threads()

    def _run_threads(self) -> None:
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
            for worker in list(self._busy_workers):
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

        if trial.is_done():  # by another command that shares the folder
            return
        task = self._tasks.task(trial.job, trial.key)
        bound = self._tasks.bound(trial.job, trial.key, report)
        needs_process = self._size > 1 and not trial.job.source and trial.job.algo.holds_gil(task)
        if not (needs_process or trial.measured):
            with self._reserving(trial.memory, report):
                trial.run(task, bound, report)
            return
        overhead = WORKER_BYTES + self._tasks.size(trial.job, trial.key)
        with self._reserving(trial.memory + overhead, report):
            try:
                self._run_in_worker(trial, bound, report)
            except ChildProcessError:
                report()  # A worker that was killed to stop the command has not failed.
                raise

    @contextlib.contextmanager
    def _reserving(self, needed: float, tick: Callable[[], None]) -> Iterator[None]:
        """Wait until it fits beside the running trials, or is alone."""
        with self._released:
            while self._reserved and sum(self._reserved) + needed > self._free:
                self._released.wait(_WATCH_SECONDS)
                tick()
            self._reserved.append(needed)
        try:
            yield
        finally:
            with self._released:
                self._reserved.remove(needed)
                self._released.notify_all()

    def _run_in_worker(
        self, trial: Trial, bound: Bound | None, report: Callable[[float], None]
    ) -> None:
        for _ in range(_MEASURING_ATTEMPTS if trial.measured else 1):
            worker = WorkerProcess() if trial.measured else self._any_worker()
            self._busy_workers.add(worker)
            worker.run(trial, bound, report)
            self._busy_workers.remove(worker)
            if trial.measured:
                worker.close()
            else:
                self._idle_workers.append(worker)
            if trial.has_ended():
                return

    def _any_worker(self) -> WorkerProcess:
        with contextlib.suppress(IndexError):
            while True:
                if (worker := self._idle_workers.pop()).is_alive():
                    return worker
        return WorkerProcess()
