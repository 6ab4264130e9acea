"""Whole trainings of MACA and its rivals."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from pytest import approx

from morlrun.algos.base import Training
from morlrun.algos.deep.encoder import Inputs
from morlrun.algos.deep.experience import collect
from morlrun.algos.deep.schedule import CHECK_MARGIN
from morlrun.algos.rollout import returns_of
from morlrun.envs.model import TabularTask
from morlrun.envs.stepping import TabularEpisodes
from morlrun.errors import DivergedError, NotApplicableError, UserError
from tests.components import component
from tests.envs.recsys.logs import play_split, recsys, synthetic_log

LEARNERS = ["maca", "fairrec", "mcsp", "mocac", "motiac"]
REFERENCES = ["random", "popular", "mf", "mf_rerank"]
NASH = component("welfare", "nash")
SMALL = {"embedding": 16, "hidden": 16, "batch_size": 64, "epoch_steps": 256, "updates": 8}


def small(name, epochs=12, **settings):
    if name in REFERENCES:
        return component("algo", name)
    return component("algo", name, **{**SMALL, "learning_rate": 0.01, **settings}, epochs=epochs)


def toy(*steps, horizon=2):
    """A deterministic task from rows of (state, action, next state, reward, reward)."""
    table = np.array(steps)
    return TabularTask(
        objectives=["a", "b"],
        state=table[:, 0],
        action=table[:, 1],
        next_state=table[:, 2],
        reward=table[:, 3:],
        starts=0,
        horizon=horizon,
        gamma=1.0,
    )


def mean_return(algorithm, task, welfare=NASH):
    policy, rng = algorithm.train(task, welfare, Training(0)), np.random.default_rng(0)
    return returns_of(policy, task, task.start(4, rng), rng).mean(axis=0).tolist()


def same_weights(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_delayed_reward_beats_a_quick_one(name):
    task = toy((0, 0, 2, 1, 1), (0, 1, 1, 0, 0), (1, 1, 2, 0, 0), (1, 2, 2, 3, 3))
    assert mean_return(small(name, 25, keep_best=False), task) == [3, 3]


@pytest.mark.parametrize("name", ["maca", "mocac"])
@pytest.mark.parametrize(("welfare", "best"), [("nash", [3, 2]), ("utilitarian", [6, 0])])
def test_the_welfare_decides_between_balance_and_sum(name, welfare, best):
    task = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2), (0, 2, 0, 0.5, 0.5))
    assert mean_return(small(name, 20), task, component("welfare", welfare)) == best


def test_maca_counts_the_shift_as_accrued(monkeypatch):
    monkeypatch.setattr(TabularTask, "shift", np.array([6.0, 0.0]))
    assert mean_return(small("maca"), toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2))) == [6, 4]


def test_mcsp_follows_its_weights():
    task = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2))
    assert mean_return(small("mcsp", weights=[1, 4], keep_best=False), task) == [0, 4]


@pytest.mark.parametrize("name", ["maca", "fairrec", "mcsp"])
def test_a_cut_episode_is_bootstrapped(name):
    """Within the two steps that training sees, leaving pays more than staying."""
    task = toy((0, 0, 2, 3, 3), (0, 1, 1, 0, 0), (1, 0, 1, 1, 1), horizon=50)
    settings = {} if name == "mcsp" else {"target_rate": 0.5}
    algorithm = small(name, 25, max_steps=2, keep_best=False, **settings)
    assert mean_return(algorithm, task) == [49, 49]


@pytest.mark.parametrize("name", ["maca", "mcsp"])
def test_a_horizon_of_some_hundred_steps_is_an_end(name):
    task = toy((0, 0, 0, 1, 1), horizon=300)
    learner = small(name)._untrained(task, NASH, np.random.default_rng(0), "cpu")
    rollout = collect(
        learner.encoder, task.start(1, np.random.default_rng(0)), lambda *_: np.zeros(1, int)
    )
    assert (rollout.length[0], rollout.ended[0], learner.discount) == (300, True, 1)


@pytest.mark.parametrize("name", [*LEARNERS, "nsw_dqn"])
@pytest.mark.parametrize(
    ("steps", "keep_best"), [(1, True), (77, True), (1500, True), (900, False)]
)
def test_steps_counts_every_step_and_is_never_passed(name, steps, keep_best, monkeypatch):
    taken, step = [], TabularEpisodes.step

    def counted(episodes, actions):
        taken.append(np.count_nonzero(~episodes.finished))
        return step(episodes, actions)

    monkeypatch.setattr(TabularEpisodes, "step", counted)
    task, training = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2), (0, 2, 1, 1, 1), horizon=9), Training(0)
    small(name, 1, steps=steps, keep_best=keep_best, updates=1).train(task, NASH, training)
    # nsw_dqn checks two policies, and leaves a remainder that is too short for one more check.
    one_check = CHECK_MARGIN * task.horizon * 2 * (name == "nsw_dqn")
    assert steps - max(0.1 * steps, one_check) <= sum(taken) == training.env_steps <= steps
    assert training.curves["welfare"]


class Recorded(Training):
    """Keeps each checkpoint as a training that would resume from it."""

    def __init__(self, seed):
        super().__init__(seed)
        self.resumable = []

    def checkpoint(self, state):
        resumed = Training(self.seed)
        resumed.rng, resumed.curves = copy.deepcopy((self.rng, self.curves))
        resumed.env_steps, resumed.restored = self.env_steps, state()
        self.resumable.append(resumed)


@pytest.mark.parametrize(
    ("name", "settings"),
    [*((name, {}) for name in LEARNERS), ("maca", {"rehearsal": 0.5}), ("mcsp", {"steps": 1500})],
)
def test_a_resumed_training_is_identical(name, settings):
    task, algorithm, whole = recsys().build(0), small(name, 4, updates=2, **settings), Recorded(3)
    before = torch.get_rng_state()
    weights = algorithm.train(task, NASH, whole).arrays()
    resumed = whole.resumable[1]
    assert same_weights(algorithm.train(task, NASH, resumed).arrays(), weights)
    assert resumed.env_steps == whole.env_steps
    assert [p[2] for p in resumed.curves["welfare"]] == [p[2] for p in whole.curves["welfare"]]
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_nan_fails_loudly(name):
    task = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2))
    task.transitions.reward[0] = np.nan
    with pytest.raises(DivergedError):
        small(name).train(task, NASH, Training(0))


def test_settings_that_do_not_fit_the_objectives_are_refused():
    task = recsys(objectives=["accuracy", "per_group"]).build(0)
    with pytest.raises(NotApplicableError, match=r"11\^11 atoms.*atoms=2"):
        small("mocac").check(task, NASH)
    with pytest.raises(UserError, match="11 objectives"):
        small("mcsp", weights=[1, 1]).check(task, NASH)


def maca_curves(**settings):
    training = Training(0)
    algorithm = small("maca", 30, criterion="mean", learning_rate=0.004, **settings)
    algorithm.train(recsys().build(0), NASH, training)
    return {name: [point[2] for point in curve] for name, curve in training.curves.items()}


def test_on_a_schedule_the_blocks_diverge_and_then_converge():
    curve = maca_curves(merge=0.5, shared_replay=True)["divergence"]
    assert max(curve[:15]) > 3 * max(curve[0], curve[-1])


def test_attention_learns_to_bring_the_blocks_together():
    learned, apart = maca_curves(), maca_curves(attention=False)
    assert learned["attention_to_self"][0] > 2 * learned["attention_to_self"][-1]
    assert learned["divergence"][-1] < apart["divergence"][-1] / 3


def test_each_block_replays_only_its_own_episodes():
    task, rng = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2)), np.random.default_rng(0)
    learner = small("maca")._untrained(task, NASH, rng, "cpu")
    block = np.array([0, 0, 1, 1, 0, 0, 1, 1])
    learner.observe(collect(learner.encoder, task.start(8, rng), lambda *_: block), 0, rng)
    assert learner.replay.batch(40, rng).candidate.tolist() == [0] * 20 + [1] * 20
    assert learner.returns.tolist() == [[6, 0], [0, 4]]


@torch.no_grad()
@pytest.mark.parametrize("task", [toy((0, 0, 1, 3, 0), (1, 1, 0, 0, 2)), None])
def test_a_block_on_its_own_states_is_as_it_is_on_shared_ones(task):
    task, rng = task or recsys().build(0), np.random.default_rng(0)
    learner = small("maca")._untrained(task, NASH, rng, "cpu")
    inputs = collect(learner.encoder, task.start(2, rng), partial(learner.act, rng=rng)).inputs
    inputs = inputs.rows(slice(4))
    halves = Inputs._make(None if x is None else x.unflatten(0, (2, 2)) for x in inputs)
    own, shared = learner.critic(halves), learner.critic(inputs)
    assert torch.allclose(own, torch.stack([shared[0, :2], shared[1, 2:]]), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_beats_random_from_embeddings(name):
    task = recsys(inputs="embeddings").build(0)
    policies = (small(each, 25).train(task, NASH, Training(0)) for each in (name, "random"))
    learned, random = (NASH.value(play_split(policy, task)[1]).mean() for policy in policies)
    assert learned > random + 0.05


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_recommends_better_than_random(name):
    task = recsys().build(0)
    policies = (small(each).train(task, NASH, Training(0)) for each in (name, "random"))
    learned, random = (NASH.value(play_split(policy, task)[1]).mean() for policy in policies)
    assert learned > random + 0.08


def with_other_hidden_ratings(split):
    """The same log, but for the candidates' ratings of the users of one split."""
    data, cohort = synthetic_log(), recsys().build(0).cohort
    hidden = np.isin(data.user, cohort.players[split])
    hidden[cohort.lists().recent[cohort.players[split]]] = False
    return synthetic_log(rating=np.where(hidden, 6 - data.rating, data.rating))


INPUTS = ["features", pytest.param("embeddings", marks=pytest.mark.slow)]


@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize("name", [*LEARNERS, "mf_rerank"])
def test_test_users_hidden_ratings_change_no_weight(name, inputs):
    def weights(data):
        task = recsys(data, objectives=["accuracy", "novelty"], inputs=inputs).build(0)
        trained = small(name, 2, updates=2).train(task, NASH, Training(0)).arrays()
        return {**trained, **task.cohort.taste()._asdict(), "popularity": task.popularity}

    original = weights(synthetic_log())
    assert same_weights(weights(with_other_hidden_ratings("test")), original)
    assert not same_weights(weights(with_other_hidden_ratings("train")), original)


@pytest.fixture(scope="module", params=INPUTS)
def noise_task(request):
    shape = synthetic_log(2000).rating.shape
    rating = np.random.default_rng(5).integers(1, 6, shape).astype(np.float32)
    return recsys(synthetic_log(2000, rating=rating), inputs=request.param).build(0)


@pytest.mark.parametrize("name", LEARNERS + REFERENCES)
def test_on_pure_noise_every_method_scores_the_base_rate(name, noise_task):
    policy = small(name, 5).train(noise_task, NASH, Training(0))
    # Three standard errors of 4,000 answers.
    assert play_split(policy, noise_task)[0].metrics()["accuracy"] == approx(0.4, abs=0.024)
