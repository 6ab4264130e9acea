"""The group of each item, and the categories that describe it."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.datasets.base import Interactions
from morlrun.datasets.categories import OTHER
from morlrun.errors import UserError

GEOMETRIC_P = 0.35
MAX_TRAITS = 32


class Groups(NamedTuple):
    names: tuple[str, ...]
    of_item: IntArray  # [items], int32


def group_items(
    data: Interactions, scheme: str | None, most: int, raters: IntArray, rng: np.random.Generator
) -> Groups:
    """At most `most` groups. An item takes its rarest category; the smallest become "other".

    `raters` `[items]` counts the training users who met each item.
    """
    scheme = next(iter(data.groupings), "popularity") if scheme is None else scheme
    if scheme == "popularity":
        return _by_popularity(raters, most)
    if scheme not in data.groupings:
        if scheme != "geometric":
            known = ", ".join([*data.groupings, "popularity", "geometric"])
            raise UserError(f"groups={scheme} is not in this data set; choose from: {known}")
        drawn = (rng.geometric(GEOMETRIC_P, data.n_items) - 1) % most
        return Groups(tuple(str(number + 1) for number in range(most)), drawn.astype(np.int32))

    grouping = data.groupings[scheme]
    by_rarity = np.argsort(grouping.member.sum(axis=0), kind="stable")
    rarest = by_rarity[grouping.member[:, by_rarity].argmax(axis=1)]
    sizes = np.bincount(rarest)
    kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    if len(kept) < 2:
        raise UserError(
            f"every item's {scheme} is '{grouping.names[kept[0]]}', and fairness needs two groups "
            "or more; add groups to the data or use groups=geometric"
        )
    merged = len(kept) > most
    if merged:
        kept = [category for category in kept if grouping.names[category] != OTHER][: most - 1]
    group_of_category = np.full(len(grouping.names), len(kept), np.int32)
    group_of_category[kept] = np.arange(len(kept))
    names = [grouping.names[category] for category in kept] + [OTHER] * merged
    return Groups(tuple(names), group_of_category[rarest])


def _by_popularity(raters: IntArray, most: int) -> Groups:
    """Bands from the most met items to the least, each with about as many interactions."""
    order = np.argsort(-raters, kind="stable")
    before = np.cumsum(raters[order]) - raters[order]
    band = np.minimum(before * most // raters.sum(), most - 1)
    bands, group = np.unique(band[np.argsort(order)], return_inverse=True)
    names = tuple(f"popularity {number + 1}" for number in range(len(bands)))
    return Groups(names, group.astype(np.int32))


def item_traits(data: Interactions) -> FloatArray:
    """Flags `[items, traits]` for the commonest categories of all the groupings."""
    none = np.empty((data.n_items, 0), np.bool_)
    member = np.hstack([none, *(grouping.member for grouping in data.groupings.values())])
    commonest = np.argsort(-member.sum(axis=0), kind="stable")[:MAX_TRAITS]
    return np.ascontiguousarray(member[:, commonest], np.float32)
