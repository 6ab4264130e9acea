"""A search's outcome: the winner's settings, its score beside the defaults, and every trial."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from matplotlib.ticker import MaxNLocator

from morlrun.report.layout import TableLayout
from morlrun.report.pictures import COLUMN_INCHES, Picture, literal, look, new_figure, picture_of
from morlrun.report.results import Results
from morlrun.report.rows import Row, as_cell, as_text, by_seed, select
from morlrun.report.tables import Table, column_name, format_estimate, pivot
from morlrun.statistics import paired_difference
from morlrun.store.out_folder import StoredRun


def winner_table(
    title: str, settings: Mapping[str, Row], trials: Sequence[Row], scored_on: str
) -> Table:
    """`settings` holds the searched ones, for "defaults" and for "winner"."""
    lines = [
        [name, *(as_text(as_cell(values[name])) for values in settings.values())]
        for name in settings["winner"]
    ]
    counts = Counter(trial["status"] for trial in trials)
    winner = next(trial["trial"] for trial in trials if trial["winner"])
    note = (
        f"Trial {winner} won on {scored_on}. Of {len(trials)} trials, {counts['finished']} ran on "
        f"every seed, {counts['stopped']} were stopped early and {counts['failed']} failed."
    )
    return Table(f"Tuning: {title}", ["setting", *settings], lines, 1, [note])


def fresh_seeds_table(
    title: str, metric: str, runs: Mapping[str, StoredRun], seeds: Sequence[int]
) -> tuple[Table, Row]:
    """The table of "defaults" and "winner" on the reported seeds, and its numbers."""
    rows = [{**row, "label": name} for name, run in runs.items() for row in Results([run]).rows]
    metrics = list(dict.fromkeys([metric, "welfare", "share_of_bound"]))
    layout = TableLayout(
        title=f"On seeds that the search never saw: {title}", rows=["label"], metrics=metrics
    )
    table = pivot(layout, rows)
    scores = {name: by_seed(select(rows, {"label": name}), metric) for name in runs}
    table.notes += [
        f"The {name} failed on {len(seeds) - len(own)} of {len(seeds)} seeds, which are left out."
        for name, own in scores.items()
        if len(own) < len(seeds)
    ]
    means = {
        name: sum(own.values()) / len(own) if own else math.nan for name, own in scores.items()
    }
    gain, p = paired_difference(scores["winner"], scores["defaults"])
    if runs["winner"].record.run == runs["defaults"].record.run:
        table.notes.append("No trial beat the defaults, so they are the winner.")
    elif not math.isnan(gain.value):
        shown = format_estimate(gain, size=means["defaults"] or None)
        if not math.isnan(gain.margin):
            clear = "better" if gain.value > 0 else "worse"
            shown += f" ({'not clearly different' if gain.low <= 0 <= gain.high else clear})"
        table.notes.append(
            f"Winner less defaults in {column_name(metric)}, paired by seed: {shown}."
        )
    return table, {
        **means,
        "gain": gain.value,
        "gain_low": gain.low,
        "gain_high": gain.high,
        "p": p,
    }


def search_picture(
    title: str, metric: str, trials: Sequence[Row], scored_on: str, labels: Sequence[str]
) -> Picture:
    def points(status: str) -> tuple[list[int], list[float]]:
        chosen = [trial for trial in trials if trial["status"] == status]
        return [trial["trial"] for trial in chosen], [trial[metric] for trial in chosen]

    numbers, scores = points("finished")
    best = list(accumulate(scores, max))
    with new_figure(COLUMN_INCHES, 2.6) as figure:
        axes = figure.add_subplot()
        axes.plot(*points("stopped"), "o", color="0.6", fillstyle="none", label="stopped early")
        axes.plot(numbers, scores, "o", color=look(0).colour, label="every seed")
        steps = [*numbers, len(trials) - 1], [*best, best[-1]]
        axes.step(*steps, where="post", color=look(1).colour, label="best so far", zorder=1.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="trial", ylabel=literal(column_name(metric)))
        figure.legend(loc="outside upper center", ncols=3, frameon=False)
        caption = f"Means on {scored_on}. A stopped trial ran on only the first of them."
        return picture_of(figure, f"Tuning: {title}", caption, labels)
