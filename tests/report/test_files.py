import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

from markdown_it import MarkdownIt
from PIL import Image

from morlrun.report.layout import Layout, TableLayout
from morlrun.report.markup import latex, latex_file
from morlrun.report.names import report_names
from morlrun.report.tables import Table, pivot
from tests.conftest import read_rows

AWKWARD = r"=1+1 <b>[red]é|*x* $\frac{$ & 5%"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self.links = [], []
        self.feed(html)

    def handle_data(self, data):
        self.texts.append(data)

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("src", "href")]


def test_users_text_stays_text_everywhere(cli):
    printed = cli("-m algo=toy env=pair seeds=2 out=o", f"first={AWKWARD},plain").stdout
    assert AWKWARD in printed
    page = Page(Path("o/report.html").read_text("utf-8"))
    assert AWKWARD in page.texts
    assert len(page.links) == 3 and all(link.startswith("data:image/png") for link in page.links)
    assert AWKWARD in Page(MarkdownIt("js-default").render(Path("o/table.md").read_text())).texts
    for name in ("results.csv", "table.csv", "statistics.csv"):
        assert read_rows(f"o/{name}")[0]["first"] == f"'{AWKWARD}"
    assert Image.open(io.BytesIO(Path("o/welfare.png").read_bytes())).width > 500


def test_an_experiment_draws_each_figure_and_drops_those_of_the_last_report(cli):
    Path("o").mkdir()
    Path("o/mine.png").touch()
    cli("algo=toy env=pair seeds=1 out=o")
    assert "One seed, so no interval" in Path("o/table.md").read_text()
    assert read_rows("o/table.csv")[0]["ci_low"] == ""
    cli("experiment=turns out=o")
    drawn = {path.stem for path in Path("o").glob("*.png")}
    assert drawn == {"mine", "returns", "welfare_by_pay", "trade_off"}
    experiment = json.loads(Path("o/experiment-turns.json").read_text())
    foreseen = report_names(Layout.model_validate(experiment["layout"]))
    assert {p.name for p in Path("o").glob("[!.]*.*")} == {
        *foreseen,
        "mine.png",
        "experiment-turns.json",
    }


def test_latex_escapes_every_special_character():
    text = latex(Table("t", ["a"], [[r"[x] 5% & $_#^~\{ ±"]], 1), "t")
    assert (
        r"{[}x{]} 5\% \& \$\_\#\textasciicircum{}\textasciitilde{}\textbackslash{}\{ $\pm$ \\"
        in text
    )


def test_labels_mark_exactly_the_results_that_have_them():
    rows = [
        {
            "algo": algo,
            "feedback": feedback,
            "seed": 0,
            "welfare": 1.0,
            "_labels": ["synthetic"] + ["easy"] * (feedback == "sim") + ["ceiling"] * (algo == "o"),
        }
        for algo in "ao"
        for feedback in ("log", "sim")
    ]
    table = pivot(
        TableLayout(title="", rows=["algo"], columns="feedback", metrics=["welfare"]), rows
    )
    assert table.header == ["algo", "log", "sim [a]"]
    assert [row[0] for row in table.rows] == ["a", "o [b]"]
    assert re.search(r"All results: synthetic. \[a\] easy. \[b\] ceiling", " ".join(table.notes))


def test_latex_marks_the_best_on_each_task_and_those_tied_with_it():
    scores = {"a": [5, 6, 7], "b": [6, 5, 6.5], "c": [1, 2.1, 3], "oracle": [9, 9, 9]}
    rows = [
        {"algo": algo, "size": size, "_task": size, "seed": seed, "welfare": size * score}
        for algo, own in scores.items()
        for size in (1, 10)
        for seed, score in enumerate(own)
    ]
    layout = TableLayout(title="My table", rows=["algo"], columns="size", metrics=["welfare"])
    table = pivot(layout, rows)
    assert table.ranks == {(0, 1): "best", (0, 2): "best", (1, 1): "tied", (1, 2): "tied"}
    text = latex_file([table, table])
    assert r"a & \textbf{6.000 $\pm$ 2.484} & \textbf{60.000" in text
    assert re.findall(r"\\label{(.*)}", text) == ["tab:my_table", "tab:my_table_2"]


def test_eval_under_one_welfare_keeps_runs_apart_by_what_they_trained_for(cli, no_figures):
    cli("-m algo=toy env=pair welfare=p_mean p=0.5,-1 seeds=1 out=o")
    printed = cli("eval o welfare=nash out=e").stdout
    assert "p_mean p=0.5" in printed and "p_mean p=-1" in printed
    trained_for = [row["trained_for"] for row in read_rows("e/results.csv")]
    assert trained_for == ["p_mean p=-1", "p_mean p=0.5"]
