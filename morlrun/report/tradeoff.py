"""A portfolio of policies as a table and a figure: who gets what, and what fairness costs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from morlrun.arrays import FloatArray
from morlrun.report.pictures import PAGE_INCHES, Picture, literal, look, new_figure, picture_of
from morlrun.report.rows import Row
from morlrun.report.tables import Table, format_estimate
from morlrun.statistics import Estimate

ESTIMATES = ("welfare", "welfare_low", "welfare_high", "behaviour")
"""The further columns of a logged task, each under the p-mean that the policy was trained for."""

_MOST_RETURN_COLUMNS = 8
_MOST_CASES = 6
_LEGEND_ROWS = 12
_ROW_INCHES = 2.2
_TICKS = {-math.inf: "−∞", -1: "−1", 0: "0", 0.5: "0.5", 1: "1"}  # noqa: RUF001


class Portfolio(NamedTuple):
    """The policies of one task, from the largest total to the most even."""

    title: str
    objectives: Sequence[str]
    rows: list[Row]
    powers: FloatArray
    shares: FloatArray  # [policies, powers]: of the best policy found
    notes: list[str]


def tradeoff_tables(portfolio: Portfolio) -> list[Table]:
    tables = [_returns_table(portfolio)]
    if ESTIMATES[0] in portfolio.rows[0]:
        size = max(abs(row[name]) for row in portfolio.rows for name in ESTIMATES)
        lines = [
            [_name(row), *(_amount(row[name], size) for name in ESTIMATES)]
            for row in portfolio.rows
        ]
        title = "Each policy beside the logged behaviour, by the policy's own p-mean"
        tables.append(Table(title, ["policy", "estimate", "low", "high", "behaviour"], lines, 1))
    return tables


def _name(row: Row) -> str:
    return f"p={row['p']:g}"


def _amount(value: float, size: float) -> str:
    return format_estimate(Estimate(value, math.nan), size=size)


def _returns_table(portfolio: Portfolio) -> Table:
    shown = portfolio.objectives if len(portfolio.objectives) <= _MOST_RETURN_COLUMNS else []
    amounts = [*(f"return_{name}" for name in shown), "total", "minimum", "episode_minimum"]
    size = max(abs(row[name]) for row in portfolio.rows for name in amounts)
    bounded = portfolio.rows[0]["share_of_bound"] is not None
    header = [
        "policy",
        "for p from",
        "to",
        *shown,
        "total",
        "minimum",
        "episode minimum",
        "Gini",
        "price of fairness",
    ]
    lines = [
        [
            _name(row),
            f"{row['p_from']:g}",
            f"{row['p_to']:g}",
            *(_amount(row[name], size) for name in amounts),
            f"{row['gini']:.3f}",
            f"{row['price_of_fairness']:.1%}",
            *([f"{row['share_of_bound']:.1%}"] if bounded else []),
        ]
        for row in portfolio.rows
    ]
    return Table(portfolio.title, header + ["share of bound"] * bounded, lines, 1, portfolio.notes)


def tradeoff_picture(portfolios: Sequence[Portfolio], labels: Sequence[str]) -> Picture:
    drawn = portfolios[:_MOST_CASES]
    with new_figure(PAGE_INCHES, _ROW_INCHES * len(drawn) + 0.4) as figure:
        grid = figure.subplots(len(drawn), 3, squeeze=False, width_ratios=[4, 2.5, 3])
        for portfolio, (returns, price, shares) in zip(drawn, grid, strict=True):
            _returns(returns, portfolio)
            _price(price, portfolio)
            _shares(shares, portfolio)
            if len(portfolios) > 1:
                returns.set_title(literal(portfolio.title))
        caption = "Each policy is named by the p that it was trained for."
        return picture_of(figure, "Who gets what, and what fairness costs", caption, labels)


def _returns(axes: Axes, portfolio: Portfolio) -> None:
    count, places = len(portfolio.rows), np.arange(len(portfolio.objectives))
    for index, row in enumerate(portfolio.rows):
        style, width = look(index), 0.8 / count
        axes.bar(
            places - 0.4 + width * (index + 0.5),
            [row[f"return_{name}"] for name in portfolio.objectives],
            width,
            color=style.colour,
            hatch=style.hatch,
            label=_name(row),
        )
    names = [literal(name) for name in portfolio.objectives]
    slant, alignment = (30, "right") if sum(map(len, names)) > 30 else (0, "center")
    axes.set_xticks(places, names, rotation=slant, ha=alignment)
    axes.set_ylabel("mean return")
    axes.grid(False, axis="x")
    axes.legend(
        loc="center right",
        bbox_to_anchor=(-0.22, 0.5),
        frameon=False,
        handlelength=1,
        ncols=1 + (count - 1) // _LEGEND_ROWS,
        columnspacing=0.8,
    )


def _price(axes: Axes, portfolio: Portfolio) -> None:
    points = [(row["gini"], 100 * row["price_of_fairness"]) for row in portfolio.rows]
    axes.plot(*zip(*points, strict=True), color="0.75")
    for index, point in enumerate(points):
        axes.plot(*point, color=look(index).colour, marker=look(index).marker, markersize=5)
    axes.set_xlabel("Gini coefficient")
    axes.set_ylabel("price of fairness (% of the total)")


def _shares(axes: Axes, portfolio: Portfolio) -> None:
    def position(p: FloatArray) -> FloatArray:
        return 1 / (2 - p)

    x = position(portfolio.powers)
    for index, (row, shares) in enumerate(zip(portfolio.rows, portfolio.shares, strict=True)):
        own = (row["p_from"] <= portfolio.powers) & (portfolio.powers <= row["p_to"])
        axes.plot(x, 100 * shares, color=look(index).colour, linewidth=0.6, alpha=0.6)
        axes.plot(x[own], 100 * shares[own], color=look(index).colour, linewidth=2.2)
    axes.set_xticks(position(np.array(list(_TICKS))), _TICKS.values())
    axes.set_ylim(80, 101)
    axes.set_yticks(range(80, 101, 5))
    axes.set_xlabel("p")
    axes.set_ylabel("p-mean (% of the best found)")
