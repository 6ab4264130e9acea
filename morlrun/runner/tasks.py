"""Tasks and bounds, built once for a command."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from morlrun.config.job import Job
from morlrun.envs.base import Task
from morlrun.limits import memory_requests
from morlrun.optimum.bound import Bound, best_possible
from morlrun.sharing import Recent
from morlrun.store.run_folder import TrialKey

_TASKS_KEPT = 6
_BOUNDS_KEPT = 100_000


def _task_key(job: Job, key: TrialKey) -> Hashable:
    env = job.cases[key.case][1]
    return type(env), repr(env), job.inputs, key.seed if env.seeded else None


class Checked(NamedTuple):
    notes: list[str]
    """What the tasks say about their input."""
    memory: float
    """The bytes that training and evaluating one seed asked for."""


class Tasks:
    def __init__(self) -> None:
        self._tasks = Recent[Task]()
        self._bounds = Recent[Bound | None]()
        self._sizes: dict[Hashable, float] = {}
        self.checked: dict[Hashable, Checked] = {}

    def task(self, job: Job, key: TrialKey) -> Task:
        def build() -> Task:
            with memory_requests() as requests:
                task = job.build_task(key)
            self._sizes[_task_key(job, key)] = sum(requests)
            return task

        return self._tasks.get(_task_key(job, key), build, _TASKS_KEPT)

    def size(self, job: Job, key: TrialKey) -> float:
        """The bytes that building the task asked for, once it has been built."""
        return self._sizes[_task_key(job, key)]

    def bound(self, job: Job, key: TrialKey, tick: Callable[[], None]) -> Bound | None:
        cached_as = (_task_key(job, key), type(job.welfare), repr(job.welfare))
        return self._bounds.get(
            cached_as, lambda: best_possible(self.task(job, key), job.welfare, tick), _BOUNDS_KEPT
        )
