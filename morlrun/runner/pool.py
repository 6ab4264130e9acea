"""Trials across this machine's cores."""

import threading
from collections import deque
from collections.abc import Sequence
from functools import partial

from threadpoolctl import threadpool_limits

from morlrun.runner.listener import ProgressListener
from morlrun.runner.processes import WorkerProcess, block_interrupts
from morlrun.runner.tasks import Tasks
from morlrun.runner.trial import Trial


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
