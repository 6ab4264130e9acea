import numpy as np
import pytest

from morlrun.envs.fruit_tree import tree_task
from morlrun.errors import UserError
from tests.algos.tabular.helpers import NASH, actions_of, q_of, trained
from tests.components import component
from tests.exact import expected_welfare, optimum
from tests.random_tasks import WELFARES, one_state, random_task, sampled_welfare


def value_iteration(task, weights, policy=None):
    """Q `[states, actions]` of the weighted reward: the optimum's, or that of a fixed policy."""
    offsets, next_state, probability, reward, terminal = task.transitions
    pair = np.repeat(np.arange(task.mask.size), np.diff(offsets))
    paid, values = reward @ weights, np.zeros(task.n_states)
    for _ in range(round(20 / (1 - task.gamma))):
        onward = probability * (paid + task.gamma * ~terminal * values[next_state])
        q = np.bincount(pair, onward, task.mask.size).reshape(task.mask.shape)
        q[~task.mask] = -np.inf
        values = q.max(axis=1) if policy is None else q[np.arange(task.n_states), policy]
    return q


@pytest.mark.parametrize("weights", [[1.0, 0.0], [0.3, 2.0]])
@pytest.mark.parametrize("seed", range(3))
def test_linear_q_converges_to_value_iteration(seed, weights):
    task = random_task(seed, actions=3, outcomes=1, starts=4, horizon=20, gamma=0.8, lowest=-2)
    settings = {"episodes": 2000, "epsilon": 1.0, "alpha_decay": 1.0, "time_aware": False}
    learned = q_of(trained(task, "linear_q", weights=weights, **settings)).sum(axis=1)
    assert learned[task.mask] == pytest.approx(value_iteration(task, weights)[task.mask], abs=1e-6)


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_linear_q_plays_for_the_horizon(seed, replay):
    task = random_task(seed, states=6, actions=3, outcomes=1, horizon=6, lowest=-2, ending=0.0)
    mean, policy = WELFARES["utilitarian"], trained(task, "linear_q", weights=[1, 1], replay=replay)
    assert expected_welfare(task, mean, policy) == pytest.approx(optimum(task, mean))


@pytest.mark.slow
@pytest.mark.parametrize("values", [[10, 10, 10], [10, 50, 10]])
def test_linear_q_finds_the_best_route_for_gathering(values):
    task, weights = component("env", "rg", values=values).build(0), np.ones(3)
    settings = {"episodes": 400, "alpha_decay": 0.02, "epsilon": 0.5, "initial_q": 0.0}
    q = q_of(trained(task, "linear_q", weights=[1, 1, 1], **settings)).sum(axis=1)
    home, route = task.starts[0], q.argmax(axis=1)
    achieved = value_iteration(task, weights, route)[home, route[home]]
    assert achieved == pytest.approx(value_iteration(task, weights)[home].max(), rel=0.005)


@pytest.mark.parametrize("settings", [{}, {"episodes": 200, "alpha_decay": 1.0}])
def test_the_search_finds_weights_that_equal_ones_miss(settings):
    fruits = np.array(
        [[10.0, 0.1], [0.1, 10.0], [9.0, 4.0], [7.0, 5.9], [1.0, 1.0], [0, 0], [0, 0], [0, 0]]
    )
    task = tree_task(("a", "b"), fruits, picks=1)
    equal = trained(task, "linear_q", weights=[1, 1], **settings)
    searched = trained(task, "linear_q", candidates=60, **settings)
    assert sampled_welfare(task, NASH, equal, 1) == pytest.approx(6)
    assert sampled_welfare(task, NASH, searched, 1) == pytest.approx((7 * 5.9) ** 0.5)


@pytest.mark.parametrize("replay", [False, True])
def test_a_mixture_takes_turns(replay):
    task = one_state(np.eye(3), horizon=8)
    task.gamma = 0.5
    policy = trained(task, "mixture", episodes=200, period=2, replay=replay)
    assert actions_of(policy, task)[:, 0].tolist() == [0, 0, 1, 1, 2, 2, 0, 0]


@pytest.mark.parametrize("replay", [False, True])
def test_a_mixture_finds_that_a_turn_should_be_one_descent(replay):
    fruits = np.array([[1.0, 0.0], [0.0, 0.0], [0.0, 0.0], [0.0, 1.0]])
    task = tree_task(("a", "b"), fruits, picks=2)
    policy = trained(task, "mixture", episodes=300, replay=replay)
    assert policy.period == 2
    assert sampled_welfare(task, NASH, policy, 1) == pytest.approx(1)


@pytest.mark.parametrize(("algo", "weights"), [("linear_q", [1, 1]), ("mixture", [[1, 0, 0], [1]])])
def test_weights_must_fit_the_objectives(algo, weights):
    with pytest.raises(UserError, match="give 3 numbers"):
        component("algo", algo, weights=weights).check(one_state(np.eye(3), horizon=1), NASH)


@pytest.mark.parametrize(
    "settings",
    [
        {"weights": [0, 0]},
        {"weights": [1, -1]},
        {"weights": [1], "candidates": 3},
        {"alpha": 0},
        {"alpha": 0.5, "replay": True},
    ],
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(UserError):
        component("algo", "linear_q", **settings)
