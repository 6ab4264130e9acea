"""Every reader on generated files, each in a new process with an empty cache."""

import json
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

MEASURE = """
import json, sys, time
from morlrun.settings import shipped
started = time.perf_counter()
group, option, path = sys.argv[1:]
if group == "env":
    size = shipped("env", option, path=path).build(0).n_states
else:
    data = shipped("dataset", option, path=path)
    shipped("env", "recsys", dataset=data).build(0)
    size = len(data.load().user)
seconds = time.perf_counter() - started
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
print(json.dumps([seconds, peak / 1e6, size]))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")


def cost(group, option, path, folder):
    """Seconds, peak gigabytes, and the rows or states that came out."""
    command = [sys.executable, "-c", MEASURE, group, option, path]
    env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "MORLRUN_OFFLINE": "1"}
    return json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)


def save(path, columns, delimiter=",", header=True, quoting="none"):
    path.parent.mkdir(exist_ok=True)
    options = pyarrow.csv.WriteOptions(
        include_header=header, delimiter=delimiter, quoting_style=quoting
    )
    pyarrow.csv.write_csv(pa.table(columns), path, options)
    return path


def ratings(count):
    """Users, items, stars and times, in no order."""
    rng = np.random.default_rng(7)
    return (
        rng.integers(count // 150, size=count),
        (rng.random(count) ** 2 * 20_000).astype(np.int64),
        rng.integers(1, 6, count),
        rng.integers(10**9, 17 * 10**8, count),
    )


def movielens(folder, count):
    names = ("userId", "movieId", "rating", "timestamp")
    save(folder / "ratings.csv", dict(zip(names, ratings(count), strict=True)))
    films = np.arange(20_000)
    save(
        folder / "movies.csv", {"movieId": films, "genres": [f"g{n % 7}|h{n % 13}" for n in films]}
    )
    return folder


def own_log(folder, count):
    """As a European spreadsheet saves it: semicolons, decimal commas and dates."""
    user, item, stars, time = ratings(count)
    columns = {
        "User": user,
        "Item": item,
        "Group": pa.array([f"catégorie {n}" for n in range(12)]).take(item % 12),
        "Rating": pa.array(["", "1,5", "2,0", "3,5", "4,0", "4,5"]).take(stars),
        "Timestamp": time.astype("datetime64[s]"),
    }
    return save(folder / "log.csv", columns, ";")


@pytest.mark.parametrize(("option", "make"), [("ml_latest_small", movielens), ("csv", own_log)])
def test_ratings(record, tmp_path, option, make):
    small, _, rows = cost("dataset", option, make(tmp_path / "small", 10**6), tmp_path)
    path = make(tmp_path / "large", 10**7)
    large, gigabytes, more_rows = cost("dataset", option, path, tmp_path)
    assert rows > 0.98e6 and more_rows > 0.98e7
    name = f"dataset={option}: read and prepare"
    record(f"{name} a million ratings", small, "s", at_most=10)
    record(f"{name} ten million", large, "s")
    record(f"{name} ten million, against one million", large / small, "x", at_most=12)
    record(f"{name} ten million, peak memory", gigabytes, "GB", at_most=3)
    record(f"{name} ten million, from the cache", cost("dataset", option, path, tmp_path)[0], "s")


def test_the_layout_of_movielens_1m(record, tmp_path):
    text = pc.binary_join_element_wise(*(pa.array(c).cast("string") for c in ratings(10**6)), "::")
    save(tmp_path / "ratings.dat", {"line": text}, header=False)
    (tmp_path / "movies.dat").write_text("".join(f"{n}::A: B::g{n % 13}\n" for n in range(20_000)))
    seconds, _, rows = cost("dataset", "ml_1m", tmp_path, tmp_path)
    assert rows > 0.98e6
    record("dataset=ml_1m: read and prepare a million ratings", seconds, "s", at_most=10)


def test_the_layout_of_kiva(record, tmp_path):
    rng, loan = np.random.default_rng(7), np.arange(50_000)
    lenders = [
        ", ".join(f"l{n}" for n in row) for row in rng.integers(20_000, size=(len(loan), 20))
    ]
    save(tmp_path / "loans_lenders.csv", {"LOAN_ID": loan, "LENDERS": lenders}, quoting="needed")
    posted = (10**9 + 3000 * loan).astype("datetime64[s]")
    loans = {
        "LOAN_ID": loan,
        "DESCRIPTION": ["A long story,\nin two lines. " * 40] * len(loan),
        "SECTOR_NAME": [f"sector {n % 15}" for n in loan],
        "COUNTRY_NAME": [f"country {n % 80}" for n in loan],
        "POSTED_TIME": [f"{time.item()}.000 +0000" for time in posted],
    }
    save(tmp_path / "loans.csv", loans, quoting="needed")
    seconds, _, rows = cost("dataset", "kiva", tmp_path, tmp_path)
    assert rows > 0.98e6
    record("dataset=kiva: read and prepare a million loans made", seconds, "s", at_most=10)


@pytest.mark.parametrize("states", [10_000, 100_000])
def test_a_task_of_ones_own(record, tmp_path, states):
    rng, row = np.random.default_rng(7), np.arange(states * 8)
    columns = {
        "state": row // 8,
        "action": row // 2 % 4,
        "next_state": rng.integers(states, size=len(row)),
        "probability": np.where(row % 2, 0.25, 0.75),
        **{f"reward_{name}": rng.random(len(row)).round(4) for name in "abc"},
    }
    seconds, _, size = cost("env", "momdp", save(tmp_path / "task.csv", columns), tmp_path)
    assert size == states
    record(f"env=momdp: read and build {states:,} states, {len(row):,} rows", seconds, "s")
