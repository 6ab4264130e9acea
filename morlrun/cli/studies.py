"""The commands of `morlrun.studies` on the terminal."""

from collections.abc import Callable, Sequence

from morlrun.cli.commands import folders_and_settings, take_out
from morlrun.cli.progress import ProgressDisplay
from morlrun.cli.terminal import console, print_table
from morlrun.config.catalog import Catalog
from morlrun.runner.listener import ProgressListener
from morlrun.studies.study import Findings, JobsFailedError
from morlrun.text import one_line


def front(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.studies.front import front

    return _show(front, catalog, words)


def tradeoff(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.studies.tradeoff import tradeoff

    return _show(tradeoff, catalog, words)


def tune(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.studies.tune import tune

    return _show(tune, catalog, words)


def export(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.studies.export import export

    folders, settings = folders_and_settings("export", words)
    out, others = take_out(settings)
    for path in export(catalog, folders, others, out):
        print(path)
    return True


def _show(
    study: Callable[[Catalog, Sequence[str], ProgressListener], Findings],
    catalog: Catalog,
    words: list[str],
) -> bool:
    try:
        with ProgressDisplay() as display:
            findings = study(catalog, words, display)
    except JobsFailedError as error:
        for problem in error.problems:
            console(stderr=True).print(f"morlrun: {one_line(problem)}", style="red", soft_wrap=True)
        return False
    screen = console()
    for table in findings.tables:
        print_table(screen, table.title, table.header, table.rows, table.text_columns)
        if table.notes:
            screen.print(f"\n{one_line(' '.join(table.notes))}", style="dim")
    screen.print(f"\n{', '.join(findings.files)}: {findings.out}", soft_wrap=True)
    return True
