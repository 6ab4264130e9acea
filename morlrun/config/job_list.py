"""A whole command, as the jobs to run and the way to run them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from morlrun.config.catalog import Catalog, allow_imports_from
from morlrun.config.hydra_settings import HydraSettings, split_hydra
from morlrun.config.job import GROUPS, Job, Options
from morlrun.config.overrides import Override
from morlrun.config.sweep import Expansion, expand, with_values
from morlrun.errors import UserError
from morlrun.report.layout import Layout, RunLayout
from morlrun.settings import validated

_SHARED_OPTIONS = ("out", "threads", "checkpoint_seconds", "tensorboard", "measure_memory")


@dataclass(frozen=True)
class Experiment:
    name: str
    layout: Layout


@dataclass(frozen=True)
class JobList:
    catalog: Catalog
    hydra: HydraSettings
    jobs: list[Job]
    experiment: Experiment | None = None
    notes: tuple[str, ...] = ()
    """What the user should know before anything runs."""

    @property
    def options(self) -> Options:
        return self.jobs[0].options

    @property
    def measures_memory(self) -> bool:
        shown = self.experiment is not None and "peak_memory_mb" in str(self.experiment.layout)
        return shown or self.options.measure_memory


def parse_overrides(arguments: Sequence[str], may_sweep: bool) -> list[Override]:
    overrides: dict[str, Override] = {}
    for argument in arguments:
        override = Override.parse(argument, may_sweep)
        if override.key in overrides:
            raise UserError(f"{overrides[override.key]} and {override} set one key; keep one")
        # A folder's name may hold commas.
        overrides[override.key] = override.single() if override.key == "out" else override
    return list(overrides.values())


def make_job_list(catalog: Catalog, arguments: Sequence[str], multirun: bool) -> JobList:
    """Check every job's settings. Nothing is built or written yet."""
    allow_imports_from(Path.cwd())
    catalog, arguments = split_hydra(catalog, arguments)
    hydra = HydraSettings(catalog, _first_choice(catalog, arguments))
    multirun = multirun or hydra.multirun
    overrides = parse_overrides(arguments, multirun)
    from_file = parse_overrides(hydra.sweep_parameters if multirun else [], multirun)
    from_file += hydra.out_overrides(overrides, multirun)
    chosen = next((override for override in overrides if override.key == "experiment"), None)
    experiment = None
    if chosen is None:
        expansion = expand(catalog, [from_file, overrides])
    else:
        tuning = [override for override in overrides if override.key.startswith("tune.")]
        experiment = _experiment(catalog, chosen, tuning)
        typed = {override.key for override in overrides}
        from_file = [override.single() for override in from_file if override.key not in typed]
        overrides = [each.single() for each in overrides if each not in (chosen, *tuning)]
        expansion = _expand_experiment(catalog, experiment.layout, from_file + overrides)
    expansion.require_used(from_file + overrides, catalog)
    hydra.require_shared(choice.chosen for choice in expansion.choices)
    for name in _SHARED_OPTIONS:
        if len({getattr(job.options, name) for job in expansion.jobs}) > 1:
            raise UserError(f"{name} holds for the whole command; give it one value")
    return JobList(catalog, hydra, _merged(expansion.jobs), experiment)


def _first_choice(catalog: Catalog, arguments: Sequence[str]) -> dict[str, str]:
    typed = {override.key: override for override in parse_overrides(arguments, may_sweep=True)}
    groups = [] if "experiment" in typed else [group for group in GROUPS if group in typed]
    return {group: typed[group].options(catalog.options(group))[0] for group in groups}


def _experiment(catalog: Catalog, override: Override, tuning: Sequence[Override]) -> Experiment:
    (name,) = override.single().options(catalog.options("experiment"))
    changes = {each.key: each.single().values()[0] for each in tuning}
    content = with_values(catalog.file("experiment", name), changes)
    layout = validated(Layout, content, f"experiment={name}")
    return Experiment(name, layout)


def _expand_experiment(catalog: Catalog, layout: Layout, overrides: list[Override]) -> Expansion:
    whole = Expansion()
    parameters = {k: "null" if v is None else str(v) for k, v in layout.parameters.items()}
    whole.used = {override for override in overrides if override.key in parameters}
    parameters |= {override.key: override.text for override in whole.used}
    command = [override for override in overrides if override not in whole.used]
    seeds = {"seed": layout.seed, "seeds": layout.seeds}
    shared = [Override(key, str(value), False) for key, value in seeds.items() if value is not None]
    for run in layout.runs:
        own, pinned = _run_overrides(run, parameters)
        try:
            part = expand(catalog, [shared, own, command, pinned], run.label)
            part.require_used(own, catalog)
        except UserError as error:
            raise UserError(f"run '{run.label}': {error}") from error
        whole.jobs += part.jobs
        whole.choices += part.choices
        whole.used |= part.used
    return whole


def _run_overrides(
    run: RunLayout, parameters: dict[str, str]
) -> tuple[list[Override], list[Override]]:
    """A run's overrides, and those that only a parameter may change.

    A data set whose path is a parameter is pinned with it, so that `dataset=...` on the command
    line never puts other data under that run's label.
    """
    try:
        written = parse_overrides(shlex.split(run.overrides), may_sweep=True)
    except ValueError as error:
        raise UserError(f"run '{run.label}': {error} in its 'with'; close the quote") from error
    own = []
    for override in written:
        text = override.text
        for name, value in parameters.items():
            text = text.replace(f"{{{name}}}", value)
        own.append(replace(override, text=text))
    filled = {after.key for before, after in zip(written, own, strict=True) if before != after}
    if "dataset.path" in filled:
        filled.add("dataset")
    return own, [o for o in own if o.key in filled and o.key.startswith("dataset")]


def _merged(jobs: Sequence[Job]) -> list[Job]:
    """One job for each label and distinct settings, with the seeds of all its copies."""
    merged: dict[tuple[str, str, str], Job] = {}
    for job in jobs:
        settings = [(c.option, c.target, c.values) for c in job.components.values()]
        key = (job.label, job.options.device if job.algo.uses_device else "cpu", str(settings))
        if key in merged:
            job = replace(merged[key], seeds=tuple(sorted({*merged[key].seeds, *job.seeds})))
        merged[key] = job
    return list(merged.values())
