import itertools

import numpy as np
import pytest

from morlrun.envs.grid import Grid
from morlrun.errors import UserError
from tests.components import component


def by_the_rules(town, cell, load, action):
    reward = np.zeros(len(town.pickups))
    if action < 4:
        step = [(-1, 0), (1, 0), (0, -1), (0, 1)][action]
        moved = (cell[0] + step[0], cell[1] + step[1])
        return (moved if 0 <= min(moved) <= max(moved) < town.size else cell), load, reward
    if action == 4 and load == 0 and cell in town.pickups:
        return cell, town.pickups.index(cell) + 1, reward
    if action == 5 and load > 0 and cell == town.dropoffs[load - 1]:
        reward[load - 1] = 30
        return cell, 0, reward
    return cell, load if action == 4 else 0, reward - 10


SHARED_CELLS = {"size": 3, "pickups": [[0, 0], [1, 1]], "dropoffs": [[1, 1], [1, 1]]}


@pytest.mark.parametrize("settings", [{}, {"layout": "large5"}, SHARED_CELLS])
def test_every_transition_follows_the_rules(settings):
    env = component("env", "taxi", **settings)
    task, town = env.build(0), env.town
    grid, model = Grid(town.size, len(town.pickups)), task.transitions
    assert task.deterministic and task.mask.all() and not model.terminal.any()
    for row, column, load, action in itertools.product(*map(range, (*grid.shape, 6))):
        outcome = grid.state(row, column, load) * 6 + action
        cell, load, reward = by_the_rules(town, (row, column), load, action)
        assert model.next_state[outcome] == grid.state(*cell, load)
        assert np.array_equal(model.reward[outcome], reward)


def test_it_starts_empty_on_any_cell():
    task = component("env", "taxi").build(0)
    row, column, load = Grid(6, 3).parts(task.starts)
    assert len(set(zip(row, column, strict=True))) == 36 and not load.any()
    assert np.allclose(task.start_probability, 1 / 36)


def test_a_setting_replaces_only_its_part_of_the_layout():
    town = component("env", "taxi", layout="large2", size=12, dropoffs=[[11, 0], [5, 5]]).town
    assert town == (12, [(0, 0), (3, 2)], [(11, 0), (5, 5)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 5}, r"\[0,5\], outside a grid of size 5"),
        ({"pickups": [[0, 0]]}, "1 pickups and 3 dropoffs"),
        ({"pickups": [[0, 0], [1, 1], [0, 0]]}, r"\[0,0\] twice"),
        ({"dropoffs": [[0, 0], [1, 1], [0, -1]]}, "greater than or equal to 0"),
    ],
)
def test_a_town_that_cannot_be_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        component("env", "taxi", **settings)


def test_a_huge_town_is_refused_before_it_is_built():
    cells = [[0, column] for column in range(20)]
    with pytest.raises(UserError, match="lower size"):
        component("env", "taxi", size=1000, pickups=cells, dropoffs=cells).build(0)
