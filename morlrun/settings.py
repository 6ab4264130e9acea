"""The base of everything that a YAML file's `_target_` can name, and the way to load one."""

import importlib
import inspect
import os
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from morlrun.errors import UserError
from morlrun.files import content_digest

WITHOUT_INPUTS = "without inputs"
"""The context for settings whose files will not be read, and so need not exist."""


def _existing(path: Path, info: ValidationInfo) -> Path:
    path = path.expanduser().absolute()
    if info.context != WITHOUT_INPUTS and not path.exists():
        raise ValueError(f"{path} does not exist; check the path")
    return path


Model = TypeVar("Model", bound=BaseModel)

InputPath = Annotated[Path, AfterValidator(_existing)]
Probability = Annotated[float, Field(ge=0, le=1)]
Discount = Annotated[float, Field(gt=0, le=1)]
Horizon = Annotated[int, Field(ge=1, le=1_000_000)]


class Settings(BaseModel):
    """Types and ranges of one component's settings. The values live in its YAML file.

    A module that defines one must import quickly, so that a mistake is reported at once:
    numba, torch, pandas and scipy are imported inside the methods that need them.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_values_as_numbers(cls, value: Any, info: Any) -> Any:
        annotation = cls.model_fields[info.field_name].annotation
        if isinstance(value, bool) and "bool" not in str(annotation):
            raise ValueError("this setting does not take true or false")
        return value

    def input_paths(self) -> dict[str, Path]:
        """The files and folders that its settings name, by place, as `path` or `kwargs.map`.

        Text counts where a plug-in or a Gymnasium environment may open it, and it names something.
        """
        free_text = _free_text_settings(type(self))
        found = {}
        for place, value in leaves(self.model_dump(exclude={"dataset"})):
            is_free = isinstance(value, str) and place.partition(".")[0] in free_text
            if isinstance(value, Path) or (is_free and _names_a_path(value)):
                found[place] = Path(os.path.abspath(os.path.expanduser(value)))  # noqa: PTH100, PTH111
        return found

    def fingerprint(self) -> str:
        """Digests of the input files, so that changed data never reuses an old result."""
        # A folder that holds the current one is where the user works, and changes all the time.
        paths = [
            path for path in self.input_paths().values() if not Path.cwd().is_relative_to(path)
        ]
        dataset = getattr(self, "dataset", None)
        of_dataset = dataset.fingerprint() if isinstance(dataset, Settings) else ""
        return "".join(map(content_digest, paths)) + of_dataset

    def imported_modules(self) -> dict[str, str]:
        """By setting, the modules that using these settings would import."""
        return {}

    def foreign_code(self) -> list[Any]:
        """Modules or classes that its settings name, whose source also decides the result."""
        return []

    def labels(self) -> list[str]:
        """Short phrases that every table must show with the result, such as "synthetic data"."""
        return []


@cache
def _free_text_settings(kind: type[Settings]) -> set[str]:
    """The settings whose text morlrun's own classes give no meaning."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("morlrun.")]
    known = {name for base in own for name in getattr(base, "model_fields", ())}
    return {
        name
        for name, field in kind.model_fields.items()
        if "typing.Any" in str(field.annotation)
        or (name not in known and get_origin(field.annotation) is not Literal)
    }


def _names_a_path(text: str) -> bool:
    """Something that exists, or a file to come in a folder that does."""
    path = os.path.expanduser(text)  # noqa: PTH111
    if Path(path).is_absolute() and Path(path).parent != Path(Path(path).anchor):
        path = str(Path(path).parent)
    return any(map(str.isalnum, text)) and os.path.exists(path)  # noqa: PTH110


def leaves(values: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value within mappings and lists, with its dotted place."""
    if not isinstance(values, dict | list | tuple):
        yield place, values
        return
    for key, value in values.items() if isinstance(values, dict) else enumerate(values):
        yield from leaves(value, f"{place}.{key}" if place else str(key))


def with_leaves(values: Any, changes: Mapping[str, Any], place: str = "") -> Any:
    """A copy in which the places that `leaves` names have other values."""
    start = f"{place}." if place else ""
    if isinstance(values, dict):
        return {key: with_leaves(each, changes, f"{start}{key}") for key, each in values.items()}
    if isinstance(values, list | tuple):
        return type(values)(with_leaves(v, changes, f"{start}{n}") for n, v in enumerate(values))
    return changes.get(place, values)


def settings_class(target: Any, base: type[Settings], owner: str) -> type[Settings]:
    """The class that `_target_` names. Only a subclass of `base` is ever called."""
    mend = f"it must name a subclass of {base.__module__}.{base.__name__}"
    module, _, name = str(target).rpartition(".")
    if not module:
        raise UserError(f"{owner} has _target_: {target}; {mend}")
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise UserError(
            f"{owner}: cannot import {target} ({type(error).__name__}: {error}); "
            "install its module, or put it in the folder given to --config-dir"
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"{owner} has _target_: {target}; {mend}")
    if inspect.isabstract(found):
        missing = ", ".join(sorted(found.__abstractmethods__))
        raise UserError(f"{owner}: {target} is incomplete; define {missing}")
    return found


def load_settings(
    values: Mapping[str, Any], base: type[Settings], owner: str, context: str | None = None
) -> Any:
    """The object that a YAML file's values describe. `owner`, as `env=taxi`, is for messages."""
    own = dict(values)
    return validated(settings_class(own.pop("_target_", None), base, owner), own, owner, context)


@cache
def shipped_values(group: str) -> dict[str, dict[str, Any]]:
    """The values of each option in `conf/GROUP`."""
    from omegaconf import OmegaConf

    options: dict[str, Any] = {}
    for file in sorted((files("morlrun.conf") / group).iterdir(), key=str):
        values: Any = OmegaConf.create(file.read_text("utf-8"))
        values.pop("defaults", None)
        options[file.name.removesuffix(".yaml")] = OmegaConf.to_container(values)
    return options


def shipped(group: str, option: str, **changes: Any) -> Any:
    """`conf/GROUP/OPTION.yaml` as an object, without the command line or the tuned files."""
    options = shipped_values(group)
    if option not in options:
        raise UserError(f"there is no {group} {option!r}; choose from {', '.join(options)}")
    return load_settings({**options[option], **changes}, Settings, f"{group}={option}")


def validated(kind: type[Model], values: Any, owner: str, context: str | None = None) -> Model:
    """`values` as a `kind`, or one line about the first mistake."""
    try:
        return kind.model_validate(values, context=context)
    except ValidationError as error:
        raise UserError(f"{owner}{': ' if owner else ''}{_describe(error, values)}") from error


def _describe(error: ValidationError, values: Any) -> str:
    problems = error.errors()
    # In a union, the member that got furthest into the value has the most useful complaint.
    places = [_place(problem["loc"], values) for problem in problems]
    place = max((p for p in places if p[: len(places[0])] == places[0]), key=len)
    relevant = [problem for problem, at in zip(problems, places, strict=True) if at == place]
    first = next((p for p in relevant if not p["type"].endswith("_type")), relevant[0])
    name = ".".join(map(str, place))
    if first["type"] == "missing":
        return f"{'.'.join([*map(str, place), str(first['loc'][-1])])} is missing; give it a value"
    if first["type"] == "extra_forbidden":
        return f"{name} is not a known key; check its spelling"
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if not name or isinstance(first["input"], dict):
        return f"{name}{': ' if name else ''}{cause}"
    return f"{name}={'null' if first['input'] is None else first['input']} is not allowed: {cause}"


def _place(location: tuple[int | str, ...], values: Any) -> list[int | str]:
    """The steps of an error's location that exist in the input; the rest name union members."""
    steps = []
    for step in location:
        in_list = isinstance(values, list) and isinstance(step, int) and step < len(values)
        if in_list or (isinstance(values, dict) and step in values):
            steps.append(step)
            values = values[step]
    return steps
