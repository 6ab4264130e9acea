"""Results as a figure: its panels, and the legend that they share."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from morlrun.report.layout import FigureLayout
from morlrun.report.pictures import (
    COLUMN_INCHES,
    PAGE_INCHES,
    Look,
    Picture,
    look,
    new_figure,
    picture_of,
    wrapped,
)
from morlrun.report.plots import PLOTS, Series
from morlrun.report.rows import Row, finished, group, labels_of, matching, name_of, select

MAX_PANELS = 12
_UNLIKE = ("env", "dataset", "welfare_fn")
_PANEL_INCHES, _LEGEND_LINE_INCHES, _LEGEND_CHARACTER_INCHES = 2.1, 0.15, 0.058
_BARS_IN_A_COLUMN = 20
_CAPTIONS = {
    "bars": "Bars: mean and 95% interval. Dots: seeds.",
    "lines": "Mean and 95% interval.",
    "scatter": "Mean and 95% intervals.",
    "curves": "Mean over seeds, with its 95% band.",
}


class _Panel(NamedTuple):
    title: str
    layout: FigureLayout
    rows: list[Row]


def _panels(layout: FigureLayout, rows: list[Row]) -> list[_Panel]:
    """Those with something to show. Unlike tasks get their own, as does each curve of a pattern."""
    named = [layout.panels, layout.series, layout.x]
    parts = group(rows, [layout.panels]).values()
    unlike = [c for c in _UNLIKE if c not in named and any(len(group(p, [c])) > 1 for p in parts)]
    panels = []
    for part in group(rows, [layout.panels, *unlike]).values():
        if layout.kind == "curves":
            logged = {name: None for row in part for name in row["_curves"]}
            shown = [name for name in logged if fnmatchcase(name, layout.y)]
        else:
            shown = [layout.y] if matching(part, [layout.y]) else []
        title = name_of(part[0], [layout.panels, *unlike])
        panels += [_Panel(title, layout.model_copy(update={"y": y}), part) for y in shown]
    return panels


def _legend_key(kind: str, own: Look) -> Any:
    if kind == "bars":
        return Patch(facecolor=own.colour, hatch=own.hatch, alpha=0.8)
    marker = None if kind == "curves" else own.marker
    return Line2D([], [], color=own.colour, marker=marker, markersize=4, linestyle=own.dashes)


def draw(layout: FigureLayout, every_row: Sequence[Row]) -> Picture | None:
    """None where no result has what the figure shows."""
    rows = finished(select(every_row, layout.where))
    every_panel = _panels(layout, rows)
    panels, left_out = every_panel[:MAX_PANELS], len(every_panel[MAX_PANELS:])
    if not panels:
        return None
    # Numbered over all of a report's rows, so that a method looks the same in each figure.
    method = layout.series or (
        layout.x if layout.kind == "bars" and layout.x in ("label", "algo") else None
    )
    looks = {key: look(number) for number, key in enumerate(group(finished(every_row), [method]))}
    bars = len(group(panels[0].rows, [method, layout.x])) * len(matching(rows, [layout.y]))
    crowded = layout.kind == "bars" and bars > _BARS_IN_A_COLUMN
    width = PAGE_INCHES if len(panels) > 1 or crowded else COLUMN_INCHES
    across = 2 if len(panels) == 4 or (crowded and len(panels) > 1) else min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    legend = {
        wrapped(name_of(own[0], [method]), width * 0.8): _legend_key(layout.kind, looks[key])
        for key, own in group(rows, [method]).items()
        if method and method != layout.x
    }
    longest = max(map(len, legend), default=0)
    columns = max(1, int(width / (_LEGEND_CHARACTER_INCHES * longest + 0.55)))
    height = _PANEL_INCHES * down + _LEGEND_LINE_INCHES * math.ceil((len(legend) + 1) / columns)
    with new_figure(width, height) as figure:
        for index, panel in enumerate(panels, start=1):
            axes = figure.add_subplot(down, across, index)
            if layout.log_x:
                axes.set_xscale("log")
            if layout.log_y:
                axes.set_yscale("log")
            series = [Series(own, looks[key]) for key, own in group(panel.rows, [method]).items()]
            PLOTS[layout.kind](axes, panel.layout, series)
            axes.set_title(wrapped(panel.title, 0.8 * width / across))
            handles, names = axes.get_legend_handles_labels()
            legend |= dict(zip(names, handles, strict=True))
        if legend:
            figure.legend(
                legend.values(), legend, loc="outside upper center", ncols=columns, frameon=False
            )
        caption = _CAPTIONS[layout.kind] + (
            f" {left_out} more panels are left out." * bool(left_out)
        )
        return picture_of(figure, layout.title, caption, labels_of(rows))
