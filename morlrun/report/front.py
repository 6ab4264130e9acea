"""Fronts as tables, and as a figure: a scatter for two objectives, else parallel axes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.report.pictures import (
    COLUMN_INCHES,
    PAGE_INCHES,
    Picture,
    literal,
    look,
    new_figure,
    picture_of,
)
from morlrun.report.rows import Row, as_text
from morlrun.report.tables import Table, format_estimate
from morlrun.statistics import Estimate

_ERROR = (
    "The error is proven: some mixture of the points comes that near to any policy's mean return, "
    "as a share of each objective's range."
)
_MOST_ROWS, _MOST_COLUMNS = 30, 8
_MOST_PANELS = 6
_MOST_LINES = 300
_MOST_DOTS = 5000
_COLOURS = {"front": look(0).colour, "not Lorenz-dominated": look(3).colour}


class Front(NamedTuple):
    identity: Row
    """Its seed and case."""
    objectives: Sequence[str]
    points: FloatArray  # [points, objectives], in rising order
    lorenz: BoolArray
    summary: Row
    notes: list[str]


def front_tables(title: str, fronts: Sequence[Front], labels: Sequence[str]) -> list[Table]:
    """A line for each front, and the points themselves where there is one short front."""
    summaries = [front.summary for front in fronts]
    header = [*fronts[0].identity, "front", "points", "not Lorenz-dominated"]
    lines = [
        [*map(as_text, front.identity.values()), s["front"], f"{s['points']:,}", f"{s['lorenz']:,}"]
        for front, s in zip(fronts, summaries, strict=True)
    ]
    notes = list({note: None for front in fronts for note in front.notes})
    if any(s["front"] == "convex" for s in summaries):
        header.append("error")
        for line, s in zip(lines, summaries, strict=True):
            line.append(f"{math.ceil(s['error'] * 1e4) / 1e4:.2%}")
        notes.append(_ERROR)
    if "hypervolume" in summaries[0]:
        header.append("hypervolume")
        for line, s in zip(lines, summaries, strict=True):
            volume = s["hypervolume"]
            line.append(f"{volume:.8g}" if s["hypervolume_exact"] else f"about {volume:.3g}")
    notes += [f"All results: {label}." for label in labels]
    tables = [Table(title, header, lines, len(fronts[0].identity) + 1, notes)]
    first, *others = fronts
    if not others and len(first.points) <= _MOST_ROWS and len(first.objectives) <= _MOST_COLUMNS:
        size = float(np.abs(first.points).max())
        points = [
            [
                "yes" if lorenz else "",
                *(format_estimate(Estimate(x, math.nan), size=size) for x in point),
            ]
            for point, lorenz in zip(first.points, first.lorenz, strict=True)
        ]
        tables.insert(
            0,
            Table(
                "Returns on the front",
                ["Lorenz", *(f"return_{name}" for name in first.objectives)],
                points,
                1,
            ),
        )
    return tables


def front_picture(title: str, fronts: Sequence[Front], labels: Sequence[str]) -> Picture:
    """One panel for each of the first few fronts."""
    drawn = fronts[:_MOST_PANELS]
    scatter = len(drawn[0].objectives) == 2
    across = min(len(drawn), 2)
    down, most = math.ceil(len(drawn) / across), _MOST_DOTS if scatter else _MOST_LINES
    width = COLUMN_INCHES if scatter and across == 1 else PAGE_INCHES
    with new_figure(width, 2.5 * down + 0.4) as figure:
        for index, front in enumerate(drawn, start=1):
            axes = figure.add_subplot(down, across, index)
            parts = [
                _thinned(front.points[chosen], most) for chosen in (~front.lorenz, front.lorenz)
            ]
            (_scatter if scatter else _parallel)(axes, front, parts)
            name = " ".join(f"{key}={as_text(value)}" for key, value in front.identity.items())
            kind = f"{front.summary['front']} front"
            axes.set_title(literal(f"{name}: {kind}" if len(fronts) > 1 else kind))
        marks = [Line2D([], [], color=c, marker="o", linestyle="") for c in _COLOURS.values()]
        figure.legend(marks, _COLOURS, loc="outside upper center", ncols=2, frameon=False)
        caption = "Each dot is a policy's return." if scatter else "Each line is a policy's return."
        if any(len(front.points) > most for front in drawn):
            caption += f" At most {most:,} of each kind are drawn."
        return picture_of(figure, title, caption, labels)


def _thinned(points: FloatArray, most: int) -> FloatArray:
    kept: IntArray = np.linspace(0, len(points) - 1, min(len(points), most)).astype(int)
    return points[kept]


def _scatter(axes: Axes, front: Front, parts: list[FloatArray]) -> None:
    # Mixtures of policies fill the edges of a convex front. Between exact points lies nothing.
    line = _thinned(front.points, _MOST_DOTS)
    axes.plot(
        *line.T,
        color="0.75",
        drawstyle="steps-pre" if front.summary["front"] == "exact" else "default",
    )
    for points, colour in zip(parts, _COLOURS.values(), strict=True):
        axes.plot(*points.T, "o", color=colour)
    axes.set_xlabel(literal(f"return_{front.objectives[0]}"))
    axes.set_ylabel(literal(f"return_{front.objectives[1]}"))


def _parallel(axes: Axes, front: Front, parts: list[FloatArray]) -> None:
    places = np.arange(len(front.objectives))
    for points, colour in zip(parts, _COLOURS.values(), strict=True):
        lines = np.stack(np.broadcast_arrays(places, points), axis=-1)
        alpha = min(1.0, 3 / math.sqrt(len(points) or 1))
        axes.add_collection(LineCollection(list(lines), colors=colour, alpha=alpha, linewidths=0.8))
        axes.plot(*lines.reshape(-1, 2).T, ".", color=colour, alpha=alpha, markersize=2)
    names = [literal(name) for name in front.objectives]
    slant, alignment = (30, "right") if sum(map(len, names)) > 40 else (0, "center")
    axes.set_xticks(places, names, rotation=slant, ha=alignment)
    axes.set_ylabel("return")
