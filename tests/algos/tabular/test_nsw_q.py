import copy

import numpy as np
import pytest

from morlrun.algos.base import Training
from morlrun.algos.rollout import play, returns_of
from morlrun.algos.tabular.method import UPDATES
from morlrun.algos.tabular.model_sampler import ModelSampler
from morlrun.algos.tabular.sizing import Budget
from morlrun.envs.fruit_tree import tree_task
from morlrun.errors import NotApplicableError, UserError
from tests.algos.tabular.helpers import (
    NASH,
    WithoutModel,
    actions_of,
    same_arrays,
    trained,
    untrained,
)
from tests.components import component
from tests.conftest import read_rows
from tests.random_tasks import one_state, random_task, sampled_welfare

TREE = component("env", "ftn", depth=5, picks=2).build(0)


def test_counting_the_accrued_reward_takes_turns():
    task = tree_task(("a", "b"), np.array([[4.0, 0.0], [0.0, 4.0]]), picks=4)
    assert sampled_welfare(task, NASH, trained(task, episodes=500), 5) == pytest.approx(8)


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("update", UPDATES)
def test_scaling_a_resource_by_a_power_of_two_changes_no_action(update, replay):
    tables, actions = [], []
    for values in ([10, 10, 10], [10, 10 * 2**20, 10 / 8]):
        task = component("env", "rg", values=values, horizon=300).build(0)
        policy = trained(task, episodes=100, update=update, replay=replay)
        tables.append(policy.tables[0].q)
        actions.append(actions_of(policy, task, episodes=4))
    assert np.array_equal(*tables)
    assert np.array_equal(*actions)
    assert len(np.unique(actions[0])) == 4


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_fifty_objectives_of_extreme_size(scale):
    fruits = np.random.default_rng(0).uniform(0.1, 1, (8, 50))
    task = tree_task(tuple(map(str, range(50))), scale * fruits, picks=1)
    best = scale * np.exp(np.log(fruits).mean(axis=1)).max()
    policy = trained(task, episodes=300)
    assert sampled_welfare(task, NASH, policy, 3) == pytest.approx(best, rel=1e-9, abs=0)


@pytest.mark.parametrize("accrual", ["discounted", "plain"])
def test_the_compiled_check_plays_as_the_policy_does(accrual):
    shape = {"states": 8, "actions": 3, "horizon": 30, "gamma": 0.9, "ending": 0.0, "shift": 1.0}
    task = random_task(2, outcomes=1, starts=1, whole=False, **shape)
    policy, rng = untrained(task, accrual=accrual), np.random.default_rng(0)
    policy.tables[0].q[:] = rng.uniform(0, 3, policy.tables[0].q.shape)
    returns, steps, _ = ModelSampler(task, Budget(1), False).check(policy, Budget(1), rng)
    assert steps == 30
    assert returns == pytest.approx(returns_of(policy, task, task.start(1, rng), rng))


def test_the_change_in_q_dies_away():
    training = Training(0)
    component("algo", "nsw_q", episodes=5000, replay=False).train(TREE, NASH, training)
    changes = [value for *_, value in training.curves["q_change"]]
    assert changes[-1] < 1e-3 * changes[0]


class Recorded(Training):
    def __init__(self):
        super().__init__(0)
        self.points = []

    def checkpoint(self, state):
        self.points.append(copy.deepcopy((state(), self.rng, self.env_steps)))


@pytest.mark.parametrize("keep_best", [True, False])
def test_keep_best_returns_the_table_at_the_peak_of_the_curve(keep_best):
    unsettled = {"episodes": 300, "initial_q": 50.0, "epsilon": 0.1}
    training, learner = Recorded(), component("algo", "nsw_q", keep_best=keep_best, **unsettled)
    q = learner.train(TREE, NASH, training).tables[0].q
    curve = [value for *_, value in training.curves["welfare"]]
    peak = np.flatnonzero(np.equal(curve, max(curve)))[-1]
    assert peak < len(curve) - 1
    assert np.array_equal(q, training.points[peak if keep_best else -1][0]["current.table0.q"])
    assert training.env_steps == (300 + 50) * TREE.horizon


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("hide_model", [False, True])
@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("nsw_q", {}),
        ("linear_q", {"candidates": 5}),
        ("linear_q", {"weights": [1, 2]}),
        ("mixture", {}),
    ],
)
def test_training_continues_identically_from_a_checkpoint(algo, settings, hide_model, replay):
    task = WithoutModel(random_task(1)) if hide_model else random_task(1)
    learner, whole = component("algo", algo, steps=4000, replay=replay, **settings), Recorded()
    expected = learner.train(task, NASH, whole).arrays()
    for point in (whole.points[1], whole.points[-2], whole.points[-1]):
        resumed = Training(0)
        resumed.restored, resumed.rng, resumed.env_steps = point
        assert same_arrays(learner.train(task, NASH, resumed).arrays(), expected)
        assert resumed.env_steps == whole.env_steps


@pytest.mark.parametrize("settings", [{"steps": 5000}, {"episodes": 1500, "initial_q": 0.5}])
def test_discovered_states_are_stored_with_the_policy(settings):
    task, learner = WithoutModel(TREE), component("algo", "nsw_q", **settings)
    loaded = learner.load(task, NASH, learner.train(task, NASH, Training(0)).arrays())
    assert sampled_welfare(task, NASH, loaded, 2) == pytest.approx(7.93905, abs=1e-5)


def test_acting_on_an_unseen_observation_leaves_the_policy_alone():
    policy = trained(WithoutModel(TREE), episodes=5)
    before = copy.deepcopy(policy.arrays())
    mask, rng = np.array([[False, True]]), np.random.default_rng(0)
    assert policy.act(np.array([999]), np.zeros((1, 6)), 0, mask, rng).tolist() == [1]
    assert same_arrays(policy.arrays(), before)


def test_learning_while_acting_skips_finished_episodes():
    task = one_state([[1.0]], horizon=3)
    policy, rng = (
        untrained(task, alpha=1.0, initial_q=0.0, time_aware=False),
        np.random.default_rng(0),
    )
    step = next(play(policy, task, task.start(3, rng), rng))
    policy.learn(step._replace(live=np.array([True, False, True])), rng)
    assert policy.tables[0].q.item() == 2


def test_a_batch_that_does_not_fit_is_refused():
    policy, rng, mask = untrained(TREE), np.random.default_rng(0), np.ones((1, 2), bool)
    with pytest.raises(ValueError, match="not a state"):
        policy.act(np.array([TREE.n_states]), np.zeros((1, 6)), 0, mask, rng)
    with pytest.raises(ValueError, match="accrued must be"):
        policy.act(np.array([0]), np.zeros((2, 6)), 0, mask, rng)


def test_a_table_of_another_task_is_refused():
    deeper = component("env", "ftn", depth=6, picks=2).build(0)
    with pytest.raises(UserError, match="stored Q-table has the shape"):
        component("algo", "nsw_q").load(deeper, NASH, untrained(TREE).arrays())


def test_a_table_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("morlrun.limits.free_memory", lambda: 10_000)
    with pytest.raises(NotApplicableError, match="744 Q-values"):
        component("algo", "nsw_q").check(TREE, NASH)
    with pytest.raises(UserError, match="Q-table of over"):
        trained(WithoutModel(TREE), episodes=100)


@pytest.mark.slow
def test_the_published_table_is_met(cli, no_figures):
    assert "FAILS" not in cli("experiment=ftn_table seeds=3 threads=1").stdout


@pytest.mark.slow
@pytest.mark.parametrize("env", ["taxi", "rg"])
def test_default_settings_come_close_to_the_bound(cli, no_figures, env):
    cli(f"algo=nsw_q env={env} seeds=3 threads=1 out=run")
    assert min(float(row["share_of_bound"]) for row in read_rows("run/results.csv")) > 0.9


@pytest.mark.slow
def test_default_settings_solve_mo_gymnasiums_tree():
    task = component("env", "gym", id="fruit-tree-v0", kwargs={"depth": 6}).build(0)
    assert sampled_welfare(task, NASH, trained(task), 3) > 0.99 * 3.80456
