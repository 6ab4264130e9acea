import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.algos.rollout import returns_of
from morlrun.envs.model import TabularTask
from tests.algos.deep.test_actor_critics import toy
from tests.components import component

QUICK = {"epochs": 12, "updates": 25, "epoch_steps": 300, "embedding": 32, "hidden": 32}


def one_state(rewards, horizon, gamma=1.0):
    zeros = [0] * len(rewards)
    return TabularTask(
        objectives=["a", "b"],
        state=zeros,
        action=range(len(rewards)),
        next_state=zeros,
        reward=rewards,
        starts=0,
        horizon=horizon,
        gamma=gamma,
    )


def mean_welfare(task, welfare="nash", episodes=1, **changes):
    welfare, rng = component("welfare", welfare), np.random.default_rng(0)
    policy = component("algo", "nsw_dqn", **changes).train(task, welfare, Training(0))
    return welfare.value(returns_of(policy, task, task.start(episodes, rng), rng)).mean()


@pytest.mark.parametrize(("gamma", "steps"), [(1.0, 400), (0.99, (1 - 0.99**400) / 0.01)])
def test_the_curve_of_cut_episodes_is_on_the_scale_of_whole_ones(gamma, steps):
    task, training = one_state([[1, 4]], horizon=400, gamma=gamma), Training(0)
    algo = component("algo", "nsw_dqn", epochs=1, epoch_steps=100, max_steps=5)
    algo.train(task, component("welfare", "nash"), training)
    assert training.curves["welfare"][-1][2] == pytest.approx(2 * steps)


@pytest.mark.parametrize(
    ("welfare", "best"), [("nash", 24**0.5 * 2), ("egalitarian", 8), ("utilitarian", 12)]
)
def test_it_solves_a_task_that_no_stationary_policy_can(welfare, best):
    task = one_state([[6, 0], [0, 4], [1, 1]], horizon=4)
    assert mean_welfare(task, welfare, **QUICK) == pytest.approx(best)


def test_it_stays_fair_long_after_its_training_episodes_end():
    task = one_state([[1, 0], [0, 1]], horizon=400)
    assert mean_welfare(task, **QUICK, max_steps=20) >= 198


def test_the_discount_decides_the_order():
    # At gamma 1/2 the returns are (4, 1/2) or (2, 1), and the second has the larger minimum.
    task = one_state([[4, 0], [0, 1]], horizon=2, gamma=0.5)
    assert mean_welfare(task, "egalitarian", **QUICK) == 1


def test_a_stationary_policy_cannot_take_turns():
    task = one_state([[6, 0], [0, 4], [1, 1]], horizon=4)
    assert mean_welfare(task, "egalitarian", **QUICK, stationary=True) <= 4


def test_it_finds_rewards_that_random_play_never_meets():
    """Two locks of eight right moves in a row; any wrong one leads back to the start."""
    rows = [(0, 0, 1, 0, 0), (0, 1, 9, 0, 0)]
    for place in range(1, 17):
        right = (0, place == 8, place == 16) if place % 8 == 0 else (place + 1, 0, 0)
        rows += [(place, move, *(right if move == place % 4 else (0, 0, 0))) for move in range(4)]
    # Ten rewards of each kind at most, as each takes nine steps.
    found = mean_welfare(
        toy(*rows, horizon=180), steps=20_000, max_steps=40, updates=30, hidden=32, embedding=32
    )
    assert found > 9


def test_the_trained_policy_has_no_noise_past_the_length_of_its_training():
    task, nash = one_state([[1, 0], [0, 1]], horizon=400), component("welfare", "nash")
    algorithm = component("algo", "nsw_dqn", **QUICK | {"epochs": 2}, max_steps=5)
    policy = algorithm.train(task, nash, Training(0))
    accrued = np.random.default_rng(0).uniform(0, 50, (300, 2))
    observation, mask = np.zeros(300, int), np.ones((300, 2), bool)
    actions = {policy.act(observation, accrued, t, mask, None).tobytes() for t in range(0, 400, 9)}
    assert len(actions) == 1


def test_a_checkpoint_continues_bit_for_bit():
    class Keeping(Training):
        def checkpoint(self, state):
            saved.append((state(), self.rng.bit_generator.state))

    saved, nash = [], component("welfare", "nash")
    task = component("env", "gym", id="fishwood-v0", horizon=10).build(0)
    algorithm = component("algo", "nsw_dqn", **{**QUICK, "epochs": 4, "keep_best": False})
    whole = algorithm.train(task, nash, Keeping(0)).arrays()
    resumed = Training(0)
    resumed.restored, resumed.rng.bit_generator.state = saved[1]
    continued = algorithm.train(task, nash, resumed).arrays()
    assert all(np.array_equal(whole[name], continued[name]) for name in whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "settings", "optimum"), [("gym", {}, 3.80456), ("ftn", {"picks": 3}, 11.84140)]
)
def test_defaults_reach_the_optimum_of_the_fruit_trees(env, settings, optimum):
    assert mean_welfare(component("env", env, **settings).build(0)) >= 0.99 * optimum
