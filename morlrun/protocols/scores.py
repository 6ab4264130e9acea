"""Sampled returns, turned into result columns and held against the bound."""

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.envs.base import Task
from morlrun.envs.model import TabularTask
from morlrun.errors import DivergedError
from morlrun.optimum.bound import Bound
from morlrun.protocols.base import Evaluation
from morlrun.welfare.base import Welfare

STANDARD_ERRORS = 5
RELATIVE_TOLERANCE = 1e-9


def result_columns(
    task: Task, welfare: Welfare, evaluation: Evaluation, bound: Bound | None
) -> dict[str, float | bool | None]:
    mean_return = evaluation.returns.mean(axis=0)
    score = float(welfare.value(evaluation.returns).mean())
    if not np.isfinite([score, *mean_return]).all():
        raise DivergedError(f"the welfare is {score} at a mean return of {mean_return.tolist()}")
    estimates = evaluation.estimates(welfare) if evaluation.estimates else {}
    return {
        "welfare": score,
        "welfare_of_mean": float(welfare.value(mean_return)),
        "bound": float(bound.value) if bound else None,
        "bound_exact": bool(bound.exact) if bound else None,
        "share_of_bound": score / float(bound.value)
        if bound and bound.value > 0 <= score
        else None,
        **{f"return_{o}": float(r) for o, r in zip(task.objectives, mean_return, strict=True)},
        **{
            name: float(value) if value is not None and np.isfinite(value) else None
            for name, value in (evaluation.metrics | estimates).items()
        },
    }


def passes_bound(task: Task, scores: FloatArray, bound: Bound | None) -> bool:
    """Whether episode scores `[episodes]` beat the bound by more than sampling can explain."""
    if bound is None:
        return False
    count, mean = len(scores), float(scores.mean())
    size = max(abs(mean), abs(bound.value))
    error = float(scores.std(ddof=1)) / count**0.5 if count > 1 else 0.0
    if not (isinstance(task, TabularTask) and task.certain):
        # A sample can miss a rare outcome altogether, and then shows no spread.
        error = max(error, size / count)
    return mean - bound.value > STANDARD_ERRORS * error + RELATIVE_TOLERANCE * size
