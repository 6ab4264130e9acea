import numpy as np
import pytest
from pytest import approx

from morlrun.envs.recsys.embeddings import EMBEDDING, sampled_actions
from tests.envs.recsys.logs import recsys, synthetic_log

RNG = np.random.default_rng


def test_a_sample_is_evenly_spaced_and_short_lists_stay_whole():
    sampled = sampled_actions(np.array([10, 3]), np.array([7, 1]), 5, 10)
    assert sampled.tolist() == [[7, 9, 1, 3, 5], [1, 2, 0, -1, -1]]


@pytest.mark.parametrize("feedback", ["logged", "simulated"])
@pytest.mark.parametrize("split", ["train", "test"])
def test_test_users_get_every_legal_candidate_and_training_a_sample(split, feedback):
    task = recsys(inputs="embeddings", feedback=feedback).build(0)
    episodes = task.start(6, RNG(0), split)
    for _ in range(task.horizon):
        features = task.features(episodes.observation, episodes.mask)
        for actions, mask, legal in zip(
            features.actions, features.mask, episodes.mask, strict=True
        ):
            assert legal[actions[mask]].all() and len(set(actions[mask])) == mask.sum() > 10
            assert mask.sum() == legal.sum() or split == "train"
        episodes.step(features.actions[np.arange(6), features.mask.argmax(axis=1)])


def test_an_answer_moves_the_state_by_its_items_embedding():
    task = recsys(inputs="embeddings", history=0).build(0)
    episodes = task.start(8, RNG(0), "test")
    first = task.features(episodes.observation, episodes.mask)
    accepted = episodes.step(first.actions[:, 0])[:, :1] > 0
    state, item = task.features(episodes.observation, episodes.mask).context, first.candidates[:, 0]
    half, group = item[:, :EMBEDDING] / 2, item[:, EMBEDDING:]
    assert not first.context.any() and 0 < accepted.sum() < 8
    assert state == approx(np.hstack([half * accepted, half * ~accepted, group * accepted]))


def test_what_test_users_did_later_changes_no_embedding():
    data, cohort = synthetic_log(), recsys().build(0).cohort
    hidden = np.isin(data.user, cohort.players["test"])
    hidden[cohort.lists().recent[cohort.players["test"]]] = False
    rating, item = np.where(hidden, 6 - data.rating, data.rating), data.item.copy()
    item[hidden] = (item[hidden] + 1) % data.n_items

    def inputs(data):
        task = recsys(data, inputs="embeddings").build(0)
        episodes = task.start(20, RNG(0))
        return task.features(episodes.observation, episodes.mask)

    for one, other in zip(
        inputs(data), inputs(synthetic_log(rating=rating, item=item)), strict=True
    ):
        assert np.array_equal(one, other)
