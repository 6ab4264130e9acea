from collections import Counter

import numpy as np
import pytest

from morlrun.datasets import files
from morlrun.datasets.own_log import OwnLog
from morlrun.errors import UserError
from morlrun.sharing import Recent
from tests.components import component

LOG = """user,item,group,rating,timestamp
007,a,Drama,4.5,30
7,a,Drama,2,10
007,NA,Comedy,3,20
007,a,drama,1,5
"""


def load(path, **changes):
    return component("dataset", "csv", path=path, **changes).load()


def rows(data):
    columns = (data.user, data.item, data.rating, data.time)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def test_a_worked_log(write):
    data = load(write(LOG))
    assert rows(data) == [(0, 0, 4.5, 30), (0, 1, 3, 20), (1, 0, 2, 10)]
    assert data.groupings["group"].names == ("Drama", "Comedy")
    assert data.groupings["group"].member.tolist() == [[True, False], [False, True]]
    assert data.notes == ("1 rows left out: a later row has the same user and item",)


def test_columns_may_have_other_names(write):
    renamed = write(LOG.replace("user", "Kunde").replace("rating", "Stars"), "renamed.csv")
    data = load(renamed, user_column="kunde", rating_column="stars")
    assert rows(data) == rows(load(write(LOG)))


@pytest.mark.parametrize(
    ("header", "changes", "message"),
    [
        ("who,item,group,rating,timestamp", {}, "no column 'user' among 'who'.*user_column"),
        ("userId,item,group,rating,customer", {}, "both 'userId' and 'customer'; set user_column"),
        ("user,item,group,playCount,timestamp", {}, "has 'playCount'; set rating_column"),
        ("user,item,group,Stars,timestamp", {}, "has 'Stars'; set rating_column"),
        ("user,item,group,rating,Date", {}, "has 'Date'; set timestamp_column"),
        ("user,item,group,x,timestamp", {"rating_column": "mark"}, "no column 'mark'"),
        ("user,item,group,rating,timestamp", {"core": 3}, "no rows are left.*dataset.core"),
    ],
)
def test_a_column_is_never_missed_in_silence(write, header, changes, message):
    with pytest.raises(UserError, match=message):
        load(write(header + LOG[LOG.index("\n") :]), **changes)


def test_it_needs_a_path():
    with pytest.raises(UserError, match="needs a file"):
        component("dataset", "csv")


def test_ids_that_look_alike_are_reported(write):
    data = load(write("user,item,group,rating\nann,1,g,3\nAnn,1.0,g,3\n"))
    assert (data.n_users, data.n_items) == (2, 2)
    assert sum("look like another" in note for note in data.notes) == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_log_without_ratings_equals_a_plain_transcription(write, seed):
    log = np.random.default_rng(seed).integers([40, 30, 10**6], size=(320, 3)).tolist()
    text = "user,item,group,timestamp\n" + "".join(f"{u},{i},g{i % 3},{t}\n" for u, i, t in log)
    latest = {(user, item): time for user, item, time in sorted(log, key=lambda row: row[2])}
    for _ in log:
        users, items = (Counter(pair[side] for pair in latest) for side in (0, 1))
        latest = {(u, i): t for (u, i), t in latest.items() if min(users[u], items[i]) >= 5}
    data = load(write(text))
    assert data.rating is None
    assert sorted(data.time) == sorted(latest.values())
    assert (data.n_users, data.n_items) == (len(users), len(items))
    assert sorted(data.item_time) == sorted(min(t for _, i, t in log if i == one) for one in items)
    left_out = sum(int(note.split()[0]) for note in data.notes if "left out" in note)
    assert left_out + len(data.user) == len(log)


def test_the_cache_follows_content(write, monkeypatch, private_cache):
    path, prepared, prepare = write(LOG), [], OwnLog.prepare
    monkeypatch.setattr(OwnLog, "prepare", lambda *given: prepared.append(1) or prepare(*given))
    first, fingerprint = load(path), component("dataset", "csv", path=path).fingerprint()
    assert load(write(LOG, "copy/table.csv")) is first

    monkeypatch.setattr(files, "_recent", Recent())
    stored = load(path)
    assert (rows(stored), stored.notes, len(prepared)) == (rows(first), first.notes, 1)
    assert np.array_equal(stored.groupings["group"].member, first.groupings["group"].member)

    monkeypatch.setattr(files, "_recent", Recent())
    (file,) = private_cache.glob("prepared/*")
    file.write_bytes(file.read_bytes()[:-9])
    assert (rows(load(path)), len(prepared)) == (rows(first), 2)

    write(LOG.replace("4.5", "5"))
    assert load(path).rating[0] == 5
    assert component("dataset", "csv", path=path).fingerprint() != fingerprint


def test_the_cache_keeps_ids_and_the_rows_that_were_left_out(write, monkeypatch):
    path = write(LOG.replace("2,10", "0,10"))
    load(path, zero="unrated")
    monkeypatch.setattr(files, "_recent", Recent())
    monkeypatch.setattr(OwnLog, "prepare", None)
    stored = load(path, zero="unrated")
    assert (stored.n_users, stored.user_ids, stored.item_ids) == (1, ["007", "7"], ["a", "NA"])
    assert (stored.left_out.user.tolist(), stored.left_out.item.tolist()) == ([1], [0])


def test_a_cache_that_cannot_be_written_does_no_harm(write, private_cache):
    private_cache.write_text("a file where the folder should be")
    assert load(write(LOG)).n_users == 2
