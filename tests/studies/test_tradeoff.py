import numpy as np
import pandas as pd
import pytest
from pytest import approx

import morlrun
from morlrun.report.pictures import Picture
from tests.components import component
from tests.conftest import PLUGINS
from tests.exact import expected_welfare, optimum

CHOICES = "state,action,next_state,probability,reward_a,reward_b\n" + "".join(
    f"s,{a} and {b},end,1,{a},{b}\n" for a, b in ((20, 0), (12, 4), (5, 5), (1, 1))
)


@pytest.fixture
def unsaved_figure(monkeypatch):
    """Laying a figure out takes most of a tiny command's time."""
    blank = Picture("", "", b"", b"", False)
    monkeypatch.setattr("morlrun.report.tradeoff.picture_of", lambda *_: blank)


def test_a_worked_choice(cli, write):
    line = f"tradeoff env=momdp path={write(CHOICES)} horizon=1 out=o"
    cli(line)
    rows = pd.read_csv("o/tradeoff.csv")
    assert rows[["return_a", "return_b"]].to_numpy().tolist() == [[20, 0], [12, 4], [5, 5]]
    assert rows.total.tolist() == [20, 16, 10]
    assert rows.minimum.tolist() == [0, 4, 5]
    assert rows.episode_minimum.tolist() == [0, 4, 5]
    assert rows.gini.tolist() == approx([0.5, 0.25, 0])
    assert rows.price_of_fairness.tolist() == approx([0, 0.2, 0.5])
    assert [*rows.p_to, -np.inf] == [1, *rows.p_from]
    assert rows.share_of_bound.between(0.995, 1 + 1e-9).all()
    assert morlrun.load_policy("o", p=rows.p[1]).act("s") == "12 and 4"
    assert morlrun.load_policy("o", p=1).act("s") == "20 and 0"
    assert ": 0 to run" in cli(line).stderr
    pd.testing.assert_frame_equal(rows, pd.read_csv("o/tradeoff.csv"))


def test_the_stated_share_holds_between_the_sampled_values_of_p(unsaved_figure, tmp_path):
    rows = morlrun.tradeoff(env="generated", seed=5, states=3, horizon=4, out=tmp_path)
    assert rows.share_of_bound.min() > 0.93
    for row in rows.itertuples():
        agent = morlrun.load_policy(tmp_path, p=row.p)
        for p in np.linspace(max(row.p_from, -30), row.p_to, 4):
            welfare = component("welfare", "p_mean", p=float(p))
            best = optimum(agent.task, welfare)
            assert expected_welfare(agent.task, welfare, agent.policy) >= row.share_of_bound * best


def test_a_gamble_that_is_even_only_on_average_is_shown_as_such(unsaved_figure, tmp_path, write):
    gamble = CHOICES.splitlines()[0] + "\ns,bet,end,.5,9,0\ns,bet,end,.5,0,9\ns,safe,end,1,3,3\n"
    rows = morlrun.tradeoff(env="momdp", path=write(gamble, "gamble.csv"), horizon=1, out=tmp_path)
    assert rows.minimum.tolist() == approx([4.5, 3], abs=0.15)
    assert rows.episode_minimum.tolist() == [0, 3]


def test_any_algorithm_on_a_task_without_a_model(unsaved_figure, tmp_path):
    rows = morlrun.tradeoff(algo="toy", env="pair", config_dir=PLUGINS, out=tmp_path)
    assert rows[["p_from", "p_to"]].to_numpy().tolist() == [[-np.inf, 1]]
    with pytest.raises(morlrun.RunFailedError, match="the toy broke"):
        morlrun.tradeoff(algo="toy", env="pair", mode="raises", config_dir=PLUGINS, out=tmp_path)


@pytest.mark.slow
def test_the_largest_taxi(tmp_path):
    rows = morlrun.tradeoff(env="taxi", layout="large5", out=tmp_path)
    assert len(rows) <= 8
    assert rows.share_of_bound.min() >= 0.97
