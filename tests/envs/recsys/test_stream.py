"""The stream of users, and the rules that act on what has accrued."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.algos.rollout import play
from morlrun.envs.recsys.catalogue import full_catalogue
from morlrun.protocols.lists import exposure_metrics, make_lists
from tests.components import component
from tests.envs.recsys.logs import Given, play_split, recsys, synthetic_log

NASH, RNG = component("welfare", "nash"), np.random.default_rng


def stream(data=None, **settings):
    dataset = Given(data=data or synthetic_log())
    return component("env", "recsys_stream", dataset=dataset, **settings).build(0)


def trained(name, task, welfare=NASH, **settings):
    algorithm = component("algo", name, **settings)
    return algorithm.load(task, welfare, algorithm.train(task, welfare, Training(0)).arrays())


def steps_of(name, task):
    return list(play(trained(name, task), task, task.start(1, RNG(0), "test"), RNG(0)))


@pytest.mark.parametrize("stock", [None, 1, 2])
@pytest.mark.parametrize("name", ["random", "greedy"])
def test_rewards_and_stock_follow_a_plain_transcription(name, stock):
    data, task = synthetic_log(), stream(stock=stock, slate=8)
    rating = dict(zip(zip(data.user, data.item, strict=True), data.rating, strict=True))
    sold, shown, legal = Counter(), set(), task.start(1, RNG(0), "test").mask[0]
    steps = steps_of(name, task)
    for step in steps:
        user, expected = step.observation[0, 0], np.zeros(10)
        offered = task.users().items(user, np.arange(task.users().offer.size[user]))
        free = [(user, i) not in shown and sold[i] < (stock or np.inf) for i in offered]
        assert np.flatnonzero(legal).tolist() == (np.flatnonzero(free).tolist() or [0])
        if any(free):
            item = offered[step.action[0]]
            shown.add((user, item))
            sold[item] += rating[user, item] >= 4
            expected[task.scoring.groups.of_item[item]] = rating[user, item] >= 4
        assert step.reward[0].tolist() == expected.tolist()
        legal = step.next_mask[0]
    arrivals = [step.observation[0, 0] for step in steps[::8]]
    assert sorted(arrivals) == task.cohort.players["test"].tolist() != arrivals
    assert max(sold.values()) == stock or stock is None


def test_a_user_for_whom_nothing_is_in_stock_is_shown_nothing():
    task = stream(users=400, stock=1, min_candidates=3, max_candidates=3)
    episodes, returns = play_split(trained("greedy", task), task)
    assert (episodes.slates() < 0).any()
    assert returns.sum(axis=1).max() <= synthetic_log().n_items


def test_greedy_takes_the_best_expected_gain_in_welfare():
    task = stream()
    for step in steps_of("greedy", task)[60:80]:
        shortlist, before = task.shortlist(step.observation), (step.accrued - step.reward)[0] + 0.01
        after = before + np.eye(10)[task.scoring.groups.of_item[shortlist.items[0]]]
        gains = shortlist.chance[0] * (after.prod(axis=1) ** 0.1 - before.prod() ** 0.1)
        assert step.action[0] == shortlist.actions[0, gains.argmax()]


def test_the_baselines_fall_in_their_expected_order():
    task = stream(synthetic_log(400))
    policies = [trained(name, task) for name in ("mf", "greedy", "oracle")]
    mf, greedy, oracle = (NASH.value(play_split(one, task)[1]).mean() for one in policies)
    assert 1.2 * mf < greedy < 0.95 * oracle


def test_looking_ahead_expects_what_the_policy_goes_on_to_earn():
    task = stream(synthetic_log(400))
    policy = trained("greedy", task, lookahead=True)
    to_come = policy.arrays()["to_come"] * task.horizon
    assert to_come[0] == approx(play_split(policy, task, "train")[1].mean(axis=0), rel=0.1)
    assert not to_come[-1].any()


def test_lists_from_the_stream_are_fair_across_users():
    source, users = full_catalogue(stream(stock=1)), np.arange(200)
    mf, greedy = (
        make_lists(source, lambda task, name=name: trained(name, task), users, 4, RNG(0)).items
        for name in ("mf", "greedy")
    )
    assert not np.take_along_axis(source.known.matrix().toarray(), greedy, axis=1).any()
    assert all(len(set(items)) == 4 for items in greedy)
    before, after = (exposure_metrics(x, source.task.scoring)["group_gini"] for x in (mf, greedy))
    assert after < 0.1 < 0.3 < before


def test_a_price_for_each_group_beats_re_ranking_within_each_user():
    task = recsys(synthetic_log(400), objectives=["accuracy", "per_group"]).build(0)
    policies = [trained("mf_rerank", task, strength=each) for each in (None, 0.1, 0.3, 1)]
    priced, *within = (NASH.value(play_split(one, task)[1].mean(axis=0)) for one in policies)
    assert priced > max(within)
