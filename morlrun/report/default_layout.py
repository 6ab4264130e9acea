"""The table and figures of a run or a sweep, chosen from what varied."""

from morlrun.report.figures import MAX_PANELS
from morlrun.report.layout import FigureLayout, TableLayout
from morlrun.report.names import CURVES, POOLED, RETURNS, WELFARE
from morlrun.report.results import Results
from morlrun.report.rows import Row, as_text, group, matching, name_of

METHOD, TASK, CASE = "_method", "_task_name", "_case_name"

_MAX_ACROSS = 8
_MAX_METRICS = 6
_MAX_SERIES = 12
_MAX_BARS = 100


def title(results: Results) -> str:
    """What all the runs share: their groups, and the settings that the command named."""
    given = [p.split(".") for run in results.runs for p in run.record.given]
    named = [results.setting_columns.get(".".join(path[:2]), "") for path in given]
    shared = [
        f"{column.removesuffix('_fn')}={as_text(values.pop())}"
        for column in dict.fromkeys(["algo", "env", "dataset", "welfare_fn", *named])
        if len(values := {row[column] for row in results.rows if column in row}) == 1
    ]
    return " ".join(shared) or "Results"


def _varying_cases(results: Results) -> list[str]:
    return [case for case in results.cases if len(group(results.rows, [case])) > 1]


def table_layout(results: Results) -> TableLayout:
    rows, cases = results.rows, _varying_cases(results)
    names = [*results.dimensions, *cases]
    shown = [run.record.components["protocol"].settings["shown"] for run in results.runs]
    shared = [metric for metric in shown[0] if all(metric in each for each in shown)]
    narrow = [
        name
        for name in names
        if len(values := group(rows, [name])) <= _MAX_ACROSS and (None,) not in values
    ]
    if len(names) > 1 and narrow:
        across = max(reversed(narrow), key=lambda name: name != "algo")
        metrics = [metric for metric in shared if "*" not in metric][:3] or ["welfare"]
        down = [name for name in names if name != across]
        return TableLayout(title=title(results), rows=down, columns=across, metrics=metrics)
    differ = any(
        abs(row["welfare_of_mean"] - row["welfare"]) > 1e-9 * abs(row["welfare"])
        for row in rows
        if "status" not in row
    )
    fitting = [metric for metric in shared if len(matching(rows, [metric])) <= _MAX_METRICS]
    figures = [name for run in results.runs for result in run.results for name in result.figures]
    first = ["welfare", *(["welfare_of_mean"] if differ else []), "bound", "gap", "share_of_bound"]
    names = [*results.dimensions, *results.cases] or ["algo"]
    return TableLayout(title=title(results), rows=names, metrics=first + figures + fitting)


def figure_layouts(results: Results) -> tuple[list[FigureLayout], list[Row]]:
    """The layouts, and the rows with further columns that name each one's method and task."""
    cases, columns = _varying_cases(results), results.dimensions
    of_method = {"algo", "trained_for", "run"}
    of_method |= {c for path, c in results.setting_columns.items() if path.startswith("algo.")}
    methods = [column for column in columns if column in of_method] or ["algo"]
    tasks = [column for column in columns if column not in of_method]
    rows = [
        {
            **row,
            METHOD: name_of(row, methods),
            TASK: name_of(row, tasks),
            CASE: name_of(row, tasks + cases),
        }
        for row in results.rows
    ]

    def count(*by: str) -> int:
        return len(group(rows, by))

    def figure(title: str, kind: str, y: str, **more: str | None) -> FigureLayout:
        return FigureLayout.model_validate(
            {"title": title, "kind": kind, "y": y, "series": METHOD, **more}
        )

    if count(METHOD) > _MAX_SERIES or count(TASK) > MAX_PANELS:
        # Too many to name one by one: show how the mean moves with the first two dimensions.
        x, *others = sorted(columns, key=lambda column: -count(column))
        series = next((c for c in others if count(c) <= _MAX_SERIES), None)
        return [figure(POOLED, "lines", "welfare", x=x, series=series)], rows
    layouts = [figure(WELFARE, "bars", "welfare", x=cases[0] if cases else METHOD, panels=TASK)]
    if not cases and count(METHOD, TASK) * len(matching(rows, ["return_*"])) <= _MAX_BARS:
        layouts.append(figure(RETURNS, "bars", "return_*", panels=TASK))
    y = "*" if count(CASE) == 1 else "welfare"
    if count(METHOD) == 1 and count(TASK) == 1 and cases:
        layouts.append(figure(CURVES, "curves", y, series=cases[0]))
    elif count(CASE) <= MAX_PANELS:
        layouts.append(figure(CURVES, "curves", y, panels=CASE))
    return layouts, rows
