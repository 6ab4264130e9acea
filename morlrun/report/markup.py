"""Tables as Markdown, LaTeX and CSV. Users' text stays text in each."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from morlrun.report.names import distinct_names
from morlrun.report.rows import Row
from morlrun.report.tables import Table
from morlrun.text import one_line

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)
_CHARACTERS_IN_A_COLUMN = 70  # a wider table spans both columns of a paper
_RANK_MARKS = {"best": r"\textbf{%s}", "tied": r"\underline{%s}", None: "%s"}
_RANKS_NOTE = "Bold: the best on its task. Underlined: tied with it in a paired t-test at 5%."


def markdown_text(text: str) -> str:
    # An underscore within a word is not emphasis, and names such as nsw_q read better bare.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = "|" + "---|" * table.text_columns + "---:|" * (len(table.header) - table.text_columns)
    grid = "\n".join([line(table.header), rule, *map(line, table.rows)])
    parts = [f"### {markdown_text(table.title)}", grid, markdown_text(" ".join(table.notes))]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex_text(text: str) -> str:
    return one_line(text).translate(_LATEX)


def latex(table: Table, label: str) -> str:
    def line(cells: Iterable[str], row: int = -1) -> str:
        marked = (
            _RANK_MARKS[table.ranks.get((row, column))] % latex_text(cell)
            for column, cell in enumerate(cells)
        )
        return " & ".join(marked) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    ranked = [_RANKS_NOTE] if table.ranks else []
    caption = latex_text(" ".join([f"{table.title}.", *table.notes, *ranked]))
    widths = (max(map(len, column)) for column in zip(table.header, *table.rows, strict=True))
    kind = "table*" if sum(widths) > _CHARACTERS_IN_A_COLUMN else "table"
    lines = [
        rf"\begin{{{kind}}}[htbp]",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *(line(cells, row) for row, cells in enumerate(table.rows)),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def latex_file(tables: Sequence[Table]) -> str:
    labels = distinct_names(table.title for table in tables)
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *map(latex, tables, labels)])


def latex_figure(name: str, caption: str, wide: bool) -> str:
    kind = "figure*" if wide else "figure"
    lines = [
        rf"\begin{{{kind}}}[tbp]",
        r"\centering",
        rf"\includegraphics[width=\linewidth]{{{name}.pdf}}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{fig:{name}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def csv_cell(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return value


def csv_text(rows: Sequence[Row], columns: Sequence[str] | None = None) -> str:
    columns = columns or list({column: None for row in rows for column in row})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(csv_cell, columns))
    writer.writerows([csv_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()
