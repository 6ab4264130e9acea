"""Tables and claims that would average unlike runs or cases without saying so."""

from collections.abc import Iterable, Iterator, Sequence

from morlrun.errors import UserError
from morlrun.report.claims import rows_of
from morlrun.report.layout import Claim, Layout
from morlrun.report.results import Results
from morlrun.report.rows import Row, as_text, group, select
from morlrun.store.out_folder import StoredRun
from morlrun.store.records import ExperimentRecord, RunRecord

_AVERAGES = ("mean", "iqm")


def pooling_faults(layout: Layout, results: Results) -> list[str]:
    """It reads only settings, so it can refuse an experiment before any training."""
    rows = [row for row in results.rows if "_task" in row]
    columns = [*results.cases, "label", *results.dimensions_within("label")]
    known = {None, *(column for row in rows for column in row)}  # Misspelling has its own message.
    faults = []
    for table in layout.tables:
        cells = group(select(rows, table.where), [*table.rows, table.columns]).values()
        pooled = _pooled(list(cells), columns, table.average_over)
        if pooled and known >= {*table.rows, table.columns}:
            faults.append(f"the table '{table.title}' {pooled} to its rows, where or average_over")
    for claim in layout.claims:
        pooled = _pooled(list(_averaged_by(claim, rows)), columns, claim.average_over)
        if pooled and known >= {*claim.each}:
            faults.append(f"the claim '{claim.says}' {pooled} to its each, where or average_over")
    return faults


def require_sound_layout(records: Iterable[RunRecord], experiment: ExperimentRecord) -> None:
    """Refuse, before any training, an experiment that would average unlike cases."""
    results = Results([StoredRun(record, [], {}) for record in records], experiment)
    layout = Layout.model_validate(experiment.layout)
    if faults := pooling_faults(layout, results):
        raise UserError(f"experiment={experiment.name}: {faults[0]}")


def _averaged_by(claim: Claim, rows: list[Row]) -> Iterator[list[Row]]:
    paired = claim.significant or claim.finding
    for key, part in group(select(rows, claim.value.where), claim.each).items():
        fixed = dict(zip(claim.each, key, strict=True))
        for quantity in claim.quantities:
            if not quantity.published and (quantity.statistic in _AVERAGES or paired):
                yield part if quantity is claim.value else rows_of(quantity, fixed, rows)


def _pooled(cells: list[list[Row]], columns: Sequence[str], allowed: Sequence[str]) -> str | None:
    for cell in cells:
        for part in group(cell, allowed).values():
            if len(group(part, ["run", "_task"])) > 1:
                column = next(c for c in [*columns, "run"] if len(group(part, [c])) > 1)
                first, second, *_ = (as_text(value) for (value,) in group(part, [column]))
                return f"would average {column}={first} with {column}={second}; add {column}"
    return None
