"""Budgets, layers and optimism, derived from a task's size, horizon and discount."""

import math
from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.method import Timing
from morlrun.discounting import discounted_steps
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask

UNLIMITED = 10**15
COPIES = 4
"""Training holds a table, its values a round ago, the best so far and that one's successor."""

_MOST_STEPS = 50_000_000
_NEGLIGIBLE_DISCOUNT = 0.01  # of what would follow the horizon

_FEWEST_PAIRS = 500
_EPISODES_WITHOUT_A_MODEL, _FEWEST_EPISODES_WITHOUT_A_MODEL = 5000, 500
_MOST_PAIRS_IN_LAYERS = 100_000  # online, each pair must be met often at each step

# With replay: the steps for each pair, then the fewest and the most in all.
_REPLAY_STEPS = 200, 300_000, _MOST_STEPS
_REPLAY_STEPS_WITHOUT_CHANCE = 50, 50_000, _MOST_STEPS
_REPLAY_STEPS_WITHOUT_A_MODEL = 200, 100_000, 1_000_000
_PATIENCE = 6  # the budget, against the steps that it took to find the last new pair
_HORIZONS_PER_CHECK = 8  # of the whole budget, which leaves each check two episodes

_SMALL_TABLE, _LARGE_TABLE = 16 * 2**20, 128 * 2**20  # bytes
_LARGEST_ENSEMBLE, _ENSEMBLE_UPDATES = 12, 8_000_000
_STORED_ENSEMBLE = 2**20  # bytes; tables of one layer are stored as they are
_AMPLE_LAYERS = 640
_LAYERS_PER_FINAL_LAYER = 8


class Budget(NamedTuple):
    """Training stops at whichever is spent first."""

    episodes: int = UNLIMITED
    steps: int = UNLIMITED

    def split(self, parts: int) -> list["Budget"]:
        return [Budget(*((total + part) // parts for total in self)) for part in range(parts)]

    def less(self, episodes: int, steps: int) -> "Budget":
        return Budget(self.episodes - episodes, self.steps - steps)

    @property
    def spent(self) -> bool:
        return min(self) <= 0


class Discovery(NamedTuple):
    """How many (state, action) have been tried, and within how many steps."""

    pairs: int
    steps: int


def _pairs(task: Task) -> int:
    return int(task.mask.sum()) if isinstance(task, TabularTask) else _FEWEST_PAIRS


def _can_reach_the_horizon(task: TabularTask) -> bool:
    """Whether some path outlasts the horizon without meeting a terminal state."""
    transitions, lasting = task.transitions, np.ones(task.n_states, np.bool_)
    state = np.repeat(np.arange(task.mask.size) // task.n_actions, np.diff(transitions.offsets))
    state, after = state[~transitions.terminal], transitions.next_state[~transitions.terminal]
    for _ in range(task.horizon):
        earlier, lasting = lasting, np.zeros_like(lasting)
        lasting[state[earlier[after]]] = True
        if np.array_equal(earlier, lasting):
            break
    return bool(lasting[task.starts].any())


def _discount_for_the_horizon(horizon: int, gamma: float) -> float:
    """A table that cannot count the steps takes each as the last with a chance of 1 / horizon."""
    return gamma if gamma**horizon < _NEGLIGIBLE_DISCOUNT else gamma * (1 - 1 / horizon)


def online_timing(task: Task, may_count_steps: bool) -> Timing:
    """A layer for each step, where the horizon matters and so many can be learned."""
    horizon, gamma = task.horizon, float(task.gamma)
    matters = gamma**horizon >= _NEGLIGIBLE_DISCOUNT
    if not matters or (isinstance(task, TabularTask) and not _can_reach_the_horizon(task)):
        return Timing(horizon, gamma)
    if may_count_steps and _pairs(task) * horizon <= _MOST_PAIRS_IN_LAYERS:
        return Timing(horizon, gamma, ends=True, layers=horizon)
    return Timing(horizon, _discount_for_the_horizon(horizon, gamma))


def online_episodes(task: Task, steps_per_pair: int, policies: int) -> int:
    """For each of so many policies. Where a task loops, values take many passes to go round."""
    if not isinstance(task, TabularTask):
        return max(_EPISODES_WITHOUT_A_MODEL // policies, _FEWEST_EPISODES_WITHOUT_A_MODEL)
    passes = discounted_steps(task.gamma, task.horizon) if _can_reach_the_horizon(task) else 1
    steps = steps_per_pair * max(_pairs(task) * passes, _FEWEST_PAIRS)
    return math.ceil(min(steps, _MOST_STEPS / policies) / task.horizon)


def optimism(task: Task) -> float:
    """An initial Q, in largest rewards.

    One reward is below the true values of a long task, so it does not explore. A reward at every
    step is far above those of most tasks, and outlasts the training. This is their geometric mean.
    """
    return math.sqrt(discounted_steps(task.gamma, task.horizon))


def replay_steps(task: Task, discovery: Discovery, horizon_times_checks: int) -> int:
    """Enough to find and often try each (state, action), and for whole episodes in the checks."""
    per_pair, fewest, most = _REPLAY_STEPS_WITHOUT_A_MODEL
    if isinstance(task, TabularTask):
        per_pair, fewest, most = _REPLAY_STEPS_WITHOUT_CHANCE if task.certain else _REPLAY_STEPS
    to_explore = max(per_pair * discovery.pairs, _PATIENCE * discovery.steps)
    return min(max(fewest, to_explore, _HORIZONS_PER_CHECK * horizon_times_checks), most)


def replay_timing(horizon: int, gamma: float, layer_bytes: int, linear: bool) -> Timing:
    """A layer for each step, or as many as are worth their memory.

    A welfare that is not linear needs enough to serve every objective several times in turn.
    """
    ample = 0 if linear else min(_AMPLE_LAYERS, _LARGE_TABLE // layer_bytes)
    layers = max(_SMALL_TABLE // layer_bytes, ample, 2)
    if horizon <= layers:
        return Timing(horizon, gamma, ends=True, layers=horizon)
    discount = _discount_for_the_horizon(horizon, gamma)
    return Timing(horizon, discount, True, layers, layers // _LAYERS_PER_FINAL_LAYER)


def ensemble_size(timing: Timing, layer_bytes: int, updates: int) -> int:
    """As many tables as fit in the memory of one large table, and are quick to sweep."""
    room = _LARGE_TABLE if timing.layers > 1 else _STORED_ENSEMBLE
    fitting = room // (timing.layers * layer_bytes)
    return max(min(fitting, _ENSEMBLE_UPDATES // updates, _LARGEST_ENSEMBLE), 1)
