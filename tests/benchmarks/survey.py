"""Every MO-Gymnasium task under `welfare=ggf`, as the table of docs/environments/survey.md.

Run `python -m tests.benchmarks.survey STEPS [ID ...]`. `make bench` does not, as it takes long.
"""

import sys

import gymnasium
import mo_gymnasium  # noqa: F401
import numpy as np

from morlrun.algos.base import Training
from morlrun.algos.rollout import returns_of
from morlrun.errors import UserError
from tests.components import component

GGF = component("welfare", "ggf")
EPISODES, CONTINUOUS_EPISODES = 30, 6
# Their simulators are so slow that they only get enough steps to show that they run.
SLOW, SLOW_STEPS, SLOW_HORIZON = "highway", 64, 4


def scores(task, algo, **settings):
    policy, rng = (
        component("algo", algo, **settings).train(task, GGF, Training(0)),
        np.random.default_rng(1),
    )
    count = EPISODES if task.action_box is None else CONTINUOUS_EPISODES
    return GGF.value(returns_of(policy, task, task.start(count, rng), rng))


def row(name, steps):
    try:
        slow = SLOW in name
        task = component("env", "gym", id=name, horizon=SLOW_HORIZON if slow else None).build(0)
    except UserError as error:
        return f"| `{name}` | refused: {error} | | | | |"
    steps = SLOW_STEPS if slow else steps
    learned, random = scores(task, "ppo", steps=steps), scores(task, "random")
    error = np.sqrt((learned.var(ddof=1) + random.var(ddof=1)) / len(random))
    verdict = "yes" if learned.mean() - random.mean() > 3 * error else "no"
    actions = "continuous" if task.action_box else "discrete"
    means = f"{learned.mean():.3g} | {random.mean():.3g}"
    return f"| `{name}` | {actions} | {steps:,} | {means} | {verdict} |"


if __name__ == "__main__":
    steps, *names = sys.argv[1:]
    shipped = [
        n for n, spec in gymnasium.registry.items() if "mo_gymnasium" in str(spec.entry_point)
    ]
    for name in names or sorted(shipped):
        print(row(name, int(steps)), flush=True)
