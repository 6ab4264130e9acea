"""Hydra's launchers. Slurm's commands are stood in for by the scripts in `fixtures/slurm`."""

import os
import sys
from pathlib import Path

import pytest

from tests.conftest import PLUGINS, read_rows, start_morlrun
from tests.store.test_sharing import files_naming

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_figures")]

TOYS = "-m algo=toy env=pair seeds=1"


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("slurm")
    monkeypatch.setenv("SLURM_MOCK", str(folder))
    monkeypatch.setenv("PATH", f"{PLUGINS.with_name('slurm')}{os.pathsep}{os.environ['PATH']}")
    # submitit asks Slurm less and less often, and waits for a dead task's result.
    monkeypatch.setattr("submitit.SlurmJob.watcher._delay_s", 0)
    monkeypatch.setattr("submitit.Job._results_timeout_s", 0)
    return folder


def test_a_launcher_in_a_file_takes_the_jobs_and_writes_only_in_out(cli, write, tmp_path):
    write(
        "defaults: [config, {override hydra/launcher: submitit_local}, _self_]\n"
        "hydra: {launcher: {timeout_min: 5}, sweep: {dir: o}}",
        "c/cluster.yaml",
    )
    cli(f"-cd c -cn cluster {TOYS} pay=1,2")
    assert len(read_rows("o/results.csv")) == len(list(Path("o").rglob("*_log.out"))) == 2
    assert sorted(path.name for path in Path().iterdir()) == ["c", "o"]
    assert files_naming("o", tmp_path, sys.executable) == []


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
def test_a_dead_worker_fails_only_its_job(tmp_path, launcher):
    line = f"{TOYS} mode=drawn,dies,turns,lopsided pause=0.3 hydra/launcher={launcher} out=o"
    process = start_morlrun(*line.split(), cwd=tmp_path)
    errors = process.communicate()[1]
    assert process.returncode == 1 and "mode=dies" in errors and "Traceback" not in errors, errors
    assert len(read_rows(tmp_path / "o/results.csv")) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["o"]


def test_slurm_tasks_are_awaited_after_one_has_timed_out(cli, slurm):
    launcher = "hydra/launcher=submitit_slurm hydra.launcher.cpus_per_task=${threads} threads=3"
    cli(f"{TOYS} mode=dies,turns pause=3 {launcher} out=o", status=1)
    assert [row["mode"] for row in read_rows("o/results.csv")] == ["turns"]
    assert "--cpus-per-task=3" in (slurm / "script").read_text()


@pytest.mark.parametrize(("asked", "device"), [("nodes=1", "cpu"), ("gres=gpu:1", "cuda")])
def test_on_slurm_the_device_is_the_one_asked_for(cli, monkeypatch, asked, device):
    monkeypatch.setattr("morlrun.runner.launchers.Launch.run", lambda *_: None)
    cli(f"algo=maca env=rg hydra/launcher=submitit_slurm hydra.launcher.{asked} out=o", status=1)
    assert f'"device": "{device}"' in next(Path("o").rglob("run.json")).read_text()
