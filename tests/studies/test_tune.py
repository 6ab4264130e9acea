import math
import os
import signal
import time
from pathlib import Path

import pytest
import yaml
from pytest import approx

import morlrun
from morlrun.config.catalog import Catalog
from morlrun.config.job_list import make_job_list
from morlrun.report.pictures import Picture
from morlrun.store.out_folder import find_runs
from morlrun.studies.search import TRIALS_FOLDER, is_promising
from tests.conftest import PLUGINS, read_rows, start_morlrun

DIAL = Path(__file__).parents[1] / "fixtures" / "tuning"
TASK = "algo=dial env=pair horizon=20 seeds=2 protocol.episodes=1"


@pytest.fixture
def tune(cli, monkeypatch):
    """Runs a search of the dial, without its figure, and returns the rows of trials.csv."""
    blank = Picture("", "", b"", b"", False)
    monkeypatch.setattr("morlrun.studies.tune.search_picture", lambda *_: blank)

    def call(line, *more, out="out", status=0):
        call.ended = cli(
            "-cd", DIAL, *f"tune {TASK} out={out} {line}".split(), *more, status=status
        )
        return read_rows(f"{out}/trials.csv") if status == 0 else call.ended.stderr

    return call


def winner(rows):
    (row,) = (row for row in rows if row["winner"] == "True")
    return row


def settings_with(folders, line):
    (job,) = make_job_list(Catalog(list(map(Path, folders))), line.split(), multirun=False).jobs
    return job


def test_a_plug_ins_own_space_leads_from_poor_defaults_to_the_optimum(tune):
    rows = tune("trials=24 tuning_seeds=4")
    assert [int(row["trial"]) for row in rows] == list(range(24))
    assert (rows[0]["share"], rows[0]["status"]) == ("0.1", "finished")
    for row in rows:
        right = round(20 * float(row["share"]))
        assert float(row["welfare"]) == approx(math.sqrt(right * (20 - right)))
        assert int(row["env_steps"]) == 20 * int(row["seeds"])
    assert float(winner(rows)["welfare"]) == approx(10)
    assert "4.000 ± 0.000 (better)" in tune.ended.stdout
    assert "--config-dir out" in tune.ended.stdout
    assert "--config-dir" not in Path("out/tune.md").read_text("utf-8")

    stopped = [row for row in rows if row["status"] == "stopped"]
    assert len(stopped) >= 10
    assert all(int(row["seeds"]) < 4 and float(row["welfare"]) < 10 for row in stopped)


def test_the_sampler_learns_where_random_draws_would_not(tune):
    rows = tune("trials=32 tuning_seeds=1 share=0.5 penalty=interval(-0.5,0.5)")
    # Half of all uniform draws lie beyond 0.25; 14 of 16 within it has a chance of 0.2%.
    assert sum(abs(float(row["penalty"])) < 0.25 for row in rows[16:]) >= 14


@pytest.mark.parametrize(
    ("score", "rivals", "goes_on"),
    [(3, [1, 2, 3, 4], True), (2, [1, 2, 3], False), (0, [0, 0, 5], False), (0, [0, 0, 0], True)],
)
def test_the_best_third_goes_on_and_so_does_a_tie_for_the_best(score, rivals, goes_on):
    assert is_promising(score, rivals) == goes_on


def test_tuning_seeds_and_reported_seeds_stay_apart(tune):
    rows = tune("trials=3 tuning_seeds=2 prune=false")
    assert {row["status"] for row in rows} == {"finished"}
    trials = find_runs([Path("out", TRIALS_FOLDER)])
    assert {result.seed for run in trials for result in run.results} == {1000, 1001}
    reported = morlrun.load_results("out")
    assert sorted(reported.seed) == [0, 0, 1, 1]
    assert sorted(set(reported.labels)) == ["", "tuned, the best of 3 trials on seeds 1000 to 1001"]


@pytest.mark.slow
def test_a_task_with_users_is_tuned_on_the_validation_users(cli):
    cli("tune algo=mf_rerank env=recsys strength=0.0,1.0 seeds=1 tuning_seeds=1 out=out")

    def splits(folder):
        return {run.record.components["protocol"].settings["split"] for run in find_runs([folder])}

    assert splits(Path("out", TRIALS_FOLDER)) == {"validation"}
    assert splits(Path("out")) == {"test"}
    assert all("synthetic data" in row["labels"] for row in read_rows("out/trials.csv"))
    assert Path("out/tune.png").read_bytes().startswith(b"\x89PNG")
    assert Path("out/tune.pdf").read_bytes().startswith(b"%PDF")


def test_a_trial_has_the_labels_of_its_own_settings(cli, no_figures):
    cli("tune depth=2 picks=1 steps=100 replay=true,false seeds=1 tuning_seeds=1 out=out")
    labelled = {row["replay"]: "by replay" in row["labels"] for row in read_rows("out/trials.csv")}
    assert labelled == {"True": True, "False": False}


def test_threads_change_nothing_and_more_trials_continue_the_search(tune):
    line = "noise=0.1 tuning_seeds=2"
    one = tune(f"{line} trials=12 threads=1", out="one")
    tune(f"{line} trials=8 threads=5")
    stored = {path: path.stat().st_mtime_ns for path in Path("out").rglob("seed-100*.json")}
    assert tune(f"{line} trials=12 threads=5") == one
    assert stored and stored == {path: path.stat().st_mtime_ns for path in stored}


@pytest.mark.slow
def test_a_killed_search_resumes_to_the_same_result(tune):
    line = "noise=0.1 trials=16 tuning_seeds=4 pause=0.05 own_process=true"
    whole = tune(f"{line} threads=1", out="whole")
    process = start_morlrun("-cd", DIAL, "tune", *f"{TASK} {line} threads=2 out=out".split())
    while len(list(Path("out").rglob("seed-*.json"))) < 22:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not Path("out/trials.csv").exists()
    assert tune(f"{line} threads=2") == whole
    assert (
        Path("out/tuned/dial_pair.yaml").read_text()
        == Path("whole/tuned/dial_pair.yaml").read_text()
    )


def test_trials_that_diverge_or_are_refused_do_not_end_the_search(tune):
    rows = tune("share=0.2,0.4,0.7,0.9 breaks_above=0.6 refuses_above=0.8 tuning_seeds=1")
    assert [row["status"] for row in rows] == ["finished", "finished", "failed", "failed"]
    assert "seed 1000: training diverged" in rows[2]["problem"]
    assert "share passes refuses_above" in rows[3]["problem"]
    assert (winner(rows)["share"], rows[2]["welfare"]) == ("0.4", "")


def test_a_stopped_trial_wins_where_the_better_ones_fail_later(tune):
    rows = tune("share=0.2,0.3,0.5 breaks_above=0.4 breaks_on_seed=1003 tuning_seeds=4")
    assert [row["status"] for row in rows] == ["stopped", "finished", "failed"]
    assert winner(rows)["share"] == "0.3"


def test_a_search_with_no_working_trial_fails(tune):
    assert "every trial" in tune("share=0.2,0.3 breaks_above=0.0", status=1)
    assert not Path("out/tuned/dial_pair.yaml").exists()


def test_defaults_that_fail_are_a_finding_and_a_winner_that_fails_is_an_error(tune, write):
    write("# @package _global_\nalgo: {share: 0.9, breaks_above: 0.6}", "own/tuned/dial_pair.yaml")
    tune("share=0.2,0.5 tuning_seeds=1 -cd own")
    assert "The defaults failed on 2 of 2 seeds" in tune.ended.stdout
    said = tune("share=0.2,0.5 breaks_above=0.4 breaks_on_seed=1", out="other", status=1)
    assert "seed 1: training diverged" in said
    assert len(read_rows("other/trials.csv")) == 2


def test_a_winner_above_the_proven_bound_is_an_error(tune, monkeypatch):
    monkeypatch.setattr("morlrun.runner.trial.passes_bound", lambda *_: True)
    assert "passes the proven bound" in tune("share=0.2,0.5 tuning_seeds=1", status=1)


def test_a_winner_below_the_defaults_is_not_recommended(tune):
    tune("share=interval(0.04,0.06) trials=2 tuning_seeds=1")
    assert "(worse)" in tune.ended.stdout and "keep the defaults" in tune.ended.stdout
    assert "--config-dir" not in tune.ended.stdout


def test_the_defaults_win_a_tie(tune):
    assert winner(tune("count=3,1,2 tuning_seeds=1"))["count"] == "1"
    assert "No trial beat the defaults" in tune.ended.stdout


@pytest.mark.parametrize(
    ("line", "tried"),
    [
        ("", [("0.1", "1"), ("0.3", "1"), ("0.5", "2"), ("0.5", "3")]),
        ("refuses_above=0.4", [("0.1", None), ("0.3", None)]),
        ("share=0.5", [(None, "1"), (None, "2"), (None, "3")]),
    ],
)
def test_a_range_may_depend_on_another_setting(tune, write, line, tried):
    write("share: [0.3, 0.5]\nwhen share=0.5:\n  count: [2, 3]", "own/search/dial.yaml")
    rows = tune(f"{line} tuning_seeds=1 -cd own")
    assert [(row.get("share"), row.get("count")) for row in rows] == tried


def test_the_first_trial_and_the_metric_can_be_chosen(tune):
    rows = tune("share=0.5,0.9 first_trial={share:0.05} metric=return_right tuning_seeds=1")
    assert [(row["share"], row["return_right"]) for row in rows] == [
        ("0.05", "1.0"),
        ("0.5", "10.0"),
        ("0.9", "18.0"),
    ]
    assert winner(rows) is rows[2]


@pytest.mark.parametrize("word", ["007", "1e3", "no", "'null'", "'a: #b'", r"'\${x}'", "'é'"])
def test_the_tuned_file_keeps_text_as_text(tune, word):
    tune("share=0.4,0.5 tuning_seeds=1 extra.depth=choice(3)", f"word=choice({word})")
    algo = settings_with([PLUGINS, DIAL, "out"], TASK).algo
    expected = word.strip("'").replace("\\", "")
    assert (algo.word, algo.share, algo.extra) == (expected, 0.5, {"depth": 3})


def test_the_tuned_files_beat_those_that_they_hide_and_keep_their_other_keys(tune, write):
    head = "# @package _global_\n"
    write(
        head + "algo: {count: 7, penalty: '${algo.share}'}\nenv: {pay: 3}",
        "own/tuned/dial_pair.yaml",
    )
    write(head + "algo: {share: 0.3, penalty: 0.0}", "own/tuned/dial_pair_egalitarian.yaml")
    tune("share=0.2,0.5 welfare=egalitarian word=fixed tuning_seeds=1 -cd own")
    tune("share=0.2,0.4 noise=0.01 tuning_seeds=1 -cd own")
    folders = [PLUGINS, DIAL, "own", "out"]
    fair = settings_with(folders, f"{TASK} welfare=egalitarian")
    assert (fair.algo.share, fair.algo.count, fair.algo.word, fair.algo.noise) == (
        0.5,
        7,
        "fixed",
        0,
    )
    assert fair.env.pay == 3
    nash = settings_with(folders, TASK).algo
    assert nash.penalty == nash.share == float(winner(read_rows("out/trials.csv"))["share"])


def test_a_users_own_tuned_file_is_never_replaced(tune, write):
    mine = write("# @package _global_\nalgo: {share: 0.3}", "out/tuned/dial_pair.yaml")
    assert "did not write" in tune("trials=2", status=2)
    assert yaml.safe_load(mine.read_text()) == {"algo": {"share": 0.3}}
    assert not Path("out", TRIALS_FOLDER).exists()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("seed=999", "seed 1000 would be both tuned on and reported"),
        ("tuning_seed=1", "seed 1 would be both"),
        ("protocol.split=test", "never sees the test users"),
        ("pay=interval(1,2)", "only the algorithm's settings"),
        ("welfare=nash,egalitarian", "tune takes one welfare"),
        ("shar=interval(0,1)", "did you mean share"),
        ("share=interval(0,2)", "2 is not allowed"),
        ("share=interval(1,0)", "put the lower one first"),
        ("share=interval(0,inf)", "two finite ends"),
        ("share=tag(log,interval(0,1))", "cannot reach 0"),
        ("share=tag(lg,interval(0.1,1))", "the only tag is log"),
        ("share=interval(0,1", "this is not a range"),
        ("count=interval(1,9)", "int(interval"),
        ("count=range(0,3)", "0 is not allowed"),
        ("share=0.2 algo.share=interval(0,1)", "both a value and a range"),
        ("share=0.2 count=1", "nothing to search"),
        ("first_trial={noise:1}", "not searched"),
        ("first_trial={share:2}", "share=2 is not allowed"),
        ("trials=0", "trials=0 is not allowed"),
        ("experiment=dials", "tune.trials=40"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(tune, line, said):
    error = tune(line, status=2)
    assert said in error and error.count("\n") == 1
    assert not Path("out").exists()


def test_an_unknown_metric_is_named(tune):
    assert "did you mean welfare" in tune("metric=wellfare trials=1", status=2)


def test_python_takes_ranges_as_text(tune):
    frame = morlrun.tune(
        *TASK.split(), share="range(0.1,0.8,0.2)", tuning_seeds=1, config_dir=[PLUGINS, DIAL]
    )
    assert list(frame.share) == [0.1, 0.3, 0.5, 0.7]
    assert frame.attrs["best"] == {"share": 0.5}
    scores = frame.attrs["scores"]
    assert (scores["defaults"], scores["winner"], scores["gain"]) == approx((6, 10, 4))
    again = morlrun.run(*TASK.split(), config_dir=[PLUGINS, DIAL, frame.attrs["out"]])
    assert list(again.welfare) == approx([10, 10])


def test_an_experiment_gives_every_method_the_same_search_and_labels_it(cli, no_figures):
    ended = cli("experiment=dials tune.trials=9 protocol.episodes=1", "-cd", DIAL)
    (out,) = Path("outputs").iterdir()
    trials = [row["label"] for row in read_rows(out / "trials.csv")]
    assert (trials.count("Free"), trials.count("Held"), len(trials)) == (18, 4, 22)
    assert "not tuned: Toy" in ended.stderr
    assert "tuned, the best of 9 trials on seeds 1000 to 1001" in ended.stdout
    for row in read_rows(out / "results.csv"):
        score = float(row["welfare"]) / float(row["pay"])
        assert row["seed"] in "01"
        assert ("tuned" in row["labels"]) == (row["label"] != "Toy")
        assert score == approx(8) if row["label"] == "Held" else score > 9
