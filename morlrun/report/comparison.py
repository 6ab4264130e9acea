"""The statistics that a reviewer asks for: robust means, paired tests and every seed."""

import math
from collections.abc import Sequence

import numpy as np

from morlrun import statistics
from morlrun.report.rows import Row, as_text, by_seed, finished, group, labels_of
from morlrun.report.tables import Table, column_name, format_estimate
from morlrun.statistics import Estimate

_NOTES = [
    "Intervals are 95%: Student's t for the mean, Yuen's for the interquartile mean.",
    "'Less best' is the difference from the highest mean on the same task, paired by seed, with "
    "the p-value of a paired t-test, not corrected for the number of comparisons. A difference "
    "that is the same on every seed has no p-value.",
]


def comparison_table(rows: Sequence[Row], names: Sequence[str], cases: Sequence[str]) -> Table:
    """One line for each run and case. `names` are the columns that tell them apart."""
    cells = list(group(finished(rows), ["run", *names, *cases]).values())
    scores = [by_seed(cell, "welfare") for cell in cells]
    means = [statistics.mean(np.array(list(own.values()))) for own in scores]
    tasks = [cell[0]["_task"] for cell in cells]
    best: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if task not in best or means[index].value > means[best[task]].value:
            best[task] = index

    lead = [*names, *cases]
    header = ["seeds", "mean", "interquartile mean", "welfare of mean", "less best", "p", "labels"]
    table = Table("Welfare in detail", [*map(column_name, lead), *header], [], len(lead), _NOTES)
    for index, (cell, own, mean) in enumerate(zip(cells, scores, means, strict=True)):
        robust = statistics.interquartile_mean(np.array(list(own.values())))
        of_mean = statistics.mean(np.array([row["welfare_of_mean"] for row in cell]))
        leader = best[tasks[index]]
        difference, p = Estimate(math.nan, math.nan), math.nan
        if leader != index:
            difference, p = statistics.paired_difference(own, scores[leader])
        labels = "; ".join(labels_of(cell))
        table.rows.append(
            [
                *(as_text(cell[0].get(column)) for column in lead),
                str(len(own)),
                *map(format_estimate, (mean, robust, of_mean)),
                format_estimate(difference, size=means[leader].value)
                if leader != index
                else "best",
                "" if math.isnan(p) else f"{p:.2g}",
                labels,
            ]
        )
        record = {"run": cell[0]["run"], **{c: cell[0].get(c) for c in lead}, "seeds": len(own)}
        for name, estimate in {"mean": mean, "iqm": robust, "less_best": difference}.items():
            record |= {
                name: estimate.value,
                f"{name}_low": estimate.low,
                f"{name}_high": estimate.high,
            }
        table.records.append(record | {"p": p, "labels": labels})
    return _without_empty_columns(table)


def seeds_table(rows: Sequence[Row], names: Sequence[str]) -> Table:
    lines = []
    for key, cell in group(finished(rows), [*names, "run"]).items():
        values = (f"{seed}: {value:.6g}" for seed, value in by_seed(cell, "welfare").items())
        lines.append([*map(as_text, key[:-1]), ", ".join(values)])
    header = [*map(column_name, names), "seed: welfare"]
    return Table("Every seed", header, lines, len(header))


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    table.text_columns = sum(i < table.text_columns for i in kept)
    table.header = [table.header[i] for i in kept]
    table.rows = [[row[i] for i in kept] for row in table.rows]
    return table
