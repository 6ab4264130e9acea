"""Invented logs, each with a habit of real ones, and the right result of each."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from morlrun.algos.baselines import PopularPolicy, RandomPolicy, RerankPolicy
from morlrun.datasets.categories import find_separator
from morlrun.errors import UserError
from tests.components import component
from tests.conftest import read_rows
from tests.envs.recsys.logs import play_split

LOGS = Path(__file__).parents[1] / "fixtures" / "logs"
CLEAN = pd.read_csv(LOGS / "no_groups.csv").merge(pd.read_csv(LOGS / "no_groups_items.csv"))


def dataset(name, **settings):
    return component("dataset", "csv", path=LOGS / name, **settings)


def environment(name, data=None, **settings):
    return component("env", "recsys", dataset=dataset(name, **(data or {})), **settings)


def facts(data):
    """Each pair's rating, and each item's groups, under the log's own names."""
    rows = zip(data.user, data.item, data.rating.tolist(), strict=True)
    groups = {
        item: {grouping.names[at] for at in np.flatnonzero(member)}
        for grouping in data.groupings.values()
        for item, member in zip(data.item_ids, grouping.member, strict=True)
    }
    return {(data.user_ids[u], data.item_ids[i]): r for u, i, r in rows}, groups


def facts_of(frame):
    rows = list(frame.astype({"user": str, "item": str}).itertuples())
    return {(r.user, r.item): r.rating for r in rows}, {r.item: {r.group} for r in rows}


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("name", ["joined_groups.csv", "one_group_a_row.csv"])
def test_joined_groups_are_several_groups(cli, name):
    printed = cli("algo=random env=recsys dataset=csv seeds=1 out=o", f"dataset.path={LOGS / name}")
    (row,) = read_rows("o/results.csv")
    assert float(row["propfair"]) == approx(0.792, abs=5e-4)
    assert sum(column.startswith("exposure_") for column in row) == 3
    assert "left out" not in printed.stdout
    assert "ratings from 4 accepted (51% of all)" in printed.stdout


@pytest.mark.parametrize("form", ["{};{}", "{}, {}", "{} / {}", "['{}', '{}']", "{} | {}|"])
def test_other_ways_of_joining(tmp_path, form):
    log = pd.read_csv(LOGS / "joined_groups.csv")
    log["group"] = [
        form.format(*cell.split("|")) if "|" in cell else f"['{cell}']" if "[" in form else cell
        for cell in log["group"]
    ]
    log.to_csv(tmp_path / "log.csv", index=False)
    assert facts(dataset(tmp_path / "log.csv").load()) == facts(dataset("joined_groups.csv").load())


def test_a_comma_within_a_name_joins_nothing(write):
    assert find_separator(["Korea, South", "Korea, North", "Kenya", "Hip-Hop/Rap"]) is None
    path = write('user,item,group,rating\nu,a,"Tea, Jam",1\nu,b,Nuts,2\n')
    assert "'Tea, Jam' is one group; set group_separator" in " ".join(dataset(path).load().notes)
    split = dataset(path, group_separator=",").load()
    assert split.groupings["group"].names == ("Tea", "Jam", "Nuts")


def test_the_threshold_follows_a_ten_point_scale():
    env = environment("ten_point_scale.csv")
    assert env.labels() == ["ratings from 8 accepted (49% of all)"]
    episodes, _ = play_split(RandomPolicy(), env.build(0), rounds=20)
    assert episodes.metrics()["accuracy"] == approx(0.49, abs=0.08)


@pytest.mark.parametrize("accept_from", [None, 4])
def test_hours_are_learned_as_well_as_their_logarithms(accept_from):
    hours, logarithms = (
        environment(name, accept_from=accept_from).build(0)
        for name in ("hours.csv", "log_hours.csv")
    )
    mf, by_logarithms, popular = (
        play_split(policy, task)[0].metrics()["accuracy"]
        for policy, task in [
            (RerankPolicy(hours, {}), hours),
            (RerankPolicy(logarithms, {}), logarithms),
            (PopularPolicy(hours), hours),
        ]
    )
    assert mf == approx(by_logarithms, abs=0.02)
    assert mf > max(popular + 0.1, 0.82)


def test_an_unread_numeric_column_gets_a_question(write):
    with pytest.raises(UserError, match="has 'overall'; set rating_column"):
        dataset("overall.csv").load()
    assert dataset("overall.csv", rating_column="overall").load().rating.min() == 1
    assert dataset("overall.csv", rating_column=None).load().rating is None
    ids = dataset(write("orderId,user,item,shop_id\n1,u,i,2\n"), core=1).load()
    assert "columns not read: 'orderId', 'shop_id'" in ids.notes


def test_zeros_that_look_unrated_get_a_question(write):
    with pytest.raises(UserError, match=r"565 of 960 ratings are 0.*zero=unrated"):
        dataset("zero_is_unrated.csv").load()
    assert len(dataset("zero_is_unrated.csv", zero="rating").load().rating) == 960
    rated = dataset("zero_is_unrated.csv", zero="unrated").load()
    assert (len(rated.rating), rated.rating.min(), len(rated.left_out.user)) == (395, 5, 565)
    plays = np.random.default_rng(0).geometric(0.6, 500) - 1
    path = write("user,item,rating\n" + "".join(f"u,{n},{x}\n" for n, x in enumerate(plays)))
    assert any("zero=unrated" in note for note in dataset(path).load().notes)


def test_groups_from_a_second_file(write):
    data = dataset("no_groups.csv", items=LOGS / "no_groups_items.csv").load()
    assert facts(data) == facts_of(CLEAN)
    with pytest.raises(UserError, match=r"no item of the log, such as 'i8', is in .* has '8'"):
        dataset("no_groups.csv", items=write("id,category\n8,Tea\n")).load()
    with pytest.raises(UserError, match="no column 'group' among 'item', 'aisle'"):
        dataset("no_groups.csv", items=write("item,aisle\ni8,Tea\n")).load()


def test_a_log_without_groups_runs():
    drawn = environment("no_groups.csv", groups="geometric").build(0)
    assert play_split(RerankPolicy(drawn, {}), drawn)[0].metrics()["propfair"] > 0
    env = environment("no_groups.csv", n_groups=3)
    assert "grouped by popularity" in env.labels()[-1]
    assert env.build(0).scoring.groups.names == ("popularity 1", "popularity 2", "popularity 3")
    with pytest.raises(UserError, match="diversity needs"):
        environment("no_groups.csv", objectives=["accuracy", "diversity"]).build(0)


def test_an_item_without_a_group_goes_to_other():
    log, data = pd.read_csv(LOGS / "one_empty_group.csv"), dataset("one_empty_group.csv").load()
    assert facts(data) == facts_of(log.fillna("other"))
    assert any("have no group and go to 'other'" in note for note in data.notes)


@pytest.mark.parametrize(
    ("name", "saved"), [("latin_1.csv", {"encoding": "latin-1", "sep": ";"}), ("packed.csv.gz", {})]
)
def test_other_encodings_and_compression(name, saved):
    data = dataset(name).load()
    assert facts(data) == facts_of(pd.read_csv(LOGS / name, **saved))
    assert any("read as Windows-1252" in note for note in data.notes) == bool(saved)


def test_a_log_without_a_header():
    with pytest.raises(UserError, match=r"add a header.*header="):
        dataset("no_header.csv").load()
    names = ["item", "user", "rating", "timestamp"]
    log = pd.read_csv(LOGS / "no_header.csv", names=names).assign(group="")
    assert facts(dataset("no_header.csv", header=names).load())[0] == facts_of(log)[0]


def test_parquet(tmp_path):
    CLEAN.assign(group=[[group] for group in CLEAN["group"]]).to_parquet(tmp_path / "log.parquet")
    assert facts(dataset(tmp_path / "log.parquet").load()) == facts_of(CLEAN)


def test_recboles_files_in_a_folder_or_a_zip(write):
    inter = (
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t007\t4\t9\n1\t8\t2\t7\n"
    )
    item = 'item_id:token\ttitle:token_seq\tclass:token_seq\n007\t"Odd\tComedy War\n8\tB\tDrama\n'
    folder = write(item, "shop/shop.item").parent
    expected = {("1", "007"): 4, ("1", "8"): 2}, {"007": {"Comedy", "War"}, "8": {"Drama"}}
    for path in (write(inter, "shop/shop.inter"), shutil.make_archive(folder, "zip", folder)):
        assert facts(dataset(path).load()) == expected
