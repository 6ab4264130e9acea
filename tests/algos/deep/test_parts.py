"""The pieces of the actor-critics, against worked numbers and plain transcriptions."""

import itertools

import numpy as np
import pytest
import torch
from pytest import approx

from morlrun.algos.deep.encoder import ObservationEncoder, choose_device
from morlrun.algos.deep.experience import collect
from morlrun.algos.deep.fairrec_update import fair_reward, last_true
from morlrun.algos.deep.maca_update import divergence, soft_policy_loss
from morlrun.algos.deep.mocac_update import project
from morlrun.algos.deep.motiac_update import shortfall_weights
from morlrun.algos.deep.optimiser import Adam
from morlrun.algos.deep.replay import Replay, StepReplay
from morlrun.envs.model import TabularTask
from morlrun.errors import UserError
from tests.components import component

RNG = np.random.default_rng


def corridor(horizon, max_steps):
    """One episode of a corridor that pays 1, 2 and 4, and then terminates."""
    task = TabularTask(
        objectives=["only"],
        state=[0, 1, 2],
        action=[0, 0, 0],
        next_state=[1, 2, 3],
        reward=[1, 2, 4],
        starts=0,
        horizon=horizon,
        gamma=0.5,
    )
    encoder = ObservationEncoder(task, max_steps, choose_device("cpu"))
    return encoder, collect(encoder, task.start(1, RNG(0)), lambda *_: np.zeros(1, int))


@pytest.mark.parametrize(
    ("horizon", "max_steps", "gained", "discount"),
    [
        (9, 9, [2, 4, 4], [0.25, 0, 0]),  # terminated
        (2, 9, [2, 2], [0, 0]),  # the task's own horizon
        (9, 2, [2, 2], [0.25, 0.5]),  # cut short, and so bootstrapped
    ],
)
def test_two_step_targets_tell_an_end_from_a_cut(horizon, max_steps, gained, discount):
    found = corridor(horizon, max_steps)[1].n_step_returns(2, 0.5)
    assert (found[0].ravel().tolist(), found[2].tolist()) == (gained, discount)


def test_a_replayed_step_keeps_its_reward_and_its_next_state():
    encoder, rollout = corridor(9, 9)
    replay = StepReplay(100, encoder, 0.5)
    replay.record(rollout, rollout.reward[rollout.steps()])
    batch = replay.batch(40, RNG(0))
    before, after = np.split(batch.states.observation, 2)
    steps = zip(
        before, after, batch.reward[:, 0].tolist(), batch.bootstrap_discount.tolist(), strict=True
    )
    assert set(steps) == {(0, 1, 1, 0.5), (1, 2, 2, 0.5), (2, 3, 4, 0)}


def test_the_replay_keeps_the_newest_rows_through_a_checkpoint():
    replay, resumed = Replay(10), Replay(10)
    for first in range(0, 9, 3):
        replay.add({"number": np.arange(first, first + 3)})
    resumed.restore(replay.arrays())
    resumed.add({"number": np.arange(9, 14)})
    assert set(resumed.sample(500, RNG(0))["number"]) == set(range(4, 14))


def test_adam_follows_its_published_rule():
    weight = torch.tensor([1.0], requires_grad=True)
    optimiser, expected, mean, square = Adam([weight]), 1.0, 0.0, 0.0
    for step in range(1, 6):
        optimiser.step(weight.pow(3).sum(), 0.1)
        mean, square = 0.9 * mean + 0.3 * expected**2, 0.99 * square + 0.09 * expected**4
        expected -= 0.1 * mean / (1 - 0.9**step) / (square / (1 - 0.99**step)) ** 0.5
    assert weight.item() == approx(expected, abs=1e-5)


def test_the_soft_policy_loss_has_the_gradient_of_value_plus_entropy():
    logits = torch.tensor([[0.3, -1.0, 0.8]], requires_grad=True)
    advantage, log_policy = torch.tensor([[1.0, 0.2, -0.4]]), logits.log_softmax(dim=1)
    loss = soft_policy_loss(log_policy, advantage, torch.ones(1, 3, dtype=bool), 0.5, 0.0)
    objective = (log_policy.exp() * (advantage - 0.5 * log_policy)).sum()
    found, exact = (torch.autograd.grad(v, logits, retain_graph=True)[0] for v in (loss, objective))
    assert found.numpy() == approx(-exact.numpy(), abs=1e-6)


def test_divergence_runs_from_zero_to_the_log_of_the_blocks():
    apart = torch.tensor([[[0.0, -1e9]], [[-1e9, 0.0]]])
    assert (divergence(apart[[0, 0]]), divergence(apart)) == approx((0, np.log(2)))


def test_the_projection_agrees_with_enumeration():
    rng = RNG(0)
    support = np.array([np.linspace(0, 3, 4), np.linspace(-1, 1, 4), np.linspace(2, 8, 4)])
    joint, gained = rng.dirichlet(np.ones(64)).reshape(4, 4, 4), np.array([0.7, -0.5, 1.1])
    expected = np.zeros_like(joint)
    for atom in itertools.product(range(4), repeat=3):
        moved = gained + 0.9 * support[range(3), atom]
        shares = [[np.interp(moved[k], support[k], hat) for hat in np.eye(4)] for k in range(3)]
        expected += joint[atom] * np.einsum("i,j,k", *shares)
    arguments = joint.reshape(1, -1), support, gained[None], np.array([0.9])
    assert project(*map(torch.tensor, arguments))[0].numpy() == approx(expected.ravel())


def test_motiac_favours_the_objective_that_lags():
    mean, worst, best = torch.tensor([[9.0, 0.3], [0.0, 0.2], [10.0, 0.4]])
    odds = np.array([1, np.exp(2 * (0.5 - 0.1))])
    assert shortfall_weights(mean, worst, best, 2).numpy() == approx(odds / odds.sum())


def test_fairrec_pays_one_plus_the_shortfall():
    served, gained = np.array([[3.0, 1], [3, 1], [0, 0]]), np.array([[1, 0], [0, 1], [0, 1]])
    assert fair_reward(served, gained, np.full(2, 0.5), 1.0) == approx([0.75, 1.25, 1.5])


def test_fairrec_reads_the_last_accepted_items():
    places, present = last_true(np.array([[1, 0, 1, 1, 0], [0, 1, 0, 0, 0]], bool), 2)
    assert np.where(present, places, -1).tolist() == [[2, 3], [-1, 1]]


def test_the_smoothed_welfare_ranks_returns_that_nash_ties_at_zero():
    rising = np.array([[-5.0, -5], [-5, 0], [0, 0], [0, 9], [1, 9]])
    assert (np.diff(component("welfare", "nash").smoothed(rising, np.full(2, 0.01))) > 0).all()


def test_an_unknown_device_gets_a_mend():
    with pytest.raises(UserError, match="use device=cpu"):
        choose_device("abacus")
