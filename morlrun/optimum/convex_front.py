"""The convex front of mean returns, within a proven error, by optimistic linear support.

The best weighted sum is convex in the weights, and that of the known points is piecewise linear.
So their difference is largest at a corner, where pieces meet, and only corners need solving.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection, QhullError

from morlrun.arrays import FloatArray, IntArray
from morlrun.dp.induction import Tick
from morlrun.dp.linear import LinearSolver
from morlrun.envs.model import TabularTask
from morlrun.optimum.pareto_front import undominated

WORK_BUDGET = 10_000_000_000
"""Arithmetic steps, after which the error so far is reported."""

_WORK_OF_A_CALL = 100_000
_MOST_CORNERS = 200_000
_MOST_OBJECTIVES_FOR_CORNERS = 10
_DRAWN_WEIGHTS = 500
_NUDGE = 1e-4
_DECIMALS = 10
_ROUNDING = 1e-9


class ConvexFront(NamedTuple):
    points: FloatArray  # [points, objectives]
    error: float
    """Some mixture of the points comes this near to any policy's mean return in every objective,
    as a share of that objective's range.
    """


def convex_front(
    task: TabularTask, tolerance: float, tick: Tick, budget: int = WORK_BUDGET
) -> ConvexFront:
    """Points are added until the error is within `tolerance`, or `budget` is spent."""
    solver, scale, width = LinearSolver(task, tick), task.reward_scale, len(task.objectives)

    def solve(weights: FloatArray) -> tuple[float, FloatArray]:
        solver.model.work += _WORK_OF_A_CALL
        return solver.solve(weights)

    # A little weight on the others keeps an objective's best point from being dominated.
    leaning = np.vstack([np.eye(width) + _NUDGE, np.ones(width)])
    found = np.array([solve(weights / scale)[1] for weights in leaning])
    low, span = found.min(axis=0), np.ptp(found, axis=0)
    span = np.where(span > _ROUNDING * scale, span, scale)

    cost = solver.model.work / len(leaning)

    def affordable() -> int:
        return max(0, int((budget - solver.model.work) / cost))

    def scaled(weights: FloatArray) -> FloatArray:
        """The ceiling and then the point, with each objective's range running from 0 to 1."""
        ceiling, point = solve(weights / span)
        return np.append(ceiling - weights @ (low / span), (point - low) / span)

    points = _distinct((found - low) / span)
    if 1 < width <= _MOST_OBJECTIVES_FOR_CORNERS:
        points, error = _refine(points, scaled, tolerance, affordable)
    else:
        drawn = np.random.default_rng(0).dirichlet(np.ones(width), _DRAWN_WEIGHTS)
        more = [scaled(weights)[1:] for weights in drawn[: affordable() * (width > 1)]]
        points, error = _distinct(np.vstack([points, *more])), np.inf
    if error > tolerance:
        ideal = np.array([scaled(weights)[0] for weights in np.eye(width)])
        error = min(error, _distance(points, ideal))
    return ConvexFront(low + span * points, error if error > _ROUNDING else 0.0)


def _refine(
    points: FloatArray,
    scaled: Callable[[FloatArray], FloatArray],
    tolerance: float,
    affordable: Callable[[], int],
) -> tuple[FloatArray, float]:
    """Each round solves every new corner, which proves an error, and adds the best it finds."""
    solved: dict[bytes, FloatArray] = {}
    error, growth = np.inf, 2 ** (points.shape[1] / 2)
    while True:
        corners, supporting = _corners(points)
        points = points[supporting]
        keys = [corner.tobytes() for corner in corners.round(_DECIMALS)]
        if len(set(keys) - solved.keys()) > affordable():
            return points, error
        for key, corner in zip(keys, corners, strict=True):
            if key not in solved:
                solved[key] = scaled(corner)
        answers = np.array([solved[key] for key in keys])
        known = np.max([corners @ point for point in points], axis=0)
        error = min(error, float((answers[:, 0] - known).max()))
        gain = (answers[:, 1:] * corners).sum(axis=1) - known
        order = np.argsort(-gain, kind="stable")
        better = _distinct(answers[order[gain[order] > max(tolerance / 2, _ROUNDING)], 1:])
        if error <= tolerance or not len(better):
            return points, error
        # Corners multiply quickly in many objectives, so the points at most double in a round.
        points = _distinct(np.vstack([points, better[: len(points)]]))
        if len(corners) * growth > _MOST_CORNERS:
            return points, error


def _distinct(points: FloatArray) -> FloatArray:
    return points[undominated(points.round(_DECIMALS))] if len(points) else points


def _corners(points: FloatArray) -> tuple[FloatArray, IntArray]:
    """The corner weights `[corners, objectives]`, and the points that some weights prefer.

    They are the vertices and faces of {(w, v): w on the simplex, w . point <= v <= lid}, written
    without the last weight.
    """
    count, width = points.shape
    lid, free = points.max() + 2, width - 1
    under = np.column_stack([points[:, :-1] - points[:, -1:], -np.ones(count), points[:, -1]])
    sides = np.zeros((width + 1, width + 1))
    sides[:free, :free] = -np.eye(free)
    sides[free, :free], sides[free, width] = 1, -1
    sides[width, free:] = 1, -lid
    faces, inside = np.vstack([under, sides]), np.append(np.full(free, 1 / width), lid - 1)
    try:
        shape = HalfspaceIntersection(faces, inside)
    except QhullError:  # Nearly coincident faces, which a joggle parts.
        shape = HalfspaceIntersection(faces, inside, qhull_options="QJ")
    vertices = shape.intersections[shape.intersections[:, -1] < lid - 1, :-1]
    corners = np.column_stack([vertices, 1 - vertices.sum(axis=1)]).clip(0)
    used = np.unique(np.concatenate(shape.dual_facets))
    return corners, used[used < count]


def _distance(points: FloatArray, ideal: FloatArray) -> float:
    """The least by which a mixture of the points misses `ideal` in its worst objective."""
    count, width = points.shape
    result = linprog(
        np.append(np.zeros(count), 1),
        A_ub=np.column_stack([-points.T, -np.ones(width)]),
        b_ub=-ideal,
        A_eq=[np.append(np.ones(count), 0)],
        b_eq=1,
    )
    return float(result.fun)
