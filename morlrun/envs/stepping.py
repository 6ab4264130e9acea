"""Batched stepping of the array model."""

from collections.abc import Callable

import numpy as np

from morlrun.arrays import BoolArray, FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.base import Episodes
from morlrun.envs.transitions import Transitions


@compiled(forceinline=True)
def sample_outcome(probability: FloatArray, first: int, end: int, draw: float) -> int:
    """The outcome in `first:end` that a uniform draw from [0, 1) selects."""
    outcome = first
    while outcome + 1 < end and draw >= probability[outcome]:
        draw -= probability[outcome]
        outcome += 1
    return outcome


@compiled()
def _step(
    offsets: IntArray,
    next_state: IntArray,
    probability: FloatArray,
    reward: FloatArray,
    terminal: BoolArray,
    legal: BoolArray,
    states: IntArray,
    ended: BoolArray,
    actions: IntArray,
    draws: FloatArray,
) -> tuple[IntArray, BoolArray, BoolArray, FloatArray]:
    count, n_actions = len(states), legal.shape[1]
    if len(actions) != count:
        raise ValueError("the policy must return one action for each episode")
    states, ended = states.copy(), ended.copy()
    mask = np.ones((count, n_actions), np.bool_)
    rewards = np.zeros((count, reward.shape[1]))
    for episode in range(count):
        if ended[episode]:
            continue
        action = actions[episode]
        if not (0 <= action < n_actions and legal[states[episode], action]):
            raise ValueError("the policy chose an action that its mask forbids")
        pair = states[episode] * n_actions + action
        outcome = sample_outcome(probability, offsets[pair], offsets[pair + 1], draws[episode])
        states[episode], ended[episode] = next_state[outcome], terminal[outcome]
        for objective in range(reward.shape[1]):
            rewards[episode, objective] = reward[outcome, objective]
        if not ended[episode]:
            for action in range(n_actions):
                mask[episode, action] = legal[states[episode], action]
    return states, ended, mask, rewards


class TabularEpisodes(Episodes):
    """Episodes whose observation is the state number, `[episodes]` of int64."""

    restartable = True

    def __init__(
        self,
        transitions: Transitions,
        legal: BoolArray,
        draw_starts: Callable[[int], IntArray],
        count: int,
        rng: np.random.Generator,
    ) -> None:
        self._transitions, self._legal, self._rng = transitions, legal, rng
        self._draw_starts, states = draw_starts, draw_starts(count)
        self.observation, self.mask = states, legal[states]
        self.terminated = self.finished = np.zeros(len(states), np.bool_)

    def restart(self, which: BoolArray) -> None:
        self.observation, self.mask = self.observation.copy(), self.mask.copy()
        self.observation[which] = self._draw_starts(int(np.count_nonzero(which)))
        self.mask[which] = self._legal[self.observation[which]]
        self.terminated = self.finished = self.terminated & ~which

    def step(self, actions: IntArray) -> FloatArray:
        self.observation, self.terminated, self.mask, rewards = _step(
            *self._transitions,
            self._legal,
            self.observation,
            self.terminated,
            np.ascontiguousarray(actions, np.int64),
            self._rng.random(len(self.observation)),
        )
        self.finished = self.terminated
        return rewards
