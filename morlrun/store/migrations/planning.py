"""Migrations of the planners.

Format 1 zipped a policy's arrays into one, and kept only the weights of a plan's base policies.
They are solved again here. Every number below is format 1's, and must never change.
"""

import io
import math
from typing import TYPE_CHECKING

import numpy as np

from morlrun.arrays import AnyArray, NamedArrays, prefixed
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.store.migrations.base import Migration

if TYPE_CHECKING:
    from morlrun.algos.planning.base_policies import Precision


def _unzipped(packed: AnyArray) -> NamedArrays:
    with np.load(io.BytesIO(packed.tobytes()), allow_pickle=False) as archive:
        return dict(archive)


def _precision(task: TabularTask) -> "Precision":
    from morlrun.algos.planning.base_policies import Precision
    from morlrun.dp.stationary import Convergence

    width, steps = len(task.objectives), task.horizon
    most = max(2 * width + 4, min(10 * width + 10, 16_000_000 // (task.n_states * width)))
    sweep = task.n_states + int(task.mask.sum()) + len(task.transitions.reward)
    budget, evaluation = 6e9 / most, sweep * width // 3 + 1
    stationary = (
        steps > 1000
        or steps * task.n_states * width * most > 16_000_000
        or steps * (sweep + evaluation) > budget
    )
    if task.gamma < 1:
        steps = min(steps, math.ceil(math.log(1e-2) / math.log(task.gamma)))
    if not task.deterministic:
        steps = 2 * int(1 + min(steps, budget / 4 / evaluation) // 2)
    convergence = Convergence(0.25, 1e-7, 1e-3, 8, 32)
    return Precision(stationary, min(budget / 2, 2000 * sweep), steps, convergence)


def _setpoint(old: NamedArrays, task: TabularTask) -> NamedArrays:
    from morlrun.discounting import discounted_steps

    scale = task.reward_scale
    earned = (old["returns"] - task.shift) / scale
    size = np.maximum(np.abs(earned), 0.1 * max(np.abs(earned).mean(), 1e-6))
    worth = np.maximum(np.nan_to_num(old["prices"] * scale), 0) * size
    return {
        "scale": scale,
        "region": np.zeros(task.n_states, np.int32),
        "goal": old["returns"][None] / scale,
        "pace": earned[None] / discounted_steps(task.gamma, task.horizon),
        "size": size[None],
        "prices": np.maximum(worth / (worth.max() or 1.0), 1e-2)[None] / size,
        "shares": old["shares"][None].astype(np.float32),
    }


def _plan(arrays: NamedArrays, task: Task) -> NamedArrays:
    from morlrun.algos.planning.base_policies import policies_of

    assert isinstance(task, TabularTask)
    old = _unzipped(arrays["npz"])
    policies = policies_of(task, old["weights"], _precision(task), lambda: None)
    kind, names = "table", ["cell", "first", "keys", "actions"]
    if "starts" in old:
        kind, names = "open_loop", ["starts", "actions"]
    return {
        **prefixed("policies", policies._asdict()),
        **prefixed("setpoint", _setpoint(old, task)),
        **prefixed(kind, {name: old[name] for name in names}),
        "gains": old["manner"],
    }


def _explore_plan(arrays: NamedArrays, task: Task) -> NamedArrays:
    from morlrun.envs.count_model import CountedTask, CountModel, spec_of

    old, counts = _unzipped(arrays["npz"]), CountModel(spec_of(task))
    counts.restore(old)
    return {
        "observations": old["observations"],
        **prefixed("counts", counts.arrays()),
        **prefixed("plan", _plan({"npz": arrays["plan"]}, CountedTask(counts))),
    }


FROM_1: dict[str, Migration] = {
    "morlrun.algos.planning.plan.Plan": Migration(arrays=_plan),
    "morlrun.algos.planning.explore_plan.ExplorePlan": Migration(arrays=_explore_plan),
    "morlrun.algos.planning.ravi.Ravi": Migration(arrays=lambda old, _: _unzipped(old["npz"])),
}
