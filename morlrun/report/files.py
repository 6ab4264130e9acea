"""A report, written as CSV, Markdown, LaTeX, PNG and one HTML page."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment

from morlrun.report.markup import (
    csv_text,
    latex_figure,
    latex_file,
    markdown,
    markdown_text,
)
from morlrun.report.names import distinct_names
from morlrun.report.results import Results
from morlrun.report.sections import Section
from morlrun.store.out_files import replace_report
from morlrun.version import VERSION


def merged_results(sections: Sequence[Section]) -> Results:
    if len(sections) == 1:
        return sections[0].results
    return Results(list({r.record.run: r for s in sections for r in s.results.runs}.values()))


def _markdown(section: Section) -> str:
    heading = []
    if section.results.experiment:
        heading = [
            f"## {markdown_text(section.title)}\n",
            f"{markdown_text(section.description)}\n",
        ]
    notes = [f"{markdown_text(line)}\n" for line in [*section.notes, *section.problems]]
    return "\n".join([*heading, *map(markdown, section.tables + section.claims), *notes])


def _html(sections: Sequence[Section]) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    template = (files("morlrun.report") / "report.html.jinja").read_text("utf-8")
    return environment.from_string(template).render(sections=sections, version=VERSION)


def write_report(out: Path, sections: Sequence[Section]) -> None:
    columns, rows = merged_results(sections).public()
    tables = [table for section in sections for table in section.tables]
    details = [section.details for section in sections if section.details.rows]
    content: dict[str, bytes | str] = {
        "results.csv": csv_text(rows, columns),
        "table.md": "\n".join(map(_markdown, sections)),
        "table.csv": csv_text([record for table in tables for record in table.records]),
        "table.tex": latex_file(tables),
        "statistics.md": "\n".join(map(markdown, details)),
        "statistics.csv": csv_text([record for table in details for record in table.records]),
        "statistics.tex": latex_file(details),
        "report.html": _html(sections),
    }
    pictures = [picture for section in sections for picture in section.pictures]
    floats = []
    for name, picture in zip(distinct_names(p.title for p in pictures), pictures, strict=True):
        content |= {f"{name}.png": picture.png, f"{name}.pdf": picture.pdf}
        floats.append(latex_figure(name, f"{picture.title}. {picture.caption}", picture.wide))
    content["figures.tex"] = "\n".join([r"% Needs \usepackage{graphicx}", *floats])
    replace_report(out, content)
