from pathlib import Path

import pytest
import yaml

from morlrun.protocols.base import Floor
from morlrun.report.cautions import mark_loose_bounds
from morlrun.report.claims import check_claim
from morlrun.report.layout import Claim, TableLayout
from morlrun.report.tables import pivot
from tests.conftest import read_rows

pytestmark = pytest.mark.usefixtures("no_figures")


def rows_of(scores, bound=10.0, exact=False, steps=None, floor=1.0):
    return [
        {
            "algo": algo,
            "run": algo,
            "_task": "t",
            "seed": seed,
            "welfare": score,
            "bound": bound,
            "bound_exact": exact,
            "gap": bound - score,
            "share_of_bound": score / bound if score >= 0 else None,
            "env_steps": (steps or {}).get(algo, 0),
            "_floor": Floor(floor, 0.1, ["plan", "ravi"]),
        }
        for algo, own in scores.items()
        for seed, score in enumerate(own)
    ]


def table_of(rows):
    mark_loose_bounds(rows)
    metrics = ["welfare", "bound", "share_of_bound"]
    return pivot(TableLayout(title="", rows=["algo"], metrics=metrics), rows)


@pytest.mark.parametrize(
    ("best", "exact", "name"),
    [(5, False, "bound, may be loose"), (9.7, False, "bound"), (5, True, "optimum")],
)
def test_a_bound_may_be_loose_until_a_policy_comes_near(best, exact, name):
    table = table_of(rows_of({"a": [2], "b": [best]}, exact=exact))
    assert table.header[2] == name
    assert ("may be loose" in " ".join(table.notes)) == ("loose" in name)


def test_a_negative_welfare_has_no_share_and_cannot_flatter_a_mean():
    rows = rows_of({"loses": [-3, -5], "mixed": [-1, 9]})
    assert [row[3].partition(" ")[0] for row in table_of(rows).rows] == ["none", "45.0%"]
    share = {"metric": "share_of_bound", "where": {"algo": "mixed"}}
    assert check_claim(Claim(says="", value=share, at_least=0.8), rows, []).status == "FAILS"


def test_a_negative_welfare_has_no_share_in_the_results(cli):
    Path("t.csv").write_text(
        "state,action,next_state,probability,reward_a,reward_b\ns,good,s,1,1,1\ns,bad,s,1,-9,-9\n"
    )
    printed = cli("algo=random env=momdp path=t.csv welfare=egalitarian seeds=1 out=o").stdout
    (row,) = read_rows("o/results.csv")
    assert (float(row["bound"]), row["share_of_bound"]) == (30, "")
    assert float(row["welfare"]) < 0 and "%" not in printed.partition("One seed")[0]


def test_only_what_is_no_better_than_random_is_named():
    notes = " ".join(table_of(rows_of({"weak": [1.05], "good": [2], "random": [1]})).notes)
    assert "No better than random play: weak (random scores 1). algo=plan suits" in notes
    nothing_to_gain = table_of(rows_of({"weak": [9.9]}, floor=9.9))
    assert "random" not in " ".join(nothing_to_gain.notes)


def test_a_run_alone_is_held_against_random_play(cli):
    assert "No better than random" in cli("algo=toy env=pair mode=lopsided seeds=2").stdout
    assert "No better than random" not in cli("algo=toy env=pair seeds=2").stdout


@pytest.mark.parametrize(("steps", "differ"), [(1050, False), (10_000, True)])
def test_unequal_budgets_are_stated(steps, differ):
    table = table_of(rows_of({"a": [5], "b": [6], "plan": [9]}, steps={"a": 1000, "b": steps}))
    stated = "1,000 environment steps (a) against 10,000 (b)" in " ".join(table.notes)
    assert stated == differ == ("Budgets" in " ".join(table.notes))


TABLE = {"title": "T", "rows": ["label"], "metrics": ["welfare"]}
CLAIM = {"says": "much", "value": {"metric": "welfare"}, "at_least": 1}
MINIMUM = {"metric": "welfare", "statistic": "min"}


@pytest.mark.parametrize(
    ("parts", "refused"),
    [
        ({"tables": [TABLE]}, True),
        ({"claims": [CLAIM]}, True),
        ({"claims": [CLAIM | {"value": MINIMUM, "at_most": {"metric": "bound"}}]}, True),
        (
            {"tables": [TABLE | {"columns": "picks"}], "claims": [CLAIM | {"each": ["picks"]}]},
            False,
        ),
        ({"tables": [TABLE | {"average_over": ["picks"]}]}, False),
        ({"claims": [CLAIM | {"value": MINIMUM}]}, False),
    ],
)
def test_unlike_cases_are_never_averaged_unasked(cli, parts, refused):
    runs = [{"label": "Random", "with": "algo=random depth=3 picks=[1,5]"}]
    Path("mine/experiment").mkdir(parents=True)
    experiment = {"title": "pooled", "seeds": 1, "runs": runs, **parts}
    Path("mine/experiment/pooled.yaml").write_text(yaml.safe_dump(experiment))
    ended = cli("-cd mine experiment=pooled out=o", status=2 * refused)
    assert ("would average picks=1 with picks=5" in ended.stderr) == refused
    assert Path("o").exists() != refused
