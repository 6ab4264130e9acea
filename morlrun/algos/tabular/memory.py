"""The steps that a learner remembers, counted, and arranged for replay."""

from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.argmax import packed
from morlrun.arrays import FloatArray, IntArray
from morlrun.envs.transitions import ENDED

NEVER, SEVERAL = -1, -2
"""In place of the step at which a state was met."""


class Outcomes(NamedTuple):
    """Each distinct outcome that was seen, in the order of their pairs."""

    pair: IntArray  # state * actions + action
    next_state: IntArray
    seen: IntArray  # how often
    reward: FloatArray  # [outcomes, objectives]


class Memory(NamedTuple):
    """Outcomes, as the arrivals that each pair has led to.

    An arrival is a distinct (reward, next state). Many pairs share one, and so its target.
    """

    offsets: IntArray  # [pairs + 1], into the next two
    arrival: IntArray  # [outcomes]
    share: FloatArray  # [outcomes], of the pair's tries
    reward: FloatArray  # [arrivals, objectives]
    next_state: IntArray  # [arrivals]
    tried: IntArray  # [states, blocks]: sets of actions
    state_step: IntArray
    """`[states]`: the one step at which each was met. Empty if some state was met at several."""
    arrival_step: IntArray

    @property
    def state_tells_the_step(self) -> bool:
        return len(self.state_step) > 0


def merged(old: Outcomes, new: Outcomes) -> Outcomes:
    """Both, where the outcomes of one pair and next state share their mean reward."""
    pair, after = np.append(old.pair, new.pair), np.append(old.next_state, new.next_state)
    weight, reward = np.append(old.seen, new.seen), np.vstack([old.reward, new.reward])
    keys = pair * (after.max() - ENDED + 1) + after
    _, first, outcome = np.unique(keys, return_index=True, return_inverse=True)
    seen = np.bincount(outcome, weight).astype(np.int64)
    # Averaging the differences from the first leaves a constant reward exact.
    differences = weight[:, None] * (reward - reward[first][outcome])
    change = np.column_stack([np.bincount(outcome, column) for column in differences.T])
    return Outcomes(pair[first], after[first], seen, reward[first] + change / seen[:, None])


def memory_of(outcomes: Outcomes, state_step: IntArray, actions: int) -> Memory:
    """`state_step` `[states]` is the step at which each was met, `NEVER` or `SEVERAL`."""
    pair, next_state, seen, reward = outcomes
    pairs, timed = len(state_step) * actions, not (state_step == SEVERAL).any()
    step = state_step[pair // actions] * timed
    # Equal rewards have equal sums, so sorting makes neighbours of equal arrivals.
    sums = (reward * np.sqrt(np.arange(reward.shape[1]) + 2)).sum(axis=1)
    order = np.lexsort((sums, next_state, step))
    keys = np.column_stack([reward, next_state, step])[order]
    new = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
    arrival, first = np.empty(len(order), np.uint32), order[new]
    arrival[order] = np.cumsum(new) - 1
    tries, no_steps = np.bincount(pair, seen, pairs), np.empty(0, np.int32)
    return Memory(
        offsets=np.append(0, np.bincount(pair, minlength=pairs).cumsum()).astype(np.uint32),
        arrival=arrival,
        share=seen / tries[pair],
        reward=reward[first],
        next_state=next_state[first].astype(np.int32),
        tried=packed(tries.reshape(-1, actions) > 0),
        state_step=state_step.astype(np.int32) if timed else no_steps,
        arrival_step=step[first].astype(np.int32) if timed else no_steps,
    )
