"""The manual's files are written out and its commands run, outside the package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from tests.conftest import read_rows

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\s+)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Installing, real data, and the long experiments, which `make reproduce` runs.
NOT_QUICK = re.compile(
    r"^(git|cd|make|pip|python|\.|source|export) |ml_|kiva|dataset\.path"
    r"|experiment=(taxi|rg|recsys|leaderboard)"
)


def squeezed(text):
    return " ".join(text.split())


def follow(page, folder):
    """A `text` block straight after commands states lines that they must print."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = None
    for name, language, text in BLOCK.findall(page.read_text("utf-8")):
        commands = []
        if name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
        elif language == "python":
            commands = [[sys.executable, "-c", text]]
        elif language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
            commands = [["bash", "-c", line] for line in lines if not NOT_QUICK.search(line)]
        elif language == "text" and printed is not None:
            for line in text.splitlines():
                assert squeezed(line) in squeezed(printed), f"{line}\nis not in\n{printed}"
        printed = "" if commands else None
        for command in commands:
            done = subprocess.run(
                command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
            printed += done.stdout


def test_a_stated_result_that_is_not_printed_fails(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```sh\necho 8.000\n```\n\n```text\n9.000\n```\n")
    with pytest.raises(AssertionError, match="is not in"):
        follow(page, tmp_path)


WITH_COMMANDS = [p for p in PAGES if re.search("```(sh|python)", p.read_text("utf-8"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in WITH_COMMANDS if p.stem != "extending"], ids=lambda p: p.stem
)
def test_the_commands_of_a_page_work(page, tmp_path):
    follow(page, tmp_path)


@pytest.mark.slow
def test_the_three_extensions_give_the_worked_answers(tmp_path):
    follow(ROOT / "docs" / "extending.md", tmp_path)

    def scores(name, algo):
        rows = read_rows(tmp_path / "outputs" / name / "results.csv")
        return [float(row["welfare"]) for row in rows if row["algo"] == algo]

    assert scores("clinic", "plan") == approx([8] * 10)
    assert scores("needy", "needy") == [0] * 10
    assert scores("blend", "plan") == approx([6.1] * 10)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor and file.suffix == ".md":
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor
