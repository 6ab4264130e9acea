"""Exploration for replay: head for the action that is nearest and has been tried least.

This is Korf's learning real-time A* (1990), with every action as a goal that costs more with each
try. A state's cost is an estimate of the cheapest goal from there, the steps to it included, and
is corrected at each visit. So it finds untried actions however far away, and then tries all again.
"""

from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.argmax import uniform
from morlrun.arrays import IntArray
from morlrun.compiled import compiled
from morlrun.envs.transitions import ENDED
from morlrun.simd.f64x8 import WIDTH
from morlrun.simd.unrolling import unrolled_range

NO_PAIR = RESTART = -1
_STEPS_PER_TRY = 16  # how much further it goes for an action with one try fewer
_RESTART_MARGIN = 16  # in steps; without one, the states near the start would get most tries

_callable = compiled(forceinline=True, _nrt=False, no_cfunc_wrapper=True)


class Explorer(NamedTuple):
    tries: IntArray  # [states, actions]
    successor: IntArray  # [states, actions]: where the latest try led
    cost: IntArray  # [states + 1]; the last, at `ENDED`, is that of the latest first state


def new_explorer(states: int, actions: int) -> Explorer:
    tries, successor = np.zeros((2, states, actions), np.int64)
    return Explorer(tries, successor, np.zeros(states + 1, np.int64))


def doubled(explorer: Explorer) -> Explorer:
    """With room for as many states again."""
    states = len(explorer.tries)
    tries, successor = (np.pad(array, ((0, states), (0, 0))) for array in explorer[:2])
    return Explorer(tries, successor, np.insert(explorer.cost, states, np.zeros(states)))


@_callable
def explore(
    explorer: Explorer,
    last_pair: int,
    state: int,
    legal: IntArray,
    may_restart: bool,
    stream: IntArray,
) -> int:
    """Note the pair that led here, and give the action towards the cheapest goal, or `RESTART`."""
    tries, successor, cost = explorer
    if last_pair != NO_PAIR:
        _note(explorer, last_pair, state)
    actions = tries.shape[1]
    best, lowest, action = 0, np.iinfo(np.int64).max, int(uniform(stream) * actions)
    for _ in unrolled_range(actions):  # from a random action, which wins ties
        own = min(_STEPS_PER_TRY * tries[state, action], 1 + cost[successor[state, action]])
        if own < lowest and legal[action // WIDTH] >> action % WIDTH & 1:
            best, lowest = action, own
        action = action + 1 if action + 1 < actions else 0
    cost[state] = lowest
    restarts = may_restart and last_pair != NO_PAIR and lowest > cost[ENDED] + _RESTART_MARGIN
    return RESTART if restarts else best


@_callable
def begin(explorer: Explorer, state: int, legal: IntArray, stream: IntArray) -> None:
    """Note an episode's first state."""
    explore(explorer, NO_PAIR, state, legal, False, stream)
    explorer.cost[ENDED] = explorer.cost[state]


@_callable
def finish(explorer: Explorer, last_pair: int, state: int) -> None:
    """Note an episode's last pair, and where it led: `ENDED`, or a state with no time left."""
    _note(explorer, last_pair, state)
    if state != ENDED and not explorer.tries[state].any():
        # A state that can only be reached too late would otherwise attract for ever.
        explorer.cost[state] = explorer.cost[ENDED]


@_callable
def _note(explorer: Explorer, pair: int, successor: int) -> None:
    explorer.tries.flat[pair] += 1
    explorer.successor.flat[pair] = successor
