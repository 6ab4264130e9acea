"""`morlrun front`: the returns that no policy improves on in every objective."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from morlrun.algos.base import Training
from morlrun.algos.planning.explore_plan import ExplorePlan
from morlrun.algos.planning.plan import Plan
from morlrun.arrays import FloatArray, NamedArrays
from morlrun.config.catalog import Catalog
from morlrun.config.job import Job
from morlrun.dp.induction import Tick
from morlrun.envs.base import Task
from morlrun.envs.count_model import CountedTask
from morlrun.envs.logged_task import LoggedTask
from morlrun.envs.model import TabularTask, text_array, text_of
from morlrun.envs.replay_search import replay_search
from morlrun.errors import UserError
from morlrun.optimum.convex_front import convex_front
from morlrun.optimum.pareto_front import (
    MAX_HYPERVOLUME_OBJECTIVES,
    hypervolume,
    lorenz_undominated,
    pareto_front,
    undominated,
)
from morlrun.report.front import Front, front_picture, front_tables
from morlrun.report.rows import Row
from morlrun.runner.listener import ProgressListener
from morlrun.settings import Settings
from morlrun.store.run_folder import TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.studies.study import Findings, WelfareStudy, mean_return, own_settings

_MOST_REPLAYED_STEPS = 1_000_000
_DRAWN_WEIGHTS = 8


class FrontSettings(Settings):
    reference: float | list[float] | None = None
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0.001


class Found(NamedTuple):
    kind: Literal["exact", "convex", "found"]
    points: FloatArray
    error: float | None
    notes: list[str]


def front(catalog: Catalog, arguments: Sequence[str], listener: ProgressListener) -> Findings:
    settings, arguments = own_settings("front", FrontSettings, arguments)
    study = WelfareStudy(
        "front", catalog, arguments, listener, chosen=("weights", "welfare.weights")
    )
    job = study.job("welfare=utilitarian")
    study.check(job)
    for case in range(len(job.cases)):
        _reference(settings, study.tasks.task(job, TrialKey(job.seeds[0], case)))
    solvable = isinstance(job.algo, Plan | ExplorePlan)
    trained = [] if solvable else _train(study, job)

    fronts: list[Front] = []
    for key in job.trial_keys:
        task = study.tasks.task(job, key)
        if solvable:
            same = isinstance(job.algo, Plan) and not job.env.seeded
            source = key._replace(seed=job.seeds[0]) if same else key
            name = f"{job.run}-{source}-{settings.tolerance}"
            arrays = study.remembered(name, partial(_solve, study, job, key, settings.tolerance))
            kind, error, notes = text_of(arrays["about"])
            found = Found(kind, arrays["points"], error, notes)
        else:
            found = _among(trained, key, task)
        fronts.append(_described(job, key, task, found, _reference(settings, task)))

    labels = job.env.labels()
    rows = [row for each in fronts for row in _rows(each, labels)]
    title = f"Front: {study.title(job)}"
    tables, picture = front_tables(title, fronts, labels), front_picture(title, fronts, labels)
    return study.finish(rows, tables, picture, fronts=[each.summary for each in fronts])


def _reference(settings: FrontSettings, task: Task) -> FloatArray | None:
    if settings.reference is None:
        return None
    count = len(task.objectives)
    if isinstance(settings.reference, list) and len(settings.reference) != count:
        raise UserError(
            f"reference={settings.reference} does not fit; give one number, or one for each of "
            f"{', '.join(task.objectives)}"
        )
    if count > MAX_HYPERVOLUME_OBJECTIVES:
        raise UserError(
            f"a hypervolume takes at most {MAX_HYPERVOLUME_OBJECTIVES} objectives; drop reference"
        )
    return np.full(count, settings.reference)


def _solve(study: WelfareStudy, job: Job, key: TrialKey, tolerance: float) -> NamedArrays:
    task, notes = study.tasks.task(job, key), list[str]()
    tick = partial(study.tick, f"finding the front of seed {key.seed}")
    if isinstance(job.algo, ExplorePlan):
        task, notes = learned_model(job.algo, task, key.seed, tick)
    if isinstance(task, LoggedTask):
        notes = ["This is the front of the model fitted to the log, with its caution."]
    assert isinstance(task, TabularTask)
    found = _of_model(task, tolerance, tick)
    about = [found.kind, found.error, [*found.notes, *notes]]
    return {"points": found.points, "about": text_array(about)}


def learned_model(
    algo: ExplorePlan, task: Task, seed: int, tick: Tick
) -> tuple[TabularTask, list[str]]:
    """The model that stepping the task finds, and notes on how far it can be trusted."""
    rng = random_stream(seed, Stream.TRAINING)
    if searched := replay_search(task, rng, algo.steps or _MOST_REPLAYED_STEPS, tick):
        model, steps = searched
        return model, [f"{steps:,} steps tried every action in every state, and showed no chance."]
    training = _Ticking(seed, tick)
    counts = algo.explore(task, training).counts
    tries = counts.states.tries[counts.states.legal]
    coverage = (
        f"Every action was tried at least {tries.min():,} times in every state seen."
        if tries.all()
        else f"{np.sum(tries == 0):,} actions were never tried; more steps may find more points."
    )
    learned = f"This is the front of the model learned from {training.env_steps:,} steps."
    return CountedTask(counts), [learned, coverage]


class _Ticking(Training):
    def __init__(self, seed: int, tick: Tick) -> None:
        super().__init__(seed)
        self._tick = tick

    def advance(self, env_steps: int, share_done: float) -> None:
        super().advance(env_steps, share_done)
        self._tick()


def _of_model(task: TabularTask, tolerance: float, tick: Tick) -> Found:
    if task.certain and (points := pareto_front(task, tick)) is not None:
        return Found("exact", points, 0.0, [])
    why = "The exact front is too large" if task.certain else "The task involves chance"
    note = f"{why}, so this is the convex front of mean returns."
    return Found("convex", *convex_front(task, tolerance, tick), [note])


def _train(study: WelfareStudy, job: Job) -> list[Job]:
    """Runs for each objective alone, for all alike, and for some weights between."""
    width = len(study.tasks.task(job, job.trial_keys[0]).objectives)
    drawn = np.random.default_rng(0).dirichlet(np.ones(width), _DRAWN_WEIGHTS)
    every = np.unique(
        np.vstack([np.eye(width) + 0.01, np.ones(width), drawn + 0.01]).round(2), axis=0
    )
    return study.run(
        [study.job("welfare=utilitarian", f"welfare.weights={w.tolist()}") for w in every]
    )


def _among(jobs: Sequence[Job], key: TrialKey, task: Task) -> Found:
    points = np.array([mean_return(job, task.objectives, key) for job in jobs])
    note = (
        f"These are the best mean returns of {len(jobs)} runs, each trained for a weighted sum. "
        "Nothing is proven about the points that they missed."
    )
    return Found("found", points[undominated(points)], None, [note])


def _described(
    job: Job, key: TrialKey, task: Task, found: Found, reference: FloatArray | None
) -> Front:
    points = found.points[np.lexsort(found.points.T[::-1])]
    lorenz, notes = (
        lorenz_undominated(points),
        [*found.notes, *(f"{n[0].upper()}{n[1:]}." for n in task.notes)],
    )
    identity = {"seed": key.seed, **job.cases[key.case][0]}
    summary = {**identity, "front": found.kind, "error": found.error, "points": len(points)}
    summary["lorenz"] = int(lorenz.sum())
    if reference is not None:
        volume = hypervolume(points, reference)
        summary |= {"hypervolume": volume.value, "hypervolume_exact": volume.exact}
    return Front(identity, task.objectives, points, lorenz, summary, notes)


def _rows(front: Front, labels: Sequence[str]) -> list[Row]:
    names = [f"return_{name}" for name in front.objectives]
    shared = {"front": front.summary["front"]} | ({"labels": "; ".join(labels)} if labels else {})
    return [
        {**front.identity, **dict(zip(names, point, strict=True)), "lorenz": lorenz, **shared}
        for point, lorenz in zip(front.points.tolist(), front.lorenz.tolist(), strict=True)
    ]
