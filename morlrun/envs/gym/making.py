"""Finding and making Gymnasium environments, and keeping their randomness under our seed."""

import ast
import dataclasses
import importlib
import importlib.util
import inspect
import random
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from morlrun.errors import UserError
from morlrun.text import one_line

OLD_API = (
    "follows the old gym API; subclass gymnasium.Env, return (observation, info) from "
    "reset(seed, options) and five values from step, and call gymnasium.register"
)
_PACKAGES = {"Box2D": '"gymnasium[box2d]"', "mujoco": '"gymnasium[mujoco]"'}
_globals_lock = threading.RLock()


def failure(name: str, doing: str, error: Exception) -> UserError:
    """An error from an environment's own code, as one line that says where it arose."""
    cause = error
    while isinstance(inner := cause.__cause__ or cause.__context__, Exception):
        if not isinstance(inner, ImportError) and "was raised from" not in str(cause):
            break
        cause = inner  # Gymnasium wraps these two kinds.
    if isinstance(cause, ModuleNotFoundError) and cause.name:
        package = cause.name.partition(".")[0]
        if package == "gym":
            return UserError(f"{name} {OLD_API}")
        mend = f"run: pip install {_PACKAGES[package]}" if package in _PACKAGES else "install it"
        return UserError(f"{name} imports {cause.name}, which is not installed; {mend}")
    frames = traceback.extract_tb(cause.__traceback__)
    own = [frame for frame in frames if not _is_library(frame.filename)]
    place = f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""
    return UserError(
        f"{name} failed {doing}{place} ({type(cause).__name__}: {one_line(str(cause))}); "
        "mend the environment or its env.kwargs"
    )


def _is_library(file: str) -> bool:
    folders = {"numpy", "importlib", "gymnasium"} & set(Path(file).parts[-3:-1])
    return bool(folders) or file.startswith(("<", str(Path(__file__).parent)))


def find_spec(id: str) -> EnvSpec:
    module, _, name = id.rpartition(":")
    installed = importlib.util.find_spec("mo_gymnasium") is not None
    if module:
        _import_registration(module, id)
    elif name.startswith("morlrun/"):
        importlib.import_module("morlrun.envs.registration")
    elif installed and name not in gymnasium.registry:
        importlib.import_module("mo_gymnasium")
    try:
        return gymnasium.spec(name)
    except gymnasium.error.Error as error:
        if module and "gym" in sys.modules:
            raise UserError(f"{id} is not registered; perhaps it {OLD_API}") from error
        mend = (
            "give an id with its version, such as fruit-tree-v0, or MODULE:ID for your own"
            if installed
            else "MO-Gymnasium's environments need `pip install mo-gymnasium`"
        )
        raise UserError(f"env.id={name} is unknown ({one_line(str(error))}); {mend}") from error


def _import_registration(module: str, id: str) -> None:
    try:
        importlib.import_module(module)
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(
            f"{error.name}."
        )
        if absent or module.startswith("."):
            raise UserError(f"cannot import {module} ({error}); put it on PYTHONPATH") from error
        raise failure(id, "on import", error) from error


def creator_of(spec: EnvSpec) -> Any:
    """The class or function that makes the environment."""
    try:
        entry = spec.entry_point
        return load_env_creator(entry) if isinstance(entry, str) else entry
    except Exception as error:
        raise failure(spec.id, "on import", error) from error


def with_tuples(spec: EnvSpec, kwargs: dict[str, Any]) -> dict[str, Any]:
    """YAML has no tuples, so they come as lists, or as text such as "(3, 4)".

    A list becomes one where the registration or the constructor shows that a tuple is meant.
    """
    parameters, converted = inspect.signature(creator_of(spec)).parameters, dict(kwargs)
    for name, value in kwargs.items():
        declared = parameters.get(name)
        example = spec.kwargs.get(name, declared and declared.default)
        annotation = str(declared and declared.annotation).lower()
        if isinstance(value, str) and value.startswith("(") and not isinstance(example, str):
            with suppress(ValueError, SyntaxError):
                literal = ast.literal_eval(value)
                converted[name] = literal if isinstance(literal, tuple) else value
        else:
            converted[name] = _shaped_like(example, value, annotation.count("tuple"))
    return converted


def _shaped_like(example: Any, value: Any, annotated_tuples: int) -> Any:
    if not isinstance(value, list):
        return value
    first = example[0] if isinstance(example, list | tuple) and example else None
    items = [_shaped_like(first, item, annotated_tuples) for item in value]
    # An annotation's tuples are taken to be the innermost levels, as in list[tuple[int, int]].
    meant = isinstance(example, tuple) or _depth(value) <= annotated_tuples
    return tuple(items) if meant else items


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def make(spec: EnvSpec, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    """Without the usual wrappers: the checker wants scalar rewards, and the limit is ours."""
    creator = creator_of(spec)
    if isinstance(creator, type) and not issubclass(creator, gymnasium.Env):
        raise UserError(f"{spec.id} {OLD_API}")
    try:
        inspect.signature(creator).bind_partial(**kwargs)
    except TypeError as error:
        raise UserError(
            f"{spec.id} refuses env.kwargs={kwargs} ({error}); see its documentation"
        ) from error
    bare = dataclasses.replace(
        spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(bare, **kwargs)
    except Exception as error:
        raise failure(spec.id, "in its constructor", error) from error


@contextmanager
def lent_globals(rng: np.random.Generator) -> Iterator[None]:
    """Let `np.random` and `random` follow `rng` for a while, one thread at a time.

    Some environments, minecart among them, draw from those and ignore the seed of `reset`.
    """
    with _globals_lock:
        numpy_bits, python_state = get_bit_generator(), random.getstate()
        set_bit_generator(rng.bit_generator)
        random.seed(rng.bit_generator.random_raw())
        try:
            yield
        finally:
            set_bit_generator(numpy_bits)
            random.setstate(python_state)


def globals_position() -> object:
    """A value that changes whenever the global generators are drawn from."""
    return get_bit_generator().state, random.getstate()
