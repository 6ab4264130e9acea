"""Hydra's own settings, flags and grammar."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from tests.config.test_job_list import jobs
from tests.conftest import read_rows

pytestmark = pytest.mark.usefixtures("no_figures")

TOY = "algo=toy env=pair seeds=1"


@pytest.fixture
def primary(write):
    """The flags that choose a primary config with this `hydra` block."""

    def primary(block, *defaults):
        write(
            f"defaults: [{', '.join(['config', *defaults, '_self_'])}]\nhydra: {block}", "c/my.yaml"
        )
        return "-cd c -cn my"

    return primary


def shown(cli, line):
    return [OmegaConf.create(text) for text in cli(f"{line} --cfg job").stdout.split("---\n")]


def test_a_file_can_hold_a_sweep(cli, primary):
    flags = primary(
        "{mode: MULTIRUN, sweeper: {params: {env.depth: '5,6,7', algo: 'random,plan'}}}"
    )
    assert len(shown(cli, flags)) == 6
    assert [job.env.depth for job in shown(cli, f"{flags} depth=2 algo=plan")] == [2]
    assert len(shown(cli, "hydra.mode=MULTIRUN depth=5,6")) == 2


def test_sweep_parameters_wait_for_a_sweep_and_must_apply(cli, primary):
    flags = primary("{sweeper: {params: {depth: 'range(2,5)'}}}")
    assert [len(shown(cli, f"{flags} {m}")) for m in ("", "-m")] == [1, 3]
    assert "no setting 'depth'" in cli(f"{flags} -m env=taxi", status=2).stderr


@pytest.mark.slow
def test_hydras_folders_are_out(cli, primary):
    flags = primary(
        "{run: {dir: '${hydra.job.name}/${hydra:runtime.choices.algo}_${env.pay}'},"
        " sweep: {dir: 'all/${hydra.job.override_dirname}'}, job: {name: study}}"
    )
    cli(f"{flags} {TOY} pay=3")
    assert read_rows("study/toy_3/results.csv")[0]["welfare"] == "12.0"
    assert shown(cli, f"{flags} -m algo=toy env=pair first=../x")[0].out == (
        "all/algo=toy,env=pair,first=.._x"
    )
    assert shown(cli, f"{flags} out=typed")[0].out == "typed"
    assert shown(cli, "-m depth=5,6 hydra.sweep.dir=dépôt")[0].out == "dépôt"
    assert "no effect" in cli("hydra.sweep.dir=x", status=2).stderr


def test_the_search_path_offers_options_to_every_command(cli, primary, write):
    write("# Kept apart.\n_target_: toys.Pair\nfirst: far\npay: 1\nhorizon: 2", "lib/env/far.yaml")
    flags = primary("{searchpath: ['file://lib']}")
    assert shown(cli, f"{flags} env=far")[0].env.first == "far"
    assert shown(cli, "hydra.searchpath=[file://lib] env=far")[0].env.first == "far"
    assert "Kept apart." in cli(f"{flags} list").stdout
    assert "file://gone" in cli("hydra.searchpath=[file://gone]", status=2).stderr


def test_config_path_finds_a_primary_config(cli, write):
    write("defaults: [config, _self_]\nseeds: 3", "c/my.yaml")
    assert shown(cli, "--config-path c -cn my")[0].seeds == 3


def test_variables_are_set_for_the_command_only(cli, primary, monkeypatch):
    seen = []
    flags = primary("{job: {env_set: {TOY_FLAVOUR: plain}}}")
    cli(f"{TOY} --cfg job")
    monkeypatch.setattr("toys.sleep", lambda _: seen.append(os.environ.get("TOY_FLAVOUR")))
    cli(f"{flags} {TOY} out=o")
    assert set(seen) == {"plain"} and "TOY_FLAVOUR" not in os.environ


@pytest.mark.parametrize(
    ("name", "block"),
    [
        ("job.chdir", "{job: {chdir: true}}"),
        ("sweep.subdir", "{sweep: {subdir: x}}"),
        ("sweeper.max_batch_size", "{sweeper: {max_batch_size: 2}}"),
        ("sweeper._target_", "{sweeper: {_target_: other.Sweeper}}"),
        ("callbacks.log._target_", "{callbacks: {log: {_target_: a.B}}}"),
        ("output_subdir", "{output_subdir: saved}"),
        ("help.app_name", "{help: {app_name: mine}}"),
        ("job_logging.root.level", "{job_logging: {root: {level: DEBUG}}}"),
    ],
)
def test_any_other_setting_is_refused_by_name(cli, primary, name, block):
    assert f"hydra.{name}=" in cli(f"{primary(block)} {TOY}", status=2).stderr


def test_an_options_hydra_block_counts_unless_jobs_disagree(cli, write):
    write("# @package _global_\nhydra: {run: {dir: a}, sweep: {dir: b}}", "c/tuned/toy_pair.yaml")
    assert shown(cli, f"-cd c {TOY}")[0].out == "a"
    assert "whole command" in cli("-cd c -m algo=random,toy env=pair", status=2).stderr


def test_a_users_copy_of_an_earlier_file_keeps_working(cli, write):
    write("_target_: morlrun.algos.rankers.references.Mf", "c/algo/mine.yaml")
    write("_target_: morlrun.envs.taxi.Taxi\nhorizon: 7", "c/env/town.yaml")
    (job,) = shown(cli, "-cd c algo=mine env=town")
    assert (job.env.horizon, job.env.gamma) == (7, shown(cli, "env=taxi")[0].env.gamma)


def test_full_error_shows_the_traceback(cli, monkeypatch):
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    assert "Traceback" in cli("depth=x", status=2).stderr
    assert 'raise RuntimeError("the toy' in cli(f"{TOY} mode=raises out=o", status=1).stderr


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("morlrun ev", ["eval"]),
        ("morlrun env=t", ["env=taxi"]),
        ("morlrun -m env=taxi lay", ["layout="]),
        ("morlrun env.dep", ["env.depth="]),
        ("morlrun env=nowhere a", []),
    ],
)
def test_the_shell_is_offered_commands_options_and_keys(cli, monkeypatch, line, offered):
    monkeypatch.setenv("COMP_LINE", line)
    assert cli("-sc query=bash").stdout.split() == offered


@pytest.mark.slow
def test_completion_works_in_bash():
    script = (
        'eval "$(morlrun -sc install=bash)"; COMP_LINE="morlrun env=ta" COMP_CWORD=1;'
        "hydra_bash_completion; echo ${COMPREPLY[@]}"
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.check_output(["bash", "-c", script], env={**os.environ, "PATH": path})
    assert done == b"env=taxi\n"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("choice(a,b)", ["a", "b"]),
        ("choice(dépôt, 'x,y')", ["dépôt", "x,y"]),
        ("${oc.env:NO_SUCH_VARIABLE,plain},other", ["plain", "other"]),
        ("log(1,2).csv,bob's,al's,007", ["log(1,2).csv", "bob's", "al's", "007"]),
        ("a,'b,c'", ["a", "b,c"]),
    ],
)
def test_text_is_split_only_between_values(text, values):
    assert [job.env.first for job in jobs("-m env=pair", f"first={text}")] == values


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("dépôt", "dépôt"),
        ("Main St (north)", "Main St (north)"),
        ("[仓库, 007,'a,b']", ["仓库", "007", "a,b"]),
    ],
)
def test_names_are_taken_as_typed(text, value):
    assert jobs("env=momdp", f"start={text}")[0].env.start == value


def test_a_mapping_holds_any_letter_and_tuples():
    (job,) = jobs("env=gym", "kwargs={clé:[é,2],size:(3, 4)}")
    assert job.env.kwargs["clé"] == ["é", 2] and job.env.kwargs["size"] in ((3, 4), "(3, 4)")


def test_now_is_one_time_for_a_command():
    began = time.time_ns()
    found = jobs("-m env=pair pay=1,2,3", f"out=o/${{now:{began}%f}}", "first=${now:%f}")
    assert len({(job.options.out, job.env.first) for job in found}) == 1
