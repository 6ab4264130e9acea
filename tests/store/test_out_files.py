"""No command replaces or removes a file that morlrun did not write."""

import errno
import fcntl
import os
import shutil
from pathlib import Path

import pytest

from morlrun import UserError
from morlrun.store.out_files import replace_report, write_files
from tests.conftest import read_rows

TOY = "algo=toy env=pair seeds=1"
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (TOY, "table.csv"),
        (TOY, "results.csv"),
        (TOY, "table.tex"),
        (TOY, "report.html"),
        (TOY, "welfare.png"),
        ("experiment=turns", "trade_off.png"),
        ("experiment=turns", "experiment-turns.json"),
    ],
)
def test_a_users_file_is_named_before_training(cli, write, line, name):
    mine = write("mine", name)
    assert name in cli(f"{line} out=.", status=2).stderr
    assert mine.read_text() == "mine" and not Path("runs").exists()


def test_an_edited_file_is_the_users(cli, no_figures):
    cli(f"{TOY} out=o")
    Path("o/table.md").write_text("my notes")
    for line in (f"{TOY} out=o", "report o", "eval o out=o"):
        assert "table.md" in cli(line, status=2).stderr
    assert Path("o/table.md").read_text() == "my notes"


def test_render_spares_a_users_gif(cli, no_figures):
    cli("algo=random depth=2 picks=1 seeds=1 out=o")
    gif = Path(cli("render o").stdout.strip())
    cli("render o")
    gif.write_text("mine")
    assert gif.name in cli("render o", status=2).stderr
    assert gif.read_text() == "mine"


def test_only_our_outdated_figures_are_removed(tmp_path):
    replace_report(tmp_path, {"old.png": "1", "edited.png": "2"})
    write_files(tmp_path, {"front.png": "3"})
    (tmp_path / "edited.png").write_text("mine")
    replace_report(tmp_path, {"new.png": "4"})
    assert {path.stem for path in tmp_path.glob("*.png")} == {"edited", "front", "new"}


def test_a_link_is_never_replaced_and_nothing_else_is_written(tmp_path):
    (tmp_path / "b.csv").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UserError, match=r"b\.csv"):
        write_files(tmp_path, {"a.csv": "1", "b.csv": "2"})
    assert [path.name for path in tmp_path.iterdir()] == ["b.csv"]


def test_another_programs_records_are_passed_over(cli, write, no_figures):
    write('{"status": "COMPLETED"}', "runs/1/run.json")
    write("[1, 2]", "experiment-notes.json")
    assert "Other runs" not in cli(f"{TOY} out=.").stdout
    cli("report .")


@pytest.mark.parametrize("line", ["report old", f"{TOY} out=old"])
def test_a_folder_of_the_first_release_is_written_in_place(cli, no_figures, line):
    shutil.copytree(FORMAT_1, "old")
    Path("old/.report").write_text("results.csv")
    cli(line)
    cli(line)
    assert read_rows("old/results.csv")


def test_a_table_edited_after_the_first_release_wrote_it_is_kept(cli):
    shutil.copytree(FORMAT_1, "old")
    Path("old/.report").write_text("results.csv")
    os.utime("old/.report", (0, 0))
    assert "results.csv" in cli("report old", status=2).stderr


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_its_report(cli, monkeypatch, no_figures, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    for _ in range(2):
        cli(f"{TOY} out=o")
    assert len(read_rows("o/results.csv")) == 1
