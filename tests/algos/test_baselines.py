from collections import Counter

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.algos.baselines import RandomPolicy
from tests.components import component
from tests.envs.recsys.logs import play_split, recsys, synthetic_log

NASH = component("welfare", "nash")


def played(name, task, **settings):
    """The test users' episodes under a baseline that was trained, saved and loaded."""
    algorithm = component("algo", name, **settings)
    arrays = algorithm.train(task, NASH, Training(0)).arrays()
    return play_split(algorithm.load(task, NASH, arrays), task)[0]


def test_random_is_even_over_the_legal_actions():
    mask = np.tile([True, False, True, True], (6000, 1))
    actions = RandomPolicy().act(np.zeros(6000), None, 0, mask, np.random.default_rng(0))
    assert np.bincount(actions) / 6000 == approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.02)


def test_popular_shows_what_most_training_users_accepted():
    data, task = synthetic_log(), recsys().build(0)
    liked = Counter(data.item[np.isin(data.user, task.cohort.train) & (data.rating >= 4)])
    for user, *actions in played("popular", task).observation[:, :11]:
        offered = task.users().items(user, np.arange(task.users().offer.size[user]))
        best = sorted((liked[item] for item in offered), reverse=True)[:10]
        assert [liked[item] for item in offered[actions]] == best


def test_the_oracle_gets_every_acceptance_and_group_that_it_can():
    task = recsys().build(0)
    observation = played("oracle", task).observation
    for user, counts in zip(observation[:, 0], task.progress(observation).counts, strict=True):
        actions = np.arange(task.users().offer.size[user])
        liked = task.users().items(user, actions)[task.users().answers(user, actions)]
        assert counts.sum() == min(len(liked), 10)
        assert np.count_nonzero(counts) == len(set(task.scoring.groups.of_item[liked]))


def test_the_baselines_fall_in_their_expected_order():
    task = recsys(synthetic_log(600)).build(0)
    names = ["random", "popular", "mf", "oracle"]
    metrics = {name: played(name, task).metrics() for name in [*names, "mf_rerank"]}
    assert (np.diff([metrics[name]["accuracy"] for name in names]) > 0.03).all()
    assert metrics["mf_rerank"]["propfair"] > metrics["mf"]["propfair"] + 0.01


def test_strength_trades_accuracy_for_fairness():
    task = recsys(synthetic_log(600)).build(0)
    none, strong = (played("mf_rerank", task, strength=each).metrics() for each in (0, 0.4))
    assert none == played("mf", task).metrics()
    assert strong["accuracy"] < none["accuracy"] and strong["propfair"] > none["propfair"]


@pytest.mark.parametrize("objective", ["novelty", "diversity"])
def test_the_reranker_serves_further_objectives(objective):
    task = recsys(objectives=["accuracy", objective]).build(0)
    plain, leaning = (
        play_split(component("algo", "mf_rerank", strength=s).train(task, NASH, Training(0)), task)
        for s in (0, 0.3)
    )
    assert leaning[1][:, 1].mean() > 1.02 * plain[1][:, 1].mean()
