"""The names of a report's files. They are checked before training, so this imports quickly."""

from collections.abc import Iterable
from itertools import count

from morlrun.report.layout import Layout
from morlrun.store.files import file_name

WELFARE, RETURNS, CURVES = "Welfare", "Return by objective", "Learning curves"
POOLED = "Welfare, averaged over all other settings"

_TABLES = [f"{stem}.{kind}" for stem in ("table", "statistics") for kind in ("md", "csv", "tex")]


def distinct_names(titles: Iterable[str]) -> list[str]:
    """A name for each title that suits a file or a LaTeX label."""
    names: list[str] = []
    for title in titles:
        stem = file_name(title) or "untitled"
        options = (stem if copy == 1 else f"{stem}_{copy}" for copy in count(1))
        names.append(next(name for name in options if name not in names))
    return names


def report_names(layout: Layout | None) -> list[str]:
    """Every file that the report of an experiment, or of a run or a sweep, may write."""
    titles = [f.title for f in layout.figures] if layout else [WELFARE, RETURNS, CURVES, POOLED]
    figures = [f"{name}.{kind}" for name in distinct_names(titles) for kind in ("png", "pdf")]
    return ["results.csv", "report.html", "figures.tex", *_TABLES, *figures]
