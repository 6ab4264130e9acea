"""Result rows, and the ways to select and group them."""

import json
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.report.layout import Where

Row: TypeAlias = dict[str, Any]
"""One seed of one case. A row with a `status` stands for a run that has no results."""

Key: TypeAlias = tuple[Any, ...]


def as_cell(value: Any) -> Any:
    """A setting's value as one cell."""
    if value is None or isinstance(value, list | dict):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return value


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def select(rows: Iterable[Row], where: Where) -> list[Row]:
    wanted = {
        column: [as_cell(v) for v in values] if isinstance(values, list) else [as_cell(values)]
        for column, values in where.items()
    }
    return [row for row in rows if all(row.get(c) in values for c, values in wanted.items())]


def group(rows: Iterable[Row], columns: Sequence[str | None]) -> dict[Key, list[Row]]:
    """In order of first appearance. Columns given as None are left out of the key."""
    named = [column for column in columns if column]
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(map(row.get, named)), []).append(row)
    return groups


def matching(rows: Iterable[Row], patterns: Sequence[str]) -> list[str]:
    """The columns with numbers that these names or patterns stand for."""
    numeric = {
        c: None for row in rows for c, value in row.items() if isinstance(value, int | float)
    }
    found = [c for pattern in patterns for c in numeric if c == pattern or fnmatchcase(c, pattern)]
    return list(dict.fromkeys(found))


def number(row: Row, metric: str) -> float | None:
    """A negative welfare has no share of a bound. It counts as 0, so as not to flatter a mean."""
    value = row.get(metric)
    if metric == "share_of_bound" and value is None and (row.get("bound") or 0) > 0:
        return 0.0
    return value if isinstance(value, int | float) else None


def by_seed(rows: Iterable[Row], metric: str) -> dict[int, float]:
    """One value for each seed. Rows that share a seed are averaged: they are not independent."""
    seen: dict[int, list[float]] = {}
    for row in rows:
        if (value := number(row, metric)) is not None:
            seen.setdefault(row.get("seed", 0), []).append(value)
    return {seed: sum(values) / len(values) for seed, values in seen.items()}


def seed_values(rows: Iterable[Row], metric: str) -> FloatArray:
    return np.array(list(by_seed(rows, metric).values()))


def finished(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if "status" not in row]


def name_of(row: Row, columns: Iterable[str | None]) -> str:
    """Such as `nsw_q depth=5`: a word speaks for itself, and any other value needs its column."""
    values = {column: row[column] for column in columns if column and column in row}
    return " ".join(
        v if isinstance(v, str) and v[:1] not in "[{" and v != "null" else f"{c}={as_text(v)}"
        for c, v in values.items()
        if v != ""
    )


def labels_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(label for row in rows for label in row.get("_labels", ())))


def natural_order(value: Any) -> tuple[int, float, str]:
    """A sort key for cells of mixed types."""
    if isinstance(value, int | float):
        return 1, value, ""
    return (0 if value is None else 2), 0, as_text(value)
