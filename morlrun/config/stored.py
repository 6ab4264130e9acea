"""Stored runs, turned back into jobs whose policies are loaded instead of trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from morlrun.config.catalog import Catalog
from morlrun.config.job import GROUPS, Component, Job, Options, build_components, target_class
from morlrun.config.job_list import JobList, parse_overrides
from morlrun.config.overrides import Override
from morlrun.config.sweep import Choice, Expansion, swept_values, with_values
from morlrun.errors import UserError
from morlrun.settings import validated
from morlrun.store.out_folder import StoredRun, find_runs
from morlrun.store.records import ComponentRecord

_RESCORING_GROUPS = ("protocol", "welfare")


def stored_job_list(catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str]) -> JobList:
    """Overrides may change the protocol, the welfare that scores, and where the inputs lie."""
    overrides = [override.single() for override in parse_overrides(arguments, may_sweep=False)]
    expansion = Expansion()
    jobs = [_job(catalog, run, overrides, expansion) for run in find_runs(roots) if run.results]
    expansion.require_used(overrides, catalog)
    if not any(job.seeds for job in jobs):
        raise UserError(
            f"{roots[0]} holds no such finished seed; `morlrun report` lists what it has"
        )
    return JobList(catalog, [job for job in jobs if job.seeds])


def _values(record: ComponentRecord) -> dict[str, Any]:
    return {"_target_": record.target, **record.settings}


def _needs_training(name: object) -> UserError:
    return UserError(
        f"{name} would need new training; stored policies take only protocol and welfare "
        "settings, seed, seeds and a moved input's path"
    )


def _job(
    catalog: Catalog, run: StoredRun, overrides: Sequence[Override], expansion: Expansion
) -> Job:
    stored = run.record
    options = {group: component.option for group, component in stored.components.items()}
    values = {group: _values(component) for group, component in stored.components.items()}
    for override in overrides:
        if override.key in _RESCORING_GROUPS:
            (option,) = override.options(catalog.options(override.key))
            options[override.key] = option
            values[override.key] = catalog.compose({override.key: option})[1][override.key]
            expansion.used.add(override)
        elif override.key in GROUPS:
            raise _needs_training(override)

    choice = Choice(
        options, {g: target_class(g, o, values[g]["_target_"]) for g, o in options.items()}
    )
    expansion.choices.append(choice)
    changes = {p: v for p, (v,) in swept_values(choice, [overrides], expansion.used).items()}
    given = {path: value for path, value in changes.items() if "." in path}
    components = build_components(options, with_values(values, given))
    for path in given:
        group, name, *_ = path.split(".")
        if group not in _RESCORING_GROUPS and not isinstance(
            getattr(components[group].settings, name), Path
        ):
            raise _needs_training(path)

    defaults = {k: v for k, v in catalog.compose({})[1].items() if k not in GROUPS}
    top_level = validated(
        Options, defaults | {k: v for k, v in changes.items() if k not in given}, ""
    )
    seeds = sorted({key.seed for key in run.folders})
    if "seed" in changes:
        seeds = [s for s in seeds if 0 <= s - top_level.seed < changes.get("seeds", 1)]
    elif "seeds" in changes:
        seeds = seeds[: top_level.seeds]

    trained = stored.trained_welfare or stored.components["welfare"]
    trained_welfare: Component[Any] | None = None
    if trained != components["welfare"].record:
        rebuilt = build_components({"welfare": trained.option}, {"welfare": _values(trained)})
        trained_welfare = rebuilt["welfare"]
    named = {path: _stored_value(stored.components, path) for path in stored.given}
    job = Job(components, top_level, tuple(seeds), named | given, "", run, trained_welfare)
    if job.inputs != stored.inputs:
        raise UserError(f"the input files of {job} changed since it was trained; restore them")
    return job


def _stored_value(components: dict[str, ComponentRecord], path: str) -> Any:
    group, name, *_ = path.split(".")
    return components[group].settings.get(name)
