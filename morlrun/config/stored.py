"""Stored runs, turned back into jobs whose policies are loaded instead of trained."""

import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from morlrun.config.catalog import Catalog, allow_imports_from
from morlrun.config.hydra_settings import HydraSettings, split_hydra
from morlrun.config.inputs import likely_places
from morlrun.config.job import GROUPS, Component, Job, Options, build_components, target_class
from morlrun.config.job_list import JobList, parse_overrides
from morlrun.config.overrides import Override
from morlrun.config.sweep import Choice, Expansion, swept_values, with_values
from morlrun.envs.base import Environment
from morlrun.errors import UserError
from morlrun.settings import leaves, validated, with_leaves
from morlrun.store.out_folder import StoredRun, find_runs
from morlrun.store.records import ComponentRecord

_RESCORING_GROUPS = ("protocol", "welfare")
_ALLOW_CHANGED_CODE = "allow_changed_code"


class _MistakeError(UserError):
    """A fault of the command, and not of one stored run."""


def stored_job_list(catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str]) -> JobList:
    """Overrides may change the protocol, the welfare that scores, and where the inputs lie.

    A run that can no longer be opened is left out with a note, unless no run can be.
    """
    catalog, arguments = split_hydra(catalog, arguments)
    hydra = HydraSettings(catalog, {})
    overrides = [override.single() for override in parse_overrides(arguments, may_sweep=False)]
    reader = _Reader(catalog, hydra.out_overrides(overrides, multirun=False), overrides)
    jobs, refusals = [], []
    for run in (run for run in find_runs(roots) if run.results):
        try:
            jobs.append(reader.job(run))
        except _MistakeError:
            raise
        except UserError as error:
            refusals.append((run.record.run, error))
    if refusals and not jobs:
        raise refusals[0][1]
    if jobs:
        reader.expansion.require_used(overrides, catalog)
    if not any(job.seeds for job in jobs):
        raise UserError(
            f"{roots[0]} holds no such finished seed; `morlrun report` lists what it has"
        )
    notes = tuple(f"run {run} is left out: {error}" for run, error in refusals)
    return JobList(catalog, hydra, [job for job in jobs if job.seeds], notes=notes)


class _Reader:
    """Applies one command to stored runs."""

    def __init__(
        self, catalog: Catalog, defaults: Sequence[Override], overrides: Sequence[Override]
    ) -> None:
        self._catalog, self._layers = catalog, [defaults, overrides]
        self._typed = {override.key: override for override in overrides}
        self.expansion = Expansion()
        self._allow_changed_code = False
        if allowing := self._typed.get(_ALLOW_CHANGED_CODE):
            self._allow_changed_code = allowing.values() == [True]
            self.expansion.used.add(allowing)
        for group in GROUPS.keys() & self._typed.keys() - set(_RESCORING_GROUPS):
            raise _needs_training(group)

    def job(self, run: StoredRun) -> Job:
        stored = run.record
        scored = {group: self._values(group, record) for group, record in stored.components.items()}
        options = {group: record.option for group, record in stored.components.items()}
        for group in self._typed.keys() & _RESCORING_GROUPS:
            (options[group],) = self._typed[group].options(self._catalog.options(group))
            scored[group] = self._catalog.compose({group: options[group]})[1][group]
            self.expansion.used.add(self._typed[group])
        classes = {
            g: target_class(g, option, scored[g]["_target_"]) for g, option in options.items()
        }
        choice = Choice(options, classes)
        self.expansion.choices.append(choice)
        swept = swept_values(choice, self._layers, self.expansion.used)
        changes = {path: value for path, (value,) in swept.items()}
        given = {path: value for path, value in changes.items() if "." in path}
        top_level = self._top_level({k: v for k, v in changes.items() if k not in given}, options)

        seeds = sorted({key.seed for key in run.folders})
        if "seed" in changes:
            seeds = [s for s in seeds if 0 <= s - top_level.seed < changes.get("seeds", 1)]
        elif "seeds" in changes:
            seeds = seeds[: top_level.seeds]
        env = classes["env"]
        has_model = issubclass(env, Environment) and _has_model(run, env.seeded)
        if any(f"env.{place}" in given for place in stored.components["env"].paths):
            has_model = False  # The file that the user gave must be the one trained on.
        job = self._as_trained(
            Job({}, top_level, tuple(seeds), source=run, has_model=has_model), given
        )
        named = {path: _stored_value(stored.components, path) for path in stored.given}
        return self._rescored(replace(job, given=named | given), options, scored, given)

    def _top_level(self, changes: dict[str, Any], options: Mapping[str, str]) -> Options:
        values = self._catalog.resolved(self._catalog.compose({})[1] | changes, options)
        return validated(Options, {k: v for k, v in values.items() if k not in GROUPS}, "")

    def _values(self, group: str, record: ComponentRecord) -> dict[str, Any]:
        self._require_import_named(
            group, "_target_", record.target, record.target.rpartition(".")[0]
        )
        if (url := record.settings.get("url")) and group == "dataset":
            self._require_named(group, "url", url, f"download {url}")
        return {"_target_": record.target, **record.settings}

    def _require_import_named(self, group: str, setting: str, value: Any, module: str) -> None:
        if self._is_typed(group, setting, value):
            allow_imports_from(Path.cwd())
        elif module not in sys.modules and not re.fullmatch(r"morlrun(\.[a-z]\w*)+", module):
            self._require_named(group, setting, value, f"import {module}")

    def _require_named(self, group: str, setting: str, value: Any, action: str) -> None:
        """A run may come from anyone, so it never chooses what is imported or downloaded."""
        typed = self._is_typed(group, setting, value)
        if not typed and value not in self._catalog.values_of(group, setting):
            raise UserError(
                f"a stored run would {action}, which your own settings do not name; if you trust "
                f"it, add {group}.{setting}={value}, or a --config-dir with a file that names it"
            )

    def _is_typed(self, group: str, setting: str, value: Any) -> bool:
        keys = self._typed.keys() & {setting, f"{group}.{setting}"}
        naming = {self._typed[key] for key in keys if self._typed[key].values(str) == [value]}
        self.expansion.used |= naming
        return bool(naming)

    def _as_trained(self, job: Job, given: dict[str, Any]) -> Job:
        """The job with the run's own components, once their files are found unchanged."""
        assert job.source is not None
        stored = job.source.record
        records = {
            **stored.components,
            "welfare": stored.trained_welfare or stored.components["welfare"],
        }
        options = {group: record.option for group, record in records.items()}
        values = {group: self._values(group, record) for group, record in records.items()}
        moved = {p: v for p, v in given.items() if p.partition(".")[0] not in _RESCORING_GROUPS}
        shown = {
            f"{group}.{place}": value
            for group, record in records.items()
            for place, value in leaves(record.settings)
            if place in record.paths
        }
        errors = []
        for places in likely_places(job.source, shown):
            found = with_values(with_leaves(values, places), moved)
            try:
                job = replace(job, components=self._built(options, found, job.has_model))
                _require_only_paths(job, values, moved)
                return self._checked(job)
            except _MistakeError:
                raise
            except UserError as error:
                lost = [p for p, at in places.items() if p not in moved and not Path(at).exists()]
                lost = [p for p in lost if not (job.has_model and p.startswith("env."))]
                errors.append(_lost(lost[0], shown[lost[0]]) if lost else error)
        raise errors[0]

    def _built(
        self, options: dict[str, str], values: dict[str, Any], has_model: bool
    ) -> dict[str, Component[Any]]:
        components = build_components(options, values, has_model)
        for group, component in components.items():
            for setting, module in component.settings.imported_modules().items():
                self._require_import_named(group, setting, component.values[setting], module)
        return components

    def _checked(self, job: Job) -> Job:
        assert job.source is not None
        stored = job.source.record
        if stored.trained_with:
            same = all(job.inputs_of(g) == was.inputs for g, was in stored.trained_with.items())
        else:  # Format 1 kept one string of digests, and missed some inputs that count today.
            same = all(digest in job.inputs for digest in re.findall(".{1,64}", stored.inputs))
        if not same:
            paths = [f"{g}.{place}" for g, c in job.components.items() for place in c.paths]
            mend = f", or give their path with {paths[0]}=PATH" if paths else ""
            raise UserError(f"the inputs of {job} changed since it was trained; restore them{mend}")
        for group, was in stored.trained_with.items():
            now = job.components[group].lasting_code
            if was.code and now and now != was.code:
                if self._allow_changed_code:
                    return replace(job, cautions=("code changed since training",))
                raise UserError(
                    f"the code behind {group}={job.components[group].option} changed since {job} "
                    f"was trained; restore it, train again, or add {_ALLOW_CHANGED_CODE}=true"
                )
        return job

    def _rescored(
        self, job: Job, options: dict[str, str], values: dict[str, Any], given: dict[str, Any]
    ) -> Job:
        """With the protocol and the welfare that this command scores by."""
        assert job.source is not None
        trained, components = job.components["welfare"], dict(job.components)
        for group in _RESCORING_GROUPS:
            scored_otherwise = group == "welfare" and job.source.record.trained_welfare
            if group not in self._typed and not scored_otherwise:
                values[group] = {"_target_": components[group].target, **components[group].values}
            changes = {path: value for path, value in given.items() if path.startswith(f"{group}.")}
            changed = with_values(values, changes)
            components |= build_components({group: options[group]}, changed)
        same = trained.identity == components["welfare"].identity
        return replace(job, components=components, trained_welfare=None if same else trained)


def _has_model(run: StoredRun, seeded: bool) -> bool:
    """Whether the run holds the task of every trial, undamaged."""
    one_each = {(key.case, seeded and key.seed): key for key in run.folders}
    with suppress(UserError):
        return "env" in run.record.trained_with and all(
            run.folders[key].model(key, seeded) for key in one_each.values()
        )
    return False


def _require_only_paths(job: Job, stored: dict[str, Any], moved: dict[str, Any]) -> None:
    before = dict(leaves(stored))
    for path in moved:
        group = path.partition(".")[0]
        component = job.components[group]
        for place, value in leaves(component.values):
            whole = f"{group}.{place}"
            differs = place not in component.paths and value != before.get(whole)
            if differs and f"{whole}.".startswith(f"{path}."):
                raise _needs_training(path)


def _lost(setting: str, name: str) -> UserError:
    return UserError(f"the run was trained on {name}, which is not found; add {setting}=PATH")


def _needs_training(name: str) -> UserError:
    return _MistakeError(
        f"{name} would need new training; stored policies take only protocol and welfare "
        "settings, seed, seeds and a moved input's path"
    )


def _stored_value(components: dict[str, ComponentRecord], path: str) -> Any:
    group, name, *_ = path.split(".")
    return components[group].settings.get(name)
