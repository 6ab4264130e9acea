"""Runs stored in format version 1 must open, whole, in every release. Never regenerate them.

`format_1` holds an experiment. `format_1_algorithms` holds a run of every algorithm, each with the
table that the release wrote and, in `played.json`, what its loaded policy did.
"""

import json
from pathlib import Path

import pytest
from PIL import Image
from pytest import approx

import morlrun
from tests.conftest import read_rows

EXPERIMENT = Path(__file__).parents[1] / "fixtures" / "format_1"
ALGORITHMS = EXPERIMENT.with_name("format_1_algorithms")
RUNS = sorted(path for path in ALGORITHMS.iterdir() if path.is_dir())
MOVED_INPUTS = {
    "nsw_q_csv": {"env.path": ALGORITHMS / "van.csv"},
    "mf_csv": {"dataset.path": ALGORITHMS / "ratings.csv"},
}
SCORES = ("welfare", "welfare_of_mean", "accuracy", "propfair")

pytestmark = pytest.mark.usefixtures("no_figures")


def each(folders):
    return pytest.mark.parametrize("stored", folders, ids=lambda folder: folder.name)


def played(stored):
    return json.loads((stored / "played.json").read_text())


def scores(folder):
    return {
        (row["algo"], row["seed"], row.get("picks"), column): float(value)
        for row in read_rows(folder / "results.csv")
        for column, value in row.items()
        if value and (column in SCORES or column.startswith("return_"))
    }


def test_all_seventeen_algorithms_are_stored():
    assert len({read_rows(stored / "results.csv")[0]["algo"] for stored in RUNS}) == 17


def test_report_checks_the_stored_claims(cli):
    assert "The planner earns something" in cli("report", EXPERIMENT, "out=o").stdout


@each([EXPERIMENT, *RUNS])
def test_report_gives_the_stored_rows(cli, stored):
    cli("report", stored, "out=o")
    pairs = zip(read_rows("o/results.csv"), read_rows(stored / "results.csv"), strict=True)
    for row, expected in pairs:
        kept = [column for column in expected if not column.endswith("path")]
        assert [row[column] for column in kept] == [expected[column] for column in kept]


@each([EXPERIMENT, *RUNS])
def test_eval_earns_the_stored_scores(cli, stored):
    moved = [f"{key}={path}" for key, path in MOVED_INPUTS.get(stored.name, {}).items()]
    cli("eval", stored, *moved, "out=o")
    assert scores(Path("o")) == approx(scores(stored))
    cli("eval o", *moved, "out=again")
    assert scores(Path("again")) == approx(scores(stored))


@each(RUNS)
def test_a_loaded_policy_plays_as_it_did(stored):
    steps = list(morlrun.load_policy(stored, **MOVED_INPUTS.get(stored.name, {})).play())
    assert [int(step.action[0]) for step in steps[:200]] == played(stored)["actions"]
    assert steps[-1].accrued[0] == approx(played(stored)["return"])


@each([stored for stored in RUNS if "gif_frames" in played(stored)])
def test_render_draws_the_whole_episode(cli, stored):
    drawn = cli("render", stored, "out=o").stdout.strip()
    with Image.open(drawn) as gif:
        assert gif.n_frames == played(stored)["gif_frames"]
