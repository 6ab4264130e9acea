"""Gymnasium's spaces, as rows of numbers and as numbered actions."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from morlrun.arrays import AnyArray, BoolArray
from morlrun.envs.base import ActionBox, Features
from morlrun.errors import UserError

MAX_ACTIONS = 4096
MAX_OBSERVATION_WIDTH = 65_536
_MOST_CODES = 16_384
_MOST_CODES_OF_ONE_PART = 512
_UNBOUNDED = 1e6


class ActionSpace:
    """An environment's actions: numbered where they are discrete, and else rows of a box."""

    box: ActionBox | None = None
    listed: Sequence[Any] = ()
    """Every discrete action, as the environment takes it."""
    count = 1

    def __init__(self, space: spaces.Space[Any], name: str) -> None:
        self._space, self._name = space, name
        if isinstance(space, spaces.Box) and space.dtype.kind == "f":
            self.box = ActionBox(*_bounds(space))
            return
        kinds = spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box
        if not isinstance(space, kinds):
            raise UserError(
                f"{name} has {type(space).__name__} actions; register a wrapper that offers "
                "Discrete, MultiDiscrete, MultiBinary or Box ones"
            )
        low, high = _bounds(space)
        self._sizes = [int(size) for size in high - low + 1]
        self.count = math.prod(self._sizes)
        if self.count > MAX_ACTIONS:
            raise UserError(
                f"{name} has {self.count:,} actions, past the limit of {MAX_ACTIONS:,}; use fewer"
            )
        choices = [range(int(first), int(last) + 1) for first, last in zip(low, high, strict=True)]
        self.listed = choices[0]
        if not isinstance(space, spaces.Discrete):
            combinations = itertools.product(*choices)
            self.listed = [np.array(one, space.dtype).reshape(space.shape) for one in combinations]

    def of_env(self, actions: AnyArray) -> Sequence[Any]:
        """A batch of actions, as the environment takes them."""
        if self.box is None:
            return [self.listed[action] for action in actions.tolist()]
        inside = np.clip(actions, *self.box).astype(self._space.dtype)
        return list(inside.reshape(len(actions), *self._space.shape or ()))

    def legal(self, info: dict[str, Any]) -> BoolArray | None:
        """`info["action_mask"]` over the numbered actions, or None where it rules out none.

        The agent must act, so a mask that allows nothing counts as no mask.
        """
        mask = info.get("action_mask") if info else None
        if mask is None or self.box is not None:
            return None
        if len(self._sizes) == 1 and type(mask) is np.ndarray and mask.shape == (self.count,):
            return mask != 0 if 0 < np.count_nonzero(mask) < self.count else None
        parts = [part | ~part.any() for part in self._mask_parts(mask)]
        return np.ravel(reduce(np.logical_and.outer, parts))

    def _mask_parts(self, mask: Any) -> list[BoolArray]:
        """One mask for each part of an action, or else a single one for every combination."""
        flat, sizes = np.array(list(_numbers(mask))), self._sizes
        if len(flat) == sum(sizes):
            return np.split(flat != 0, np.cumsum(sizes)[:-1])
        if len(flat) == self.count:
            return [flat != 0]
        if isinstance(self._space, spaces.MultiBinary) and len(flat) == len(sizes):
            # As in Gymnasium's `sample`: 0 and 1 fix a bit, and 2 leaves it free.
            return [np.array([bit != 1, bit != 0]) for bit in flat]
        each = f", or {sum(sizes)} for its parts of sizes {sizes}" if len(sizes) > 1 else ""
        raise UserError(
            f"{self._name} gave an action_mask of {len(flat)} entries; "
            f"give {self.count} for its actions{each}"
        )


def _numbers(nested: Any) -> Iterator[Any]:
    if isinstance(nested, tuple | list):
        for part in nested:
            yield from _numbers(part)
    else:
        yield from np.ravel(nested).tolist()


def _bounds(space: spaces.Space[Any]) -> tuple[AnyArray, AnyArray]:
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise UserError(
            f"{type(space).__name__} observations have no fixed width; "
            "register a wrapper that gives a Box, a Discrete, or a Dict of them"
        )
    return np.ravel(low).astype(np.float64), np.ravel(high).astype(np.float64)


def _parts(space: spaces.Space[Any]) -> list[tuple[Any, spaces.Space[Any]]] | None:
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def _leaves(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    parts = _parts(space)
    if parts is None:
        yield space
    for _, part in parts or []:
        yield from _leaves(part)


def _flattener(space: spaces.Space[Any]) -> Callable[[Any], list[Any]]:
    """Gymnasium's own `flatten` makes one-hot vectors, and takes several times as long."""
    parts = _parts(space)
    if parts is None:
        return (lambda value: np.ravel(value).tolist()) if space.shape else (lambda value: [value])
    readers = [(key, _flattener(part)) for key, part in parts]
    return lambda value: [number for key, read in readers for number in read(value[key])]


class ObservationRows:
    """Turns observations into rows `[episodes, width]`, and rows into a network's inputs."""

    def __init__(self, space: spaces.Space[Any], name: str) -> None:
        self._name, leaves = name, list(_leaves(space))
        bounds = [_bounds(leaf) for leaf in leaves]
        low, high = (np.concatenate(side) for side in zip(*bounds, strict=True))
        if len(low) > MAX_OBSERVATION_WIDTH:
            raise UserError(
                f"{name} observes {len(low):,} numbers, past the limit of "
                f"{MAX_OBSERVATION_WIDTH:,}; use a variant with vector observations, not images"
            )
        whole = np.repeat(
            [np.dtype(leaf.dtype).kind in "iub" for leaf in leaves], [len(b[0]) for b in bounds]
        )
        self.finite = bool(whole.all())
        self._dtype = np.dtype(np.int64 if self.finite else np.float32)
        self._flatten = None if _parts(space) is None else _flattener(space)

        self._bounded = high - low < _UNBOUNDED
        low, high = np.where(self._bounded, low, -1), np.where(self._bounded, high, 1)
        self._middle, self._radius = (low + high) / 2, np.where(high > low, (high - low) / 2, 1)
        sizes = (high - low + 1).astype(np.int64)
        coded = np.flatnonzero(whole & self._bounded & (sizes <= _MOST_CODES_OF_ONE_PART))
        self._coded = coded[: np.searchsorted(np.cumsum(sizes[coded]), _MOST_CODES)]
        self._lowest, sizes = low[self._coded].astype(np.int64), sizes[self._coded]
        self._last, self._offsets = sizes - 1, np.cumsum(sizes) - sizes
        self.n_codes = int(sizes.sum())

    def rows(self, observations: list[Any]) -> AnyArray:
        try:
            flat = list(map(self._flatten, observations)) if self._flatten else observations
            rows = np.array(flat, self._dtype).reshape(len(observations), len(self._middle))
        except (TypeError, ValueError, LookupError) as error:
            raise UserError(
                f"{self._name} gave an observation that does not fit its observation_space "
                f"({error}); make the two agree"
            ) from error
        if not (self.finite or np.isfinite(rows).all()):
            raise UserError(f"{self._name} observed NaN or infinity; make its observations finite")
        return rows

    def key(self, observation: Any) -> bytes:
        """The bytes of one observation's row."""
        flat = self._flatten(observation) if self._flatten else observation
        return np.asarray(flat, self._dtype).tobytes()

    def features(self, rows: AnyArray, mask: BoolArray) -> Features:
        """Whole numbers come twice: as categories, and as sizes to generalise over."""
        steps = rows[:, self._coded].astype(np.int64) - self._lowest
        codes = np.minimum(np.maximum(steps, 0), self._last) + self._offsets
        context = (rows - self._middle) / self._radius
        if not self._bounded.all():
            context = np.where(self._bounded, context, np.arcsinh(context))
        return Features(codes, context.astype(np.float32), mask)
