import numpy as np
import pytest

from morlrun.envs.grid import Grid
from morlrun.errors import UserError
from tests.components import component

MOVES = {"U": 0, "D": 1, "L": 2, "R": 3}


def walk(route, count=1, **settings):
    """The reward of each step `[steps, episodes, resources]`, and what is carried at the end."""
    task = component("env", "rg", **settings).build(0)
    episodes = task.start(count, np.random.default_rng(0))
    paid = np.array([episodes.step(np.full(count, MOVES[move])) for move in route])
    assert not episodes.terminated.any()
    return paid, Grid(5, 3).parts(episodes.observation)[2]


@pytest.mark.parametrize(
    ("route", "reward"),
    [
        ("LUUUURDDDD", [1, 0, 0]),
        ("RRUUUDDDLL", [0, 2, 0]),
        ("UUUDDD", [0, 0, 3]),
        ("RUUUULDDDD", [0, 0, 3]),
        ("DDUD", [0, 0, 0]),
    ],
    ids=["gold", "gem", "sword", "full hands pass the gold", "empty hands"],
)
def test_home_pays_what_was_picked_up_first(route, reward):
    paid, load = walk(2 * route, values=[1, 2, 3], success=1.0)
    assert paid[len(route) - 1, 0].tolist() == paid[-1, 0].tolist() == reward
    assert paid.sum() == 2 * sum(reward) and load[0] == 0


def test_nine_steps_in_ten_take_the_resource_and_a_blocked_step_tries_again():
    assert np.mean(walk("RRUUU", 20_000)[1] == 2) == pytest.approx(0.9, abs=0.007)
    assert np.mean(walk("RRUUUR", 20_000)[1] == 2) == pytest.approx(0.99, abs=0.003)


def test_the_map_can_be_changed():
    places = {"home": [0, 0], "gold": [[0, 1]], "gems": [[4, 4]], "swords": [[3, 3]]}
    assert walk("RL", success=1.0, **places)[0][-1, 0].tolist() == [10, 0, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 4}, r"home has the cell \[4,2\]"),
        ({"gold": [[1, 2]]}, r"\[1,2\] twice"),
        ({"values": [1, 2]}, "at least 3"),
        ({"values": [1, 0, 1]}, "greater than 0"),
    ],
)
def test_a_map_that_cannot_be_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        component("env", "rg", **settings)
