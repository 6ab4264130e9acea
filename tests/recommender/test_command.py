"""`morlrun recommend`, on a log whose ids a careless program would change."""

import csv
from collections import Counter

import numpy as np
import pytest
from pytest import approx

import morlrun
from tests.conftest import read_rows

pytestmark = pytest.mark.usefixtures("no_figures")

USERS = ["007", "7", "Zoë", "-17", "=1+1", "NA", *(f"u{n}" for n in range(54))]
ITEMS = ["0042", "cafe\u0301", "@tea", "a,b", *(f"i{n}" for n in range(56))]
SEEN = {
    user: [ITEMS[at] for at in np.random.default_rng(n).permutation(60)[:35]]
    for n, user in enumerate(USERS)
} | {"newcomer": ["0042"], "regular": ITEMS[2:], "completist": ITEMS}


@pytest.fixture
def train(cli, tmp_path):
    def train(algo, rated=True, *more):
        with (tmp_path / "log.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [
                (user, item, f"g{ITEMS.index(item) % 3}", 1 + (ITEMS.index(item) + n) % 5)
                for user, items in SEEN.items()
                for n, item in enumerate(items)
            ]
            header = "user", "item", "group", "rating"
            csv.writer(file).writerows(row[: 3 + rated] for row in [header, *rows])
        cli(f"algo={algo} env=recsys dataset=csv dataset.path=log.csv seeds=1 out=o", *more)

    return train


@pytest.mark.parametrize(("algo", "rated"), [("mf", True), ("mf_rerank", False), ("random", True)])
def test_every_user_gets_unseen_items_under_the_logs_own_ids(train, algo, rated):
    train(algo, rated)
    frame = morlrun.recommend("o", k=12)
    assert list(frame) == ["user", "rank", "item", "group", "score"]
    for user, seen in SEEN.items():
        own = frame[frame["user"] == user]
        assert own["rank"].tolist() == list(range(1, 1 + min(12, 60 - len(seen))))
        assert len(set(own["item"]) & (set(ITEMS) - set(seen))) == len(own)
    assert frame["group"].tolist() == [f"g{ITEMS.index(item) % 3}" for item in frame["item"]]
    assert frame.attrs["exposure"] == approx(frame["group"].value_counts(normalize=True).to_dict())


def test_the_file_is_safe_and_the_exposure_is_printed(train, cli):
    train("mf")
    printed = cli("recommend o k=25").stdout
    rows = read_rows("o/recommendations.csv")
    assert {"007", "7", "Zoë", "-17", "'=1+1", "NA"} < {row["user"] for row in rows}
    assert {"0042", "cafe\u0301", "'@tea", "a,b"} < {row["item"] for row in rows}
    for group, count in Counter(row["group"] for row in rows).items():
        assert f"{group} {count / len(rows):.1%}" in " ".join(printed.split())
    assert "2 users have fewer than 25 unseen items" in printed
    assert "2 names, such as '=1+1'" in printed


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["maca", "fairrec", "mcsp", "mocac", "motiac"])
def test_a_learner_makes_lists_longer_than_its_episodes(train, algo):
    train(algo, False, "epochs=1")
    assert 0 < float(read_rows("o/results.csv")[0]["ndcg"]) < 1
    assert morlrun.recommend("o", k=15)["user"].value_counts()["newcomer"] == 15


@pytest.mark.parametrize(
    ("run", "arguments", "message"),
    [
        ("algo=random env=ftn picks=1", "", "has no users or items"),
        ("algo=oracle env=recsys users=100", "", "oracle reads the answers"),
        ("-m algo=random,popular env=recsys users=100", "", "several runs"),
        ("algo=random env=recsys users=100", "k=0", "k=0 is not a list's length; give 1 to 200"),
    ],
)
def test_what_cannot_make_lists_is_refused(cli, run, arguments, message):
    cli(f"{run} seeds=1 out=o")
    assert message in cli(f"recommend o {arguments}", status=2).stderr
