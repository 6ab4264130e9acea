"""One seed of one case: train or load, evaluate, store."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from morlrun.algos.base import Policy
from morlrun.arrays import NamedArrays
from morlrun.compiled import compilations
from morlrun.config.job import Job
from morlrun.envs.base import Task
from morlrun.envs.model import TabularEnvironment, TabularTask
from morlrun.errors import DivergedError, StorageError, UserError
from morlrun.optimum.bound import Bound
from morlrun.protocols.floor import random_floor
from morlrun.protocols.scores import passes_bound, result_columns
from morlrun.runner.tensorboard_log import TensorBoardLog, events_folder
from morlrun.runner.training import StoredTraining
from morlrun.store.records import SeedRecord
from morlrun.store.run_folder import RunFolder, StoredFailure, TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.text import one_line


@dataclass(frozen=True, eq=False)
class Trial:
    job: Job
    key: TrialKey
    out: Path
    folder: RunFolder
    memory: float = 0.0
    """The bytes that it needs, beside its task."""
    measured: bool = False
    """Whether it records its peak memory, for which it needs a new process to itself."""

    def is_done(self) -> bool:
        if not self.folder.is_finished(self.key):
            return False
        return not self.measured or self.folder.result(self.key).peak_memory_mb is not None

    def has_ended(self) -> bool:
        return self.is_done() or self.folder.failure(self.key) is not None

    def run(self, task: Task, bound: Bound | None, report: Callable[[float], None]) -> None:
        job, key = self.job, self.key
        job.require_same_code()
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
                training.measure_memory()
                # Compiling, or resuming, would count what earlier commands left behind.
                alone = self.measured and not compilations and training.restored is None
                peak_memory_mb = training.peak_memory / 1e6 if alone else None
            else:
                arrays = job.source.folders[key].policy(key, task)
                trained = job.source.folders[key].result(key)
                policy = self._load(task, arrays)
                training.env_steps, training.curves = trained.env_steps, trained.curves
                training.figures = trained.figures
                earlier_seconds = train_seconds = trained.train_seconds
                peak_memory_mb = trained.peak_memory_mb
        _require_numbers(arrays)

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
            peak_memory_mb=peak_memory_mb,
            curves=training.curves,
        )
        self._require_same_inputs()
        self._store_model(task)
        self.folder.finish(result, arrays)

    def _require_same_inputs(self) -> None:
        """morlrun reads its files when it builds a task; other code may read them at any time."""
        groups = [group for group, component in self.job.components.items() if component.sources]
        try:
            self.job.require_same_inputs(g for g in groups if g != "env" or not self.job.has_model)
        except UserError:
            self.folder.clear_checkpoint(self.key)
            raise

    def _store_model(self, task: Task) -> None:
        env = self.job.cases[self.key.case][1]
        if not (isinstance(env, TabularEnvironment) and isinstance(task, TabularTask)):
            return
        if not self.folder.has_model(self.key, env.seeded) and (arrays := env.model_arrays(task)):
            self.folder.save_model(self.key, env.seeded, arrays)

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
            failure = StoredFailure(one_line(cause), isinstance(error, UserError))
            self.folder.save_failure(self.key, failure, _traceback())


def _traceback() -> str:
    """With each file named from its package on, since a failure file travels with its run."""
    text = traceback.format_exc()
    for folder in sorted({*sys.path, str(Path(__file__).parents[2])}, key=len, reverse=True):
        text = text.replace(f'File "{os.path.join(folder, "")}', 'File "')  # noqa: PTH118
    return text


def _require_numbers(arrays: NamedArrays) -> None:
    for name, array in arrays.items():
        if np.asarray(array).dtype.kind == "f" and np.isnan(array).any():
            raise DivergedError(f"training diverged: '{name}' holds NaN; lower the step size")
