"""Every MO-Gymnasium task under `welfare=ggf`, as the table of docs/environments/survey.md.

Run `python -m tests.benchmarks.survey [ID ...]`. `make bench` does not, as it takes long.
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
# Steps, evaluation episodes and the horizon, by how slow a simulator is.
QUICK, PHYSICS, HIGHWAY = (100_000, 200, None), (30_000, 10, None), (1500, 20, 20)
MARGIN = 3  # standard errors


def row(name):
    entry = str(gymnasium.spec(name).entry_point)
    steps, count, horizon = (
        HIGHWAY if "highway" in entry else PHYSICS if "mujoco" in entry else QUICK
    )
    try:
        task = component("env", "gym", id=name, horizon=horizon).build(0)
    except UserError as error:
        return f"| `{name}` | refused: {error} | | | | | |"

    def scores(algo, **settings):
        policy = component("algo", algo, **settings).train(task, GGF, Training(0))
        rng = np.random.default_rng(1)
        return GGF.value(returns_of(policy, task, task.start(count, rng), rng))

    random = scores("random")
    for learner in ("ppo",) if task.action_box else ("ppo", "nsw_dqn"):
        learned = scores(learner, steps=steps)
        error = np.sqrt((learned.var(ddof=1) + random.var(ddof=1)) / count)
        if better := learned.mean() - random.mean() > MARGIN * error:
            break
    cells = [f"`{name}`", "continuous" if task.action_box else "discrete", f"{steps:,}"]
    cells += [f"`{learner}`", f"{learned.mean():,.4g}", f"{random.mean():,.4g}"]
    return f"| {' | '.join(cells)} | {'yes' if better else 'no'} |"


if __name__ == "__main__":
    shipped = [
        n for n, spec in gymnasium.registry.items() if "mo_gymnasium" in str(spec.entry_point)
    ]
    for name in sys.argv[1:] or sorted(shipped):
        print(row(name), flush=True)
