"""A folder that is sent tells nothing of the sender's machine, and runs nothing on arrival."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import morlrun
from morlrun.files import without_folders
from tests.conftest import PLUGINS, read_rows
from tests.runner.test_stale import TASK

pytestmark = pytest.mark.usefixtures("no_figures")

ALGORITHMS = Path(__file__).parents[1] / "fixtures" / "format_1_algorithms"
LOG = "algo=popular env=recsys dataset=csv seeds=1"
LEAVES_A_MARK = "open('imported', 'w').close()"


def files_naming(folder, *places):
    places = [str(place).encode() for place in (*places, sys.prefix, PLUGINS.parents[2])]
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return [path.name for path in files if any(place in path.read_bytes() for place in places)]


@pytest.fixture
def private(tmp_path_factory):
    """A folder outside the current one, with a log in it."""
    folder = tmp_path_factory.mktemp("elsewhere") / "secret client"
    folder.mkdir()
    shutil.copy(ALGORITHMS / "ratings.csv", folder)
    return folder


def test_a_run_holds_no_folder_and_still_finds_its_input(cli, private, tmp_path):
    cli(f"{LOG} out={tmp_path}/o", f"dataset.path={private}/ratings.csv")
    cli("eval o out=e")
    cli("eval e out=again")
    assert morlrun.load_policy("o").environment.dataset.path == private / "ratings.csv"
    assert files_naming(".", tmp_path, "secret") == []
    assert "ratings.csv" in Path("o/table.md").read_text()


@pytest.mark.slow
def test_a_receiver_gives_the_input_or_puts_it_beside_the_run(cli, private, monkeypatch, tmp_path):
    cli(f"{LOG} out=o", f"dataset.path={private}/ratings.csv")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    assert "dataset.path=PATH" in cli("eval o out=e", status=2).stderr
    cli("eval o out=e", f"dataset.path={private}/ratings.csv")
    shutil.move(private / "ratings.csv", "o")
    cli("eval o out=beside")
    assert read_rows("beside/results.csv")[0]["welfare"] == read_rows("o/results.csv")[0]["welfare"]


def test_files_of_one_name_are_told_apart(cli, write):
    for name, pay in (("a", 1), ("b", 2)):
        write(TASK.format(pay), f"{name}/task.csv")
    cli("-m algo=random env=momdp path=a/task.csv,b/task.csv seeds=1 out=o")
    assert [row["path"] for row in read_rows("o/results.csv")] == ["a/task.csv", "b/task.csv"]


@pytest.mark.slow
def test_failures_and_experiments_hold_no_folder(cli, private, write, tmp_path, monkeypatch):
    monkeypatch.setenv("MORLRUN_DATA", str(private))
    runs = [
        {"label": "Own", "with": f'{LOG} "dataset.path={private}/ratings.csv"'},
        {"label": "Absent", "with": "algo=popular env=recsys dataset=ml_1m"},
        {"label": "Unfit", "with": "algo=plan env=recsys dataset=csv 'dataset.path={log}'"},
        {"label": "Broken", "with": "algo=toy env=pair mode=raises seeds=1"},
    ]
    layout = {"title": "t", "parameters": {"log": f"{private}/ratings.csv"}, "runs": runs}
    write(json.dumps(layout), "mine/experiment/own.yaml")
    cli("-cd mine experiment=own out=o", status=1)
    assert 'File "toys.py"' in next(Path("o").rglob("*.failure.txt")).read_text()
    assert files_naming("o", tmp_path, private.parent.name) == []


def test_a_report_on_the_first_release_holds_no_folder(cli):
    cli("report", ALGORITHMS / "mf_csv", "out=o")
    assert files_naming("o", "/data/") == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot read /home/ann/logs/a.csv: no", "cannot read a.csv: no"),
        (r"path=C:\Users\ann\a.csv", "path=a.csv"),
        ("from https://host/files/a/b.zip, 1/2 and/or a/b/c/d", None),
        ("steps / second, <b>x</b>", None),
    ],
)
def test_only_absolute_paths_are_shortened(text, shown):
    assert without_folders(text) == (shown or text)


@pytest.fixture
def received(cli, write):
    """Puts other values in a run's record, and the module `theirs` where it could be imported."""
    cli("algo=random depth=2 picks=1 seeds=1 out=o")
    (path,) = Path("o").rglob("run.json")
    write(LEAVES_A_MARK, "theirs.py")

    def received(group, component):
        record = json.loads(path.read_text())
        (record if group == "trained_welfare" else record["components"])[group] = component
        path.write_text(json.dumps(record))

    return received


THEIRS = {"option": "x", "target": "theirs.Thing", "settings": {}}


@pytest.mark.parametrize("group", ["env", "algo", "welfare", "protocol", "trained_welfare"])
def test_a_stored_run_never_chooses_an_import(cli, received, group):
    received(group, THEIRS)
    for command in ("eval o", "render o"):
        assert "would import theirs" in cli(command, status=2).stderr
    with pytest.raises(morlrun.UserError, match="would import theirs"):
        morlrun.load_policy("o")
    assert not Path("imported").exists()


def test_a_gymnasium_id_is_imported_only_once_the_user_names_it(cli, received):
    (record,) = (ALGORITHMS / "nsw_q_gym").rglob("run.json")
    env = json.loads(record.read_text())["components"]["env"]
    received("env", env | {"settings": env["settings"] | {"id": "theirs:Thing-v0"}})
    assert "env.id=theirs:Thing-v0" in cli("eval o", status=2).stderr
    assert not Path("imported").exists()
    cli("eval o id=theirs:Thing-v0", status=2)
    assert Path("imported").exists()


def test_a_stored_run_never_chooses_a_download(cli, received):
    settings = {"path": None, "url": "https://data.invalid/a.zip", "sha256": "0" * 64}
    target = "morlrun.datasets.movielens.MovieLens100K"
    received("dataset", {"option": "ml_100k", "target": target, "settings": settings})
    assert "would download https://data.invalid" in cli("eval o", status=2).stderr


def test_a_class_that_the_user_names_is_imported(cli, write, forget_modules):
    write("from morlrun.welfare.builtin import Nash\nclass Own(Nash): pass", "own.py")
    cli("algo=toy env=pair seeds=1 welfare._target_=own.Own out=o")
    forget_modules()
    assert "welfare._target_=own.Own" in cli("eval o out=e", status=2).stderr
    cli("eval o welfare._target_=own.Own out=e")


@pytest.mark.slow
def test_python_dash_m_imports_nothing_from_a_received_folder(received, write):
    received("algo", THEIRS)
    for name in ("yaml", "numpy"):
        write(LEAVES_A_MARK, f"{name}.py")
    ended = subprocess.run([sys.executable, "-m", "morlrun", "eval", "."], capture_output=True)
    assert ended.returncode == 2 and not Path("imported").exists()
