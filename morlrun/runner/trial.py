"""One seed of one case: train or load, evaluate, store."""

import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from morlrun.algos.base import Policy
from morlrun.arrays import NamedArrays
from morlrun.config.job import Job
from morlrun.envs.base import Task
from morlrun.errors import DivergedError, StorageError, UserError
from morlrun.optimum.bound import Bound
from morlrun.protocols.floor import random_floor
from morlrun.protocols.scores import passes_bound, result_columns
from morlrun.runner.training import StoredTraining, TensorBoardLog, events_folder
from morlrun.store.records import SeedRecord
from morlrun.store.run_folder import RunFolder, TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.text import one_line


@dataclass(frozen=True, eq=False)
class Trial:
    job: Job
    key: TrialKey
    out: Path
    folder: RunFolder

    def run(self, task: Task, bound: Bound | None, report: Callable[[float], None]) -> None:
        job, key = self.job, self.key
        with ExitStack() as cleanup:
            add_point = None
            if job.options.tensorboard:
                log = TensorBoardLog(events_folder(self.out, self.folder, key))
                cleanup.callback(log.close)
                add_point = log.add
            training = StoredTraining(
                self.folder, key, job.device, job.options.checkpoint_seconds, report, add_point
            )
            if job.source is None:
                policy = job.algo.train(task, job.welfare, training)
                arrays, train_seconds = policy.arrays(), training.seconds
                earlier_seconds = 0.0
            else:
                arrays = job.source.folders[key].policy(key, task)
                trained = job.source.folders[key].result(key)
                policy = self._load(task, arrays)
                training.env_steps, training.curves = trained.env_steps, trained.curves
                training.figures = trained.figures
                earlier_seconds = train_seconds = trained.train_seconds
        _require_numbers(arrays)
        training.measure_memory()

        def fresh_copy(on: Task = task) -> Policy:
            return self._load(on, arrays)

        rng = random_stream(key.seed, Stream.EVALUATION)
        evaluation = job.protocol.evaluate(task, policy, fresh_copy, rng)
        result = SeedRecord(
            seed=key.seed,
            case=key.case,
            columns=result_columns(task, job.welfare, evaluation, bound),
            figures=training.figures,
            env_steps=training.env_steps,
            passes_bound=evaluation.estimates is None
            and passes_bound(task, job.welfare.value(evaluation.returns), bound),
            floor=random_floor(task, job.welfare, job.protocol),
            train_seconds=train_seconds,
            seconds=earlier_seconds + training.seconds,
            peak_memory_mb=training.peak_memory / 1e6,
            curves=training.curves,
        )
        self.folder.finish(result, arrays)

    def _load(self, task: Task, arrays: NamedArrays) -> Policy:
        copies = {name: np.array(array) for name, array in arrays.items()}
        return self.job.algo.load(task, self.job.acting_welfare, copies)

    def attempt(self, work: Callable[[], None]) -> None:
        """Do the work and store its failure. Only a storage error, as on a full disk, is raised."""
        try:
            work()
        except StorageError:
            raise
        except Exception as error:
            expected = isinstance(error, UserError | DivergedError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            self.folder.save_failure(self.key, one_line(cause), traceback.format_exc())


def _require_numbers(arrays: NamedArrays) -> None:
    for name, array in arrays.items():
        if np.asarray(array).dtype.kind == "f" and np.isnan(array).any():
            raise DivergedError(f"training diverged: '{name}' holds NaN; lower the step size")
