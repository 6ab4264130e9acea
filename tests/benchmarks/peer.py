"""morl-baselines and Stable-Baselines3, in a virtual environment of their own.

Set MORLRUN_PEER_VENV to a folder to keep that environment from one run to the next.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

_CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"
_PEERS = ["morl-baselines", "stable-baselines3", "gymnasium[mujoco]"]
_QUIET = {"WANDB_MODE": "disabled", "OMP_NUM_THREADS": "1", "SDL_VIDEODRIVER": "dummy"}


def install(venv):
    """Create the environment unless it is complete, and return its Python."""
    python, installed = venv / "bin" / "python", venv / ".installed"
    if not (installed.exists() and installed.read_text() == str(_PEERS)):
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, "--constraint", _CONSTRAINTS, *_PEERS], check=True)
        installed.write_text(str(_PEERS))
    return python


@pytest.fixture(scope="session")
def peer(tmp_path_factory):
    """`peer(script, *arguments)` runs a script there, and returns the JSON of its last line."""
    folder = tmp_path_factory.getbasetemp()
    python = install(Path(os.environ.get("MORLRUN_PEER_VENV", folder / "peer")).absolute())

    def run(script, *arguments):
        command = [python, script, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | _QUIET, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run
