"""Comparing plans by playing them on the model, all on the same starts and with the same luck."""

import itertools
from typing import NamedTuple

import numpy as np

from morlrun.algos.planning.forecasts import Forecasts, Ranking, overrule
from morlrun.algos.planning.gpi import Controller, ControllerGains, act
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.dp.induction import Tick, discounts_of, steps_that_matter
from morlrun.dp.table import ActionTable
from morlrun.envs.model import TabularTask
from morlrun.envs.stepping import sample_outcome
from morlrun.envs.transitions import Transitions
from morlrun.welfare.base import Welfare

# Of gains that do equally well, the first is taken.
GAINS = [
    ControllerGains(*row)
    for row in itertools.product(
        (3.0, 1.0, 10.0, 0.3, 30.0, 0.1, 0.03, 0.01), (1.0, 0.0), (0.0, 1.0)
    )
]
_SURVIVORS = (9, 3, 1)
# The share of the discounted horizon that is left unplayed.
_NEGLECTED, _NEGLECTED_IN_TUNING = 1e-4, 1e-2
_MOST_EPISODES, _EPISODES_PER_CERTAIN_START = 20_000, 20
_STEPS_PER_TICK = 100_000
_STANDARD_ERRORS = 2


class Strategy(NamedTuple):
    """The table's action or the forecasts' where they have one, and the controller's elsewhere."""

    controller: Controller
    table: ActionTable
    forecasts: Forecasts | None = None
    ranking: Ranking | None = None


@compiled()
def choose_actions(
    controller: Controller,
    table: ActionTable,
    forecasts: Forecasts | None,
    ranking: Ranking | None,
    states: IntArray,
    accrued: FloatArray,
    t: int,
) -> IntArray:
    """The arguments begin with a `Strategy`, apart, so that nothing is compiled for a None."""
    actions = act(table, controller, states, accrued, t)
    if forecasts is not None and ranking is not None:
        overrule(forecasts, ranking, states, accrued, t, actions)
    return actions


@compiled()
def _play(
    controller: Controller,
    table: ActionTable,
    forecasts: Forecasts | None,
    ranking: Ranking | None,
    transitions: Transitions,
    n_actions: int,
    states: IntArray,
    accrued: FloatArray,
    first_step: int,
    draws: FloatArray,
    discounts: FloatArray,
) -> None:
    offsets, next_state, probability, reward, terminal = transitions
    for t in range(first_step, min(first_step + len(draws), len(discounts))):
        actions = choose_actions(controller, table, forecasts, ranking, states, accrued, t)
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

    def scores(self, strategy: Strategy, steps: float, neglected: float = _NEGLECTED) -> FloatArray:
        """The welfare of each of as many episodes as make about `steps` steps."""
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
            _play(*strategy, *model, states, accrued, first, draws, discounts)
            self._tick()
            if states.max() < 0:
                break
        return self._welfare.value(accrued)

    def clearly_beats(self, scores: FloatArray, others: FloatArray) -> bool:
        """Whether one strategy's `scores` are higher than another's by more than luck."""
        gains = scores - others
        if self._task.deterministic:
            return bool(gains.mean() > 0)
        error = gains.std(ddof=1) / len(gains) ** 0.5 if len(gains) > 1 else np.inf
        return bool(gains.mean() > _STANDARD_ERRORS * error)

    def tuned(self, strategy: Strategy, steps: float) -> Strategy:
        """With the best gains, by successive halving in rounds of about `steps` steps."""
        candidates = [
            strategy._replace(controller=strategy.controller._replace(gains=gains))
            for gains in GAINS
        ]
        for kept in _SURVIVORS:
            each = steps / len(candidates)
            means = np.array(
                [self.scores(c, each, _NEGLECTED_IN_TUNING).mean() for c in candidates]
            )
            candidates = [candidates[index] for index in np.argsort(-means, kind="stable")[:kept]]
        return candidates[0]
