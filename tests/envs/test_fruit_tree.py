import itertools

import mo_gymnasium
import numpy as np
import pytest

from morlrun.errors import UserError
from tests.components import component


def tree(**settings):
    return component("env", "ftn", **{"picks": 1, **settings})


@pytest.mark.parametrize("depth", [5, 6, 7])
def test_every_path_pays_what_it_does_in_mo_gymnasium(depth):
    paths = np.array(list(itertools.product([0, 1], repeat=depth)))
    ours = tree(depth=depth).build(0).start(len(paths), np.random.default_rng(0))
    paid = sum(ours.step(actions) for actions in paths.T)
    theirs = mo_gymnasium.make("fruit-tree-v0", depth=depth).unwrapped
    for path, fruit in zip(paths, paid, strict=True):
        theirs.reset()
        assert np.array_equal(sum(theirs.step(action)[1] for action in path), np.float32(fruit))
    assert ours.terminated.all()


def test_a_fruit_can_be_picked_again_and_the_last_pick_ends_the_episode():
    task = tree(depth=2, picks=3).build(0)
    episode, states, paid = task.start(1, np.random.default_rng(0)), [], []
    for action in [1, 0, 1, 0, 0, 1]:
        assert not episode.terminated[0]
        states.append(episode.observation[0])
        paid.append(episode.step(np.array([action]))[0])
    assert episode.terminated[0] and task.horizon == 6
    assert states == [0, 2, 3, 5, 6, 7]
    assert np.array_equal(paid[1::2], task.menu.rewards[[2, 2, 1]])
    assert not np.any(paid[::2])


def test_each_number_of_picks_is_a_case_of_the_deepest_published_tree():
    cases = component("env", "ftn").cases()
    assert [(key, env.build(0).horizon) for key, env in cases] == [
        ({"picks": picks}, 7 * picks) for picks in range(1, 6)
    ]


def test_drawn_leaves_follow_their_own_seed_and_are_labelled():
    fruits = tree(depth=16).build(0).menu.rewards
    assert fruits.shape == (2**16, 6) and fruits.min() >= 0
    assert np.allclose(np.linalg.norm(fruits, axis=1), 10)
    published, first, second = (tree(depth=5, tree_seed=seed) for seed in (None, 0, 1))
    assert len({env.leaves()[1].tobytes() for env in (published, first, second)}) == 3
    assert np.array_equal(first.build(0).menu.rewards, first.build(9).menu.rewards)
    assert (published.labels(), first.labels()) == ([], ["synthetic leaves"])


def test_a_file_sets_the_depth_and_the_objectives(tmp_path):
    (path := tmp_path / "fruits.csv").write_text("iron;zinc\n1,5;2\n3;4\n5;6\n7;8\n")
    task = tree(fruits=path).build(0)
    assert (task.objectives, task.horizon) == (("iron", "zinc"), 2)
    assert task.menu.rewards.tolist() == [[1.5, 2], [3, 4], [5, 6], [7, 8]]
    with pytest.raises(UserError, match="depth=7 needs 128 fruits"):
        tree(fruits=path, depth=7).build(0)
    with pytest.raises(UserError, match="either fruits or tree_seed"):
        tree(fruits=path, tree_seed=0)


@pytest.mark.parametrize("rows", [1, 3])
def test_a_file_must_fill_a_binary_tree(tmp_path, rows):
    (path := tmp_path / "fruits.csv").write_text("a,b\n" + "1,2\n" * rows)
    with pytest.raises(UserError, match=f"has {rows} fruits"):
        tree(fruits=path).build(0)


@pytest.mark.parametrize(
    "settings", [{"depth": 0}, {"depth": 21}, *({"picks": p} for p in (0, [], [2, 2], [True], 1.5))]
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(UserError):
        tree(**settings)


def test_a_huge_tree_is_refused_before_it_is_built():
    with pytest.raises(UserError, match="lower depth or picks"):
        tree(depth=16, picks=1000).build(0)
