"""PPO and EUPG, against worked numbers and tasks whose best policy is known."""

import numpy as np
import pytest
import torch
from pytest import approx

from morlrun.algos.base import Training
from morlrun.algos.deep.auto_reset import AutoReset
from morlrun.algos.deep.ppo_actor import PpoActor
from morlrun.algos.deep.ppo_update import (
    PpoLearner,
    clipped_loss,
    gae,
    less_partners,
    mirror_descent,
)
from morlrun.algos.rollout import returns_of
from morlrun.envs.stepping import TabularEpisodes
from morlrun.errors import DivergedError
from tests.algos.deep.test_actor_critics import Recorded, same_weights, toy
from tests.components import component
from tests.envs.recsys.logs import play_split, recsys
from tests.envs.test_simulator import Tank

RNG = np.random.default_rng
NASH = component("welfare", "nash")
QUICK = {"steps": 8000, "envs": 64, "rollout_steps": 8, "passes": 2, "hidden": 16}
QUICK |= {"learning_rate": 0.01}


def returns(task, welfare="nash", algo="ppo", **changes):
    settings = component("algo", algo, **(QUICK | changes))
    policy = settings.train(task, component("welfare", welfare), Training(0))
    return returns_of(policy, task, task.start(2000, RNG(1)), RNG(2))


def test_gae_stops_at_the_end_of_an_episode():
    errors, stopped = np.array([1.0, 2, 4, 8]), np.array([False, True, False, False])
    assert gae(errors[:, None, None], stopped[:, None], 0.5).ravel().tolist() == [2, 2, 8, 8]


def test_the_clip_only_removes_gains():
    log_ratio, advantage = torch.tensor([2, 2, 0.5, 0.5]).log(), torch.tensor([1.0, -1, 1, -1])
    assert clipped_loss(log_ratio, advantage, 0.2) == approx(-(1.2 - 2 + 0.5 - 0.8) / 4)


def test_mirror_descent_settles_at_a_softmax_of_the_shortfall():
    weights = np.array([0.9, 0.1])
    for _ in range(2000):
        weights = mirror_descent(weights, np.array([1.01, 0.99]), 1.0)
    assert weights[1] / weights[0] == approx(np.e)


def test_partners_remove_shared_luck_and_nothing_else():
    skill, luck = RNG(0).normal(size=(2, 5000, 8))
    assert less_partners(skill) == approx(skill, abs=0.05)
    left = less_partners(skill + 100 * np.tile(luck[:, :4], 2))
    assert left == approx(skill - np.roll(skill, 4, axis=1), abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [{"env": "species"}, {"env": "rg"}, {"env": "gym", "id": "minecart-v0"}],
    ids=lambda settings: settings["env"],
)
def test_partners_that_act_alike_fare_alike_through_restarts(settings):
    name, changes = settings["env"], {k: v for k, v in settings.items() if k != "env"}
    task, rng = component("env", name, horizon=60, **changes).build(0), RNG(0)
    envs, seen = AutoReset(task, 6, rng, together=False, paired=True), []
    for _ in range(150):
        reached = envs.step(np.tile(rng.integers(task.n_actions, size=3), 2))[1]
        seen.append(np.hstack([reached.observation.reshape(6, -1), reached.accrued]))
    first, second = np.split(np.array(seen), 2, axis=1)
    assert np.array_equal(first, second)
    assert not np.array_equal(first[:, 0], first[:, 1])


def test_input_statistics_are_those_of_all_batches():
    actor = PpoActor(toy((0, 0, 0, 1, 1)), 4, True, RNG(0), "cpu")
    rows = torch.tensor(RNG(0).normal(3, 2, (50, len(actor.mean)))).float()
    for part in rows.split([10, 40]):
        actor.track(part + 0)
    assert actor.mean.numpy() == approx(rows.numpy().mean(axis=0), rel=1e-4)
    assert actor.std.numpy() == approx(rows.numpy().std(axis=0), rel=1e-4)


def test_the_horizon_is_an_end_and_a_cut_is_bootstrapped():
    task = toy((0, 0, 0, 1, 1), horizon=2)
    settings = component("algo", "ppo", rollout_steps=3, discount=1, gae_lambda=0)
    learner = PpoLearner(settings, task, component("welfare", "utilitarian"), RNG(0), "cpu")
    learner.critic.forward = lambda hidden: torch.full((*hidden.shape[:2], 1), 10.0)
    batch = learner.collect(AutoReset(task, 2, RNG(0), False, False), 99, RNG(0), lambda: None)
    target = learner.advantages(batch, learner.actor(batch.inputs)[0])[1].reshape(3, 2)
    # The first environment's first episode is cut after one step.
    assert target - 1 / learner.unit.item() == approx(np.array([[10, 10], [10, 0], [0, 10]]))


@pytest.mark.parametrize("algo", ["ppo", "eupg"])
@pytest.mark.parametrize(("welfare", "best"), [("nash", [3, 2]), ("utilitarian", [6, 0])])
def test_the_welfare_decides_between_balance_and_sum(algo, welfare, best):
    task = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2), (0, 2, 0, 0.5, 0.5))
    whole = {"rollout_steps": None, "passes": 1} if algo == "eupg" else {}
    assert returns(task, welfare, algo, **whole).mean(axis=0).tolist() == best


@pytest.mark.parametrize("welfare", ["nash", "egalitarian", "ggf"])
def test_the_criterion_decides_between_a_lottery_and_a_sure_thing(welfare):
    task = toy((0, 0, 0, 4, 0), (0, 1, 0, 0, 4), (0, 2, 0, 1.5, 1.5), horizon=1)
    assert returns(task, welfare).mean(axis=0).tolist() == [1.5, 1.5]
    slow = {"steps": 20_000, "learning_rate": 0.002, "rollout_steps": 4, "passes": 1}
    assert returns(task, welfare, criterion="mean", **slow).mean(axis=0).min() > 1.75


def test_masks_are_obeyed_and_a_delayed_reward_is_found():
    task = toy((0, 0, 2, 1, 1), (0, 1, 1, 0, 0), (1, 1, 2, 0, 0), (1, 2, 2, 3, 3))
    assert returns(task).mean(axis=0).tolist() == [3, 3]


def test_continuous_actions_find_their_limits():
    """Water for the town pays and water for the farm costs."""
    task = Tank(full=9, prices=[1, -1], horizon=1, gamma=1).build(0)
    assert returns(task, "utilitarian", steps=6000).mean(axis=0) == approx([1, 0], abs=0.05)


def test_the_best_action_is_kept_where_it_outlasts_the_final_check():
    """Staying pays and any other action ends the episode, so sampling is soon over."""
    task = toy((0, 0, 0, 1, 1), (0, 1, 1, 0, 0), horizon=500)
    settings = component("algo", "ppo", steps=2000, temperature=5, learning_rate=0.0003)
    policy = settings.train(task, NASH, Training(0))
    assert returns_of(policy, task, task.start(3, RNG(1)), RNG(2)).min() > 100


def test_it_recommends_better_than_random():
    task = recsys().build(0)
    learners = component("algo", "ppo", **QUICK), component("algo", "random")
    policies = (learner.train(task, NASH, Training(0)) for learner in learners)
    learned, random = (NASH.value(play_split(policy, task)[1]).mean() for policy in policies)
    assert learned > random + 0.08


@pytest.mark.parametrize("algo", ["ppo", "eupg"])
@pytest.mark.parametrize("steps", [1, 77, 1500])
def test_steps_counts_every_step_and_is_never_passed(algo, steps, monkeypatch):
    taken, step = [], TabularEpisodes.step

    def counted(episodes, actions):
        taken.append(np.count_nonzero(~episodes.finished))
        return step(episodes, actions)

    monkeypatch.setattr(TabularEpisodes, "step", counted)
    task, training = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2), (0, 2, 1, 1, 1), horizon=9), Training(0)
    component("algo", algo, steps=steps).train(task, NASH, training)
    assert 0.9 * steps <= sum(taken) == training.env_steps <= steps


@pytest.mark.parametrize("criterion", ["episode", "mean"])
def test_a_resumed_training_is_identical(criterion):
    task, whole = component("env", "gym", id="fishwood-v0", horizon=10).build(0), Recorded(3)
    algorithm = component("algo", "ppo", steps=2500, envs=2, passes=1, criterion=criterion)
    welfare = component("welfare", "egalitarian")
    weights, resumed = algorithm.train(task, welfare, whole).arrays(), whole.resumable[0]
    assert resumed.env_steps < 1500
    assert same_weights(algorithm.train(task, welfare, resumed).arrays(), weights)
    assert [p[2] for p in resumed.curves["welfare"]] == [p[2] for p in whole.curves["welfare"]]


def test_a_nan_fails_loudly():
    task = toy((0, 0, 0, 3, 0), (0, 1, 0, 0, 2))
    task.transitions.reward[0] = np.nan
    with pytest.raises(DivergedError):
        returns(task)


def test_it_samples_where_no_check_fits_as_the_best_action_circles_for_ever():
    task = component("env", "rg").build(0)
    policy = component("algo", "eupg", steps=2000).train(task, NASH, Training(0))
    assert NASH.value(returns_of(policy, task, task.start(2, RNG(1)), RNG(2))).min() > 10
