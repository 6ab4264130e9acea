"""Built tasks and their bounds, shared between the seeds and jobs of one command."""

from collections.abc import Callable, Hashable

from morlrun.config.job import Job
from morlrun.envs.base import Task
from morlrun.optimum.bound import Bound, best_possible
from morlrun.sharing import Recent
from morlrun.store.run_folder import TrialKey

_TASKS_KEPT = 6
_BOUNDS_KEPT = 100_000


def _task_key(job: Job, key: TrialKey) -> Hashable:
    env = job.cases[key.case][1]
    return type(env), repr(env), job.inputs, key.seed if env.seeded else None


class Tasks:
    def __init__(self) -> None:
        self._tasks = Recent[Task]()
        self._bounds = Recent[Bound | None]()

    def task(self, job: Job, key: TrialKey) -> Task:
        return self._tasks.get(_task_key(job, key), lambda: job.build_task(key), _TASKS_KEPT)

    def bound(self, job: Job, key: TrialKey, tick: Callable[[], None]) -> Bound | None:
        cached_as = (_task_key(job, key), type(job.welfare), repr(job.welfare))
        return self._bounds.get(
            cached_as, lambda: best_possible(self.task(job, key), job.welfare, tick), _BOUNDS_KEPT
        )
