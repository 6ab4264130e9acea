"""Overrides, matched to settings and expanded into jobs."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from morlrun.config.catalog import Catalog
from morlrun.config.job import GROUPS, Job, Options, build_components, target_class
from morlrun.config.overrides import MAX_JOBS, Override, suggestion
from morlrun.errors import UserError
from morlrun.settings import Settings, shipped_values, validated


class Setting(NamedTuple):
    path: str  # such as `env.depth` or `seeds`
    annotation: Any


def _setting_names(kind: type[Settings]) -> list[str]:
    return [name for name in kind.model_fields if name not in GROUPS]


@dataclass(frozen=True)
class Choice:
    """One combination of group options, and so one set of settings."""

    options: Mapping[str, str]
    classes: Mapping[str, type[Settings]]
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Those of the options that overrides named."""
    among_algorithms: bool = False
    """Whether it is part of a sweep over algorithms."""

    def setting(self, key: str) -> Setting | None:
        head, *rest = key.split(".")
        if head in Options.model_fields and not rest:
            return Setting(head, Options.model_fields[head].annotation)
        if head in GROUPS and rest:
            groups, (head, *rest) = [head], rest
        else:
            groups = list(self.classes)
        owners = [
            g for g in groups if g in self.classes and head in _setting_names(self.classes[g])
        ]
        if key == "weights" and (len(owners) > 1 or self.among_algorithms):
            # A bare key meant for some algorithms must not change what the others are scored by.
            owners = [group for group in owners if group != "welfare"]
        if len(owners) > 1:
            candidates = " or ".join(f"{group}.{key}" for group in owners)
            raise UserError(f"'{key}' is ambiguous; write {candidates}")
        if not owners:
            return None
        annotation = Any if rest else self.classes[owners[0]].model_fields[head].annotation
        return Setting(".".join([owners[0], head, *rest]), annotation)

    def settings(self, overrides: Sequence[Override]) -> dict[Override, Setting]:
        """The overrides that apply here."""
        matched: dict[Override, Setting] = {}
        for override in overrides:
            setting = self.setting(override.key)
            if setting is None:
                continue
            for other, taken in matched.items():
                if taken.path == setting.path:
                    raise UserError(f"{other} and {override} both set {setting.path}; keep one")
            matched[override] = setting
        return matched


def _unused(override: Override, choices: Sequence[Choice], catalog: Catalog) -> UserError:
    """The error for an override that no job has a setting for."""
    head, *rest = override.key.split(".")
    if head == "dataset" and all("dataset" not in choice.options for choice in choices):
        env = choices[0].options["env"]
        return UserError(f"env={env} takes no data set; drop {override}, or use env=recsys")
    groups, name = ([head], rest[0]) if head in GROUPS and rest else (list(GROUPS), head)
    known = {
        group: list(dict.fromkeys(names))
        for group in groups
        if (
            names := [
                n for c in choices if group in c.classes for n in _setting_names(c.classes[group])
            ]
        )
    }
    for group in groups:
        owners = [o for o, kind in catalog.classes(group).items() if name in _setting_names(kind)]
        if owners:
            shown = group if group in choices[0].options else "env"
            chosen = ",".join(
                dict.fromkeys(c.options[shown] for c in choices if shown in c.options)
            )
            return UserError(
                f"{shown}={chosen} has no setting '{name}' (it belongs to "
                f"{group}={','.join(owners)}); {chosen} has: "
                f"{', '.join(known.get(shown, ['no settings']))}"
            )
    names = [n for each in known.values() for n in each]
    if len(groups) > 1:
        names += [*Options.model_fields, *GROUPS, "experiment"]
    return UserError(
        f"there is no setting '{override.key}'{suggestion(name, names)}; "
        "add --cfg job to see every setting"
    )


@dataclass
class Expansion:
    """Jobs, and which overrides reached at least one of them."""

    jobs: list[Job] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    used: set[Override] = field(default_factory=set)

    def require_used(self, overrides: Sequence[Override], catalog: Catalog) -> None:
        for override in overrides:
            if override not in self.used:
                raise _unused(override, self.choices, catalog)


def expand(catalog: Catalog, layers: Sequence[Sequence[Override]], label: str = "") -> Expansion:
    """Every combination of the overrides' values. A later layer beats an earlier one."""
    latest = {override.key: override for layer in layers for override in layer}
    groups = {group: latest[group] for group in GROUPS if group in latest}
    targets = {g: latest[f"{g}._target_"] for g in GROUPS if f"{g}._target_" in latest}
    algos = groups["algo"].options(catalog.options("algo")) if "algo" in groups else []
    expansion = Expansion()
    for picked in product(*(o.options(catalog.options(g)) for g, o in groups.items())):
        chosen = dict(zip(groups, picked, strict=True))
        options, values = catalog.compose(chosen)
        values = copy.deepcopy(values)
        for group in targets.keys() & options.keys():
            values[group]["_target_"] = targets[group].text
        classes = {
            group: target_class(group, option, values.get(group, {}).get("_target_"))
            for group, option in options.items()
        }
        for group, kind in classes.items():
            values[group] |= _left_out(group, kind, values[group])
        choice = Choice(options, classes, chosen, len(algos) > 1)
        expansion.choices.append(choice)
        expansion.used.update(
            override
            for layer in layers
            for override in layer
            if override.key.removesuffix("._target_") in options
        )
        expansion.jobs += _jobs(
            catalog, choice, values, swept_values(choice, layers, expansion.used), label
        )
    return expansion


def _left_out(group: str, kind: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """What a user's file lacks, from the shipped file of its class or of the nearest base."""
    missing = [
        name
        for name in _setting_names(kind)
        if name not in values and kind.model_fields[name].is_required()
    ]
    found: dict[str, Any] = {}
    for base in reversed(kind.__mro__ if missing else ()):
        for shipped in reversed(shipped_values(group).values()):
            if shipped.get("_target_") == f"{base.__module__}.{base.__name__}":
                found |= {name: shipped[name] for name in missing if name in shipped}
    return found


def swept_values(
    choice: Choice, layers: Sequence[Sequence[Override]], used: set[Override]
) -> dict[str, list[Any]]:
    """The values of each overridden setting, by its path. Adds the overrides taken to `used`."""
    swept = {}
    for layer in layers:
        for override, setting in choice.settings(layer).items():
            swept[setting.path] = override.values(setting.annotation)
            used.add(override)
    return swept


def with_values(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with dotted paths replaced."""
    changed = copy.deepcopy(dict(values))
    for path in sorted(changes, key=len):
        *parents, name = path.split(".")
        node = changed
        for parent in parents:
            if node.get(parent) is None:
                node[parent] = {}
            node = node[parent]
            if not isinstance(node, dict):
                raise UserError(f"{parent} has no part '{name}'; give {parent} as a whole")
        node[name] = copy.deepcopy(changes[path])
    return changed


def with_algo_settings(catalog: Catalog, job: Job, changes: Mapping[str, Any]) -> Job:
    """The job, with other values for these `algo.NAME`."""
    unresolved = with_values(job.unresolved, changes)
    options = {group: component.option for group, component in job.components.items()}
    algo = build_components({"algo": options["algo"]}, catalog.resolved(unresolved, options))
    return replace(job, components=job.components | algo, unresolved=unresolved)


def _jobs(
    catalog: Catalog,
    choice: Choice,
    values: dict[str, Any],
    swept: dict[str, list[Any]],
    label: str,
) -> list[Job]:
    if math.prod(map(len, swept.values())) > MAX_JOBS:
        raise UserError(f"this sweep has over {MAX_JOBS:,} jobs; sweep fewer values at once")
    if len(swept.get("seed", [])) > 1:
        swept.setdefault("seeds", [1])
    jobs = []
    for picked in product(*swept.values()):
        changes = dict(zip(swept, picked, strict=True))
        unresolved = with_values(values, changes)
        resolved = catalog.resolved(unresolved, choice.options)
        top_level = {key: value for key, value in resolved.items() if key not in GROUPS}
        options = validated(Options, top_level, "")
        jobs.append(
            Job(
                components=build_components(choice.options, resolved),
                options=options,
                seeds=tuple(range(options.seed, options.seed + options.seeds)),
                given={path: value for path, value in changes.items() if "." in path},
                label=label,
                unresolved=unresolved,
            )
        )
    return jobs
