from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import morlrun
from morlrun.report.pictures import Picture

CONCAVE = "state,action,next_state,probability,reward_a,reward_b\n" + "".join(
    f"s,{a} and {b},end,1,{a},{b}\n" for a, b in ((10, -9), (2, -3), (0, 1), (1, -4))
)


@pytest.fixture
def unsaved_figure(monkeypatch):
    """Laying a figure out takes most of a tiny command's time."""
    blank = Picture("", "", b"", b"", False)
    monkeypatch.setattr("morlrun.report.front.picture_of", lambda *_: blank)


def test_the_front_holds_a_point_that_no_weighted_sum_prefers(cli, write):
    line = f"front env=momdp path={write(CONCAVE)} reference=[-1,-10] seeds=2 out=o"
    assert "exact" in cli(line).stdout
    rows = pd.read_csv("o/front.csv")
    assert rows.seed.tolist() == [0, 0, 0, 1, 1, 1]
    assert rows[["return_a", "return_b"]][:3].to_numpy().tolist() == [[0, 1], [2, -3], [10, -9]]
    assert rows.lorenz[:3].tolist() == [True, False, False]
    assert " 33 " in cli(line).stdout.replace("\n", " \n")
    for name, start in (("o/front.png", b"\x89PNG"), ("o/front.pdf", b"%PDF")):
        assert Path(name).read_bytes().startswith(start)


def test_a_task_with_chance_gets_the_convex_front_and_says_so(cli, unsaved_figure):
    printed = cli("front env=momdp horizon=6 out=o").stdout
    assert "convex front of mean returns" in printed
    assert set(pd.read_csv("o/front.csv").front) == {"convex"}


@pytest.mark.parametrize(
    ("name", "gamma", "reference", "points", "known"),
    [
        ("deep-sea-treasure-v0", 0.99, [0, -25], 10, 360.401),
        ("deep-sea-treasure-concave-v0", 1, [0, -25], 10, 1155),
        ("fruit-tree-v0", 1, 0, 64, 12575.873),
    ],
)
def test_the_known_hypervolumes(unsaved_figure, tmp_path, name, gamma, reference, points, known):
    rows = morlrun.front(env="gym", id=name, gamma=gamma, reference=reference, out=tmp_path)
    (found,) = rows.attrs["fronts"]
    assert (len(rows), found["front"]) == (points, "exact")
    assert found["hypervolume"] == approx(known, abs=1e-3)


@pytest.mark.slow
def test_another_algorithm_gives_the_best_of_its_runs(unsaved_figure, tmp_path, write):
    rows = morlrun.front(env="momdp", path=write(CONCAVE, "task.csv"), algo="nsw_q", out=tmp_path)
    points = rows[["return_a", "return_b"]].to_numpy()
    assert points[[0, -1]].tolist() == [[0, 1], [10, -9]]
    # Those two tie under equal weights, so a run may mix them; none prefers the dent at (2, -3).
    assert points.sum(axis=1) == approx(1)
    assert set(rows.front) == {"found"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("reference=[0,0]", "one for each of town, farms, hills"),
        ("reference=low", "reference=low is not allowed"),
        ("welfare=nash", "drop welfare"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(cli, tmp_path, settings, message):
    assert message in cli(f"front env=momdp {settings} out=o", status=2).stderr
    assert not (tmp_path / "o").exists()


def test_a_users_file_is_not_replaced(cli, write):
    mine = write("mine", "front.csv")
    assert "front.csv" in cli("front env=momdp out=.", status=2).stderr
    assert mine.read_text() == "mine"
