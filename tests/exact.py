"""The exact expected welfare of a small task, by a plain dynamic programme.

It shares no code with the planners or the bound, and reads only the task's arrays. A node is a
state and the reward accrued on the way there. The work grows with the number of nodes.
"""

from collections import defaultdict

import numpy as np


def _outcomes(task, node, action, t):
    """Each probability and next node. The state is None once the episode is over."""
    offsets, next_state, probability, reward, terminal = task.transitions
    state, accrued = node
    pair, discount = state * task.n_actions + action, task.gamma**t
    for outcome in range(offsets[pair], offsets[pair + 1]):
        paid = reward[outcome].tolist()
        after = tuple(a + discount * r for a, r in zip(accrued, paid, strict=True))
        over = terminal[outcome] or t + 1 == task.horizon
        yield float(probability[outcome]), (None if over else int(next_state[outcome]), after)


def _starts(task):
    starts = defaultdict(float)
    for state, chance in zip(task.starts, task.start_probability, strict=True):
        starts[int(state), tuple(task.shift.tolist())] += chance
    return starts


def optimum(task, welfare):
    """The most expected welfare of any policy, which may depend on the whole history."""
    layers, nodes = [], set(_starts(task))
    for t in range(task.horizon):
        choices = {
            node: [list(_outcomes(task, node, a, t)) for a in np.flatnonzero(task.mask[node[0]])]
            for node in nodes
            if node[0] is not None
        }
        nodes = {n for actions in choices.values() for outcomes in actions for _, n in outcomes}
        layers.append((choices, [node for node in nodes if node[0] is None]))
    values = {}
    for choices, ended in reversed(layers):
        if ended:
            scores = welfare.value([accrued for _, accrued in ended])
            values.update(zip(ended, scores.tolist(), strict=True))
        values = {
            node: max(sum(p * values[after] for p, after in outcomes) for outcomes in actions)
            for node, actions in choices.items()
        }
    return sum(chance * values[node] for node, chance in _starts(task).items())


def expected_welfare(task, welfare, policy):
    """A policy's expected welfare. One that draws at random is asked once at each node."""
    total, chances, rng = 0.0, _starts(task), np.random.default_rng(0)
    for t in range(task.horizon):
        if not chances:
            break
        states, accrued = (np.array(part) for part in zip(*chances, strict=True))
        actions = policy.act(states, accrued, t, task.mask[states], rng)
        assert task.mask[states, actions].all()
        reached = defaultdict(float)
        for (node, chance), action in zip(chances.items(), actions.tolist(), strict=True):
            for p, after in _outcomes(task, node, action, t):
                reached[after] += chance * p
        chances = {node: chance for node, chance in reached.items() if node[0] is not None}
        if ended := [node for node in reached if node[0] is None]:
            total += welfare.value([node[1] for node in ended]) @ [reached[node] for node in ended]
    return float(total)
