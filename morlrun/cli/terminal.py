"""Tables and reports on the terminal, with all text shown exactly as it is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from morlrun.errors import UserError
from morlrun.store.out_folder import count_runs
from morlrun.text import one_line

if TYPE_CHECKING:
    from morlrun.runner.reporting import Report

_UNWRAPPED = 1000
_MAX_ROWS = 200


def console(stderr: bool = False) -> Console:
    """Output that is not a terminal is never wrapped, so that logs can be searched."""
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = _UNWRAPPED
    return screen


def _width(rows: Sequence[Sequence[str]]) -> int:
    return sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))


def print_table(
    screen: Console, title: str, header: Sequence[str], rows: Sequence[Sequence[str]], text: int
) -> None:
    """The first `text` columns are names; the others are numbers.

    A table too wide for the screen is turned on its side, if that makes it narrower.
    """
    if text < len(header):
        turned = list(zip(*([" ".join(r[:text]), *r[text:]] for r in [header, *rows]), strict=True))
        if _width([header, *rows]) > max(screen.width, _width(turned)):
            header, rows, text = turned[0], turned[1:], 1
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(
            one_line(name), justify="left" if index < text else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(one_line, row), style="bold red" if row[0] == "FAILS" else None)
    screen.print(f"\n{one_line(title)}\n", style="bold")
    screen.print(table)


def print_report(report: "Report") -> bool:
    """Says whether the report is free of problems, or raises the first if input caused it."""
    screen = console()
    for section in report.sections:
        if section.description:
            screen.print(f"\n{one_line(section.title)}", style="bold underline")
            screen.print(one_line(section.description))
        for table in section.tables + section.claims:
            shown = table.rows[:_MAX_ROWS]
            print_table(screen, table.title, table.header, shown, table.text_columns)
            if len(shown) < len(table.rows):
                screen.print(f"... and {len(table.rows) - len(shown)} more rows in table.md")
            if table.notes:
                screen.print(f"\n{one_line(' '.join(table.notes))}", style="dim")
        for note in section.notes:
            screen.print(one_line(note), style="dim")
    screen.print(f"\nResults, tables, figures and report.html: {report.out}", soft_wrap=True)
    reported = {run.record.run for section in report.sections for run in section.results.runs}
    if (others := count_runs(report.out) - len(reported)) > 0:
        screen.print(f"Other runs in that folder: {others}. `morlrun report` merges them all.")
    errors = console(stderr=True)
    for problem in report.problems[report.blames_input :]:
        errors.print(f"morlrun: {one_line(problem)}", style="red", soft_wrap=True)
    if report.blames_input:
        raise UserError(report.problems[0])
    return not report.problems
