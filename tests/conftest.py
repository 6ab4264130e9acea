import csv
import importlib
import os
import secrets
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from morlrun.limits import SINGLE_THREADED

PLUGINS = Path(__file__).parent / "fixtures" / "plugins"

os.environ.update(SINGLE_THREADED, MORLRUN_OFFLINE="1")


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path_factory, monkeypatch):
    """Where input files lay is remembered for each test apart, and not in the user's folder."""
    folder = tmp_path_factory.getbasetemp() / "state" / secrets.token_hex(8)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


def read_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def start_morlrun(*arguments, **options):
    """The real command in its own process group, with the toy plug-ins."""
    command = [sys.executable, "-m", "morlrun", "-cd", str(PLUGINS), *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **streams, **options)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a tiny command's time."""
    monkeypatch.setattr("morlrun.report.sections.draw", lambda layout, rows: None)


@pytest.fixture
def forget_modules(tmp_path):
    """Call it to have a test's own modules imported afresh, as a new process would."""

    def forget():
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]
        importlib.invalidate_caches()

    yield forget
    forget()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, forget_modules):
    """The command line inside this process, in an empty folder, with the toy plug-ins."""
    from morlrun.cli.main import run_command

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(line, *more, status=0):
        ended = Finished(
            run_command(["-cd", str(PLUGINS), *line.split(), *map(str, more)]), *capsys.readouterr()
        )
        assert ended.status == status, ended.stdout + ended.stderr
        return ended

    return call


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
