"""`morlrun tune`, and the same search for every method of an experiment."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from omegaconf import OmegaConf

from morlrun.config.catalog import Catalog
from morlrun.config.job import Job
from morlrun.config.job_list import JobList, make_job_list
from morlrun.config.sweep import with_algo_settings
from morlrun.errors import MissingDataError, NotApplicableError, UserError
from morlrun.files import without_folders
from morlrun.report.layout import Tuning
from morlrun.report.markup import csv_text
from morlrun.report.names import report_names
from morlrun.report.rows import Row, as_cell
from morlrun.report.tuning import fresh_seeds_table, search_picture, winner_table
from morlrun.runner.execute import Outcome
from morlrun.runner.listener import ProgressListener
from morlrun.runner.pool import reusing_workers
from morlrun.store.out_files import prepare_out, write_files
from morlrun.studies.search import Search, tuning_seeds
from morlrun.studies.search_space import (
    Space,
    current_values,
    default_space,
    given_space,
    split_ranges,
)
from morlrun.studies.study import Findings, JobsFailedError, Study, own_settings
from morlrun.text import one_line

_TRIALS_FILE = "trials.csv"
_TUNED = "tuned"
_OWN_COLUMNS = (
    "label",
    "job",
    "trial",
    "status",
    "seeds",
    "env_steps",
    "winner",
    "problem",
    "labels",
)


class TuneSettings(Tuning):
    first_trial: dict[str, Any] | None = None


def tune(catalog: Catalog, arguments: Sequence[str], listener: ProgressListener) -> Findings:
    settings, arguments = own_settings("tune", TuneSettings, arguments)
    study = Study("tune", catalog, listener, _TRIALS_FILE)
    search = _read_search(study, settings, arguments)
    defaults, out = search.job, study.folder()
    prepare_out(out / _TUNED, [f"{name}.yaml" for name in _tuned_names(defaults)])

    with reusing_workers():
        tuned = search.run()
        files = _tuned_files(study.catalog, tuned, study.title(tuned))
        write_files(out / _TUNED, files)
        changed = tuned.components["algo"].values != defaults.components["algo"].values
        compared = {"defaults": defaults, "winner": tuned if changed else defaults}
        outcome = study.attempt(list(compared.values()), out, listener)
    findings = _findings(study, search, compared, outcome)
    # Only on the screen, since it names a folder.
    findings.tables[-1].notes += _how_to_use(study, search, findings.details["scores"])

    if problems := _problems(compared["winner"], outcome):
        raise JobsFailedError([*problems, f"the search is in {out / _TRIALS_FILE}"], out)
    return replace(findings, files=[*findings.files, *(f"{_TUNED}/{name}" for name in files)])


def tuned_experiment(job_list: JobList, listener: ProgressListener) -> JobList:
    """Its jobs, each with the settings that the experiment's search found for it."""
    assert job_list.experiment and job_list.experiment.layout.tune
    layout, tuning = job_list.experiment.layout, job_list.experiment.layout.tune
    study = Study("tune", job_list.catalog, listener, _TRIALS_FILE)
    study.template, study.files = job_list, [_TRIALS_FILE, *report_names(layout)]
    reported = sorted({seed for job in job_list.jobs for seed in job.seeds})
    _require_other_seeds(tuning, reported)
    searches: dict[int, Search] = {}
    for index, job in enumerate(job_list.jobs):
        if space := default_space(job, job_list.catalog):
            try:
                searches[index] = Search(study, job, space, tuning, {})
            except (NotApplicableError, MissingDataError):
                continue  # The experiment's table gives the reason.
        else:
            listener.note(f"not tuned: {job.label} ({_why_no_space(job, job_list.catalog)})")

    with reusing_workers():
        tuned = {index: search.run() for index, search in searches.items()}
    rows = [
        {"label": search.job.label, "job": study.title(search.job), **row}
        for search in searches.values()
        for row in _rows(search)
    ]
    write_files(study.folder(), {_TRIALS_FILE: csv_text(rows)})
    jobs = [tuned.get(index, job) for index, job in enumerate(job_list.jobs)]
    where = {"out": study.folder()}
    return replace(
        job_list, jobs=[replace(j, options=j.options.model_copy(update=where)) for j in jobs]
    )


def _read_search(study: Study, settings: TuneSettings, arguments: Sequence[str]) -> Search:
    """Check the whole command. Nothing is written yet."""
    ranges, fixed = split_ranges(arguments)
    if any(argument.lstrip("+").startswith("experiment=") for argument in fixed):
        raise UserError(
            "tune takes one algorithm; to give every method of an experiment the same search, "
            "run: morlrun experiment=NAME tune.trials=40"
        )
    study.template = make_job_list(study.catalog, fixed, multirun=False)
    study.catalog = study.template.catalog  # with any hydra.searchpath
    job, *others = study.template.jobs
    if others:
        raise UserError("tune takes one algorithm and one task at a time; drop the sweep")
    _require_other_seeds(settings, job.seeds)
    if job.given.get("protocol.split") == "test":
        raise UserError(
            "tuning never sees the test users, and its last step scores them anyway; "
            "drop protocol.split"
        )
    space = given_space(job, ranges, study.catalog) if ranges else default_space(job, study.catalog)
    if not space:
        raise UserError(
            f"there is nothing to search: {_why_no_space(job, study.catalog)}; give a range, "
            "as 'KEY=interval(0,1)'"
        )
    if settings.first_trial is not None:
        first = _first_changes(study.catalog, job, space, settings.first_trial)
        return Search(study, job, space, settings, first)
    current = current_values(job, space)
    excluded = ranges and any(each.drawn_as(current[path]) is None for path, each in space.items())
    return Search(study, job, space, settings, None if excluded else {})


def _require_other_seeds(tuning: Tuning, reported: Sequence[int]) -> None:
    if shared := set(tuning_seeds(tuning)) & set(reported):
        raise UserError(
            f"seed {min(shared)} would be both tuned on and reported; move the tuning seeds with "
            f"tuning_seed={max(reported) + 1}, or the reported ones with seed"
        )


def _why_no_space(job: Job, catalog: Catalog) -> str:
    option = job.components["algo"].option
    if option in catalog.options("search"):
        return f"search/{option}.yaml names no setting that is left free"
    return f"algo={option} has no file search/{option}.yaml"


def _first_changes(
    catalog: Catalog, job: Job, space: Space, written: Mapping[str, Any]
) -> dict[str, Any]:
    changes = {f"algo.{name.removeprefix('algo.')}": value for name, value in written.items()}
    if unsearched := sorted(changes.keys() - space.keys()):
        raise UserError(
            f"first_trial sets {unsearched[0]}, which is not searched; give it a range, or choose "
            f"from: {', '.join(path.removeprefix('algo.') for path in space)}"
        )
    with_algo_settings(catalog, job, changes)
    return changes


def _tuned_names(job: Job) -> list[str]:
    """The file for the welfare is composed last, so without it a shipped one would win."""
    algo, env, welfare = (job.components[group].option for group in ("algo", "env", "welfare"))
    return [f"{algo}_{env}", f"{algo}_{env}_{welfare}"]


def _tuned_files(catalog: Catalog, job: Job, title: str) -> dict[str, str]:
    """Each hides any other file of its name, so it keeps that file's other keys."""
    settings = dict(job.unresolved["algo"])
    if settings["_target_"] == catalog.file("algo", job.components["algo"].option).get("_target_"):
        del settings["_target_"]
    names, files = _tuned_names(job), {}
    for name in names:
        hidden = catalog.file(_TUNED, name) if name in catalog.options(_TUNED) else {}
        header = ["@package _global_", one_line(f"{title}: {job.tuning}.")]
        header.append(f"Where {names[1]}.yaml applies, it beats {names[0]}.yaml.")
        body = OmegaConf.to_yaml(OmegaConf.create({**hidden, "algo": settings}))
        files[f"{name}.yaml"] = "".join(f"# {line}\n" for line in header) + body
    return files


def _column(path: str, search: Search) -> str:
    name = path.removeprefix("algo.")
    return path if name in (*_OWN_COLUMNS, search.tuning.metric) else name


def _rows(search: Search) -> list[Row]:
    winner, labelled = search.winner, any(trial.labels for trial in search.trials)
    return [
        {
            "trial": trial.number,
            **{_column(p, search): as_cell(v) for p, v in search.values(trial.changes).items()},
            "status": trial.status,
            search.tuning.metric: None if trial.status == "failed" else fmean(trial.scores),
            "seeds": len(trial.scores),
            "env_steps": trial.env_steps,
            "winner": trial is winner,
            "problem": without_folders(trial.problem),
            **({"labels": "; ".join(trial.labels)} if labelled else {}),
        }
        for trial in search.trials
    ]


def _problems(winner: Job, outcome: Outcome) -> list[str]:
    """Defaults that fail are not among them: that is a finding, and often the reason to tune."""
    results = next(run.results for run in outcome.runs if run.record.run == winner.run)
    if len(results) < len(winner.trial_keys):
        return [f"job failed: {failure}" for failure in outcome.failures]
    return [
        f"{winner}, seed {result.seed}: the score passes the proven bound beyond sampling error"
        for result in results
        if result.passes_bound
    ]


def _how_to_use(study: Study, search: Search, scores: Row) -> list[str]:
    if scores["gain_high"] < 0:
        mend = "more tuning_seeds" if search.tries_defaults else "ranges that hold the defaults"
        return [f"The winner is the worse of the two: keep the defaults, or search with {mend}."]
    folder = shlex.quote(str(study.folder()))
    notes = [f"To use the winner, add --config-dir {folder} after any other --config-dir."]
    primary = study.catalog.loader.repository.load_config(study.catalog.config_name)
    pinned = primary and OmegaConf.select(primary.config, "algo")
    if pinned:
        notes.append(
            f"{study.catalog.config_name}.yaml sets {', '.join(map(str, pinned))}, which may beat "
            "the tuned files; remove that from it first."
        )
    return notes


def _findings(
    study: Study, search: Search, compared: Mapping[str, Job], outcome: Outcome
) -> Findings:
    rows, metric, title = _rows(search), search.tuning.metric, study.title(search.job)
    settings = {
        name: {p.removeprefix("algo."): v for p, v in current_values(job, search.space).items()}
        for name, job in compared.items()
    }
    stored = {run.record.run: run for run in outcome.runs}
    runs = {name: stored[job.run] for name, job in compared.items()}
    scores, comparison = fresh_seeds_table(title, metric, runs, search.job.seeds)
    tables = [winner_table(title, settings, rows, search.scored_on), scores]
    labels = list(dict.fromkeys(label for trial in search.trials for label in trial.labels))
    picture = search_picture(title, metric, rows, search.scored_on, labels)
    return study.finish(rows, tables, picture, best=settings["winner"], scores=comparison)
