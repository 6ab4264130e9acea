"""A report's content: one section for each experiment, and one for all other runs."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from morlrun.errors import UserError
from morlrun.report import default_layout
from morlrun.report.cautions import bound_name, mark_loose_bounds
from morlrun.report.claims import Verdict, check_claim
from morlrun.report.comparison import comparison_table, seeds_table
from morlrun.report.figures import draw
from morlrun.report.layout import Layout, TableLayout
from morlrun.report.pictures import Picture
from morlrun.report.pooling import pooling_faults
from morlrun.report.published import published_rows, published_table
from morlrun.report.results import Results
from morlrun.report.rows import Row, group, natural_order
from morlrun.report.tables import Table, pivot
from morlrun.store.out_folder import StoredRun
from morlrun.store.records import ExperimentRecord


@dataclass
class Section:
    title: str
    description: str
    results: Results
    tables: list[Table]
    pictures: list[Picture]
    details: Table
    seeds: Table
    verdicts: list[Verdict] = field(default_factory=list)
    layout_faults: list[str] = field(default_factory=list)

    @property
    def claims(self) -> list[Table]:
        rows = [[verdict.status, verdict.says, verdict.evidence] for verdict in self.verdicts]
        return [Table("Claims", ["", "claim", "measured"], rows, 3)] if rows else []

    @property
    def notes(self) -> list[str]:
        return list({note: None for run in self.results.runs for note in run.record.notes})

    @property
    def problems(self) -> list[str]:
        """Failed claims, misspelt names, and scores that no correct evaluation could give."""
        failed = [
            f"claim failed: {v.says} ({v.evidence})" for v in self.verdicts if v.status == "FAILS"
        ]
        failed += [
            f"{fault}; mend the experiment's file and repeat the command with the same out"
            for fault in self.layout_faults
        ]
        impossible = group((row for row in self.results.rows if row.get("_passes_bound")), ["run"])
        return failed + [
            f"algo={row['algo']} env={row['env']} (run {row['run']}), seed {row['seed']}: the "
            f"score {row['welfare']:.8g} passes the proven bound {row['bound']:.8g} by more than "
            "sampling error"
            for row, *_ in impossible.values()
        ]


def build_sections(
    runs: Sequence[StoredRun], experiments: Sequence[ExperimentRecord]
) -> list[Section]:
    sections = [_experiment_section(runs, experiment) for experiment in experiments]
    covered = {
        (entry.run, seed) for each in experiments for entry in each.entries for seed in entry.seeds
    }
    listed = {run for run, _ in covered}
    others = [
        run
        for run in runs
        if run.record.run not in listed
        or any((run.record.run, r.seed) not in covered for r in run.results)
    ]
    return sections + ([_sweep_section(Results(others))] if others else [])


def _section(
    title: str,
    description: str,
    results: Results,
    names: list[str],
    tables: list[Table],
    pictures: list[Picture | None],
) -> Section:
    details = comparison_table(results.rows, names, results.cases)
    seeds = seeds_table(results.rows, [*names, *results.cases])
    drawn = [picture for picture in pictures if picture]
    return Section(title, description, results, tables, drawn, details, seeds)


def _sweep_section(results: Results) -> Section:
    order = [*results.dimensions, *results.cases]
    results.rows.sort(key=lambda row: [natural_order(row.get(column)) for column in order])
    mark_loose_bounds(results.rows)
    layout = default_layout.table_layout(results)
    table = pivot(layout, results.rows, with_share=layout.columns is not None)
    figures, rows = default_layout.figure_layouts(results)
    pictures = [draw(figure, rows) for figure in figures]
    return _section(layout.title, "", results, results.dimensions or ["algo"], [table], pictures)


def _experiment_section(runs: Sequence[StoredRun], experiment: ExperimentRecord) -> Section:
    try:
        layout = Layout.model_validate(experiment.layout)
    except ValidationError as error:
        raise UserError(
            f"the stored experiment '{experiment.name}' is damaged; run it again"
        ) from error
    own = {entry.run for entry in experiment.entries}
    results = Results([run for run in runs if run.record.run in own], experiment)
    rows = results.rows
    mark_loose_bounds(rows)
    names = ["label", *results.dimensions_within("label")]
    plain = TableLayout(
        title=layout.title, rows=[*names, *results.cases], metrics=["welfare", "bound"]
    )
    tables = []
    for table in layout.tables or [plain]:
        tables.append(pivot(table, rows))
        if table.published and layout.published:
            tables.append(published_table(table, layout.published, bound_name(rows)))
    pictures = [draw(figure, rows) for figure in layout.figures]
    tables = [table for table in tables if table.rows]
    section = _section(layout.title, layout.description, results, names, tables, pictures)
    published = published_rows(layout.published) if layout.published else []
    section.verdicts = [check_claim(claim, rows, published) for claim in layout.claims]
    unknown = _unknown_names(layout, rows)
    section.layout_faults = [f"the experiment names '{n}', which no result has" for n in unknown]
    section.layout_faults += [] if unknown else pooling_faults(layout, results)
    return section


def _unknown_names(layout: Layout, rows: Sequence[Row]) -> list[str]:
    """Columns and metrics that no result has. A misspelt one would drop or pool results unseen."""
    columns: list[str | None] = []
    metrics: list[str] = []
    for table in layout.tables:
        columns += [*table.rows, table.columns, *table.where, *table.average_over]
        metrics += table.metrics
    for figure in layout.figures:
        columns += [figure.series, figure.panels, *figure.where]
        metrics += filter(None, [figure.x, figure.y])
    for claim in layout.claims:
        columns += [*claim.each, *claim.average_over]
    known = {name for row in rows for name in [*row, *row.get("_curves", ())]}
    if not any("status" in row for row in rows):  # An absent run may be the one with a metric.
        columns += metrics
    names = filter(None, dict.fromkeys(columns))
    return [name for name in names if name not in known and not fnmatch.filter(known, name)]
