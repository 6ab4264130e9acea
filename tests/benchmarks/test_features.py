"""Each feature as users call it, with one seed, on a usual input and one ten times its size.

The settings were tuned on none of these inputs.
"""

from functools import partial

import pytest

import morlrun
from tests.benchmarks.measure import best_seconds, command_cost

ROUTES = "pickups=[[0,1],[5,2],[2,6]] dropoffs=[[4,4],[1,5],[6,0]]"
TAXI = (f"env=taxi size=7 {ROUTES}", f"env=taxi size=22 {ROUTES}")
TREE = ("env=ftn tree_seed=77 picks=5 depth=7", "env=ftn tree_seed=77 picks=5 depth=11")
USERS = ("env=recsys data_seed=77 users=600", "env=recsys data_seed=77 users=6000")
GYM = ("env=gym id=fishwood-v0 horizon=20", "env=gym id=fishwood-v0 horizon=200")
SPECIES = ("env=species horizon=70", "env=species horizon=700")
STATES = ("env=generated states=30 horizon=15", "env=generated states=300 horizon=15")
FEATURES = {
    **{f"update={name}": TAXI for name in ("myopic", "immediate", "pseudo_sarsa")},
    **{f"welfare={name}": TAXI for name in ("utilitarian", "egalitarian", "ggf", "p_mean")},
    **{f"algo={name}": TAXI for name in ("linear_q", "mixture", "plan", "explore_plan")},
    "algo=ravi": ("env=momdp horizon=10", "env=momdp horizon=30"),
    "algo=nsw_q": GYM,
    "algo=nsw_dqn": TREE,
    **{f"algo={name} steps=100000": SPECIES for name in ("ppo", "eupg")},
    **{f"algo={name}": USERS for name in ("maca", "fairrec", "mcsp", "mocac", "motiac")},
    **{f"algo={name}": USERS for name in ("mf_rerank", "mf", "popular")},
    "algo=random": ("env=rg protocol.episodes=320", "env=rg protocol.episodes=3200"),
}
STUDIES = {"front": STATES, "tradeoff": TREE, "tune algo=nsw_q trials=8": TAXI}
ON_STORED_RUNS = {
    "eval": (morlrun.evaluate, "algo=nsw_q", TAXI),
    "export": (morlrun.export, "algo=plan", TAXI),
    "recommend": (morlrun.recommend, "algo=mf_rerank", USERS),
}


def record_growth(record, name, in_python, as_command):
    """Both take the input's size, 0 or 1, and the first also a name for its output."""
    in_python(0, "compiling")
    seconds = {
        "Python": [best_seconds(partial(in_python, size, f"python{size}"), 1) for size in (0, 1)],
        "command": [command_cost(as_command(size)).seconds for size in (0, 1)],
    }
    times = [f"{interface} {a:.1f} → {b:.1f} s" for interface, (a, b) in seconds.items()]
    growth = max(second / first for first, second in seconds.values())
    record(f"{name}: {', '.join(times)}", growth, "x", at_most=16)


@pytest.mark.parametrize("feature", [*FEATURES, *STUDIES])
def test_feature(record, tmp_path, feature):
    tasks, words = (FEATURES | STUDIES)[feature], feature.split()
    command = [words.pop(0)] if feature in STUDIES else []
    function = getattr(morlrun, command[0] if command else "run")
    arguments = [[*words, *task.split(), "seeds=1"] for task in tasks]
    record_growth(
        record,
        f"{feature} {tasks[0].split()[0]}",
        lambda size, name: function(*arguments[size], out=tmp_path / name),
        lambda size: [*command, *arguments[size], f"out={tmp_path}/{size}"],
    )


@pytest.mark.parametrize("command", ON_STORED_RUNS)
def test_on_a_stored_run(record, tmp_path, command):
    function, algo, tasks = ON_STORED_RUNS[command]
    for size, task in enumerate(tasks):
        morlrun.run(algo, *task.split(), seeds=1, out=tmp_path / f"run{size}")
    record_growth(
        record,
        f"{command} of {algo} {tasks[0].split()[0]}",
        lambda size, name: function(tmp_path / f"run{size}", out=tmp_path / name),
        lambda size: [command, tmp_path / f"run{size}", f"out={tmp_path}/{size}"],
    )
