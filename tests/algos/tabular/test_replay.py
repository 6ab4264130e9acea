"""Replay against plain backward induction, and what it stores."""

import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.algos.rollout import play
from morlrun.algos.tabular.memory import Outcomes, merged
from morlrun.envs.model import TabularTask
from tests.algos.tabular.helpers import NASH, WithoutModel, actions_of, q_of, same_arrays, trained
from tests.components import component
from tests.random_tasks import WELFARES, one_state, random_task, sampled_welfare


def backward_induction(task, update):
    """Q `[steps left - 1, states, objectives, actions]` of a task without chance, under GGF."""
    offsets, next_state, _, reward, terminal = task.transitions
    q = np.zeros((task.horizon, task.n_states, len(task.objectives), task.n_actions))
    for layer in range(task.horizon):
        for state, action in zip(*np.nonzero(task.mask), strict=True):
            outcome = offsets[state * task.n_actions + action]
            paid, after = reward[outcome], next_state[outcome]
            q[layer, state, :, action] = paid
            if layer and not terminal[outcome]:
                onward = task.gamma * q[layer - 1, after].T[task.mask[after]]
                ranked = task.shift + onward + (paid if update == "immediate" else 0)
                q[layer, state, :, action] += onward[WELFARES["ggf"].value(ranked).argmax()]
    return q


@pytest.mark.parametrize("update", ["myopic", "immediate"])
@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_is_backward_induction(seed, update):
    shape = {"states": 5, "actions": 3, "objectives": 3, "horizon": 9, "gamma": 0.9, "shift": 1.0}
    task = random_task(seed, outcomes=1, starts=5, whole=False, lowest=-1, **shape)
    (table,) = trained(task, welfare=WELFARES["ggf"], update=update, steps=5000).tables
    legal = task.mask[:, None]
    assert table.q[0] * legal == pytest.approx(backward_induction(task, update))


@pytest.mark.parametrize("hide_model", [False, True])
def test_outcomes_count_as_often_as_they_were_seen(hide_model):
    task = one_state([[0.0], [1.0]], actions=[0, 0], probability=[0.75, 0.25], horizon=4)
    policy = trained(WithoutModel(task) if hide_model else task, steps=8000, keep_best=False)
    assert policy.tables[0].q[0, :, -1].ravel() == pytest.approx([0.25, 0.5, 0.75, 1], rel=0.06)


def test_merging_averages_the_rewards_of_one_next_state():
    old = Outcomes(*np.array([[0, 1], [2, -1], [3, 1]]), np.array([[1.0], [0.1]]))
    new = Outcomes(
        *np.array([[1, 0, 0, 1], [-1, 2, 0, -1], [1] * 4]), np.array([[0.1, 5, 7, 0.1]]).T
    )
    pair, next_state, seen, reward = (part.ravel().tolist() for part in merged(old, new))
    assert (pair, next_state, seen, reward) == ([0, 0, 1], [0, 2, -1], [1, 4, 3], [7, 2, 0.1])


def combination_lock(length, horizon):
    """One action of three leads on, and the others back to the start. Only the end pays."""
    state, action = np.divmod(np.arange(3 * length), 3)
    onward = action == np.random.default_rng(0).integers(3, size=length)[state]
    return TabularTask(
        objectives=["opened"],
        state=state,
        action=action,
        next_state=np.where(onward, (state + 1) % length, 0),
        reward=1.0 * (onward & (state == length - 1)),
        starts=0,
        horizon=horizon,
        gamma=1.0,
    )


@pytest.mark.parametrize("hide_model", [False, True])
def test_exploration_opens_a_lock_that_random_play_never_would(hide_model):
    task = combination_lock(30, horizon=70)
    task = WithoutModel(task) if hide_model else task
    assert sampled_welfare(task, NASH, trained(task, steps=4000), 2) == 2


def test_the_default_budget_lasts_while_exploration_finds_more():
    task = combination_lock(200, horizon=1000)
    assert sampled_welfare(task, NASH, trained(task), 1) == 5


def test_an_action_never_tried_is_not_preferred_to_a_known_cost():
    task = one_state(np.full((50, 1), -1.0), horizon=3)
    policy = trained(task, welfare=WELFARES["utilitarian"], steps=3)
    assert q_of(policy).max() == -3


def test_a_time_limit_that_only_the_environment_knows_is_the_end():
    """Investing pays more from the third step on, so not within two."""
    task = TabularTask(
        objectives=["money"],
        state=[0, 0, 1],
        action=[0, 1, 0],
        next_state=[0, 1, 1],
        reward=[1.0, 0.0, 1.6],
        starts=0,
        horizon=1000,
        gamma=1.0,
    )
    hidden, learner = WithoutModel(task, limit=2), component("algo", "nsw_q", steps=300)
    policy = learner.load(hidden, NASH, learner.train(hidden, NASH, Training(0)).arrays())
    assert actions_of(policy, hidden).ravel().tolist() == [0, 0]


def test_layers_repeat_where_too_few_fit(monkeypatch):
    monkeypatch.setattr("morlrun.algos.tabular.sizing._SMALL_TABLE", 1)
    monkeypatch.setattr("morlrun.algos.tabular.sizing._AMPLE_LAYERS", 100)
    task = combination_lock(7, horizon=7 * 143)
    policy = trained(task)
    assert policy.tables[0].q.shape[1] == 100
    assert sampled_welfare(task, NASH, policy, 2) == 143


@pytest.mark.parametrize("hide_model", [False, True])
@pytest.mark.parametrize("algo", ["nsw_q", "linear_q", "mixture"])
def test_a_stored_policy_is_small_and_gives_the_same_table(algo, hide_model, monkeypatch):
    task = component("env", "rg", horizon=40).build(0)
    task = WithoutModel(task) if hide_model else task
    learner = component("algo", algo, steps=5000)
    policy = learner.train(task, NASH, Training(0))
    stored, tables = policy.arrays(), [table.q for table in policy.tables]
    assert sum(array.nbytes for array in stored.values()) < sum(q.nbytes for q in tables) / 10
    monkeypatch.setattr("morlrun.algos.tabular.replay._FEWEST_STEPS_AHEAD", 1)
    loaded = learner.load(task, NASH, stored)
    assert all(np.array_equal(table.q, q) for table, q in zip(loaded.tables, tables, strict=True))
    assert same_arrays(loaded.arrays(), stored)


def test_an_ensemble_goes_on_learning_while_it_acts():
    task, rng = one_state([[1.0, 2.0]], horizon=2), np.random.default_rng(0)
    policy = trained(task, ensemble_size=3)
    step = next(play(policy, task, task.start(1, rng), rng))
    policy.learn(step._replace(reward=11 * step.reward), rng)
    assert policy.arrays()["table0.q"][:, -1].ravel() == pytest.approx([3] * 6)
