"""Refusals for a log that holds only acceptances."""

from dataclasses import replace

import numpy as np

from morlrun.datasets.base import Interactions
from morlrun.limits import require_memory

NEIGHBOURS = 500  # a negative is one of this many items posted just before or after the positive
_DRAWS = 12
_LEAST_FREE = 0.1


def with_negatives(
    data: Interactions, ratio: int, by_popularity: bool, rng: np.random.Generator
) -> Interactions:
    """The log rated 1, and for each row `ratio` items that its user did not take, rated 0.

    A negative shares its positive's time. Drawn evenly, negatives would be the unpopular items,
    and popularity alone would tell them from the positives.
    """
    rows = len(data.user) * (1 + ratio)
    require_memory(80 * rows, f"a log of {rows:,} rows with negatives", "lower negatives")
    posted = np.arange(data.n_items)
    span = data.n_items
    if data.item_time is not None:
        posted = np.argsort(data.item_time, kind="stable")
        span = min(2 * NEIGHBOURS + 1, span)
    window = np.clip(np.argsort(posted) - span // 2, 0, data.n_items - span)

    first_pair = data.user.astype(np.int64) * data.n_items
    pairs, source = first_pair + data.item, np.arange(len(data.user))
    taken = np.sort(pairs)
    wanted = np.repeat(source, ratio)
    takers = np.bincount(data.item, minlength=data.n_items)
    # A draw fails where the user has taken the item, so the most taken are tried more often.
    odds = takers / np.maximum(1 - takers / data.n_users, _LEAST_FREE)
    ends = np.append(0, np.cumsum(odds[posted]))
    for _ in range(_DRAWS):
        first = window[data.item[wanted]]
        if by_popularity:
            places = (
                np.searchsorted(ends, rng.uniform(ends[first], ends[first + span]), "right") - 1
            )
            places = np.minimum(places, first + span - 1)
        else:
            places = first + rng.integers(span, size=len(wanted))
        drawn, draw = np.unique(first_pair[wanted] + posted[places], return_index=True)
        position = np.searchsorted(taken, drawn)
        fresh = taken.take(position, mode="clip") != drawn
        taken = np.insert(taken, position[fresh], drawn[fresh])
        pairs, source = np.append(pairs, drawn[fresh]), np.append(source, wanted[draw[fresh]])
        wanted = np.delete(wanted, draw[fresh])

    order = np.argsort(pairs)
    note = f"{len(wanted):,} negatives were not drawn, as their users took most nearby items"
    return replace(
        data,
        user=data.user[source[order]],
        item=(pairs[order] % data.n_items).astype(np.int32),
        rating=(order < len(data.user)).astype(np.float32),
        time=None if data.time is None else data.time[source[order]],
        notes=(*data.notes, note) if len(wanted) else data.notes,
    )
