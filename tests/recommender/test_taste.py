"""The model of taste, against direct calculation."""

import numpy as np
from pytest import approx
from scipy.stats import norm

from morlrun.algos.baselines import RandomPolicy
from morlrun.recommender import factorisation
from morlrun.recommender.factorisation import factorise, fold_in_users, rating_matrix
from morlrun.recommender.posterior import FOLDS, fit_probit
from tests.envs.recsys.logs import play_split, recsys


def low_rank_fit():
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 0.6, (150, 2)) @ rng.normal(size=(2, 80)) + rng.normal(0, 0.4, 80)
    seen = rng.random(truth.shape) < 0.4
    noisy = truth + rng.normal(0, 0.3, truth.shape)
    ratings = rating_matrix(*np.nonzero(seen), noisy[seen], truth.shape)
    return truth, seen, ratings, factorise(ratings, np.ones((80, 1)), np.zeros((150, 1)), 4, rng)


def test_the_fit_recovers_unseen_ratings_and_the_noise():
    truth, seen, _, model = low_rank_fit()
    error = (model.users.mean @ model.items.mean.T - truth)[~seen]
    assert error.std() < 0.2 * truth.std()
    assert model.noise == approx(0.3**2, rel=0.15)


def test_folding_in_is_gaussian_conditioning_whatever_the_chunk(monkeypatch):
    _, seen, ratings, model = low_rank_fit()
    model = model._replace(items=model.items._replace(covariance=0 * model.items.covariance))
    monkeypatch.setattr(factorisation, "_CHUNK_VALUES", 100)
    users = fold_in_users(ratings, np.zeros((150, 1)), model)

    prior, rated = model.user_prior.covariance, model.items.mean[seen[9]].astype(float)
    bias, loadings = rated[:, 0], rated[:, 1:]
    spread = loadings @ prior @ loadings.T + model.noise * np.eye(len(rated))
    gain = prior @ loadings.T @ np.linalg.inv(spread)
    assert users.mean[9, 1:] == approx(gain @ (ratings[[9]].data - bias), abs=1e-4)
    assert users.covariance[9, 1:, 1:] == approx(prior - gain @ loadings @ prior, abs=1e-4)


def test_calibration_recovers_the_threshold_and_the_noise():
    rng = np.random.default_rng(0)
    rating, variance = rng.normal(size=40_000), rng.uniform(0, 0.5, 40_000)
    accepted = rating + rng.normal(0, np.sqrt(variance + 0.4)) > 0.7
    assert fit_probit(rating, variance, accepted) == approx((0.7, 0.4), abs=0.03)


def test_revised_chances_agree_with_importance_sampling():
    task, rng = recsys().build(0), np.random.default_rng(0)
    observation = play_split(RandomPolicy(), task)[0].observation[:5]
    shortlist, taste = task.shortlist(observation), task.cohort.taste()
    threshold, noise = task.shortlister().calibration
    for row, user in enumerate(observation[:, 0]):
        tastes = rng.multivariate_normal(taste.mean[user], taste.covariance[user], 20_000)
        items = np.append(shortlist.progress.items[row], shortlist.items[row])
        vectors, variance = taste.items[-1, items], taste.item_variance[-1, items]
        margin = vectors[:, 0] + tastes @ vectors[:, 1:].T - threshold
        chance = norm.cdf(margin / np.sqrt(noise + variance))
        answers = np.where(shortlist.progress.accepted[row], chance[:, :10], 1 - chance[:, :10])
        expected = np.average(chance[:, 10:], axis=0, weights=answers.prod(axis=1))
        legal = shortlist.mask[row]
        assert shortlist.chance[row, legal] == approx(expected[legal], abs=0.02)


def test_the_shortlist_holds_the_best_two_of_each_group():
    task = recsys(shortlist=2, revise=False).build(0)
    episodes, taste = task.start(8, np.random.default_rng(0)), task.cohort.taste()
    for _ in range(task.horizon):
        shortlist = task.shortlist(episodes.observation)
        for row, user in enumerate(episodes.observation[:, 0]):
            legal = np.flatnonzero(episodes.mask[row])
            items = task.users().items(user, legal)
            rating = taste.items[taste.fold[user], items] @ np.append(1, taste.mean[user])
            order = np.argsort(-rating)
            groups = task.scoring.groups.of_item[items[order]]
            best = [action for group in range(10) for action in legal[order][groups == group][:2]]
            assert shortlist.actions[row, shortlist.mask[row]].tolist() == best
        episodes.step(shortlist.actions[np.arange(8), shortlist.mask.argmax(axis=1)])


def test_the_folds_hide_a_training_users_own_ratings():
    cohort = recsys().build(0).cohort
    taste, data = cohort.taste(), cohort.data
    rows = np.setdiff1d(np.flatnonzero(cohort.is_training_row), cohort.lists().recent)
    user, item = data.user[rows], data.item[rows]

    def error(fold):
        vectors = taste.items[fold, item]
        predicted = vectors[:, 0] + (vectors[:, 1:] * taste.mean[user]).sum(axis=1)
        return np.mean((predicted - cohort.standardised(data.rating[rows])) ** 2)

    # Every fit but that of the user's own fold has seen these ratings.
    assert error(taste.fold[user]) > 1.04 * error((taste.fold[user] + 1) % FOLDS)
