"""Comparing plans by playing them on the model, all on the same starts and with the same luck."""

import itertools

import numpy as np

from morlrun.algos.planning.gpi import Controller, ControllerGains, act
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import Tick, discounts_of, steps_that_matter
from morlrun.dp.table import ActionTable, empty_table
from morlrun.envs.model import TabularTask
from morlrun.envs.stepping import sample_outcome
from morlrun.envs.transitions import Transitions
from morlrun.welfare.base import Welfare

GAINS = [
    ControllerGains(*row)
    for row in itertools.product(
        (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0), (0.0, 1.0), (0.0, 1.0)
    )
]
_SURVIVORS = (9, 3, 1)
# The share of the discounted horizon that is left unplayed.
_NEGLECTED, _NEGLECTED_IN_TUNING = 1e-4, 1e-2
_MOST_EPISODES, _EPISODES_PER_CERTAIN_START = 20_000, 20
_STEPS_PER_TICK = 100_000


@compiled()
def _play(
    transitions: Transitions,
    n_actions: int,
    table: ActionTable,
    controller: Controller,
    states: IntArray,
    accrued: FloatArray,
    first_step: int,
    draws: FloatArray,
    discounts: FloatArray,
) -> None:
    offsets, next_state, probability, reward, terminal = transitions
    for t in range(first_step, min(first_step + len(draws), len(discounts))):
        actions = act(table, controller, states, accrued, t)
        for row in range(len(states)):
            if states[row] >= 0:
                pair, draw = states[row] * n_actions + actions[row], draws[t - first_step, row]
                outcome = sample_outcome(probability, offsets[pair], offsets[pair + 1], draw)
                states[row] = -1 if terminal[outcome] else next_state[outcome]
                for i in range(reward.shape[1]):
                    accrued[row, i] += discounts[t] * reward[outcome, i]


class Simulator:
    def __init__(self, task: TabularTask, welfare: Welfare, seed: int, tick: Tick) -> None:
        self._task, self._welfare, self._seed, self._tick = task, welfare, seed, tick
        self._discounts = discounts_of(task, steps_that_matter(task, _NEGLECTED))

    def score(
        self,
        table: ActionTable,
        controller: Controller,
        steps: float,
        neglected: float = _NEGLECTED,
    ) -> float:
        """The mean welfare of as many episodes as make about `steps` steps."""
        task, length = self._task, steps_that_matter(self._task, neglected)
        episodes = int(np.clip(steps / length, 1, _MOST_EPISODES))
        if task.deterministic:
            episodes = min(episodes, 1 + _EPISODES_PER_CERTAIN_START * (len(task.starts) - 1))
        quantiles = (np.arange(episodes) + 0.5) / episodes
        states = task.starts[np.searchsorted(np.cumsum(task.start_probability), quantiles)]
        accrued, rng = np.tile(task.shift, (episodes, 1)), np.random.default_rng(self._seed)
        model, chunk = (task.transitions, task.n_actions), min(length, _STEPS_PER_TICK // episodes)
        for first in range(0, length, chunk):
            draws, discounts = rng.random((chunk, episodes)), self._discounts[:length]
            _play(*model, table, controller, states, accrued, first, draws, discounts)
            self._tick()
        return float(self._welfare.value(accrued).mean())

    def tuned(self, controller: Controller, steps: float) -> Controller:
        """With the best gains, by successive halving in rounds of about `steps` steps."""
        candidates = [controller._replace(gains=gains) for gains in GAINS]
        empty = empty_table(self._task.reward_scale)
        for kept in _SURVIVORS:
            each = steps / len(candidates)
            scores = np.array(
                [self.score(empty, c, each, _NEGLECTED_IN_TUNING) for c in candidates]
            )
            candidates = [candidates[index] for index in np.argsort(-scores, kind="stable")[:kept]]
        return candidates[0]
