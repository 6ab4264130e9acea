from collections import Counter
from itertools import combinations
from math import log

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.baselines import OraclePolicy, RandomPolicy, RerankPolicy
from tests.envs.recsys.logs import play_split, recsys, synthetic_log

EVERY_OBJECTIVE = ["accuracy", "propfair", "novelty", "diversity", "per_group"]


def propfair(groups):
    return sum(log(1 + count / len(groups)) for count in Counter(groups).values())


def test_returns_and_metrics_follow_the_definitions():
    data, task = synthetic_log(), recsys(objectives=EVERY_OBJECTIVE).build(0)
    episodes, returns = play_split(RandomPolicy(), task)
    rating = dict(zip(zip(data.user, data.item, strict=True), data.rating, strict=True))
    raters = Counter(data.item[np.isin(data.user, task.cohort.train)])
    group, genre = task.scoring.groups.of_item, data.groupings["genre"].member.argmax(axis=1)
    all_shown, all_liked = [], []
    for observation, earned in zip(episodes.observation, returns, strict=True):
        shown = task.users().items(observation[0], observation[1:11])
        liked = [item for item in shown if rating[observation[0], item] >= 4]
        novelty = sum(1 - log(1 + raters[item]) / log(1 + max(raters.values())) for item in liked)
        unlike = sum(genre[one] != genre[other] for one, other in combinations(liked, 2))
        by_group = np.bincount(group[liked], minlength=10) / 10
        expected = [len(liked) / 10, propfair(group[liked]), novelty / 10, unlike / 45, *by_group]
        assert len(set(shown)) == 10
        assert earned == approx(expected, abs=1e-6)
        all_shown.extend(shown)
        all_liked.extend(liked)

    metrics, (accuracy, fairness) = episodes.metrics(), returns.mean(axis=0)[:2]
    assert (metrics["accuracy"], metrics["propfair"]) == approx((accuracy, fairness))
    assert metrics["ufg"] == approx(fairness / (1 - accuracy))
    assert metrics["pooled_propfair_norm"] == approx(propfair(group[all_liked]) / (10 * log(1.1)))
    assert metrics["exposure_other"] == approx(np.mean(group[all_shown] == 9))


def test_a_population_plays_each_user_once():
    task = recsys().build(0)
    episodes, _ = play_split(RandomPolicy(), task)
    assert episodes.observation[:, 0].tolist() == task.cohort.players["test"].tolist()
    assert episodes.terminated.all()


def test_an_item_cannot_be_shown_twice():
    episodes = recsys().build(0).start(1, np.random.default_rng(0))
    episodes.step(np.array([3]))
    with pytest.raises(ValueError, match="mask forbids"):
        episodes.step(np.array([3]))


def test_simulated_feedback_offers_all_but_the_history():
    task = recsys(feedback="simulated").build(0)
    episodes = task.start(5, np.random.default_rng(0))
    for user, mask in zip(episodes.observation[:, 0], episodes.mask, strict=True):
        assert set(np.flatnonzero(~mask)) == set(task.users().history[user])
    assert task.n_actions == synthetic_log().n_items


def test_simulated_answers_mostly_agree_with_clear_ratings():
    data, task = synthetic_log(), recsys(feedback="simulated").build(0)
    answers = task.users().answers(data.user, data.item)
    assert answers[data.rating == 5].mean() > 0.95
    assert answers[data.rating == 1].mean() < 0.1


def test_ufg_is_empty_at_accuracy_one():
    task = recsys(feedback="simulated", horizon=1).build(0)
    metrics = play_split(OraclePolicy(task), task)[0].metrics()
    assert metrics["accuracy"] == 1
    assert np.isnan(metrics["ufg"])


@pytest.mark.parametrize(
    ("log_changes", "settings"),
    [
        ({}, {"history": 0}),
        ({}, {"min_candidates": 1, "max_candidates": 10, "objectives": EVERY_OBJECTIVE}),
        ({}, {"groups": "geometric", "n_groups": 3, "group_weights": [1, 2, 3], "horizon": 25}),
        ({"rating": None, "time": None}, {"feedback": "simulated", "factors": 1}),
    ],
)
def test_features_stay_finite_and_legal_at_the_edges(log_changes, settings):
    task = recsys(synthetic_log(**log_changes), **settings).build(0)
    episodes, rows = task.start(20, np.random.default_rng(0)), np.arange(20)
    for t in range(task.horizon + 1):
        features = task.features(episodes.observation, episodes.mask)
        assert np.isfinite(features.candidates).all() and np.isfinite(features.context).all()
        assert features.mask.any(axis=1).all()
        if t < task.horizon:
            assert episodes.mask[rows[:, None], features.actions][features.mask].all()
            episodes.step(features.actions[rows, features.mask.argmax(axis=1)])


def test_a_log_without_ratings_has_the_stated_base_rate_and_can_be_learned():
    task = recsys(synthetic_log(rating=None), negatives_by="uniform").build(0)
    at_random = play_split(RandomPolicy(), task, rounds=10)[0].metrics()["accuracy"]
    assert at_random == approx(0.5, abs=0.03)
    assert play_split(RerankPolicy(task, {}), task)[0].metrics()["accuracy"] > 0.65
