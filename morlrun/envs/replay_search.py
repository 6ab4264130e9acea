"""The whole model of a task without chance, found by replaying the way to each of its states."""

from collections.abc import Callable

import numpy as np

from morlrun.envs.base import Task
from morlrun.envs.count_model import CountedTask, CountModel, spec_of
from morlrun.envs.single_env import single_env
from morlrun.envs.transitions import ENDED

_CONFIRMING_STEPS = 500


def replay_search(
    task: Task, rng: np.random.Generator, most_steps: int, tick: Callable[[], None]
) -> tuple[CountedTask, int] | None:
    """The model, and the steps taken, by breadth-first search over finitely many observations.

    None at the first sign of chance, which is a random number drawn or a step that goes another
    way than before, or after `most_steps`.
    """
    env = single_env(task, rng)
    unused, start = env.rng.bit_generator.state, env.reset()
    numbers, ways, masks = {start: 0}, [list[tuple[int, int]]()], [env.mask[0]]
    outcomes: dict[tuple[int, int], tuple[int, list[float]]] = {}
    steps = 0
    # A small task is searched again, in case it draws from a generator of its own.
    while steps < min(_CONFIRMING_STEPS, most_steps):
        for state, way in enumerate(ways):
            for last in np.flatnonzero(masks[state]).tolist():
                steps += len(way) + 1
                if steps > most_steps or env.reset() != start:
                    return None
                path = [*way, (state, last)]
                for pair in path:
                    seen, reward, terminated, finished = env.step(pair[1])
                    reached = ENDED if terminated else numbers.setdefault(seen, len(numbers))
                    outcome = reached, list(reward)
                    if outcomes.setdefault(pair, outcome) != outcome or finished > terminated:
                        return None
                if reached == len(ways):
                    ways.append(path)
                    masks.append(env.mask[0] & (len(path) < task.horizon))
            if env.rng.bit_generator.state != unused:
                return None
            tick()
    counts = CountModel(spec_of(task))
    counts.reserve(len(ways))
    counts.states.starts[0] = 1
    states, actions = np.array(list(outcomes)).T.copy()
    next_states, rewards = zip(*outcomes.values(), strict=True)
    counts.record(states, actions, np.array(next_states), np.array(rewards, np.float64))
    return CountedTask(counts), steps
