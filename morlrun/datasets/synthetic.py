"""Invented ratings with the structure of real ones, for runs without any download."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from morlrun.arrays import FloatArray, IntArray
from morlrun.datasets.assemble import assemble
from morlrun.datasets.base import Dataset, Interactions, Rows
from morlrun.datasets.categories import grouping
from morlrun.limits import require_memory

_FACTORS = 6
_FEWEST_DRAWS = 40
_YEAR_SECONDS = 365 * 86_400


class Synthetic(Dataset):
    """Genres are of unequal size, and the larger are liked more, so accuracy and fairness conflict.

    A rating is the item's quality, the user's generosity, the match of their tastes, and noise.
    Users meet popular items and their favourite genres more often.
    """

    users: Annotated[int, Field(ge=10, le=10_000_000)]
    items: Annotated[int, Field(ge=100, le=10_000_000)]
    genres: Annotated[int, Field(ge=2, le=100)]
    activity: Annotated[int, Field(ge=_FEWEST_DRAWS, le=100_000)]
    data_seed: Annotated[int, Field(ge=0)]

    def labels(self) -> list[str]:
        return ["synthetic data"]

    def load(self) -> Interactions:
        require_memory(
            self.users * (self.activity * 160 + self.genres * 32) + self.items * 200,
            f"a synthetic data set of {self.users * self.activity:,} ratings",
            "lower dataset.users or dataset.activity",
        )
        return _generate(self)


@lru_cache(maxsize=2)
def _generate(size: Synthetic) -> Interactions:
    rng = np.random.default_rng(size.data_seed)
    share = 1 / np.arange(2, size.genres + 2)
    share /= share.sum()
    genre = np.sort(
        np.append(
            np.arange(size.genres), rng.choice(size.genres, size.items - size.genres, p=share)
        )
    )
    style = rng.normal(size=(size.genres, _FACTORS))
    traits = 0.6 * style[genre] + 0.8 * rng.normal(size=(size.items, _FACTORS))
    quality = rng.normal(0, 0.4, size.items) + np.linspace(0.15, -0.35, size.genres)[genre]
    taste = rng.normal(0, _FACTORS**-0.5, (size.users, _FACTORS))

    spare = size.activity - _FEWEST_DRAWS
    draws = _FEWEST_DRAWS + rng.exponential(spare, size.users).astype(np.int64)
    appetite = share * np.exp(0.5 * taste @ style.T)
    counts = rng.multinomial(draws, appetite / appetite.sum(axis=1, keepdims=True))
    user, drawn_genre = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), size.genres)
    popularity = np.exp(quality + rng.normal(0, 0.7, size.items))
    item = _draw_items(drawn_genre, genre, popularity, rng)
    user, item = np.divmod(np.unique(user * size.items + item), size.items)

    match = sum(taste[user, factor] * traits[item, factor] for factor in range(_FACTORS))
    generosity = rng.normal(0, 0.3, size.users)
    stars = 3.45 + quality[item] + generosity[user] + 0.6 * match + rng.normal(0, 0.6, len(user))
    time = np.floor(rng.uniform(0, _YEAR_SECONDS, len(user)))
    names = [f"genre {number + 1}" for number in range(size.genres)]
    # Shuffled, so that an item's number says nothing about it.
    renamed = rng.permutation(size.items)
    genres = grouping(names, renamed, genre, size.items)
    ids = list(map(str, range(size.users))), list(map(str, range(size.items)))
    return assemble(
        Rows(user, renamed[item], stars.round().clip(1, 5), time), ids, {"genre": genres}
    )


def _draw_items(
    wanted: IntArray, genre: IntArray, popularity: FloatArray, rng: np.random.Generator
) -> IntArray:
    """One item of each wanted genre, by popularity. `genre` `[items]` is sorted."""
    # Genre g's items tile the interval from g to g + 1.
    ends = np.cumsum(popularity / np.bincount(genre, popularity)[genre])
    return np.searchsorted(ends[:-1], wanted + rng.random(len(wanted)))
