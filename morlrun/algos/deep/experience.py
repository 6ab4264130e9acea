"""Exploring: playing a batch of training episodes, and keeping every step."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from morlrun.algos.deep.encoder import Inputs, ObservationEncoder, States, actions_of
from morlrun.algos.rollout import Decision, run_episodes
from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.envs.base import Episodes
from morlrun.errors import DivergedError

LONGEST_STREAK = 20

Chooser = Callable[[States, Inputs], IntArray]


def require_no_nan(output: Tensor) -> FloatArray:
    numbers = output.cpu().numpy()
    if np.isnan(numbers).any():
        raise DivergedError("training diverged: the policy is NaN; lower learning_rate")
    return numbers


def choose_candidates(logits: Tensor, rng: np.random.Generator | None) -> IntArray:
    """A candidate from each row's softmax, or the best one without `rng`."""
    scores = require_no_nan(logits)
    if rng is not None:
        scores = scores + rng.gumbel(size=scores.shape)
    return np.asarray(scores.argmax(axis=-1))


class EzGreedy:
    """Epsilon-greedy for one batch of episodes. Every other episode holds a random action for a
    streak of steps (Dabney, Ostrovski and Barreto, 2021), which carries it to distant rewards.
    """

    def __init__(self, count: int, epsilon: float) -> None:
        self._streaks = np.arange(count) % 2 == 1
        self._chance = np.where(self._streaks, epsilon / 2, epsilon)
        self._held, self._left = np.zeros((2, count), np.int64)

    def __call__(self, best: IntArray, mask: BoolArray, rng: np.random.Generator) -> IntArray:
        count = len(best)
        holds = (self._left > 0) & mask[np.arange(count), self._held]
        at_random = np.where(mask, rng.random(mask.shape), -1).argmax(axis=1)
        length = np.where(self._streaks, rng.zipf(2, count).clip(max=LONGEST_STREAK), 1)
        self._held = np.where(holds, self._held, at_random)
        self._left = np.where(holds, self._left, length * (rng.random(count) < self._chance)) - 1
        return np.where(self._left >= 0, self._held, best)


@dataclass(frozen=True)
class Rollout:
    """A batch of episodes, step by step. State `t * episodes + e` is episode `e` before step `t`.

    There is one more row of states than of steps.
    """

    states: States
    inputs: Inputs
    candidate: IntArray  # [steps, episodes]
    reward: FloatArray  # [steps, episodes, objectives]
    length: IntArray  # [episodes]
    ended: BoolArray  # [episodes]: nothing follows, as opposed to being cut short
    returns: FloatArray  # [episodes, objectives]

    def steps(self) -> tuple[IntArray, IntArray]:
        """The time and the episode of every step that was taken."""
        t, episode = np.nonzero(np.arange(len(self.candidate))[:, None] < self.length)
        return t, episode

    def row(self, t: IntArray, episode: IntArray) -> IntArray:
        return t * len(self.length) + episode

    def n_step_returns(
        self, n_steps: int, discount: float
    ) -> tuple[FloatArray, IntArray, FloatArray]:
        """For each of `steps()`: the discounted reward of the next `n_steps`, the row of the state
        then reached, and the discount on that state's value, which is 0 where the episode ended.
        """
        t, episode = self.steps()
        to_go = np.zeros((len(self.reward) + 1, *self.reward.shape[1:]))
        for step in reversed(range(len(self.reward))):
            to_go[step] = self.reward[step] + discount * to_go[step + 1]
        reached = np.minimum(t + n_steps, self.length[episode])
        bootstrap_discount = discount ** (reached - t).astype(np.float64)
        gained = to_go[t, episode] - bootstrap_discount[:, None] * to_go[reached, episode]
        over = self.ended[episode] & (reached == self.length[episode])
        return gained, self.row(reached, episode), bootstrap_discount * ~over


@torch.no_grad()
def collect(
    encoder: ObservationEncoder,
    episodes: Episodes,
    chooser: Chooser,
    max_steps: int | None = None,
    budget: float = math.inf,
) -> Rollout:
    """Play each episode to its end, for `max_steps` or `encoder.steps`, or to the budget."""
    states, inputs, chosen, rewards = [], [], [], []
    length = np.zeros(len(episodes.mask), np.int64)

    def encode(accrued: FloatArray) -> IntArray | None:
        states.append(States(episodes.observation, episodes.mask, accrued, length))
        encoded, shortlist = encoder(states[-1])
        inputs.append(encoded)
        return shortlist

    def act(now: Decision) -> IntArray:
        shortlist = encode(now.accrued)
        chosen.append(chooser(states[-1], inputs[-1]))
        return actions_of(chosen[-1], shortlist)

    for step in run_episodes(encoder.task, episodes, act, max_steps or encoder.steps, budget):
        rewards.append(step.reward)
        length = length + step.live
    encode(step.accrued)
    return Rollout(
        States._make(map(np.concatenate, zip(*states, strict=True))),
        Inputs.joined(inputs),
        np.stack(chosen),
        np.stack(rewards),
        length,
        # With the time among the inputs, the horizon is a true end, unlike a cut before it.
        episodes.terminated | (length == encoder.task.horizon),
        step.accrued,
    )
