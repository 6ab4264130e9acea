"""The update applied to every remembered step, for each number of steps left, fewest first."""

from collections.abc import Callable

import numpy as np

from morlrun.algos.tabular.memory import Memory
from morlrun.algos.tabular.method import Timing
from morlrun.algos.tabular.update import Agent, Arrival, bootstrap_action, flush_denormal, row_of
from morlrun.arrays import FloatArray, IntArray
from morlrun.compiled import compiled
from morlrun.envs.transitions import ENDED
from morlrun.simd.unrolling import inlined, unrolled_range

_FEWEST_STEPS_AHEAD = 256  # where only a few layers fit
_UPDATES_WORTH_A_COMPILATION = 300_000
_UPDATES_PER_CALL = 2_000_000  # some tens of milliseconds


@compiled(_nrt=False, no_cfunc_wrapper=True)
def sweep(
    agent: Agent,
    memory: Memory,
    worst: FloatArray,
    times: tuple[int, int],
    accrued: FloatArray,
    bootstrap: IntArray,
    targets: FloatArray,
    stream: IntArray,
) -> None:
    """Q_t(s, a) = the mean of r + gamma Q_t+1(s', a*) over the tries of (s, a), for t falling.

    An action never tried is taken to pay `worst` `[objectives]` at every step that is left.
    `accrued` `[steps, objectives]` stands in for the reward before each step, and each a* is
    written to `bootstrap` `[steps or 1, arrivals]`. If `accrued` is empty, a* is read from there.
    """
    for t in range(times[1] - 1, times[0] - 1, -1):
        actions = bootstrap[min(t, len(bootstrap) - 1)]
        _find_targets(agent, memory, t, accrued, actions, targets, stream)
        _average_targets(agent, memory, worst, t, targets)


@inlined
def _find_targets(
    agent: Agent,
    memory: Memory,
    t: int,
    accrued: FloatArray,
    actions: IntArray,
    targets: FloatArray,
    stream: IntArray,
) -> None:
    rows, objectives = row_of(agent, 0, t + 1), agent.scalariser.objectives
    discount = flush_denormal(agent.gamma**t)
    for each in range(len(memory.next_state)):
        if len(memory.arrival_step) and memory.arrival_step[each] != t:
            continue
        reward, state, target = memory.reward[each], memory.next_state[each], targets[each]
        row, gamma = rows + max(state, 0), agent.timing.gamma
        if state == ENDED or t + 1 == agent.timing.horizon:
            gamma = 0.0
        elif len(accrued):
            for objective in unrolled_range(objectives):  # `target` is free until a* is known
                target[objective] = accrued[t, objective] + discount * reward[objective]
            legal, next_discount = memory.tried[state], discount * agent.gamma
            arrival = Arrival(reward, state, legal, False, target, t + 1, next_discount)
            actions[each] = bootstrap_action(agent, row, arrival, stream)
        for objective in unrolled_range(objectives):
            onward = agent.q[row, objective, actions[each]]
            target[objective] = flush_denormal(reward[objective] + gamma * onward)


@inlined
def _average_targets(
    agent: Agent, memory: Memory, worst: FloatArray, t: int, targets: FloatArray
) -> None:
    rows, n_actions, objectives = row_of(agent, 0, t), agent.q.shape[2], agent.scalariser.objectives
    for state in range(len(agent.epsilon)):
        if len(memory.state_step) and memory.state_step[state] != t:
            continue
        q = agent.q[rows + state]
        for action in unrolled_range(n_actions):
            pair = np.uint32(state * n_actions + action)
            first, end = memory.offsets[pair], memory.offsets[pair + 1]
            if first == end:
                for objective in unrolled_range(objectives):
                    q[objective, action] = (agent.timing.horizon - t) * worst[objective]
                continue
            share, target = memory.share[first], targets[memory.arrival[first]]
            for objective in unrolled_range(objectives):
                q[objective, action] = share * target[objective]
            for other in unrolled_range(end - first - 1):
                outcome = first + 1 + other
                share, target = memory.share[outcome], targets[memory.arrival[outcome]]
                for objective in unrolled_range(objectives):
                    q[objective, action] += share * target[objective]


def swept_steps(timing: Timing, memory: Memory) -> int:
    """How many steps a sweep goes back through.

    Where layers are repeated, it ends in the layer in which an episode starts.
    """
    if memory.state_tells_the_step:
        return int(memory.state_step.max()) + 1
    fewest = min(max(timing.layers, _FEWEST_STEPS_AHEAD), timing.horizon)
    return fewest + (timing.horizon - fewest) % (timing.layers - timing.final_layers)


def updates_in_a_sweep(timing: Timing, memory: Memory) -> int:
    return len(memory.share) * (1 if memory.state_tells_the_step else swept_steps(timing, memory))


def replay(
    agent: Agent,
    memory: Memory,
    units: FloatArray,
    steps: int,
    accrued: FloatArray | None,
    bootstrap: IntArray,
    stream: IntArray,
    tick: Callable[[], None],
) -> None:
    """Fill the agent's table by a sweep through `steps`. Without `accrued`, a* is `bootstrap`'s."""
    memory = memory._replace(reward=memory.reward / units)
    worst, targets = memory.reward.min(axis=0, initial=0), np.empty_like(memory.reward)
    if memory.state_tells_the_step:
        agent.q[...] = agent.timing.horizon * worst[:, None]  # for the states that were never met
    else:
        agent = agent._replace(timing=agent.timing._replace(horizon=steps))
    updates = updates_in_a_sweep(agent.timing, memory)
    if updates >= _UPDATES_WORTH_A_COMPILATION:
        agent = agent._replace(scalariser=agent.scalariser.specialised())
    accrued = np.empty((0, len(units))) if accrued is None else accrued
    burst = max(1, _UPDATES_PER_CALL // len(memory.share))
    for end in range(steps, 0, -burst):
        sweep(agent, memory, worst, (max(end - burst, 0), end), accrued, bootstrap, targets, stream)
        tick()
