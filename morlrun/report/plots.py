"""The four kinds of plot. Each draws one panel."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from morlrun import statistics
from morlrun.report.cautions import bound_name
from morlrun.report.layout import FigureLayout
from morlrun.report.pictures import Look, literal
from morlrun.report.rows import Row, as_text, group, matching, natural_order, number, seed_values
from morlrun.report.tables import column_name
from morlrun.statistics import Estimate

_LABEL_CHARACTERS_PER_INCH = 16


class Series(NamedTuple):
    rows: list[Row]
    look: Look

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.look.colour, "linestyle": self.look.dashes}


Panel: TypeAlias = Sequence[Series]


def _estimate(rows: list[Row], metric: str) -> Estimate:
    values = seed_values(rows, metric)
    return statistics.mean(values) if len(values) else Estimate(np.nan, np.nan)


def _every_row(panel: Panel) -> list[Row]:
    return [row for series in panel for row in series.rows]


def _name_axes(axes: Axes, panel: Panel, x: str | None, y: str) -> None:
    rows = _every_row(panel)
    axes.set_xlabel(literal("" if not x or x.startswith("_") else column_name(x, rows)))
    axes.set_ylabel(literal(column_name(y, rows).removesuffix("_*")))
    if y == "share_of_bound" and axes.get_yscale() == "linear":
        # The interval of a few seeds can be far wider than the range of a share.
        shares, (low, high) = [row.get(y) or 0 for row in rows], axes.get_ylim()
        axes.set_ylim(max(low, min(0, *shares) - 0.02), min(high, max(1, *shares) + 0.02))


def bars(axes: Axes, layout: FigureLayout, panel: Panel) -> None:
    every = _every_row(panel)
    slots: list[tuple[str, str, Row]]
    if layout.x:
        slots = [(as_text(v), layout.y, {layout.x: v}) for (v,) in group(every, [layout.x])]
    else:
        prefix = layout.y.partition("*")[0] if "*" in layout.y else ""
        slots = [(m.removeprefix(prefix), m, {}) for m in matching(every, [layout.y])]
    for position, (_, metric, fixed) in enumerate(slots):
        cells = [
            (series, rows)
            for series in panel
            if (
                rows := [
                    r
                    for r in series.rows
                    if fixed.items() <= r.items() and number(r, metric) is not None
                ]
            )
        ]
        for index, (series, rows) in enumerate(cells):
            width = 0.8 / len(cells)
            centre = position - 0.4 + width * (index + 0.5)
            mean, values = _estimate(rows, metric), seed_values(rows, metric)
            fill: dict[str, Any] = {
                "color": series.look.colour,
                "hatch": series.look.hatch,
                "alpha": 0.8,
            }
            axes.bar(centre, mean.value, width * 0.9, **fill)
            axes.plot([centre, centre], [mean.low, mean.high], color="black", linewidth=0.9)
            spread = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1] * width
            axes.plot(centre + spread, values, ".", color="0.15", markersize=1.5, alpha=0.6)
            if metric == "welfare" and rows[0].get("bound") is not None:
                ends, height = (
                    [centre - width / 2, centre + width / 2],
                    _estimate(rows, "bound").value,
                )
                axes.plot(ends, [height] * 2, "k--", linewidth=1, label=bound_name(every))
    names = [literal(name) for name, _, _ in slots]
    room = axes.bbox.width / axes.figure.dpi * _LABEL_CHARACTERS_PER_INCH
    crowded = max(map(len, names), default=0) * len(names) > room
    slant, alignment = (30, "right") if crowded else (0, "center")
    axes.set_xticks(range(len(slots)), names, rotation=slant, ha=alignment)
    axes.grid(False, axis="x")
    _name_axes(axes, panel, layout.x, layout.y)


def _level_line(axes: Axes, series: Series, metric: str) -> bool:
    """Draw a method that does not train at its score, and say whether this is one."""
    untrained = not any(row["env_steps"] for row in series.rows)
    if untrained and matching(series.rows, [metric]):
        axes.axhline(_estimate(series.rows, metric).value, **series.line)
    return untrained


def lines(axes: Axes, layout: FigureLayout, panel: Panel) -> None:
    for series in panel:
        if layout.x == "env_steps" and _level_line(axes, series, layout.y):
            continue
        points = sorted(
            group(series.rows, [layout.x]).items(), key=lambda p: natural_order(p[0][0])
        )
        x = [v if isinstance(v, int | float) else literal(v) for (v,), _ in points]
        y, margin = np.transpose([_estimate(rows, layout.y) for _, rows in points])
        axes.errorbar(x, y, margin, marker=series.look.marker, capsize=2, **series.line)
    ticks = [value for (value,) in group(_every_row(panel), [layout.x])]
    if not layout.log_x and len(ticks) <= 12 and all(isinstance(tick, int) for tick in ticks):
        axes.set_xticks(ticks)
    _name_axes(axes, panel, layout.x, layout.y)


def scatter(axes: Axes, layout: FigureLayout, panel: Panel) -> None:
    for series in panel:
        for rows in group(series.rows, ["run"]).values():
            x, y = _estimate(rows, layout.x or ""), _estimate(rows, layout.y)
            style: dict[str, Any] = {"color": series.look.colour, "marker": series.look.marker}
            axes.errorbar(x.value, y.value, y.margin, x.margin, elinewidth=0.7, **style)
    _name_axes(axes, panel, layout.x, layout.y)


def curves(axes: Axes, layout: FigureLayout, panel: Panel) -> None:
    """The mean over seeds, in its 95% band."""
    for series in panel:
        seeds = [np.array(c) for row in series.rows if (c := row["_curves"].get(layout.y))]
        if not seeds:
            _level_line(axes, series, layout.y)
            continue
        steps = max(seeds, key=lambda points: points[-1, 0])[:, 0]
        values = np.array([np.interp(steps, points[:, 0], points[:, 2]) for points in seeds])
        mean, margin = np.transpose([statistics.mean(at_step) for at_step in values.T])
        axes.plot(steps, mean, marker="o" * (len(steps) == 1), **series.line)
        band: dict[str, Any] = {"color": series.look.colour, "alpha": 0.2, "linewidth": 0}
        low = mean - margin
        if layout.log_y:  # which has no place for a band that reaches below 0
            low = np.where(low > 0, low, values.min(axis=0))
        # The band of a few seeds can dwarf the curves, so the axis stops at the seeds' own values.
        limits = axes.dataLim.frozen()
        axes.fill_between(steps, low, mean + margin, **band)
        axes.dataLim.set(limits)
        for edge in (low, mean + margin):
            shown = edge.clip(values.min(axis=0), values.max(axis=0))
            axes.update_datalim(np.column_stack([steps, shown]))
    if not layout.log_x:
        axes.ticklabel_format(axis="x", scilimits=(-4, 4))
    _name_axes(axes, panel, "environment steps", layout.y)


PLOTS: dict[str, Callable[[Axes, FigureLayout, Panel], None]] = {
    plot.__name__: plot for plot in (bars, lines, scatter, curves)
}
