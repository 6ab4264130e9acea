"""The one table that every data set becomes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.settings import Settings


class Rows(NamedTuple):
    """Interactions as a file has them: in any order, with repeats and with gaps in the ids."""

    user: IntArray
    item: IntArray
    rating: FloatArray | None = None
    time: FloatArray | None = None


@dataclass(frozen=True)
class Grouping:
    """One way to categorise items. An item may have several categories, as with genres."""

    names: tuple[str, ...]
    member: BoolArray  # [items, categories]; every item has at least one


@dataclass(frozen=True)
class Interactions:
    """One row for each distinct (user, item), sorted by user. Ids are dense, from 0."""

    user: IntArray  # [rows], int32
    item: IntArray  # [rows], int32
    rating: FloatArray | None  # [rows], float32; None where only acceptances are logged
    time: FloatArray | None  # [rows], seconds; None where the order is unknown
    n_users: int
    n_items: int
    groupings: dict[str, Grouping]
    """By name ("genre", "sector", "country", "group"). The first, if any, is the default."""
    item_time: FloatArray | None = None  # [items]: when each was posted, for drawing negatives
    notes: tuple[str, ...] = ()
    """How many rows were left out, and why."""
    user_ids: Sequence[str] = ()
    """As the log writes them, and then those of the users whose rows were all left out."""
    item_ids: Sequence[str] = ()
    left_out: Rows | None = None
    """Rows that no model learns from, but whose items their users have seen. NaN is unrated."""

    @cached_property
    def rating_counts(self) -> tuple[FloatArray, IntArray]:
        """The distinct ratings, from the lowest, and how often each is given."""
        assert self.rating is not None
        levels, counts = np.unique(self.rating, return_counts=True)
        return levels, counts


class Dataset(Settings):
    """The settings of a data set, and the way to read it."""

    @abstractmethod
    def load(self) -> Interactions:
        """Read it, through a cache keyed by content."""
