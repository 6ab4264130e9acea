"""Rows, pivoted into tables of text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from string import ascii_lowercase
from typing import Literal, TypeAlias

from morlrun import statistics
from morlrun.report.cautions import bound_name, bound_notes, budget_notes, floor_notes
from morlrun.report.layout import TableLayout
from morlrun.report.rows import (
    Key,
    Row,
    as_text,
    by_seed,
    group,
    labels_of,
    matching,
    name_of,
    seed_values,
    select,
)
from morlrun.statistics import Estimate

_SHARES = ("share_of_bound", "scored_zero")
_WITHOUT_INTERVAL = ("bound", "gap", "scored_zero", "env_steps", "peak_memory_mb")
_RANKED = ("welfare", "welfare_of_mean", "share_of_bound", "accuracy", "propfair", "ndcg", "recall")
"""Metrics whose highest value is the best."""
_NAMES = {
    "welfare_fn": "welfare function",
    "welfare_of_mean": "welfare of mean",
    "env_steps": "environment steps",
    "scored_zero": "seeds at 0",
    "peak_memory_mb": "peak memory (MB)",
    "trained_for": "trained for",
    "label": "",
}

Place: TypeAlias = tuple[int, int]
"""A cell's row and column."""


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    """The leading columns, which name a row. The others hold numbers."""
    notes: list[str] = field(default_factory=list)
    records: list[Row] = field(default_factory=list)
    """The same content as numbers, for `table.csv`."""
    ranks: dict[Place, Literal["best", "tied"]] = field(default_factory=dict)


def column_name(column: str, rows: Iterable[Row] = ()) -> str:
    if column == "bound":
        return bound_name(rows)
    if column == "share_of_bound":
        return f"share of {bound_name(rows).partition(',')[0]}"
    return _NAMES.get(column, column)


def format_estimate(estimate: Estimate, metric: str = "welfare", size: float | None = None) -> str:
    """`size` sets the digits, so that a difference is shown like the numbers that it came from."""
    size = abs(estimate.value) if size is None else abs(size)
    if math.isnan(estimate.value):
        return ""
    if metric in _SHARES:
        style = ".1%"
    elif size >= 1e12 or 0 < size < 0.005:
        style = ".2e"
    else:
        style = ",.0f" if size >= 1e4 or "steps" in metric else ".1f" if size >= 100 else ".3f"
    text = format(estimate.value, f"z{style}")
    if math.isnan(estimate.margin) or metric in _WITHOUT_INTERVAL:
        return text
    return f"{text} ± {estimate.margin:{style}}"


def _cell(rows: list[Row], metric: str, largest: float, with_share: bool) -> str:
    """`largest` in the column sets the digits, unless they would hide this cell's value."""
    values = seed_values(rows, metric)
    if len(values) == 0:
        return next((str(row["status"]) for row in rows if "status" in row), "")
    share = _share(rows)
    if metric == "share_of_bound" and share is None:
        return "none"
    mean = statistics.mean(values)
    size = abs(mean.value) if 0 < abs(mean.value) < largest / 100 else largest
    text = format_estimate(
        mean, metric, float(seed_values(rows, "bound").mean()) if metric == "gap" else size
    )
    shown = with_share and metric == "welfare" and share is not None
    return f"{text} ({share:.1%})" if shown else text


def _share(rows: list[Row]) -> float | None:
    shares = seed_values(rows, "share_of_bound")
    return (
        float(shares.mean()) if len(shares) and seed_values(rows, "welfare").mean() >= 0 else None
    )


def _ranks(cells: dict[Place, tuple[str, list[Row]]]) -> dict[Place, Literal["best", "tied"]]:
    """Among cells of one metric on the same tasks: the best, and those that a paired test cannot
    tell from it. An oracle sees the answers, and does not compete.
    """
    rivals: dict[object, dict[Place, dict[int, float]]] = {}
    for place, (metric, rows) in cells.items():
        scores = by_seed(rows, metric)
        if metric in _RANKED and scores and rows[0].get("algo") != "oracle":
            tasks = frozenset(row.get("_task") for row in rows)
            rivals.setdefault((metric, tasks), {})[place] = scores
    ranks: dict[Place, Literal["best", "tied"]] = {}
    for contest in filter(lambda each: len(each) > 1, rivals.values()):
        best = max(contest.values(), key=lambda scores: fmean(scores.values()))
        for place, scores in contest.items():
            difference, _ = statistics.paired_difference(scores, best)
            if difference.value == 0:
                ranks[place] = "best"
            elif difference.high >= 0:
                ranks[place] = "tied"
    return ranks


def header_across(layout: TableLayout, across: Iterable[Key], names: Sequence[str]) -> list[str]:
    header = []
    for key in across:
        top = name_of({layout.columns: key[0]}, [layout.columns]) if layout.columns else ""
        header += [f"{top} {name}".strip() if len(names) > 1 or not top else top for name in names]
    return header


def _label_marks(
    rows: list[Row], down: dict[Key, list[Row]], across: dict[Key, list[Row]]
) -> tuple[dict[tuple[str, int], str], list[str]]:
    """Marks by (row or column or cell, a result's id), and the notes that explain them."""
    marks: dict[tuple[str, int], str] = {}
    letters = iter(ascii_lowercase)
    rows = [row for row in rows if "_labels" in row]
    shared = [label for label in labels_of(rows) if all(label in row["_labels"] for row in rows)]
    notes = [f"All results: {'; '.join(shared)}."] if shared else []
    for label in (label for label in labels_of(rows) if label not in shared):
        mark = f" [{next(letters, '+')}]"
        notes.append(f"{mark.strip()} {label}.")
        uniform = (
            place
            for place, parts in (("row", down), ("column", across))
            if all(
                len({label in r["_labels"] for r in p if "_labels" in r}) < 2
                for p in parts.values()
            )
        )
        place = next(uniform, "cell")
        for row in rows:
            if label in row["_labels"]:
                marks[place, id(row)] = marks.get((place, id(row)), "") + mark
    return marks, notes


def _method_note(cells: Iterable[list[Row]], metrics: Sequence[str]) -> list[str]:
    counts = {max(len(by_seed(rows, metric)) for metric in metrics) for rows in cells} - {0}
    if counts <= {1}:
        return ["One seed, so no interval."] if counts and "welfare_low" not in metrics else []
    seeds = f"{min(counts)} to {max(counts)}" if len(counts) > 1 else str(max(counts))
    interval = "" if set(metrics) <= set(_WITHOUT_INTERVAL) else " ± 95% interval"
    return [f"Mean{interval} over {seeds} seeds."]


def _absence_notes(rows: list[Row]) -> list[str]:
    absent = group((row for row in rows if "status" in row), ["status", "_reason"])
    notes = []
    for (status, reason), each in absent.items():
        names = {as_text(row["label"]): None for row in each if "label" in row}
        who = f"{', '.join(names)}: " if names else ""
        notes.append(f"{who}{status} ({reason}).")
    return notes


def _record(title: str, identity: Row, rows: list[Row], metric: str) -> Row:
    values = seed_values(rows, metric)
    mean = statistics.mean(values)
    numbers = {"seeds": len(values), "mean": mean.value, "ci_low": mean.low, "ci_high": mean.high}
    labels = "; ".join(labels_of(rows))
    return {"table": title, **identity, "metric": metric, **numbers, "labels": labels}


def pivot(layout: TableLayout, every_row: Iterable[Row], with_share: bool = False) -> Table:
    rows = select(every_row, layout.where)
    metrics = matching(rows, layout.metrics) or layout.metrics[:1]
    down, across = group(rows, layout.rows), group(rows, [layout.columns])
    if len(across) > 1 and all("status" in row for row in across.get((None,), [{}])):
        del across[None,]  # An absent run without this column fills its whole line instead.
    marks, label_notes = _label_marks(rows, down, across)

    def marked(place: str, part: list[Row]) -> str:
        return max((marks.get((place, id(row)), "") for row in part), key=len, default="")

    names = [column_name(metric, rows) for metric in metrics]
    column_marks = [marked("column", part) for part in across.values() for _ in metrics]
    header = [
        a + b for a, b in zip(header_across(layout, across, names), column_marks, strict=True)
    ]
    lead = [column_name(column) for column in layout.rows] or [""]
    table = Table(layout.title, lead + header, [], len(lead))
    largest = {
        (column, metric): max((abs(row.get(metric) or 0) for row in part), default=0)
        for column, part in across.items()
        for metric in metrics
    }
    cells: dict[Place, tuple[str, list[Row]]] = {}
    for key, part in down.items():
        line = [as_text(value) for value in key] or [""]
        line[-1] += marked("row", part)
        own = group(part, [layout.columns])
        for column in across:
            cell = own.get(column, [] if (None,) in across else own.get((None,), []))
            identity = dict(zip([*layout.rows, layout.columns or ""], key + column, strict=False))
            for metric in metrics:
                cells[len(table.rows), len(line)] = metric, cell
                line.append(
                    _cell(cell, metric, largest[column, metric], with_share) + marked("cell", cell)
                )
                if any(row.get(metric) is not None for row in cell):
                    table.records.append(_record(layout.title, identity, cell, metric))
        table.rows.append(line)
    if layout.bound:
        bounds = [_bound_cell(part, metric) for part in across.values() for metric in metrics]
        table.rows.append([bound_name(rows), *[""] * (len(lead) - 1), *bounds])
    table.ranks = _ranks(cells)
    table.notes = [
        *([f"Cells: {names[0]}."] if layout.columns and len(metrics) == 1 else []),
        *_method_note((cell for _, cell in cells.values()), metrics),
        *([f"Averaged over {', '.join(layout.average_over)}."] if layout.average_over else []),
        *label_notes,
        *_absence_notes(rows),
        *_cautions(layout, rows, metrics, with_share),
        *filter(None, [layout.note]),
    ]
    return table


def _cautions(
    layout: TableLayout, rows: list[Row], metrics: Sequence[str], with_share: bool
) -> list[str]:
    """Only those that bear on the metrics shown."""
    names, notes = [*layout.rows, layout.columns, *layout.average_over], []
    with_share = with_share and bool(matching(rows, ["share_of_bound"]))
    if with_share:
        notes.append(
            f"In brackets, the {column_name('share_of_bound', rows).replace('of', 'of the')}."
        )
    if with_share or layout.bound or {"bound", "gap", "share_of_bound"} & {*metrics}:
        notes += bound_notes(rows, names)
    if {"welfare", "share_of_bound"} & {*metrics}:
        notes += floor_notes(rows, names)
    if {*_RANKED} & {*metrics}:
        notes += budget_notes(rows, names)
    return notes


def _bound_cell(rows: list[Row], metric: str) -> str:
    bounds = {row["bound"] for row in rows if row.get("bound") is not None}
    if metric not in ("welfare", "welfare_of_mean") or len(bounds) != 1:
        return ""
    return format_estimate(Estimate(bounds.pop(), math.nan))
