"""Items' categories, from cells that may each join several."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from morlrun.arrays import IntArray
from morlrun.datasets.base import Grouping
from morlrun.limits import require_memory
from morlrun.readers.csv_layout import loosely

OTHER = "other"
_LIST = re.compile(r"\[(.*)\]")


def grouping(names: Sequence[str], item: IntArray, category: IntArray, n_items: int) -> Grouping:
    """From pairs of an item and one of its categories."""
    require_memory(
        2 * n_items * len(names),
        f"a table of {n_items:,} items by {len(names):,} groups",
        "check that the group column holds categories, not ids",
    )
    member = np.zeros((n_items, len(names)), np.bool_)
    member[item, category] = True
    return Grouping(tuple(names), member)


def _parts(cell: str, separator: str | None) -> list[str]:
    if not separator:
        return [cell] if cell else []
    listed = _LIST.fullmatch(cell)
    parts = (part.strip() for part in (listed[1] if listed else cell).split(separator))
    return [name for part in parts if (name := re.sub(r"""^(['"])(.*)\1$""", r"\2", part))]


def find_separator(cells: Sequence[str], spaced: bool = False) -> str | None:
    """What joins several categories in these distinct cells; a space, if `spaced` and nothing else.

    A pipe always does. Other marks also occur within names (`Korea, South`), so they count only
    where most of the cells that they would split consist of parts that other cells have too.
    """
    if any("|" in cell for cell in cells):
        return "|"
    if all(_LIST.fullmatch(cell) for cell in cells if cell) or any(
        "', '" in cell for cell in cells
    ):
        return ","
    for mark in ";,/":
        split = [set(_parts(cell, mark)) for cell in cells]
        uses = Counter(part for parts in split for part in parts)
        shared = [all(uses[part] > 1 for part in parts) for parts in split if len(parts) > 1]
        if shared and 2 * sum(shared) >= len(shared):
            return mark
    return " " if spaced else None


def grouping_of_cells(
    cells: Sequence[str], separator: str | None, item: IntArray, cell: IntArray, n_items: int
) -> Grouping:
    """From pairs of an item and one of the distinct `cells`. `Drama` and `drama` are one."""
    names: dict[str, tuple[int, str]] = {}
    named = [
        [names.setdefault(loosely(part), (len(names), part))[0] for part in _parts(one, separator)]
        for one in cells
    ]
    item, cell = np.divmod(np.unique(item.astype(np.int64) * len(cells) + cell), len(cells))
    category = np.array([code for one in cell for code in named[one]], np.int64)
    item = np.repeat(item, np.array(list(map(len, named)))[cell])
    return grouping([name for _, name in names.values()], item, category, n_items)


def with_other(whole: Grouping) -> Grouping:
    """Every item without a category joins "other"."""
    known = [loosely(name) for name in whole.names]
    names, member = whole.names, whole.member.copy()
    if OTHER not in known:
        names, member = (*names, OTHER), np.pad(member, ((0, 0), (0, 1)))
    member[~member.any(axis=1), [*known, OTHER].index(OTHER)] = True
    return Grouping(names, member)
