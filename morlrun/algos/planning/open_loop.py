"""Open-loop plans: one fixed sequence of actions for each start of a deterministic task."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import discounts_of
from morlrun.dp.table import FINEST, ActionTable, key_of
from morlrun.envs.model import TabularTask
from morlrun.envs.transitions import Transitions


class OpenLoopPlans(NamedTuple):
    starts: IntArray  # [plans], int64
    actions: IntArray  # [plans, steps]; 0 once the episode is over


@compiled()
def _replay(
    transitions: Transitions,
    n_actions: int,
    plans: OpenLoopPlans,
    discounts: FloatArray,
    cell: FloatArray,
    accrued: FloatArray,
) -> IntArray:
    keys = np.zeros((len(discounts), len(plans.starts)), np.uint64)
    for plan in range(len(plans.starts)):
        state, earned = plans.starts[plan], accrued[plan]
        for t in range(len(discounts)):
            keys[t, plan] = key_of(state, earned, cell)
            outcome = transitions.offsets[state * n_actions + plans.actions[plan, t]]
            for objective in range(len(cell)):
                earned[objective] += discounts[t] * transitions.reward[outcome, objective]
            if transitions.terminal[outcome]:
                break
            state = transitions.next_state[outcome]
    return keys


def replay(task: TabularTask, plans: OpenLoopPlans) -> tuple[ActionTable, FloatArray]:
    """The table that keeps an episode to its plan, and the returns `[plans, objectives]`."""
    count, steps = plans.actions.shape
    accrued, cell = np.tile(task.shift, (count, 1)), FINEST * task.reward_scale
    discounts = discounts_of(task, steps)
    keys = _replay(task.transitions, task.n_actions, plans, discounts, cell, accrued)
    order = keys.argsort(axis=1, kind="stable")
    keys, actions = (np.take_along_axis(a, order, axis=1).ravel() for a in (keys, plans.actions.T))
    return ActionTable(cell, count * np.arange(steps + 1), keys, actions.astype(np.int32)), accrued
