"""Welfare Q-learning, compiled: Algorithm 1 of the first publication, and its variants.

`train_episodes` is its loop, `choose` its action and `update` its update.
"""

from typing import NamedTuple

from morlrun.algos.tabular.argmax import any_action, best_action, uniform
from morlrun.algos.tabular.method import IMMEDIATE, PSEUDO_SARSA
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.stepping import sample_outcome
from morlrun.envs.transitions import Transitions
from morlrun.simd.unrolling import Size, inlined, unrolled_range
from morlrun.welfare.ranking import Scalariser

_NEGLIGIBLE = 1e-150  # smaller values become 0, since subnormal numbers are slow


class Agent(NamedTuple):
    """A Q-table and the way it is used. Rewards reach it divided by the table's units."""

    q: FloatArray  # [states, objectives, actions]
    epsilon: FloatArray  # [states]
    cached_argmax: IntArray  # [2, states]: the last action taken greedily, and the last a*
    shift: FloatArray  # [objectives]: what an episode starts with, which every choice counts
    working: FloatArray  # [objectives]
    scalariser: Scalariser
    update: int
    stationary: bool
    discounted: bool
    gamma: float
    alpha: float
    epsilon_decay: float


class Model(NamedTuple):
    """A task's array model."""

    transitions: Transitions
    scaled_reward: FloatArray  # [outcomes, objectives]: the rewards, in the table's units
    legal: IntArray  # [states, blocks]
    starts: IntArray
    start_probability: FloatArray
    horizon: int


@inlined
def flush_denormal(value: float) -> float:
    return 0.0 if abs(value) < _NEGLIGIBLE else value


@inlined
def choose(
    agent: Agent,
    state: int,
    legal: IntArray,
    accrued: FloatArray,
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
    return best_action(
        agent.scalariser, base, factor, agent.q, state, legal, agent.cached_argmax[0], stream
    )


@inlined
def update(
    agent: Agent,
    state: int,
    action: int,
    reward: FloatArray,
    next_state: int,
    next_legal: IntArray,
    terminal: bool,
    accrued: FloatArray,
    next_discount: float,
    stream: IntArray,
) -> None:
    """Q(s, a) += alpha (r + gamma Q(s', a*) - Q(s, a)). `accrued` already includes r."""
    q, gamma = agent.q, agent.gamma
    base, factor = agent.shift, gamma
    if agent.update == IMMEDIATE:
        base = agent.working
        for objective in unrolled_range(agent.scalariser.objectives):
            base[objective] = agent.shift[objective] + reward[objective]
    elif agent.update == PSEUDO_SARSA:
        base, factor = accrued, next_discount if agent.discounted else gamma
    if terminal:
        best, gamma = 0, 0.0
    else:
        cache = agent.cached_argmax[1]
        best = best_action(agent.scalariser, base, factor, q, next_state, next_legal, cache, stream)
    for objective in unrolled_range(agent.scalariser.objectives):
        target = reward[objective] + gamma * q[next_state, objective, best]
        value = q[state, objective, action]
        q[state, objective, action] = flush_denormal(value + agent.alpha * (target - value))


@inlined
def _sample(probability: FloatArray, first: int, end: int, stream: IntArray) -> int:
    if end - first == 1:
        return first
    return sample_outcome(probability, first, end, uniform(stream))


@inlined
def start_episode(agent: Agent, model: Model, accrued: FloatArray, stream: IntArray) -> int:
    for objective in unrolled_range(agent.scalariser.objectives):
        accrued[objective] = agent.shift[objective]
    return int(model.starts[_sample(model.start_probability, 0, len(model.starts), stream)])


@inlined
def draw_outcome(transitions: Transitions, pair: int, stream: IntArray) -> int:
    return _sample(
        transitions.probability, transitions.offsets[pair], transitions.offsets[pair + 1], stream
    )


@inlined
def accrue(accrued: FloatArray, weight: float, reward: FloatArray, objectives: Size) -> None:
    for objective in unrolled_range(objectives):
        accrued[objective] += weight * reward[objective]


@compiled(_nrt=False, no_cfunc_wrapper=True)
def train_episodes(
    agent: Agent, model: Model, episodes: int, accrued: FloatArray, stream: IntArray
) -> int:
    """Learn from whole episodes, and return the number of steps. `accrued` is working space."""
    transitions, legal, objectives = model.transitions, model.legal, agent.scalariser.objectives
    steps = 0
    for _ in range(episodes):
        state, discount = start_episode(agent, model, accrued, stream), 1.0
        for _ in range(model.horizon):
            action = choose(agent, state, legal[state], accrued, discount, True, stream)
            outcome = draw_outcome(transitions, state * agent.q.shape[2] + action, stream)
            reward, terminal = model.scaled_reward[outcome], transitions.terminal[outcome]
            after = transitions.next_state[outcome]
            accrue(accrued, discount if agent.discounted else 1.0, reward, objectives)
            discount = flush_denormal(discount * agent.gamma)
            update(
                agent,
                state,
                action,
                reward,
                after,
                legal[after],
                terminal,
                accrued,
                discount,
                stream,
            )
            steps += 1
            if terminal:
                break
            state = after
    return steps
