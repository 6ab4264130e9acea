"""The settings of `env=gym`: any Gymnasium environment with vector rewards."""

import hashlib
import json
import re
from functools import cached_property, partial
from importlib import import_module
from inspect import isclass, isfunction
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator

from morlrun.envs.base import Capability, Environment, Task
from morlrun.settings import Discount, Horizon

if TYPE_CHECKING:
    from gymnasium.envs.registration import EnvSpec

_DEEPEST = 8  # an object's attributes may lead back to it


def _content(value: Any, depth: int = _DEEPEST) -> Any:
    """A registered value for JSON: the same in every process, and whole, unlike a `repr`."""
    inner = partial(_content, depth=depth - 1)
    if depth == 0 or hasattr(value, "__qualname__"):
        return getattr(value, "__qualname__", None)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, dict):
        return [[inner(key), inner(item)] for key, item in value.items()]
    if isinstance(value, list | tuple | np.ndarray):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(inner(item)) for item in value)
    if hasattr(value, "to_csv"):
        return value.to_csv()
    if "object at 0x" in repr(value) and hasattr(value, "__dict__"):
        return [type(value).__qualname__, inner(vars(value))]
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


class Gym(Environment):
    offers: ClassVar[frozenset[Capability]] = frozenset({Capability.FINITE_STATES})

    id: Annotated[str, Field(min_length=1)]
    kwargs: dict[str, Any]
    objectives: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)] | None
    shift: list[Annotated[float, Field(ge=-1e15, le=1e15)]] | None
    horizon: Horizon | None
    gamma: Discount

    @field_validator("objectives")
    @classmethod
    def _distinct(cls, objectives: list[int] | None) -> list[int] | None:
        if objectives and len(set(objectives)) < len(objectives):
            raise ValueError("an objective is listed twice; list each once")
        return objectives

    @field_validator("kwargs")
    @classmethod
    def _no_second_time_limit(cls, kwargs: dict[str, Any]) -> dict[str, Any]:
        if "max_episode_steps" in kwargs:
            raise ValueError("the time limit is env.horizon; set that, not max_episode_steps")
        return kwargs

    @cached_property
    def _spec(self) -> "EnvSpec":
        """It travels with the settings, as a worker process lacks a notebook's registrations."""
        from morlrun.envs.gym.making import find_spec

        return find_spec(self.id)

    def imported_modules(self) -> dict[str, str]:
        return {"id": self.id.rpartition(":")[0]} if ":" in self.id else {}

    def fingerprint(self) -> str:
        """It also covers the registration, which may lie outside the environment's source."""
        spec = self._spec
        wrappers = [(each.entry_point, each.kwargs) for each in spec.additional_wrappers]
        registered = _content([spec.entry_point, spec.kwargs, spec.max_episode_steps, wrappers])
        return super().fingerprint() + hashlib.sha256(json.dumps(registered).encode()).hexdigest()

    def foreign_code(self) -> list[Any]:
        from morlrun.envs.gym.making import creator_of

        spec = self._spec
        registering = map(import_module, self.imported_modules().values())
        wrappers = [resolve_name(each.entry_point) for each in spec.additional_wrappers]
        passed = [value for value in spec.kwargs.values() if isclass(value) or isfunction(value)]
        return [*registering, creator_of(spec), *wrappers, *passed]

    def build(self, seed: int) -> Task:
        from morlrun.envs.gym.task import GymTask

        return GymTask(self._spec, **self.model_dump(exclude={"id"}))
