"""`morlrun tune`: what a search recovers from a poor start, and what it costs beside training."""

from itertools import product

import pandas as pd
import pytest

import morlrun
from tests.benchmarks.measure import best_seconds
from tests.conftest import PLUGINS

TRIALS = 40
TIMID = {"alpha": 0.02, "epsilon": 0.0, "initial_q": 0.0}


def ferry():
    """Twelve landings in a ring, with a current. Three of them pay their own village."""
    for place, (action, way) in product(range(12), {"up": 1, "down": -1}.items()):
        for chance, move in ((0.85, way), (0.15, -2)):
            reached = (place + move) % 12
            yield (
                place,
                action,
                reached,
                chance,
                [pay * (reached == at) for at, pay in ((2, 1), (5, 2), (9, 3))],
            )


def orchard():
    """Three plots, each dry, damp or wet. A day waters one or picks one; a wet one pays most."""
    for plots, plot in product(product(range(3), repeat=3), range(3)):

        def after(level, plots=plots, plot=plot):
            return "".join(str(level if n == plot else old) for n, old in enumerate(plots))

        here, level = after(plots[plot]), plots[plot]
        yield here, f"water_{plot}", after(min(level + 1, 2)), 0.8, [0, 0, 0]
        yield here, f"water_{plot}", after(0), 0.2, [0, 0, 0]
        yield (
            here,
            f"pick_{plot}",
            after(0),
            1.0,
            [level**2 * (n == plot) * (1 + n) for n in range(3)],
        )


def task_file(rules, folder):
    rows = [
        {"state": f"s{state}", "action": action, "next_state": f"s{reached}", "probability": chance}
        | {f"reward_{n}": paid for n, paid in enumerate(rewards)}
        for state, action, reached, chance, rewards in rules()
    ]
    pd.DataFrame(rows).to_csv(folder / "task.csv", index=False)
    return ["env=momdp", f"path={folder / 'task.csv'}", f"start={rows[0]['state']}"]


def check_recovery(record, tmp_path, rules, line, poor):
    """No default was chosen on these tasks."""
    job = [*task_file(rules, tmp_path), *line.split(), "seeds=20"]
    before = morlrun.run(*job, **poor, out=tmp_path / "poor").welfare.mean()
    trials = morlrun.tune(*job, first_trial=poor, trials=TRIALS, out=tmp_path / "tuned")
    scores = trials.attrs["scores"]
    name, defaults = rules.__name__, scores["defaults"]
    record(f"{name}: welfare of the defaults", defaults, "")
    record(f"{name}: the poor setting", 100 * before / defaults, "% of the defaults'", at_most=80)
    record(
        f"{name}: the winner", 100 * scores["winner"] / defaults, "% of the defaults'", at_least=100
    )


@pytest.mark.parametrize(
    ("rules", "line"),
    [
        (ferry, "algo=nsw_q replay=false steps=20000 horizon=40"),
        (orchard, "algo=nsw_q steps=20000 horizon=30 welfare=egalitarian"),
    ],
    ids=["ferry", "orchard"],
)
def test_a_search_from_a_poor_setting_reaches_the_defaults(record, tmp_path, rules, line):
    check_recovery(record, tmp_path, rules, line, TIMID)


def test_overhead_of_a_trial(record, tmp_path):
    """The dial learns nothing, so the whole call counts, with its storing, tables and figure."""
    folders = (tmp_path / str(n) for n in range(3))

    def search():
        config_dir = [PLUGINS, PLUGINS.parent / "tuning"]
        job = ["algo=dial", "env=pair", "horizon=20", "noise=0.05", "threads=1"]
        morlrun.tune(*job, trials=TRIALS, config_dir=config_dir, out=next(folders))

    record("tune, overhead of a trial", 1000 * best_seconds(search) / TRIALS, "ms", at_most=50)
