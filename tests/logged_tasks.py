"""Logs of generated tasks, and true values by a dynamic programme over whole-number returns."""

import numpy as np

from morlrun.algos.base import Training
from morlrun.protocols.held_out import HeldOut
from tests.components import component

HORIZON = 10
NASH = component("welfare", "nash")
_SUMS = np.arange(4 * HORIZON + 1.0)
_ACCRUED = np.stack(np.meshgrid(_SUMS, _SUMS, indexing="ij"), axis=-1)


def true_value(task, chances=None):
    """The expected Nash welfare of two objectives; the best, or that of `chances(state, t)`,
    which gives `[actions, first sum, second sum]`.
    """
    offsets, next_state, probability, reward, terminal = task.transitions
    final, size = np.sqrt(_ACCRUED.prod(axis=-1)), len(_SUMS)
    values = np.tile(final, (task.n_states, 1, 1))
    for t in reversed(range(task.horizon)):
        later = np.pad([*values, final], ((0, 0), (0, 4), (0, 4)), "edge")
        for state in range(task.n_states):
            q = np.zeros((task.n_actions, size, size))
            for action in range(task.n_actions):
                pair = state * task.n_actions + action
                for at in range(offsets[pair], offsets[pair + 1]):
                    a, b = reward[at].astype(int)
                    onward = later[-1 if terminal[at] else next_state[at]]
                    q[action] += probability[at] * onward[a : a + size, b : b + size]
            values[state] = q.max(axis=0) if chances is None else (chances(state, t) * q).sum(0)
    return task.start_probability @ values[task.starts, 0, 0]


def log_text(task, behaviour, episodes, rng):
    """`behaviour` `[states, actions]` holds the chance of each action."""
    batch, lines = task.start(episodes, rng), []
    for t in range(task.horizon):
        state, live = batch.observation, np.flatnonzero(~batch.finished)
        action = (behaviour[state].cumsum(axis=1) > rng.random((episodes, 1))).argmax(axis=1)
        reward = batch.step(action)
        lines += [
            f"{e},{t},s{state[e]},a{action[e]},s{batch.observation[e]},{batch.terminated[e]},"
            f"{reward[e, 0]:g},{reward[e, 1]:g}\n"
            for e in live
        ]
    return "episode,t,state,action,next_state,terminal,reward_a,reward_b\n" + "".join(lines)


def learn_from_a_log(seed, episodes, path):
    """The result columns of `plan` on one random task's log, with the true values beside them."""
    family = ("loops", "random_starts", "endings", "deterministic", "loops")[seed % 5]
    truth = component("env", "generated", family=family, horizon=HORIZON).build(seed)
    rng = np.random.default_rng(seed)
    behaviour = rng.dirichlet(np.ones(truth.n_actions), truth.n_states)
    path.write_text(log_text(truth, behaviour, episodes, rng))
    task = component("env", "log", path=path, horizon=HORIZON).build(0)
    policy = component("algo", "plan").train(task, NASH, Training(0))

    def chances(state, t):
        if f"s{state}" not in task.state_names:
            return behaviour[state][:, None, None]
        own, accrued = task.state_number(f"s{state}"), _ACCRUED.reshape(-1, 2)
        states = np.full(len(accrued), own)
        chosen = policy.act(states, accrued, t, task.mask[states], rng).reshape(len(_SUMS), -1)
        played = np.zeros((truth.n_actions, *chosen.shape))
        for action, name in task.actions_of(own).items():
            played[int(name[1:])] = chosen == action
        return played

    evaluation = HeldOut(episodes=None, shown=[]).evaluate(task, policy, lambda: policy, rng)
    return {
        "welfare": NASH.value(evaluation.returns).mean(),
        **evaluation.metrics,
        **evaluation.estimates(NASH),
        "true": true_value(truth, chances),
        "true_behaviour": true_value(truth, lambda state, t: behaviour[state][:, None, None]),
        "optimum": true_value(truth),
    }
