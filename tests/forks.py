"""Tasks with choices and gambles that cannot be undone, written as a user would."""

from itertools import pairwise

from morlrun.envs.model import TabularTask


def task_of(rows, horizon, gamma=1.0, starts=("s",)):
    """From rows of state, action, next state, probability and rewards. "end" has no actions."""
    names = list(dict.fromkeys(name for row in rows for name in (row[0], row[2])))
    actions = {name: list(dict.fromkeys(r[1] for r in rows if r[0] == name)) for name in names}
    return TabularTask(
        objectives=[f"objective_{number}" for number in range(len(rows[0]) - 4)],
        state=[names.index(row[0]) for row in rows],
        action=[actions[row[0]].index(row[1]) for row in rows],
        next_state=[names.index(row[2]) for row in rows],
        probability=[row[3] for row in rows],
        reward=[row[4:] for row in rows],
        starts=[names.index(start) for start in starts],
        horizon=horizon,
        gamma=gamma,
    )


def room(name, *rewards, chance=0.9):
    """A state with an action for each of `rewards`, which pays that on average and stays."""
    rows = []
    for action, reward in enumerate(rewards):
        rows.append((name, action, name, chance, *(r / chance for r in reward)))
        if chance < 1:
            rows.append((name, action, name, 1 - chance, *(0 for _ in reward)))
    return rows


def door(state, action, *targets, width=2):
    """An action that pays nothing and leads to one of `targets`, each as likely."""
    return [(state, action, target, 1 / len(targets), *[0] * width) for target in targets]


def corridor(name, length, end, width=2):
    names = [name, *(f"{name}{step}" for step in range(1, length)), end]
    return [(a, "on", b, 1, *[0] * width) for a, b in pairwise(names)]
