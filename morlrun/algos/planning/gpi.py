"""Generalised policy improvement (GPI), at prices which rise for whatever objective is behind.

Each step takes the action of the base policy whose return from here is worth most at those prices.
"""

import math
from typing import NamedTuple

import numpy as np

from morlrun.algos.planning.base_policies import BasePolicies, Mixture
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.discounting import discounted_spans, discounted_steps
from morlrun.dp.table import MISSING, ActionTable, look_up
from morlrun.envs.model import TabularTask

_LEAST_SIZE, _LEAST_MEAN_SIZE = 0.1, 1e-6
_LEAST_WORTH = 1e-2  # of the dearest objective's, so that a free one can still become dear

# Stored policies act by these two, so they are part of the stored format.
_LEAST_LOG_PRICE = -9.0
_LEAST_SHARE_LEFT = 1e-9


class Setpoint(NamedTuple):
    """What to steer for in each region of the task, `[regions, objectives]` in units of `scale`."""

    scale: FloatArray  # [objectives]
    region: IntArray  # [states], int32
    goal: FloatArray  # the final return
    pace: FloatArray  # the mean reward of a discounted step
    size: FloatArray  # what a shortfall is measured against
    prices: FloatArray
    shares: FloatArray  # [regions, policies], float32


class ControllerGains(NamedTuple):
    """How to steer."""

    gain: float
    """Prices change e-fold for a shortfall of `size / gain`."""
    urgency: float
    """At 1, the shortfall is measured against what is left to earn; at 0, against the whole."""
    foresight: float
    """At 1, what is still to come is read from the state; at 0, from the mean pace."""


class Controller(NamedTuple):
    """All that GPI needs."""

    policies: BasePolicies
    setpoint: Setpoint
    gains: ControllerGains
    left: FloatArray  # [horizon]: the discounted steps left at each step
    gamma: float


def setpoint_of(task: TabularTask, mixture: Mixture) -> Setpoint:
    """With the whole task as one region."""
    scale = task.reward_scale
    earned = (mixture.returns - task.shift) / scale
    size = np.maximum(np.abs(earned), _LEAST_SIZE * max(np.abs(earned).mean(), _LEAST_MEAN_SIZE))
    worth = np.maximum(np.nan_to_num(mixture.prices * scale), 0) * size
    return Setpoint(
        scale=scale,
        region=np.zeros(task.n_states, np.int32),
        goal=mixture.returns[None] / scale,
        pace=earned[None] / discounted_steps(task.gamma, task.horizon),
        size=size[None],
        prices=np.maximum(worth / (worth.max() or 1.0), _LEAST_WORTH)[None] / size,
        shares=mixture.shares[None].astype(np.float32),
    )


def controller_of(
    task: TabularTask, policies: BasePolicies, setpoint: Setpoint, gains: ControllerGains
) -> Controller:
    left = discounted_spans(task.gamma, np.arange(task.horizon, 0, -1))
    return Controller(policies, setpoint, gains, left, float(task.gamma))


@compiled(forceinline=True)
def stage_of(controller: Controller, t: int) -> int:
    return max(t + len(controller.policies.bias) - len(controller.left), 0)


@compiled(fastmath={"contract", "reassoc"})
def act(
    table: ActionTable, controller: Controller, states: IntArray, accrued: FloatArray, t: int
) -> IntArray:
    """The table's action where it has one, and GPI's elsewhere. State -1 is skipped."""
    policies, setpoint, gains, steps_left, gamma = controller
    if not 0 <= t < len(steps_left):
        raise ValueError("the step is past the horizon that was planned for")
    stage, left, discount = stage_of(controller, t), steps_left[t], gamma**t
    bias, gain, shares = policies.bias[stage], policies.gain, setpoint.shares
    count = shares.shape[1]
    share_left = max(discount * left / steps_left[0], _LEAST_SHARE_LEFT)
    sharpness = gains.gain / share_left**gains.urgency
    actions, behind = np.full(len(states), MISSING), np.empty(len(setpoint.scale))
    scores, steps = np.empty(count, np.float32), np.float32(left)
    for row in range(len(states)):
        state = states[row]
        if state < 0:
            continue
        if state >= len(bias):
            raise ValueError("the observation is not a state of the task that was planned for")
        actions[row] = look_up(table, state, accrued[row], t)
        if actions[row] != MISSING:
            continue
        furthest, region = -np.inf, setpoint.region[state]
        for i in range(len(behind)):
            coming = setpoint.pace[region, i] * left
            if gains.foresight:
                mixed = np.float32(0)
                for k in range(count):
                    mixed += shares[region, k] * (bias[state, i, k] + steps * gain[state, i, k])
                coming = mixed
            expected = accrued[row, i] / setpoint.scale[i] + discount * coming
            behind[i] = sharpness * (setpoint.goal[region, i] - expected) / setpoint.size[region, i]
            furthest = max(furthest, behind[i])
        scores[:] = 0
        for i in range(len(behind)):
            log_price = max(behind[i] - furthest, _LEAST_LOG_PRICE)
            price = np.float32(setpoint.prices[region, i] * math.exp(log_price))
            for k in range(count):
                scores[k] += price * (bias[state, i, k] + steps * gain[state, i, k])
        best = 0
        for k in range(count):
            if scores[k] > scores[best]:
                best = k
        actions[row] = policies.actions[stage, state, best]
    return actions
