"""Whatever can change a result gives a new run or a refusal, and nothing else does."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import morlrun
from tests.config.test_code_digest import PRINT_RUN
from tests.config.test_job_list import jobs
from tests.conftest import read_rows

pytestmark = pytest.mark.usefixtures("no_figures")

TOY = "algo=toy env=pair seeds=2"
TASK = "state,action,next_state,probability,reward_a,reward_b\ns,a,s,1,{0},0\ns,b,s,1,0,{0}\n"
PRICED = '''
"""A pay that comes from a file."""
from pathlib import Path
from typing import Any
from toys import Pair

class Priced(Pair):
    prices: {annotation}

    def build(self, seed):
        source = Path({source})
        pay = float((source / "pay" if source.is_dir() else source).read_text())
        return Pair(first="left", pay=pay * 1, horizon=8).build(seed)
'''


def welfares(folder):
    return [float(row["welfare"]) for row in read_rows(f"{folder}/results.csv")]


@pytest.fixture
def priced(write):
    def priced(annotation="str", source="self.prices", value="data/pay"):
        write("1", "data/pay")
        write(PRICED.format(annotation=annotation, source=source), "mine/priced.py")
        values = f"_target_: priced.Priced\nfirst: left\npay: 1\nhorizon: 8\nprices: {value}"
        write(values, "mine/env/priced.yaml")
        return "-cd mine algo=toy env=priced seeds=1"

    return priced


@pytest.mark.parametrize(
    "setting",
    [
        ("str", "self.prices", "data/pay"),
        pytest.param(("str", "self.prices", "data"), marks=pytest.mark.slow),
        pytest.param(("str", "self.prices + 'pay'", "data/"), marks=pytest.mark.slow),
        ("Path", "self.prices", "data"),
        pytest.param(("list[str]", "self.prices[0]", "[data/pay]"), marks=pytest.mark.slow),
        ("dict[str, Any]", "self.prices['file']", "{file: data/pay}"),
    ],
    ids=["text", "text naming a folder", "prefix", "folder", "list", "mapping"],
)
def test_a_plugins_data_is_part_of_the_run(cli, priced, write, setting):
    line = priced(*setting)
    cli(f"{line} out=o")
    assert "0 to run" in cli(f"{line} out=o").stderr
    cli("-cd mine eval o out=e")
    write("3", "data/pay")
    assert "changed since it was trained" in cli("-cd mine eval o out=e", status=2).stderr
    cli(f"{line} out=o")
    assert welfares("o") == [12]


@pytest.mark.slow
def test_results_inside_a_plugins_data_folder_are_not_its_data(cli, priced):
    line = f"{priced(value='data')} out=data/outputs/first"
    cli(line)
    assert "0 to run" in cli(line).stderr


@pytest.mark.slow
def test_a_plugins_input_is_found_from_another_folder(cli, priced, tmp_path, monkeypatch):
    cli(f"{priced()} out=o")
    Path("a/b/c/d").mkdir(parents=True)
    shutil.move("o", "a/b/c/d")
    monkeypatch.chdir("a")
    cli("eval b/c/d/o out=e -cd", tmp_path / "mine")
    assert welfares("e") == [4]


def test_an_input_edited_during_a_sweep_is_never_stored_under_the_old_hash(cli, write, monkeypatch):
    task = write(TASK.format(1), "task.csv")
    line = (
        "-m algo=toy env=momdp path=task.csv gamma=1 horizon=range(2,20,2) seeds=1 threads=1 out=o"
    )
    cli("algo=toy env=pair --cfg job")
    with monkeypatch.context() as editing:
        editing.setattr("toys.sleep", lambda _: task.write_text(TASK.format(9)))
        assert "task.csv of env=momdp changed" in cli(line, status=2).stderr
    task.write_text(TASK.format(1))
    cli(line)
    assert welfares("o") == pytest.approx(range(1, 10))


def test_eval_refuses_changed_code_but_not_changed_comments(cli, priced, forget_modules):
    line, module = priced(), Path("mine/priced.py")
    cli(f"{line} out=o")
    module.write_text(module.read_text().replace("A pay", "The pay") + "# A remark.\n")
    forget_modules()
    cli("-cd mine eval o out=e")
    assert "0 to run" in cli(f"{line} out=o").stderr
    module.write_text(module.read_text().replace("pay * 1", "pay * 2.0"))
    forget_modules()
    assert "code behind env=priced changed" in cli("-cd mine eval o out=e", status=2).stderr
    cli("-cd mine eval o allow_changed_code=true out=e")
    (row,) = read_rows("e/results.csv")
    assert (row["welfare"], row["labels"]) == ("8.0", "code changed since training")


@pytest.mark.slow
def test_a_worker_refuses_code_edited_since_the_command_began(cli, priced, monkeypatch):
    line, module = priced(), Path("mine/priced.py").absolute()
    edited = module.read_text().replace("pay * 1", "pay * 2.0")
    display = "morlrun.cli.progress.ProgressDisplay.started"
    monkeypatch.setattr(display, lambda *_: module.write_text(edited))
    errors = cli(f"-m {line} own_process=true threads=2 mode=turns,drawn out=o", status=2).stderr
    assert "priced.py or code that it uses changed" in errors
    assert not any(Path("o").rglob("seed-*.json"))


def zero_the_end(path):
    path.write_bytes(path.read_bytes()[:-32] + bytes(32))


DAMAGE = {
    "zeroed": ("safetensors", zero_the_end),
    "cut": ("safetensors", lambda path: path.write_bytes(path.read_bytes()[:20])),
    "deleted": ("safetensors", Path.unlink),
    "record": ("json", zero_the_end),
}


@pytest.mark.parametrize(("suffix", "damage"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_seed_is_refused_and_trained_again(cli, suffix, damage):
    cli(f"{TOY} out=o")
    results = Path("o/results.csv").read_bytes()
    (path,) = Path("o").rglob(f"seed-1-*.{suffix}")
    damage(path)
    assert path.name in cli("eval o out=e", status=2).stderr
    assert "1 to run, 1 already stored" in cli(f"{TOY} out=o").stderr
    cli("eval o out=e")
    assert Path("o/results.csv").read_bytes() == results and welfares("e") == [4, 4]


def test_resuming_keeps_the_scores_of_other_seeds_whose_policy_was_deleted(cli):
    cli(f"{TOY} out=o")
    next(Path("o").rglob("seed-1-*.safetensors")).unlink()
    cli("algo=toy env=pair seeds=1 out=o")
    cli("report o")
    assert welfares("o") == [4, 4]


@pytest.mark.slow
def test_a_damaged_checkpoint_is_not_resumed_from(cli, monkeypatch):
    def stop_after_a_checkpoint(_):
        if any(Path("o").rglob("*.checkpoint")):
            raise KeyboardInterrupt

    line = "algo=toy env=pair mode=drawn seeds=1 rounds=3 horizon=40 checkpoint_seconds=0"
    cli(f"{line} out=unbroken")
    with monkeypatch.context() as stopping:
        stopping.setattr("toys.sleep", stop_after_a_checkpoint)
        cli(f"{line} out=o", status=130)
    zero_the_end(next(Path("o").rglob("*.checkpoint")))
    cli(f"{line} out=o")
    assert Path("o/results.csv").read_bytes() == Path("unbroken/results.csv").read_bytes()


def test_an_outdated_run_is_left_out_of_eval(cli, priced, write):
    cli(f"{priced()} out=o")
    write("3", "data/pay")
    cli("-cd mine algo=toy env=priced seeds=1 out=o")
    assert "is left out: the inputs" in cli("-cd mine eval o out=e").stderr
    assert welfares("e") == [12]
    assert morlrun.load_policy("o", config_dir="mine").task.reward_scale[0] == 3


def test_a_run_loads_without_its_csv_and_survives_damage_to_its_model(cli, write):
    task = write(TASK.format(1), "task.csv")
    cli("algo=toy env=momdp path=task.csv gamma=1 horizon=4 seeds=1 out=o")
    task.write_text(TASK.format(9))
    cli("eval o out=edited")
    assert "changed since it was trained" in cli("eval o path=task.csv", status=2).stderr
    task.unlink()
    cli("eval edited out=deleted")
    task.write_text(TASK.format(1))
    zero_the_end(next(Path("o").rglob("model-*")))
    cli("eval o out=damaged")
    assert welfares("edited") == welfares("deleted") == welfares("damaged") == [2]


@pytest.mark.slow
def test_seeds_from_a_cpu_and_a_gpu_do_not_merge(monkeypatch):
    def run(device, has_gpu):
        monkeypatch.setattr("torch.cuda.is_available", lambda: has_gpu)
        return jobs(f"algo=maca env=rg device={device}")[0].run

    assert run("auto", False) == run("cpu", True) != run("auto", True) == run("cuda:1", True)


@pytest.mark.slow
def test_only_code_that_shapes_a_result_retrains(tmp_path):
    package = Path(morlrun.__file__).parent
    shutil.copytree(package, tmp_path / "morlrun")
    shutil.copytree(package.with_name("conf"), tmp_path / "morlrun" / "conf")

    def run_after_editing(name):
        with (tmp_path / "morlrun" / name).open("a") as file:
            file.write("EDITED = True\n")
        return subprocess.check_output([sys.executable, "-c", PRINT_RUN], cwd=tmp_path)

    first = run_after_editing("errors.py")
    assert run_after_editing("cli/arguments.py") == run_after_editing("report/plots.py") == first
    assert run_after_editing("protocols/rollouts.py") != first
