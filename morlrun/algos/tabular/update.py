"""Welfare Q-learning, compiled: Algorithm 1 of the first publication, and its variants.

`train_episodes` is its loop, `choose` its action and `update` its update. With replay, `sweep` in
`replay.py` bootstraps in the same way from remembered steps.
"""

from typing import NamedTuple

import numpy as np

from morlrun.algos.tabular.argmax import any_action, best_action, uniform
from morlrun.algos.tabular.method import IMMEDIATE, PSEUDO_SARSA, Timing
from morlrun.algos.tabular.sizing import Budget
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.stepping import sample_outcome
from morlrun.envs.transitions import Transitions
from morlrun.simd.unrolling import Size, inlined, unrolled_range
from morlrun.welfare.ranking import Scalariser

_NEGLIGIBLE = 1e-150  # smaller values become 0, since subnormal numbers are slow


class Agent(NamedTuple):
    """A Q-table and the way it is used. Rewards reach it divided by the table's units."""

    q: FloatArray  # [layers * states, objectives, actions]; see `row_of`
    epsilon: FloatArray  # [states]
    cached_argmax: IntArray  # [2, rows of q]: the last action taken greedily, and the last a*
    shift: FloatArray  # [objectives]: what an episode starts with, which every choice counts
    working: FloatArray  # [objectives]
    scalariser: Scalariser
    timing: Timing
    update: int
    stationary: bool
    discounted: bool
    gamma: float
    alpha: float
    epsilon_decay: float


class Arrival(NamedTuple):
    """What an action led to."""

    reward: FloatArray  # [objectives]
    state: int
    legal: IntArray
    terminal: bool
    accrued: FloatArray  # [objectives], this reward included
    t: int  # the steps so far, this one included
    discount: float  # gamma ** t


class Model(NamedTuple):
    """A task's array model."""

    transitions: Transitions
    scaled_reward: FloatArray  # [outcomes, objectives]: the rewards, in the table's units
    legal: IntArray  # [states, blocks]
    starts: IntArray
    start_probability: FloatArray
    horizon: int


@compiled(_nrt=False, no_cfunc_wrapper=True)
def train_episodes(
    agent: Agent, model: Model, budget: Budget, accrued: FloatArray, stream: IntArray
) -> tuple[int, int]:
    """Learn online, and return the episodes and steps taken. `accrued` is working space."""
    transitions, legal, objectives = model.transitions, model.legal, agent.scalariser.objectives
    episodes = steps = 0
    while episodes < budget.episodes and steps < budget.steps:
        state, discount = start_episode(agent, model, accrued, stream), 1.0
        episodes += 1
        for t in range(min(model.horizon, budget.steps - steps)):
            action = choose(agent, state, legal[state], accrued, t, discount, True, stream)
            outcome = draw_outcome(transitions, state * agent.q.shape[2] + action, stream)
            reward, terminal = model.scaled_reward[outcome], transitions.terminal[outcome]
            after = transitions.next_state[outcome]
            accrue(accrued, discount if agent.discounted else 1.0, reward, objectives)
            discount = flush_denormal(discount * agent.gamma)
            arrival = Arrival(reward, after, legal[after], terminal, accrued, t + 1, discount)
            update(agent, state, action, arrival, stream)
            steps += 1
            if terminal:
                break
            state = after
    return episodes, steps


@inlined
def choose(
    agent: Agent,
    state: int,
    legal: IntArray,
    accrued: FloatArray,
    t: int,
    discount: float,
    explore: bool,
    stream: IntArray,
) -> int:
    """Epsilon-greedy on W(accrued + c Q(state, action)). `discount` is gamma ** t."""
    epsilon = agent.epsilon[state] if explore else 0.0
    if epsilon > 0:
        agent.epsilon[state] = flush_denormal(epsilon * agent.epsilon_decay)
        if uniform(stream) < epsilon:
            return any_action(legal, stream)
    base = agent.shift if agent.stationary else accrued
    factor = discount if agent.discounted and not agent.stationary else agent.gamma
    row, cache = row_of(agent, state, t), agent.cached_argmax[0]
    return best_action(agent.scalariser, base, factor, agent.q, row, legal, cache, stream)


@inlined
def update(agent: Agent, state: int, action: int, arrival: Arrival, stream: IntArray) -> None:
    """Q(s, a) += alpha (r + gamma Q(s', a*) - Q(s, a))."""
    q, gamma = agent.q, agent.timing.gamma
    row, next_row = row_of(agent, state, arrival.t - 1), row_of(agent, arrival.state, arrival.t)
    if arrival.terminal or (agent.timing.ends and arrival.t >= agent.timing.horizon):
        best, gamma = 0, 0.0
    else:
        best = bootstrap_action(agent, next_row, arrival, stream)
    for objective in unrolled_range(agent.scalariser.objectives):
        target = arrival.reward[objective] + gamma * q[next_row, objective, best]
        value = q[row, objective, action]
        q[row, objective, action] = flush_denormal(value + agent.alpha * (target - value))


@inlined
def bootstrap_action(agent: Agent, row: int, arrival: Arrival, stream: IntArray) -> int:
    """The action a* in s', by the myopic, the immediate or the pseudo-SARSA rule."""
    base, factor = agent.shift, agent.gamma
    if agent.update == IMMEDIATE:
        base = agent.working
        for objective in unrolled_range(agent.scalariser.objectives):
            base[objective] = agent.shift[objective] + arrival.reward[objective]
    elif agent.update == PSEUDO_SARSA:
        base, factor = arrival.accrued, arrival.discount if agent.discounted else agent.gamma
    cache = agent.cached_argmax[1]
    return best_action(agent.scalariser, base, factor, agent.q, row, arrival.legal, cache, stream)


@inlined
def row_of(agent: Agent, state: int, t: int) -> int:
    """A state's row of Q after `t` steps: in the layer for the steps that are then left."""
    timing, layer = agent.timing, 0
    if timing.layers > 1:
        layer = max(timing.horizon - t - 1, 0)
        if layer >= timing.layers:
            repeated = timing.layers - timing.final_layers
            layer = timing.final_layers + (layer - timing.final_layers) % repeated
    # An unsigned row spares each use the check for a negative index.
    return np.uint32(layer * len(agent.epsilon) + state)  # type: ignore[return-value]


@inlined
def flush_denormal(value: float) -> float:
    return 0.0 if abs(value) < _NEGLIGIBLE else value


@inlined
def accrue(accrued: FloatArray, weight: float, reward: FloatArray, objectives: Size) -> None:
    for objective in unrolled_range(objectives):
        accrued[objective] += weight * reward[objective]


@inlined
def start_episode(agent: Agent, model: Model, accrued: FloatArray, stream: IntArray) -> int:
    for objective in unrolled_range(agent.scalariser.objectives):
        accrued[objective] = agent.shift[objective]
    return int(model.starts[_sample(model.start_probability, 0, len(model.starts), stream)])


@inlined
def draw_outcome(transitions: Transitions, pair: int, stream: IntArray) -> int:
    first, end = transitions.offsets[pair], transitions.offsets[pair + 1]
    return _sample(transitions.probability, first, end, stream)


@inlined
def _sample(probability: FloatArray, first: int, end: int, stream: IntArray) -> int:
    if end - first == 1:
        return first
    return sample_outcome(probability, first, end, uniform(stream))
