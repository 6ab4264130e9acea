import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from omegaconf import OmegaConf
from pytest import approx

from tests.conftest import read_rows

pytestmark = pytest.mark.usefixtures("no_figures")

TOY = "algo=toy env=pair seeds=3"


def test_the_main_job_reports_the_optimum_and_the_gap(cli):
    printed = cli("algo=nsw_q env=ftn depth=5 seeds=2 out=o").stdout
    rows = read_rows("o/results.csv")
    assert list(rows[0])[:11] == [
        *("run", "env", "algo", "welfare_fn", "seed", "picks"),
        *("welfare", "welfare_of_mean", "bound", "bound_exact", "share_of_bound"),
    ]
    optima = [3.96953, 7.93905, 11.90858, 15.87811, 19.84763]
    assert [float(row["bound"]) for row in rows] == approx(optima * 2, abs=1e-5)
    assert min(float(row["share_of_bound"]) for row in rows) > 0.99
    assert all(word in printed for word in ("optimum", "gap", "19.848", "95% interval"))


def test_results_do_not_depend_on_threads(cli):
    for threads in (1, 2):
        cli(f"env=taxi seeds=3 algo.episodes=20 horizon=300 threads={threads} out=t{threads}")
    assert Path("t1/results.csv").read_bytes() == Path("t2/results.csv").read_bytes()
    assert len({str(row | {"seed": ""}) for row in read_rows("t1/results.csv")}) == 3


def test_a_sweep_ends_in_one_pivoted_table(cli):
    printed = cli(f"{TOY} mode=turns,lopsided -m pay=1,2 out=o").stdout
    (line,) = [line for line in printed.splitlines() if line.startswith("turns")]
    assert " ".join(line.split()) == "turns 4.000 ± 0.000 (100.0%) 8.000 ± 0.000 (100.0%)"
    assert list(read_rows("o/results.csv")[0])[4:7] == ["seed", "mode", "pay"]


def test_a_failed_job_does_not_stop_the_others(cli):
    errors = cli(f"-m {TOY} mode=raises,nan,turns out=o", status=1).stderr
    assert errors.count("the toy broke") == errors.count("training diverged") == 2
    assert {row["mode"] for row in read_rows("o/results.csv")} == {"turns"}


def test_a_mistake_is_one_line_and_writes_nothing(cli):
    errors = cli("-m algo=toy,popular env=pair", status=2).stderr
    assert errors.count("\n") == 1
    assert "needs users and items" in errors and "nsw_q" in errors
    assert not any(Path().iterdir())


def test_default_folders_never_collide(cli):
    cli(TOY)
    cli(TOY)
    assert len(list(Path("outputs").iterdir())) == 2


def test_a_broken_learner_fails_a_claim(cli):
    printed = cli("experiment=turns out=good").stdout
    assert "not applicable" in printed and "Kiva: skipped" in printed and "FAILS" not in printed
    broken = cli("experiment=turns learner=lopsided out=bad", status=1)
    assert "claim failed: Taking turns meets the worked values" in broken.stderr
    assert cli("report bad", status=1).stderr == broken.stderr.partition("\n")[2]


def test_a_misspelt_column_in_an_experiment_is_named(cli):
    Path("experiment").mkdir()
    Path("experiment/typo.yaml").write_text(
        "title: t\nruns: [{label: A, with: 'algo=toy env=pair pay=1,2 seeds=1'}]\n"
        "figures: [{title: f, kind: bars, y: welfar}]\n"
        "claims: [{says: s, value: {metric: welfare}, each: [pya], above: 5}]\n"
    )
    errors = cli("-cd . experiment=typo out=o", status=1).stderr
    assert "names 'pya'" in errors and "names 'welfar'" in errors


def test_a_primary_config_of_ones_own(cli):
    Path("mine.yaml").write_text("defaults: [config, _self_, {override env: rg}]\nseeds: 3\n")
    shown = OmegaConf.create(cli("-cd . -cn mine --cfg job").stdout)
    assert (shown.seeds, shown.env.horizon) == (3, 5000)
    Path("config.yaml").write_text("unrelated: 1")
    assert "does not choose morlrun's groups" in cli("-cd . --cfg job", status=2).stderr


def test_report_rebuilds_the_same_files_and_merges_folders(cli):
    cli(f"-m {TOY} mode=drawn pay=2,1 out=whole")
    cli("-m algo=toy env=pair mode=drawn pay=1,2 seeds=2 out=early")
    cli("-m algo=toy env=pair mode=drawn pay=1,2 seed=1 seeds=2 out=late")
    cli("report early late out=merged")
    for name in ("results.csv", "table.md", "table.csv", "table.tex"):
        assert Path("merged", name).read_text() == Path("whole", name).read_text()


def test_report_imports_nothing_that_a_folder_names(cli):
    cli(f"{TOY} out=theirs")
    (record,) = Path("theirs").rglob("run.json")
    record.write_text(record.read_text().replace("toys.Toy", "marker.Toy"))
    for folder in (Path(), Path("theirs")):
        (folder / "marker.py").write_text("open('ran', 'w')")
    cli("report theirs")
    assert not Path("ran").exists()


def test_eval_scores_stored_policies_without_training(cli, monkeypatch):
    cli(f"{TOY} mode=drawn out=o")
    monkeypatch.setattr("toys.Toy.train", None)
    shutil.move(next(Path("o/runs").iterdir()), "alone")
    cli("eval alone out=same")
    cli("eval alone welfare=utilitarian protocol.episodes=2 seed=1 out=mean")
    before, after = read_rows("o/results.csv"), read_rows("same/results.csv")
    assert [row | {"run": ""} for row in after] == [row | {"run": ""} for row in before]
    (row,) = read_rows("mean/results.csv")
    assert (row["seed"], row["welfare"], row["labels"]) == ("1", "4.0", "trained for nash")
    assert "need new training" in cli("eval alone pay=3", status=2).stderr


def test_a_score_above_the_bound_is_a_failure(cli, monkeypatch):
    from morlrun.optimum.bound import Bound

    monkeypatch.setattr("morlrun.runner.tasks.best_possible", lambda *_: Bound(3.99, False))
    assert "passes the proven bound" in cli(f"{TOY} out=o", status=1).stderr


def test_damaged_and_newer_records_are_named(cli):
    cli(f"{TOY} out=o")
    (record,) = Path("o").rglob("run.json")
    record.write_text(record.read_text().replace('"format": 2', '"format": 99'))
    assert "newer morlrun" in cli("report o", status=2).stderr
    record.write_text("{")
    assert "run.json is damaged" in cli("report o", status=2).stderr


def test_tensorboard_is_opt_in_and_covers_stored_seeds(cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    cli("algo=toy env=pair seeds=1 out=o")
    assert not Path("o/tensorboard").exists()
    cli("algo=toy env=pair seeds=2 out=o tensorboard=true")
    logs = [EventAccumulator(str(path)).Reload() for path in Path("o/tensorboard").glob("*/*")]
    assert [[(p.step, p.value) for p in log.Scalars("welfare")] for log in logs] == [
        [(8, 0), (16, 1)]
    ] * 2


def test_cfg_shows_what_would_run(cli):
    assert OmegaConf.create(cli("depth=5 --cfg job").stdout).env.depth == 5


def test_help_and_list_show_the_choices(cli):
    assert "ftn_table" in cli("--help").stdout
    assert all(word in cli("list").stdout for word in ("What fits what", "maca", "Taking turns"))


def test_checking_settings_imports_nothing_heavy():
    program = (
        "import sys; from morlrun.cli.main import run_command; run_command(['list']);"
        "print({'torch', 'numba', 'pandas', 'scipy', 'matplotlib', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).endswith(b"set()\n")
