"""Algorithm 1 and its variants in plain Python, with the kernel's random numbers."""

import numpy as np


def split_mix(state):
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield ((bits ^ bits >> 31) >> 11) / 2**53


def algorithm_1(task, welfare, settings, q, units, seed):
    """Train `q[layer, state, action, objective]`, and yield whether each step ends an episode.

    There is one layer, as published, or one for each number of steps left.
    """
    layers, timed = q, len(q) > 1
    draws, gamma, model = split_mix(seed), task.gamma, task.transitions
    epsilon = np.full(task.n_states, settings.epsilon)
    shift = task.shift / units
    discounted = settings.accrual == "discounted"
    floor = settings.floor * min(task.reward_scale / units)

    def one_of(options):
        return options[int(next(draws) * len(options))] if len(options) > 1 else options[0]

    def sample(probabilities):
        if len(probabilities) == 1:
            return 0
        return int(np.searchsorted(np.cumsum(probabilities), next(draws), side="right"))

    def argmax(state, returns):
        if welfare.clips:
            returns = np.where(returns > 0, returns, 1e-9 * floor * returns) + floor
        values = np.where(task.mask[state], welfare.value(returns), -np.inf)
        return one_of(np.flatnonzero(values == values.max()))

    while True:
        s, accrued = task.starts[sample(task.start_probability)], shift
        for t in range(task.horizon):
            c, next_c = (gamma**t, gamma ** (t + 1)) if discounted else (gamma, gamma)
            left = task.horizon - t
            q, next_q = (layers[left - 1], layers[left - 2]) if timed else (layers[0], layers[0])
            if epsilon[s] > 0 and next(draws) < epsilon[s]:
                a = one_of(np.flatnonzero(task.mask[s]))
            else:
                a = argmax(s, shift + gamma * q[s] if settings.stationary else accrued + c * q[s])
            epsilon[s] *= settings.epsilon_decay

            first, end = model.offsets[s * task.n_actions + a :][:2]
            outcome = first + sample(model.probability[first:end])
            r, next_s = model.reward[outcome] / units, model.next_state[outcome]
            accrued = accrued + (c * r if discounted else r)

            target = r
            if not (model.terminal[outcome] or (timed and left == 1)):
                candidates = {
                    "myopic": shift + gamma * next_q[next_s],
                    "immediate": shift + r + gamma * next_q[next_s],
                    "pseudo_sarsa": accrued + next_c * next_q[next_s],
                }
                target = r + gamma * next_q[next_s, argmax(next_s, candidates[settings.update])]
            q[s, a] += settings.alpha * (target - q[s, a])
            yield model.terminal[outcome] or t + 1 == task.horizon
            if model.terminal[outcome]:
                break
            s = next_s
