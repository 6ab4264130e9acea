"""The values that a search may give each setting, written in Hydra's grammar."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeAlias

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, RangeSweep, Sweep
from hydra.errors import HydraException
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import ValidationError

from morlrun.config.catalog import Catalog
from morlrun.config.job import GROUPS, Job, Options
from morlrun.config.overrides import Override
from morlrun.config.sweep import Choice, Expansion, Setting, with_algo_settings
from morlrun.errors import UserError

_FUNCTION = re.compile(r"(['\"]?)((?:interval|choice|range|tag|int|float|sort|shuffle)\(.*)\1")
_GRAMMAR = (
    "write interval(0,1), tag(log,interval(0.01,1)), int(interval(1,9)), range(0,10,2) or "
    "choice(a,b)"
)
# A drawn number is rounded to about this share of its interval, so that a paper can quote it.
_RESOLUTION = 1e-3
_JUST_INSIDE = 1e-9
_STEP_DIGITS = 14
_WHEN = "when "


@dataclass(frozen=True)
class Range:
    distribution: FloatDistribution | IntDistribution | CategoricalDistribution
    listed: Sequence[Any] | None = None
    """The values of `choice` or `range`. The distribution then draws a place in this list."""
    when: tuple[str, Any] | None = None
    """Another searched setting, and the value that it must have for this one to be set."""

    def value(self, drawn: Any) -> Any:
        if self.listed is not None:
            return self.listed[drawn]
        if not isinstance(self.distribution, FloatDistribution):
            return drawn
        low, high = self.distribution.low, self.distribution.high
        scale = min(drawn, high - low) if self.distribution.log else high - low
        rounded = round(drawn, -math.floor(math.log10(scale * _RESOLUTION)))
        return rounded if low < rounded < high else drawn

    def drawn_as(self, value: Any) -> Any:
        """What stands for this value in the distribution; None if it lies outside."""
        if self.listed is not None:
            return self.listed.index(value) if value in self.listed else None
        assert not isinstance(self.distribution, CategoricalDistribution)
        kind = int if isinstance(self.distribution, IntDistribution) else int | float
        low, high = self.distribution.low, self.distribution.high
        return value if isinstance(value, kind) and low <= value <= high else None

    def every_value(self) -> Sequence[Any] | None:
        """None for an interval of real numbers."""
        if self.listed is None and isinstance(self.distribution, IntDistribution):
            return range(self.distribution.low, self.distribution.high + 1)
        return self.listed

    def extremes(self) -> Sequence[Any]:
        """Values that the setting must accept. A real interval's own ends are never drawn."""
        if isinstance(self.distribution, CategoricalDistribution):
            return self.listed or []
        low, high = self.distribution.low, self.distribution.high
        if isinstance(self.distribution, IntDistribution):
            return [self.value(low), self.value(high)]
        margin = (high - low) * _JUST_INSIDE
        return [low + margin, high - margin]


Space: TypeAlias = dict[str, Range]
"""By the setting's path, as `algo.alpha`."""


def applicable(space: Space, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a trial's values whose condition holds."""
    return {
        path: value
        for path, value in values.items()
        if not (when := space[path].when) or values.get(when[0]) == when[1]
    }


def current_values(job: Job, paths: Iterable[str]) -> dict[str, Any]:
    def within(values: Any, name: str) -> Any:
        return values.get(name) if isinstance(values, dict) else None

    values = {"algo": job.components["algo"].record.settings}
    return {path: reduce(within, path.split("."), values) for path in paths}


def split_ranges(arguments: Sequence[str]) -> tuple[list[Override], list[str]]:
    """The arguments that give a range, and those that give one value."""
    ranges, fixed = [], []
    for argument in arguments:
        override = Override.parse(argument, may_sweep=True)
        if override.key == "out" or override.key.startswith("hydra") or not _is_range(override):
            fixed.append(argument)
        elif override.key in (*GROUPS, *Options.model_fields):
            raise UserError(f"{override}: tune takes one {override.key}; give it one value")
        else:
            ranges.append(override)
    return ranges, fixed


def _unquoted(text: str) -> str:
    """A keyword in Python arrives in quotes."""
    return found[2] if (found := _FUNCTION.fullmatch(text)) else text


def _is_range(override: Override) -> bool:
    if os.path.exists(os.path.expanduser(override.text)):  # noqa: PTH110, PTH111
        return False
    try:
        return bool(_FUNCTION.fullmatch(override.text)) or len(override.values()) > 1
    except UserError:
        return False  # Text beyond Hydra's grammar, such as a name with brackets.


def given_space(job: Job, ranges: Sequence[Override], catalog: Catalog) -> Space:
    """The ranges of a command."""
    choice = _settings_of(job)
    settings = choice.settings(ranges)
    Expansion(choices=[choice], used=set(settings)).require_used(ranges, catalog)
    space = {}
    for override, setting in settings.items():
        if not setting.path.startswith("algo."):
            raise UserError(
                f"{override}: tune searches only the algorithm's settings, since {setting.path} "
                "changes what is scored; give it one value, or sweep it with -m"
            )
        if setting.path in job.given:
            raise UserError(f"{setting.path} has both a value and a range; keep one")
        space[setting.path] = _read_range(catalog, job, setting, override.text, str(override))
    return dict(sorted(space.items()))


def default_space(job: Job, catalog: Catalog) -> Space:
    """The ranges in `search/ALGO.yaml`, less the settings that the command fixed."""
    option = job.components["algo"].option
    if option not in catalog.options("search"):
        return {}
    written = catalog.file("search", option)
    sections = {key: written.pop(key) for key in list(written) if key.startswith(_WHEN)}
    try:
        space = _free_ranges(catalog, job, written)
        for key, section in sections.items():
            condition = Override.parse(key.removeprefix(_WHEN), may_sweep=False).single()
            if not isinstance(section, dict):
                raise UserError(f"'{key}' needs ranges, indented below it")
            space |= _conditional_ranges(catalog, job, space, condition, section)
    except UserError as error:
        raise UserError(f"search/{option}.yaml: {error}") from error
    return dict(sorted(space.items()))


def _algo_setting(job: Job, name: str) -> Setting:
    setting = _settings_of(job).setting(f"algo.{name.removeprefix('algo.')}")
    if setting is None:
        raise UserError(f"the algorithm has no setting '{name}'; check its spelling")
    return setting


def _free_ranges(catalog: Catalog, job: Job, written: Mapping[str, Any]) -> Space:
    space = {}
    for name, text in written.items():
        setting = _algo_setting(job, str(name))
        if not any(f"{setting.path}.".startswith(f"{fixed}.") for fixed in job.given):
            space[setting.path] = _read_range(catalog, job, setting, text, f"{name}={text}")
    return space


def _conditional_ranges(
    catalog: Catalog, job: Job, space: Space, condition: Override, written: Mapping[str, Any]
) -> Space:
    """A section's ranges, and its condition's own, less the values that the job rules out."""
    path, annotation = _algo_setting(job, condition.key)
    (wanted,), ranges = condition.values(annotation), _free_ranges(catalog, job, written)
    if twice := ranges.keys() & space.keys():
        raise UserError(f"{min(twice)} has two ranges; keep one")
    if path not in space:
        return ranges if current_values(job, [path])[path] == wanted else {}
    if not (listed := space[path].listed):
        raise UserError(f"'when {condition}' needs {condition.key} to be a choice; list its values")
    allowed = [value for value in listed if not _faults(catalog, job, path, value)]
    dependent = {name: replace(each, when=(path, wanted)) for name, each in ranges.items()}
    narrowed = replace(_choice_of(allowed), when=space[path].when)
    return {path: narrowed} | (dependent if wanted in allowed else {})


def _settings_of(job: Job) -> Choice:
    options = {group: component.option for group, component in job.components.items()}
    return Choice(options, {group: type(c.settings) for group, c in job.components.items()})


def _read_range(catalog: Catalog, job: Job, setting: Setting, written: Any, source: str) -> Range:
    try:
        if isinstance(written, list):
            found = _choice_of(written)
        else:
            found = _from_text(_unquoted(str(written)), setting)
        for value in found.extremes():
            _require_allowed(catalog, job, setting.path, value)
    except UserError as error:
        raise UserError(f"{source}: {error}") from error
    return found


def _from_text(text: str, setting: Setting) -> Range:
    try:
        sweep = OverridesParser.create().parse_override(f"key={text}").value()
    except (HydraException, ValueError, OverflowError):
        sweep = None  # It may still be a choice between words that Hydra cannot read.
    tags = sweep.tags if isinstance(sweep, Sweep) else set()
    if unknown := tags - {"log"}:
        raise UserError(f"the only tag is log; drop {min(unknown)}")
    if isinstance(sweep, IntervalSweep):
        assert sweep.start is not None and sweep.end is not None
        return _interval(sweep.start, sweep.end, log=bool(tags))
    if tags:
        raise UserError("log goes with an interval; write tag(log,int(interval(1,100)))")
    is_choice = text.startswith("choice(") or ("," in text and not _FUNCTION.fullmatch(text))
    if not (isinstance(sweep, Sweep) or is_choice):
        raise UserError(f"this is not a range; {_GRAMMAR}")
    try:
        values = Override(setting.path, text, may_sweep=True).values(setting.annotation)
    except UserError:
        if not text.startswith("choice("):
            raise
        listed = text.removeprefix("choice(").removesuffix(")")  # Hydra's choice refuses null.
        values = Override(setting.path, listed, may_sweep=True).values() if listed else []
    if not isinstance(sweep, RangeSweep):
        return _choice_of(values)
    # Hydra's steps of 0.1 give 0.30000000000000004, and may reach the end that they exclude.
    steps = sorted({round(value, _STEP_DIGITS) for value in values} - {sweep.stop})
    return Range(IntDistribution(0, len(steps) - 1), steps)


def _interval(low: float, high: float, log: bool) -> Range:
    if not (math.isfinite(high - low) and low < high):
        raise UserError("an interval needs two finite ends; put the lower one first")
    if log and low <= 0:
        raise UserError("a log interval cannot reach 0; raise its lower end")
    if isinstance(low, int) and isinstance(high, int):
        return Range(IntDistribution(low, high, log=log))
    return Range(FloatDistribution(low, high, log=log))


def _choice_of(values: Sequence[Any]) -> Range:
    if not values:
        raise UserError(f"there is nothing to choose from; {_GRAMMAR}")
    distinct = list({repr(value): value for value in values}.values())
    return Range(CategoricalDistribution(range(len(distinct))), distinct)


def _faults(catalog: Catalog, job: Job, path: str, value: Any) -> Sequence[Mapping[str, Any]]:
    """Pydantic's complaints. One that has no `loc` is a clash between settings."""
    try:
        with_algo_settings(catalog, job, {path: value})
    except UserError as error:
        if not isinstance(error.__cause__, ValidationError):
            raise
        return error.__cause__.errors()
    return []


def _require_allowed(catalog: Catalog, job: Job, path: str, value: Any) -> None:
    """A value that only clashes with another setting may pass, since that one may change too."""
    faults = [each for each in _faults(catalog, job, path, value) if each["loc"]]
    if any(each["type"] == "int_from_float" for each in faults):
        raise UserError("this setting takes whole numbers; write int(interval(...))")
    if faults:
        cause = faults[0]["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        shown = f"{value:.6g}" if isinstance(value, float) else value
        raise UserError(f"{shown} is not allowed ({cause}); change the range")
