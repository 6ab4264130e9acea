"""Lists from the whole catalogue: their model, their metrics, and the policies that make them."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.envs.recsys import catalogue
from morlrun.envs.recsys.catalogue import full_catalogue, held_out_catalogue
from morlrun.protocols.lists import exposure_metrics, make_lists, ranking_metrics
from morlrun.recommender.relevance import Log, Relevance
from tests.components import component
from tests.envs.recsys.logs import recsys, synthetic_log

NASH, RNG = component("welfare", "nash"), np.random.default_rng


def lists_of(name, source, k=10, users=None, **settings):
    algorithm = component("algo", name, **settings)
    arrays = algorithm.train(source.task, NASH, Training(0)).arrays()
    users = source.task.cohort.players["test"] if users is None else users
    return make_lists(source, lambda task: algorithm.load(task, NASH, arrays), users, k, RNG(0))


def test_worked_ndcg_and_recall():
    hits = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0]], bool)
    first, second = 1.5 / (1.5 + 1 / np.log2(3)), 1 / np.log2(3)
    expected = {"ndcg": (first + second) / 2, "recall": (2 / 5 + 1) / 2}
    assert ranking_metrics(hits, np.array([5, 1, 0])) == approx(expected)


def test_hits_and_coverage_equal_a_plain_count():
    data, task = synthetic_log(), recsys().build(0)
    lists = lists_of("mf", held_out_catalogue(task))
    for user, items, _, hits, n_wanted in zip(task.cohort.players["test"], *lists, strict=True):
        history = set(task.users().history[user])
        wanted = set(data.item[(data.user == user) & (data.rating >= 4)]) - history
        assert len(set(items) - history) == 10
        assert (hits.tolist(), n_wanted) == ([item in wanted for item in items], len(wanted))
    covered = len(set(lists.items.ravel())) / data.n_items
    assert exposure_metrics(lists.items, task.scoring)["coverage"] == covered


def test_mf_lists_the_most_relevant_unseen_items_whatever_the_batch(monkeypatch):
    source = full_catalogue(recsys().build(0))
    seen = source.known.matrix()
    relevance = np.where(seen.toarray() > 0, -np.inf, source.relevance(seen))
    monkeypatch.setattr(catalogue, "_BATCH_SCORES", 7 * 150)
    lists = lists_of("mf", source, 5, np.arange(30))
    assert lists.items.tolist() == np.argsort(-relevance[:30])[:, :5].tolist()


def test_popular_and_random_choose_from_the_whole_catalogue(monkeypatch):
    data, source = synthetic_log(), full_catalogue(recsys().build(0))
    liked, everyone = Counter(data.item[data.rating >= 4]), np.arange(data.n_users)
    monkeypatch.setattr("morlrun.algos.baselines._TOP_ITEMS", 12)
    for user, items in enumerate(lists_of("popular", source, users=everyone).items):
        unseen = set(range(data.n_items)) - set(data.item[data.user == user])
        assert [liked[i] for i in items] == sorted((liked[i] for i in unseen), reverse=True)[:10]
    assert len(set(lists_of("random", source, users=everyone).items.ravel())) > 145


def test_the_baselines_lists_fall_in_their_expected_order():
    source = held_out_catalogue(recsys(synthetic_log(600)).build(0))
    made = [lists_of(name, source) for name in ("random", "popular", "mf", "oracle")]
    ndcg = [ranking_metrics(lists.hits, lists.n_wanted)["ndcg"] for lists in made]
    assert (np.diff(ndcg) > 0.02).all() and ndcg[-1] == approx(1)


def test_a_fair_or_a_novel_policy_makes_such_lists():
    for objective in ("propfair", "novelty"):
        task = recsys(objectives=["accuracy", objective]).build(0)
        plain, leaning = (
            lists_of("mf_rerank", held_out_catalogue(task), strength=s).items for s in (0, 0.3)
        )
        if objective == "novelty":
            assert task.scoring.novelty[leaning].mean() > 1.2 * task.scoring.novelty[plain].mean()
        else:
            before, after = (exposure_metrics(items, task.scoring) for items in (plain, leaning))
            assert after["list_propfair"] > before["list_propfair"] + 0.02
            assert after["group_gini"] < 0.7 * before["group_gini"]


def test_what_test_users_did_later_changes_no_list():
    data, task = synthetic_log(), recsys().build(0)
    hidden = np.isin(data.user, task.cohort.players["test"])
    hidden[task.cohort.lists().recent[task.cohort.players["test"]]] = False
    changed = synthetic_log(rating=np.where(hidden, 6 - data.rating, data.rating))
    original, other = (
        lists_of("mf", held_out_catalogue(t)) for t in (task, recsys(changed).build(0))
    )
    assert np.array_equal(original.items, other.items)
    assert not np.array_equal(original.hits, other.hits)


@pytest.mark.parametrize("length", [3, 25])
def test_relevance_finds_a_new_users_niche(length):
    rng, niche = RNG(0), np.arange(900) % 30
    chosen = np.array([40 * own + rng.permutation(40)[:30] for own in niche])
    log = Log(np.repeat(np.arange(900), 30), chosen.ravel(), np.ones(27_000, bool), (900, 1200))
    model = Relevance(log.rows(log.user < 800), [10, np.inf], rng)
    histories = log.rows(np.arange(27_000) % 30 < length).matrix()[800:]
    best = np.where(histories.toarray() > 0, -1, model(histories)).argmax(axis=1)
    assert (best // 40).tolist() == niche[800:].tolist()
