import shutil
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import morlrun

pytestmark = pytest.mark.usefixtures("no_figures")

TASKS = Path(__file__).parents[1] / "fixtures" / "tasks"
SHARING = """state,action,next_state,probability,reward_north,reward_south
=dépôt,north,=dépôt,1,2,0
=dépôt,south,=dépôt,1,0,1
007,home,=dépôt,1,0,0
007,retire,end,1,0,0
"""


@pytest.fixture
def stored(write, tmp_path):
    path = write(SHARING)
    morlrun.run(algo="plan", env="momdp", path=path, horizon=4, seeds=1, out=tmp_path / "o")
    path.unlink()
    return tmp_path / "o"


def test_a_policy_answers_by_name(stored):
    agent = morlrun.load_policy(stored)
    assert agent.act("=dépôt", {"south": 1, "north": 4}, t=3) == "south"
    assert agent.act("=dépôt", [2, 2], t=3, mask=["north", "south"]) == "north"
    assert agent.act(0, [2, 2], t=3) == 0
    for state, message in (("=depot", "not a state.*'=dépôt'"), ("end", "episode is over")):
        with pytest.raises(morlrun.UserError, match=message):
            agent.act(state)
    with pytest.raises(morlrun.UserError, match="one number for each of north, south"):
        agent.act("007", {"north": 1})


def test_export(stored, cli):
    cli(f"export {stored} episodes=2")
    episodes, policy = (pd.read_csv(stored / name) for name in ("episodes.csv", "policy.csv"))
    assert episodes.t.tolist() == [0, 1, 2, 3] * 2
    assert set(episodes.state) == {"'=dépôt"}
    assert episodes[["accrued_north", "accrued_south"]].iloc[-1].tolist() == [4, 2]
    assert policy[["state", "action", "share", "per_episode"]].to_numpy().tolist() == [
        ["'=dépôt", "north", 0.5, 2],
        ["'=dépôt", "south", 0.5, 2],
        ["007", "home", 1, 0],
    ]
    assert morlrun.export(stored)["policy"].state[0] == "=dépôt"


@pytest.mark.parametrize("task", ["env=ftn depth=2 picks=1", "env=gym id=fishwood-v0 horizon=2"])
def test_export_without_names(cli, task):
    cli(f"algo=random {task} seeds=1 out=o")
    policy = morlrun.export("o")["policy"]
    assert policy.per_episode.sum() == approx(2)
    assert policy.groupby("state").share.sum().tolist() == approx([1] * policy.state.nunique())


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ((TASKS / "van.csv").read_text(), "env=momdp start=city_q111 horizon=5 path="),
        ((TASKS / "van_log.csv").read_text(), "env=log horizon=5 path="),
        ("sweet,sour\n1,5\n2,2\n4,3\n6,0\n", "env=ftn picks=[1,2] fruits="),
    ],
    ids=["momdp", "log", "fruits"],
)
def test_a_run_loads_elsewhere_without_its_file(write, tmp_path, text, settings):
    path = write(text)
    first = morlrun.run(*f"algo=plan seeds=2 {settings}{path}".split(), out=tmp_path / "here")
    path.unlink()
    there = shutil.move(tmp_path / "here", tmp_path / "there")
    again = morlrun.evaluate(there, out=tmp_path / "again")
    assert again.welfare.tolist() == first.welfare.tolist()
    assert len(morlrun.export(tmp_path / "again")["episodes"])
