"""From data to a decision: fronts beside Pareto Q-learning, the trade-off, and a long log."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from pytest import approx

from morlrun.optimum.pareto_front import hypervolume, pareto_front
from morlrun.studies.front import learned_model
from tests.benchmarks.measure import best_seconds, command_cost
from tests.benchmarks.peer import peer  # noqa: F401
from tests.components import component
from tests.conftest import read_rows

SCRIPT = Path(__file__).with_name("peer_front.py")
PQL_SEEDS = 3
LOG_STEPS = 10_000_000


@pytest.mark.parametrize(
    ("name", "gamma", "known"),
    [("deep-sea-treasure-v0", 0.99, 360.401), ("deep-sea-treasure-concave-v0", 1, 1155)],
)
def test_front_beside_pareto_q_learning(record, peer, tmp_path, name, gamma, known):  # noqa: F811
    """Both step the same Gymnasium environment until they have its whole front. Neither's time
    holds imports or output. The peer's is the median of its seeds.
    """

    def find():
        task = component("env", "gym", id=name, gamma=gamma).build(0)
        model, _ = learned_model(component("algo", "explore_plan"), task, 0, lambda: None)
        return hypervolume(pareto_front(model, lambda: None), np.array([0.0, -25])).value

    assert find() == approx(known, abs=1e-3)
    ours = best_seconds(find)
    runs = peer(SCRIPT, name, gamma, known, PQL_SEEDS)
    assert [run["hypervolume"] for run in runs] == approx([known] * PQL_SEEDS, abs=1e-2)
    theirs = np.median([run["seconds"] for run in runs])
    command = ["front", "env=gym", f"id={name}", f"gamma={gamma}", f"out={tmp_path}"]
    record(f"{name}: finding the front", ours, "s")
    record(f"{name}: morl-baselines' Pareto Q-learning", theirs, "s")
    record(f"{name}: against Pareto Q-learning", theirs / ours, "x", at_least=10)
    record(
        f"{name}: `morlrun front`, start-up and figure included", command_cost(command).seconds, "s"
    )


def test_tradeoff_on_the_largest_taxi(record, tmp_path):
    compiling = ["algo=plan", "env=taxi", "welfare=p_mean", "seeds=1"]
    command_cost([*compiling, f"out={tmp_path / 'compiling'}"])
    cost = command_cost(["tradeoff", "env=taxi", "layout=large5", f"out={tmp_path}"])
    shares = [float(row["share_of_bound"]) for row in read_rows(tmp_path / "tradeoff.csv")]
    record("tradeoff on taxi large5", cost.seconds, "s", at_most=30)
    record("tradeoff on taxi large5: policies", len(shares), "", at_most=8)
    record("tradeoff on taxi large5: worst share", 100 * min(shares), "%", at_least=97)


def write_log(path, steps):
    """Random play for 20 steps an episode, on a task of 200 states and 3 objectives."""
    task = component("env", "generated", states=200, actions=4, objectives=3, horizon=20).build(77)
    rng, count, rows = np.random.default_rng(0), steps // task.horizon, []
    episodes = task.start(count, rng)
    for _ in range(task.horizon):
        state, action = episodes.observation, rng.integers(task.n_actions, size=count)
        reward = episodes.step(action)
        rows.append(
            np.column_stack([np.arange(count), state, action, episodes.observation, reward]).astype(
                np.int32
            )
        )
    episode, state, action, reached, *rewards = np.stack(rows, axis=1).reshape(steps, -1).T
    names = pa.array([f"place {number}" for number in range(task.n_states)])
    columns = {"episode": episode, "state": names.take(state), "action": action}
    columns |= {"next_state": names.take(reached)}
    columns |= {f"reward_{name}": r for name, r in zip(task.objectives, rewards, strict=True)}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def test_a_long_log(record, tmp_path):
    write_log(tmp_path / "log.csv", LOG_STEPS)
    command_cost(["env=log", f"out={tmp_path / 'compiling'}"])
    cost = command_cost(["env=log", f"path={tmp_path / 'log.csv'}", f"out={tmp_path / 'timed'}"])
    record(
        f"env=log, {LOG_STEPS:,} steps, from the file to the report", cost.seconds, "s", at_most=20
    )
    record(f"env=log, {LOG_STEPS:,} steps", cost.megabytes, "MB")
