"""Groups, negatives, the split of users, and what is refused."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.baselines import PopularPolicy
from morlrun.datasets.base import Grouping, Interactions
from morlrun.envs.recsys.groups import group_items
from morlrun.envs.recsys.negatives import NEIGHBOURS, with_negatives
from morlrun.errors import UserError
from tests.components import component
from tests.envs.recsys.logs import play_split, recsys, synthetic_log

RNG = np.random.default_rng


def with_genres(*items):
    names = sorted({name for item in items for name in item})
    member = np.array([[name in item for name in names] for item in items])
    return synthetic_log(n_items=len(items), groupings={"genre": Grouping(tuple(names), member)})


def test_an_item_takes_its_rarest_genre_and_small_groups_merge():
    data = with_genres("a", "a", "ab", "ab", "b", "ac", "ad")
    groups = group_items(data, None, 3, None, RNG(0))
    assert groups.names == ("b", "a", "other")
    assert groups.of_item.tolist() == [1, 1, 0, 0, 0, 2, 2]
    assert group_items(data, "genre", 4, None, RNG(0)).names == ("b", "a", "c", "d")


def test_a_category_named_other_joins_the_merged_group():
    data = with_genres(*[["other"]] * 3, "a", "a", "b", "c")
    assert group_items(data, None, 3, None, RNG(0)).names == ("a", "b", "other")


def test_geometric_groups_have_their_stated_shares():
    groups = group_items(synthetic_log(n_items=100_000), "geometric", 10, None, RNG(0))
    expected = 0.35 * 0.65 ** np.arange(10) / (1 - 0.65**10)
    assert np.bincount(groups.of_item) / 100_000 == approx(expected, abs=0.005)


@pytest.mark.parametrize("by_popularity", [False, True])
def test_negatives_are_new_items_posted_near_their_positive(by_popularity):
    data = component("dataset", "synthetic", users=300, items=5000).load()
    posted = RNG(1).permutation(data.n_items).astype(float)
    data = replace(data, rating=None, item_time=posted, time=np.arange(len(data.user), dtype=float))
    drawn = with_negatives(data, 2, by_popularity, RNG(0))
    pairs = drawn.user.astype(int) * data.n_items + drawn.item
    assert (np.diff(pairs) > 0).all()
    assert set(pairs[drawn.rating == 1]) == set(data.user.astype(int) * data.n_items + data.item)
    positive = drawn.time.astype(int)
    assert (np.bincount(positive) == 3).all()
    assert np.abs(posted[drawn.item] - posted[data.item[positive]]).max() <= 2 * NEIGHBOURS


@pytest.mark.parametrize("posted", [False, True])
def test_popularity_does_not_give_the_negatives_away(posted):
    rng, weight = RNG(0), 1 / (30 + np.arange(3000))
    user = np.repeat(np.arange(800), 25)
    pairs = np.unique(user * 3000 + rng.choice(3000, len(user), p=weight / weight.sum()))
    user, item = np.int32(np.divmod(pairs, 3000))
    item_time = rng.random(3000) if posted else None
    data = Interactions(user, item, None, None, 800, 3000, {}, item_time)

    def accuracy_of_popular(by):
        task = recsys(data, negatives_by=by).build(0)
        return play_split(PopularPolicy(task), task)[0].metrics()["accuracy"]

    assert accuracy_of_popular("uniform") > 0.8
    assert accuracy_of_popular("popularity") == approx(0.5, abs=0.05)


def test_popularity_bands_hold_equal_shares_of_the_interactions():
    raters = np.array([1, 6, 0, 3, 3, 2, 2, 1])
    groups = group_items(synthetic_log(n_items=8), "popularity", 3, raters, RNG(0))
    assert groups.of_item.tolist() == [2, 0, 2, 1, 1, 2, 2, 2]


def test_negatives_that_cannot_be_drawn_are_counted():
    data = synthetic_log(rating=None)
    drawn = with_negatives(data, 5, True, RNG(0))
    assert drawn.notes[-1].startswith(f"{6 * len(data.user) - len(drawn.user):,} negatives")


def test_labels_name_drawn_negatives_simulation_and_the_data():
    implicit = recsys(synthetic_log(rating=None), negatives=2, feedback="simulated")
    drawn = "drawn negatives (popularity), 2 for each positive"
    assert implicit.labels() == [drawn, "simulated feedback"]
    built_in = component("env", "recsys", dataset=component("dataset", "synthetic"))
    share = (built_in.dataset.load().rating >= 4).mean()
    assert built_in.labels() == ["synthetic data", f"ratings from 4 accepted ({share:.0%} of all)"]


def test_users_are_split_70_10_20_by_seed():
    env = recsys(min_candidates=10)
    players = env.build(0).cohort.players
    assert [len(players[split]) for split in ("train", "validation", "test")] == [140, 20, 40]
    assert sorted(np.concatenate(list(players.values()))) == list(range(200))
    assert set(env.build(1).cohort.players["test"]) != set(players["test"])


def test_the_first_interactions_are_history_and_the_rest_candidates():
    data, task = synthetic_log(), recsys(min_candidates=40).build(0)
    users, left_out = task.users(), 0
    for user in range(data.n_users):
        own = data.user == user
        in_time = data.item[own][np.argsort(data.time[own])].tolist()
        assert users.history[user].tolist() == in_time[:10]
        offered = users.items(user, np.arange(users.offer.size[user])).tolist()
        assert offered == (sorted(in_time[10:]) if len(in_time) >= 50 else [])
        left_out += len(in_time) < 50
    assert f"{left_out} of 200 users have fewer than 40 candidates" in task.notes[-1]


def test_long_candidate_lists_are_sampled_and_reported():
    task = recsys(max_candidates=30).build(0)
    sampled = (np.bincount(synthetic_log().user) > 40).sum()
    assert task.n_actions == 30
    assert task.notes[-1].startswith(f"{sampled} users have over max_candidates=30")


def test_jobs_and_threads_share_one_fit():
    data = synthetic_log()
    tasks = [recsys(data, feedback=kind).build(77) for kind in ("logged", "simulated")]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda task: task.cohort.taste(), tasks)
    assert first is second


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": "sector"}, "choose from: genre, popularity, geometric"),
        ({"group_weights": [1, 2]}, "one for each of the 10 groups"),
        ({"min_candidates": 500}, "only 0 of 200 users"),
        ({"max_candidates": 5}, "raise it to 20"),
        ({"accept_from": 6}, "accept_from=6 gives every item the same answer"),
        ({"feedback": "simulated", "simulated_above": 0}, "simulated_above=0"),
    ],
)
def test_settings_that_do_not_fit_the_data_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        recsys(**settings).build(0)


def test_one_group_or_one_rating_is_refused():
    with pytest.raises(UserError, match="needs two groups"):
        group_items(with_genres("a", "a"), None, 10, None, RNG(0))
    with pytest.raises(UserError, match="remove the rating column"):
        recsys(synthetic_log(rating=np.ones_like(synthetic_log().rating))).build(0)


def test_an_objective_named_twice_is_refused():
    with pytest.raises(UserError, match="named twice"):
        recsys(objectives=["accuracy", "accuracy"])
