"""Every algorithm on every environment: it repeats and reloads, or is refused before training."""

import pytest

from morlrun.config.catalog import Catalog
from morlrun.config.job_list import make_job_list
from morlrun.config.stored import stored_job_list
from morlrun.errors import NotApplicableError
from morlrun.runner.execute import execute
from morlrun.runner.listener import ProgressListener
from morlrun.store.run_folder import TrialKey

CATALOG = Catalog()
ALGORITHMS = CATALOG.classes("algo")
SMALL_TASKS = {
    "ftn": "depth=3 picks=2",
    "generated": "horizon=4",
    "gym": "id=fishwood-v0 horizon=8",
    "log": "horizon=4",
    "momdp": "horizon=4",
    "recsys": "users=80 items=120 activity=50",
    "recsys_stream": "dataset.users=80 items=120 activity=50 env.users=6 n_groups=3",
    "rg": "horizon=24",
    "species": "horizon=12",
    "taxi": "horizon=12 gamma=1",
}
SHORT_TRAINING = {"episodes": 20, "epochs": 2, "epoch_steps": 64, "updates": 2, "steps": 300}
SHORT_TRAINING |= {"candidates": 3, "atoms": 3}
RECOMMENDERS = {"greedy", "mf", "mf_rerank", "oracle", "popular"}
NEED_A_MODEL = {"plan", "ravi"}
NEED_FINITE_STATES = NEED_A_MODEL | {"explore_plan", "linear_q", "mixture", "nsw_q"}


def fits(algo, env):
    if env.startswith("recsys"):
        return algo not in NEED_FINITE_STATES
    if env == "species":
        return algo not in NEED_FINITE_STATES | RECOMMENDERS
    return algo not in RECOMMENDERS and not (env == "gym" and algo in NEED_A_MODEL)


def outcome_of(job_list):
    outcome = execute(job_list, ProgressListener())
    assert not outcome.failures
    ((result,),) = [run.results for run in outcome.runs]
    assert not result.passes_bound
    key = TrialKey(0, 0)
    policy = outcome.runs[0].folders[key].policy(key, job_list.jobs[0].build_task(key))
    return result.columns, result.env_steps, {name: a.tobytes() for name, a in policy.items()}


@pytest.mark.parametrize("env", CATALOG.options("env"))
@pytest.mark.parametrize("algo", CATALOG.options("algo"))
def test_pair(algo, env, tmp_path):
    short = [
        f"algo.{k}={v}" for k, v in SHORT_TRAINING.items() if k in ALGORITHMS[algo].model_fields
    ]
    line = [f"algo={algo}", f"env={env}", *SMALL_TASKS[env].split(), *short, "seeds=1"]
    line += ["protocol.episodes=6"]

    def train(name):
        return outcome_of(make_job_list(CATALOG, [*line, f"out={tmp_path / name}"], multirun=False))

    if not fits(algo, env):
        with pytest.raises(NotApplicableError, match=r"These fit: .*maca"):
            train("refused")
        assert not any(tmp_path.iterdir())
        return
    first = train("first")
    assert train("second") == first
    reloaded = stored_job_list(CATALOG, [tmp_path / "first"], [f"out={tmp_path / 'reloaded'}"])
    assert outcome_of(reloaded) == first
