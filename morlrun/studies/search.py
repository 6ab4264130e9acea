"""The search for one job's settings: Optuna proposes, and the tuning seeds decide.

Trials run in batches of a fixed size, and every decision waits for its whole batch. So the search
depends on nothing but stored results: not on `threads`, nor on where an earlier command was killed.
"""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import optuna
from optuna.trial import TrialState

from morlrun.config.job import Job
from morlrun.config.overrides import suggestion
from morlrun.config.sweep import with_algo_settings
from morlrun.errors import UserError
from morlrun.report.layout import Tuning
from morlrun.runner.listener import ProgressListener, failure_of
from morlrun.runner.trial import Trial
from morlrun.store.records import SeedRecord
from morlrun.studies.search_space import Space, applicable, current_values
from morlrun.studies.study import JobsFailedError, Study, with_settings

BATCH = 8
TRIALS_FOLDER = ".tuning"
"""Within `out`. Reports pass it over, so that no tuning seed is taken for a result."""

_RUNG_SHARES = (0.25, 0.5, 1.0)
_KEPT_SHARE = 1 / 3


@dataclass(eq=False)
class SearchTrial:
    """One combination of settings, and its score on each tuning seed so far."""

    number: int
    changes: dict[str, Any]
    asked: optuna.Trial | None = None
    scores: list[float] = field(default_factory=list)
    env_steps: int = 0
    status: Literal["running", "finished", "stopped", "failed"] = "running"
    problem: str = ""
    labels: list[str] = field(default_factory=list)

    def fail(self, problem: str) -> None:
        self.status, self.problem = "failed", problem


def tuning_seeds(tuning: Tuning) -> tuple[int, ...]:
    return tuple(range(tuning.tuning_seed, tuning.tuning_seed + tuning.tuning_seeds))


def is_promising(score: float, rivals: Sequence[float]) -> bool:
    """Whether a trial goes on. `rivals` are all the scores on the same seeds, its own included."""
    rank = sum(rival >= score for rival in rivals)
    return rank <= math.ceil(_KEPT_SHARE * len(rivals)) or score == max(rivals)


class _Forwarder(ProgressListener):
    """Names the command's own `out`, which is the one to resume with."""

    def __init__(self, listener: ProgressListener, out: Path) -> None:
        self._listener, self._out = listener, out

    def note(self, text: str) -> None:
        self._listener.note(text)

    def started(self, out: Path, pending: int, reused: int) -> None:
        self._listener.started(self._out, pending, reused)

    def progress(self, trial: Trial, share_done: float) -> None:
        self._listener.progress(trial, share_done)

    def ended(self, trial: Trial) -> None:
        self._listener.ended(trial)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class Search:
    """`first` holds the changes of the first trial, which is never stopped. Creating a search
    checks it, and writes nothing."""

    def __init__(
        self, study: Study, job: Job, space: Space, tuning: Tuning, first: Mapping[str, Any] | None
    ) -> None:
        self.job, self.space, self.tuning = job, space, tuning
        self.seeds = tuning_seeds(tuning)
        self.trials: list[SearchTrial] = []
        self._study, self._first = study, first
        self.tries_defaults = first == {}
        study.check(job)
        self.holds_out = study.tasks.task(job, job.trial_keys[0]).population("test") is not None
        self._tuning_job = self._for_tuning(job)
        self._planned, self.size = self._plan()

    def _for_tuning(self, job: Job) -> Job:
        if self.holds_out:
            if "split" not in type(job.protocol).model_fields:
                raise UserError(
                    f"protocol={job.components['protocol'].option} cannot score the validation "
                    "users, and tuning must not see the test users; use protocol=default"
                )
            job = with_settings(job, "protocol", split="validation")
        return replace(job, tuning="tuning trial")

    def _plan(self) -> tuple[list[dict[str, Any]], int]:
        """The trials that need no sampler, and how many there are in all."""
        planned = [] if self._first is None else [dict(self._first)]
        axes = [each.every_value() or () for each in self.space.values()]
        if not 0 < math.prod(map(len, axes)) <= self.tuning.trials:
            return planned, self.tuning.trials
        grid = (dict(zip(self.space, values, strict=True)) for values in product(*axes))
        taken = [self.values(changes) for changes in planned]
        for changes in (applicable(self.space, point) for point in grid):
            if (values := self.values(changes)) not in taken:
                taken.append(values)
                planned.append(changes)
        return planned, min(len(planned), self.tuning.trials)

    def values(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Every searched setting, as a trial with these changes has it."""
        return current_values(self.job, self.space) | dict(changes)

    @property
    def scored_on(self) -> str:
        first, last = self.seeds[0], self.seeds[-1]
        seeds = f"seed {first}" if first == last else f"seeds {first} to {last}"
        return f"the validation users of {seeds}" if self.holds_out else seeds

    @property
    def winner(self) -> SearchTrial | None:
        """Of those that ran on every tuning seed. The earliest wins a tie."""
        finished = [trial for trial in self.trials if trial.status == "finished"]
        return max(finished, key=lambda trial: fmean(trial.scores), default=None)

    def run(self) -> Job:
        """The job with the winner's settings, on its own seeds, labelled as tuned."""
        with _quiet_optuna():
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=BATCH,
                multivariate=True,
                constant_liar=True,
                seed=self.tuning.tuning_seed,
            )
            history = optuna.create_study(direction="maximize", sampler=sampler)
        for start in range(0, self.size, BATCH):
            batch = [self._ask(history, n) for n in range(start, min(start + BATCH, self.size))]
            self.trials += batch
            self._race(batch)
            for trial in batch:
                self._tell(history, trial)
            self._say_progress()
        winner = self.winner or self._best_of_the_stopped()
        label = f"tuned, the best of {self.size} trials on {self.scored_on}"
        return replace(
            with_algo_settings(self._study.catalog, self.job, winner.changes), tuning=label
        )

    def _ask(self, history: optuna.Study, number: int) -> SearchTrial:
        if number < len(self._planned):
            return SearchTrial(number, self._planned[number])
        with _quiet_optuna():
            asked = history.ask({path: each.distribution for path, each in self.space.items()})
        values = {path: self.space[path].value(drawn) for path, drawn in asked.params.items()}
        return SearchTrial(number, applicable(self.space, values), asked)

    def _tell(self, history: optuna.Study, trial: SearchTrial) -> None:
        """The sampler ranks finished trials first, then stopped ones, and failed ones last."""
        if trial.asked is None:
            values = self.values(trial.changes)
            drawn = {path: each.drawn_as(values[path]) for path, each in self.space.items()}
            if trial.status == "finished" and None not in drawn.values():
                known = optuna.trial.create_trial(
                    params=drawn,
                    distributions={path: each.distribution for path, each in self.space.items()},
                    value=fmean(trial.scores),
                )
                history.add_trial(known)
        elif trial.status == "finished":
            history.tell(trial.asked, fmean(trial.scores))
        else:
            if trial.status == "stopped":
                trial.asked.report(fmean(trial.scores), step=len(trial.scores))
            history.tell(trial.asked, state=TrialState.PRUNED)

    def _race(self, batch: Sequence[SearchTrial]) -> None:
        """Run more and more seeds, and after each rung stop all but the best third."""
        shares = _RUNG_SHARES if self.tuning.prune else _RUNG_SHARES[-1:]
        for count in sorted({math.ceil(share * len(self.seeds)) for share in shares}):
            self._score([trial for trial in batch if trial.status == "running"], count)
            rivals = [fmean(t.scores[:count]) for t in self.trials if len(t.scores) >= count]
            for trial in batch:
                kept = trial.number == 0 and self._first is not None
                going = trial.status == "running" and not kept
                if going and not is_promising(fmean(trial.scores), rivals):
                    trial.status = "stopped"

    def _best_of_the_stopped(self) -> SearchTrial:
        """For a search whose every promising trial failed on a later seed."""
        stopped = [trial for trial in self.trials if trial.status == "stopped"]
        for trial in sorted(stopped, key=lambda t: (-len(t.scores), -fmean(t.scores))):
            self._score([trial], len(self.seeds))
            if trial.status == "finished":
                return trial
        problem = f"every trial of {self.job} failed; the first: {self.trials[0].problem}"
        if not self._folder.exists():
            raise UserError(problem)
        raise JobsFailedError([problem], self._folder)

    @property
    def _folder(self) -> Path:
        return self._study.folder() / TRIALS_FOLDER

    def _score(self, trials: Sequence[SearchTrial], count: int) -> None:
        """Bring these trials up to the first `count` tuning seeds."""
        jobs: dict[SearchTrial, Job] = {}
        for trial in trials:
            try:
                job = with_algo_settings(self._study.catalog, self._tuning_job, trial.changes)
                trial.labels = replace(job, tuning=self.job.tuning).labels()
                seeds = self.seeds[len(trial.scores) : count]
                job = replace(job, seeds=seeds, given=job.given | trial.changes)
                self._study.check(job)
                jobs[trial] = job
            except UserError as error:
                trial.fail(str(error))
        if not jobs:
            return
        listener = _Forwarder(self._study.listener, self._study.folder())
        outcome = self._study.attempt(list(jobs.values()), self._folder, listener)
        results = {run.record.run: run.results for run in outcome.runs}
        for trial, job in jobs.items():
            self._record(trial, job, results[job.run])

    def _record(self, trial: SearchTrial, job: Job, results: Sequence[SeedRecord]) -> None:
        trial.env_steps += sum(result.env_steps for result in results)
        for key in job.trial_keys:
            if failure := failure_of(Trial(job, key, self._folder, job.folder(self._folder))):
                trial.fail(f"seed {key.seed}: {failure.cause}")
                return
        for seed in job.seeds:
            cases = [self._metric(result) for result in results if result.seed == seed]
            if not all(map(math.isfinite, cases)):
                trial.fail(f"seed {seed}: {self.tuning.metric} has no value")
                return
            trial.scores.append(fmean(cases))
        if len(trial.scores) == len(self.seeds):
            trial.status = "finished"

    def _metric(self, result: SeedRecord) -> float:
        name, columns = self.tuning.metric, {**result.columns, **result.figures}
        if name not in columns:
            raise UserError(
                f"metric={name} is not a result of {self.job}{suggestion(name, columns)}; "
                f"choose from: {', '.join(columns)}"
            )
        return math.nan if (value := columns[name]) is None else float(value)

    def _say_progress(self) -> None:
        best = f", best {self.tuning.metric} {fmean(w.scores):.5g}" if (w := self.winner) else ""
        name = self.job.label or self.job.components["algo"].option
        self._study.listener.note(f"tuning {name}: {len(self.trials)} of {self.size} trials{best}")
