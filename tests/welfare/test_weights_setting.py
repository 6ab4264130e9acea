"""`weights` is a setting of some algorithms and of some welfare functions."""

import pytest

import morlrun
from morlrun.errors import UserError
from tests.conftest import read_rows

TREE = ["env=ftn", "depth=2", "picks=1", "seeds=1"]
PROTEIN = "weights=[1,0,0,0,0,0]"

pytestmark = pytest.mark.usefixtures("no_figures")


def welfare_and_protein(out, *overrides):
    morlrun.run(*TREE, *overrides, out=out)
    (row,) = read_rows(out / "results.csv")
    return float(row["welfare"]), float(row["return_protein"])


def test_the_bare_key_is_the_algorithms_where_it_has_one_and_else_the_welfares(tmp_path):
    welfare, protein = welfare_and_protein(tmp_path / "plan", "algo=plan", PROTEIN)
    assert welfare == pytest.approx(protein)
    welfare, same = welfare_and_protein(tmp_path / "linear", "algo=linear_q", PROTEIN)
    assert welfare < same == protein


def test_in_a_sweep_over_algorithms_the_bare_key_leaves_the_welfare_alone(cli, tmp_path):
    cli("-m", *TREE, "algo=linear_q,plan", PROTEIN, f"out={tmp_path}/o")
    assert len({row["bound"] for row in read_rows(tmp_path / "o" / "results.csv")}) == 1


def test_weights_of_the_wrong_length_are_refused_before_training(tmp_path):
    with pytest.raises(UserError, match="has 2 values and the task has 6 objectives"):
        morlrun.run(*TREE, "algo=plan", "welfare.weights=[1,2]", out=tmp_path)
    assert not (tmp_path / "runs").exists()
