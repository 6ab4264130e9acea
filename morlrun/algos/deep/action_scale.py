"""Continuous actions from a network's outputs, and the scale of those without two limits."""

from collections.abc import Callable

import numpy as np

from morlrun.algos.base import Training
from morlrun.algos.deep.train import RETURN_FLOOR
from morlrun.algos.rollout import run_episodes
from morlrun.arrays import BoolArray, FloatArray
from morlrun.envs.base import ActionBox, Task
from morlrun.welfare.base import Welfare

LARGEST_RAW_ACTION = 20.0
DOUBLINGS = 24  # the search reaches 2^24 and 2^-24
PATIENCE = 3  # sizes in a row that are worse than the best, before it turns back
TRIALS, MOST_EPISODES = 32, 8  # each trial plays the same episodes, and about this many must fit


def into_box(raw: FloatArray, box: ActionBox, scale: FloatArray) -> FloatArray:
    """Actions from numbers of about unit size. -1 and 1 are the limits where there are two.

    With one limit, 0 is `scale` away from it. Towards an open side they grow exponentially.
    """
    below, above = np.isfinite(box.low), np.isfinite(box.high)
    low, high = np.where(below, box.low, 0), np.where(above, box.high, 0)
    between = low + (high - low) * (raw.clip(-1, 1) + 1) / 2
    free = scale * np.sinh(raw.clip(-LARGEST_RAW_ACTION, LARGEST_RAW_ACTION))
    one_sided = np.where(below, low + (scale + free).clip(0), high - (scale - free).clip(0))
    return np.asarray(np.where(below == above, np.where(below, between, free), one_sided))


def search_scale(task: Task, welfare: Welfare, training: Training, budget: int) -> FloatArray:
    """`[width]`: the size of the best constant action, in powers of 2, wherever a side is open.

    Gradients cannot find it: far from the right size, an action has no effect or is clipped.
    """
    box = task.action_box
    assert box is not None
    below, above = np.isfinite(box.low), np.isfinite(box.high)
    origin = into_box(np.zeros(len(below)), box, np.zeros(len(below)))
    count = min(max(budget // (TRIALS * task.horizon), 1), MOST_EPISODES)
    length, seed = min(task.horizon, budget // TRIALS), training.rng.integers(2**63)
    last_step = training.env_steps + budget

    def welfare_at(offset: FloatArray) -> float:
        if not 0 < count * length <= last_step - training.env_steps:
            return -np.inf
        episodes = task.start(count, np.random.default_rng(seed))
        actions = np.tile(origin + offset, (count, 1))
        for step in run_episodes(task, episodes, lambda now: actions, length):
            training.advance(int(step.live.sum()), 0)
        return float(welfare.smoothed(step.accrued, RETURN_FLOOR * task.reward_scale).mean())

    open_sided = ~(below & above)
    offset = np.where(above, -1.0, 1.0) * open_sided
    # All parts together first, as one may have no effect while another is far off.
    alone = np.eye(len(below), dtype=np.bool_)[open_sided]
    for parts in [open_sided, *alone] if len(alone) > 1 else alone:
        offset = _best_multiple(welfare_at, offset, parts, signed=not (below | above)[parts].any())
    return np.where(open_sided, np.abs(offset), 1)


def _best_multiple(
    welfare_at: Callable[[FloatArray], float], offset: FloatArray, parts: BoolArray, signed: bool
) -> FloatArray:
    """`offset`, with its `parts` doubled or halved as often as is best."""

    def times(factor: float) -> FloatArray:
        return np.where(parts, factor * offset, offset)

    idle, scores = welfare_at(times(0)), {1.0: welfare_at(offset)}
    for sign in (1, -1) if signed else (1,):
        for ratio in (2, 0.5):
            best, worse = scores[1], 0
            for factor in sign * ratio ** np.arange(1.0, DOUBLINGS + 1):
                scores[factor] = score = welfare_at(times(factor))
                best, worse = max(best, score), (worse + 1) * (score < best)
                if worse == PATIENCE:
                    break
    factor = max(scores, key=scores.__getitem__)
    # Where doing nothing is the best constant, constants say nothing about the scale.
    return times(factor) if scores[factor] > idle else offset
