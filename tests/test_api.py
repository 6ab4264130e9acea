import numpy as np
import pandas as pd
import pytest
from pytest import approx

import morlrun
from morlrun.welfare.base import UserWelfare
from tests.conftest import PLUGINS

pytestmark = pytest.mark.usefixtures("no_figures")

TOY = {"algo": "toy", "env": "pair", "seeds": 2, "config_dir": PLUGINS}


class Tilted(UserWelfare):
    tilt: float

    @staticmethod
    def score(returns, tilt):
        return returns[0] + tilt * returns[1]


def test_run_returns_the_rows_of_the_command_line(cli):
    cli("algo=toy env=pair seeds=2 mode=drawn out=o")
    frame = morlrun.run("mode=drawn", **TOY)
    pd.testing.assert_frame_equal(frame, pd.read_csv("o/results.csv", dtype={"run": str}))
    pd.testing.assert_frame_equal(frame, morlrun.load_results(frame.attrs["out"]))
    again = morlrun.evaluate("o", config_dir=PLUGINS, protocol__episodes=3)
    assert again.welfare.tolist() == approx(frame.welfare.tolist())


def test_sweep_takes_python_values_and_classes(tmp_path):
    names = ["it's, a", "b\\"]
    frame = morlrun.sweep(welfare=Tilted, tilt=np.array([0.5, 2]), first=names, out=tmp_path, **TOY)
    assert frame.groupby("tilt").welfare.mean().to_dict() == {0.5: 6, 2: 12}
    assert set(frame["first"]) == set(names)
    assert frame.groupby("tilt").bound.mean().to_dict() == {0.5: 8, 2: 16}


def test_a_failure_raises_with_what_finished(tmp_path):
    with pytest.raises(morlrun.RunFailedError, match="the toy broke") as raised:
        morlrun.sweep(mode=["raises", "turns"], out=tmp_path, **TOY)
    assert raised.value.results.welfare.tolist() == [4, 4]


def test_a_loaded_policy_earns_its_stored_score(tmp_path):
    frame = morlrun.run(depth=6, picks=[1, 3], seeds=2, out=tmp_path)
    agent = morlrun.load_policy(tmp_path, seed=1, picks=3)
    episode, accrued = agent.task.start(1, agent.rng), np.zeros(6)
    for t in range(agent.task.horizon):
        accrued += episode.step(np.array([agent.act(episode.observation[0], accrued, t)]))[0]
    assert agent.welfare.value(accrued) == approx(frame.welfare.iloc[-1])
    with pytest.raises(morlrun.UserError, match="not a state"):
        agent.act(10**6)
    with pytest.raises(morlrun.UserError, match="no stored policy"):
        morlrun.load_policy(tmp_path, picks=2)
