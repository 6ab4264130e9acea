"""Editing a user's code, or a module that it uses, gives a new run."""

import subprocess
import sys

import pytest

from tests.conftest import read_rows

FILES = {
    "rates.py": "RATE = 1.0",
    "own_welfare.py": """
from morlrun.welfare.builtin import Nash
from rates import RATE

class Mine(Nash):
    pass
""",
    "own_gym.py": """
import gymnasium
import numpy as np
from rates import RATE

class Coin(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, np.full(2, action * RATE), True, False, {}

gymnasium.register("Coin-v0", entry_point=Coin)
""",
}
PRINT_RUN = """
import sys
from morlrun.config.catalog import Catalog
from morlrun.config.job_list import make_job_list
print(make_job_list(Catalog(), sys.argv[1:], False).jobs[0].run)
"""


@pytest.fixture
def python(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda *words: subprocess.check_output([sys.executable, "-B", *words], cwd=tmp_path)


@pytest.mark.parametrize(
    "line", ["welfare._target_=own_welfare.Mine", "env=gym id=own_gym:Coin-v0"]
)
def test_changed_code_gives_a_new_run(python, tmp_path, line):
    before, again = (python("-c", PRINT_RUN, *line.split()) for _ in range(2))
    (tmp_path / "rates.py").write_text("RATE = 2.0")
    assert before == again != python("-c", PRINT_RUN, *line.split())


@pytest.mark.slow
def test_an_environment_typed_into_a_notebook_reaches_worker_processes(python, tmp_path):
    run = "morlrun.run(algo='maca', env='gym', id='Coin-v0', epochs=5, seeds=2, threads=2, out='o')"
    python("-c", f"{FILES['own_gym.py']}\nimport morlrun\n{run}")
    assert [row["welfare"] for row in read_rows(tmp_path / "o/results.csv")] == ["1.0", "1.0"]
