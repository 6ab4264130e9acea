"""MACA's cost, its growth with the objectives, and the costs of large logs and their lists."""

import os

import numpy as np
import pyarrow as pa
import pytest
from platformdirs import user_cache_path
from pyarrow import csv

from tests.benchmarks.measure import command_cost
from tests.components import component


@pytest.fixture(scope="module")
def maca(tmp_path_factory):
    """MACA's cost for one seed, on MovieLens-100K where it is at hand."""
    dataset = "ml_100k" if os.environ.get("MORLRUN_DATA") else "synthetic"

    def cost(*settings):
        out = tmp_path_factory.mktemp("maca")
        task = ["env=recsys", f"dataset={dataset}"]
        return command_cost(["algo=maca", *task, "seeds=1", f"out={out}", *settings])

    cost("epochs=1")  # compiles
    return dataset, cost


def test_maca_at_2_and_11_objectives(maca, record):
    dataset, cost = maca
    two, eleven = cost(), cost("objectives=[accuracy,per_group]")
    record(f"maca on {dataset}, one seed, whole command", two.seconds, "s", at_most=30)
    record("the same, peak memory", two.megabytes, "MB", at_most=1000)
    record("the same at 11 objectives, against 2", eleven.seconds / two.seconds, "x", at_most=5)
    start_up = cost("epochs=1").seconds
    ratio = (eleven.seconds - start_up) / (two.seconds - start_up)
    record("the same without start-up", ratio, "x", at_most=5)


def write_release(folder, users, items, activity=160):
    """Synthetic ratings in the layout of MovieLens's CSV releases. Returns how many."""
    data = component("dataset", "synthetic", users=users, items=items, activity=activity).load()
    folder.mkdir()
    columns = [data.user, data.item, data.rating, data.time.astype(np.int64)]
    table = pa.table(columns, names=["userId", "movieId", "rating", "timestamp"])
    csv.write_csv(table, folder / "ratings.csv")
    genres = data.groupings["genre"].member.argmax(axis=1)
    films = [f"{item},Film {item},Genre {genre}" for item, genre in enumerate(genres)]
    (folder / "movies.csv").write_text("\n".join(["movieId,title,genres", *films]))
    return len(data.user)


def test_reading_and_preparing_large_logs(maca, record, tmp_path):
    """The whole command of `mf`: it reads, splits, fits the model of taste and evaluates."""
    costs = []
    for users, items, least in [(6_700, 4_000, 1e6), (67_000, 10_000, 1e7)]:
        folder = tmp_path / f"{users}_users"
        assert write_release(folder, users, items) >= least
        # A new cache folder makes it read the files, and the usual one keeps the compiled code.
        compiled = os.environ.get("NUMBA_CACHE_DIR", user_cache_path("morlrun") / "numba")
        caches = {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_CACHE_DIR": str(compiled)}
        data = ["dataset=ml_latest_small", f"dataset.path={folder}"]
        command = ["algo=mf", "env=recsys", *data, "seeds=1", f"out={folder}_out"]
        costs.append(command_cost(command, env=caches))
    million, ten_million = costs
    record("read, fit and evaluate a million ratings", million.seconds, "s", at_most=10)
    record("ten million, against a million", ten_million.seconds / million.seconds, "x", at_most=12)
    record("ten million, peak memory", ten_million.megabytes, "MB", at_most=3000)


def test_lists_for_a_large_log(record, tmp_path):
    """The whole command: it loads the policy, fits the model of relevance and writes the file."""
    users, folder, out = 100_000, tmp_path / "log", tmp_path / "out"
    rows = write_release(folder, users, 20_000, activity=60)
    data = ["dataset=ml_latest_small", f"dataset.path={folder}"]
    command_cost(["algo=mf_rerank", "env=recsys", *data, "strength=0.1", "seeds=1", f"out={out}"])
    cost = command_cost(["recommend", out, "k=10"])
    assert csv.read_csv(out / "recommendations.csv").num_rows == 10 * users
    name = f"recommend: 100,000 users, 20,000 items, {rows / 1e6:.1f} million ratings"
    record(name, cost.seconds, "s", at_most=60)
    record("the same, peak memory", cost.megabytes, "MB", at_most=2000)
