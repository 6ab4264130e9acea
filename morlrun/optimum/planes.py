"""Planes that lie above a concave welfare. Every certificate is one of them."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.welfare.base import Welfare
from morlrun.welfare.kinds import EGALITARIAN, GINI, NASH, POWER_MEAN, USER, UTILITARIAN

_DIFFERENCE_STEP = 1e-7
_ROUNDING = 8 * np.finfo(np.float64).eps


class Plane(NamedTuple):
    """W(y) <= offset + weights . y. Any mixture of such planes is another."""

    offset: float
    weights: FloatArray


def is_polyhedral(welfare: Welfare) -> bool:
    """Whether the welfare is the least of finitely many planes, so that gradients mislead."""
    rule = welfare.compiled()
    return rule.kind in (UTILITARIAN, EGALITARIAN, GINI) or rule.p == -np.inf


def vanishes_with_any_objective(welfare: Welfare) -> bool:
    """Whether one return of 0 or less makes the welfare 0, so that W(y) <= max(0, plane)."""
    rule = welfare.compiled()
    return rule.kind in (NASH, POWER_MEAN) and rule.p <= 0


def tangent(welfare: Welfare, point: FloatArray, extent: FloatArray) -> Plane:
    """A plane that touches the welfare at `point` and holds wherever |y| <= `extent`.

    A user's welfare is known by its values alone. Each of its supergradients lies between the
    forward and the backward differences, so the plane takes their middle and is lifted by the
    most that this can be wrong: next to nothing where it is smooth, and a lot on a kink.
    """
    if welfare.compiled().kind != USER:
        return Plane(0.0, welfare.weights(point))
    steps = _DIFFERENCE_STEP * np.where(point != 0, np.abs(point), extent)
    ahead, behind = point + np.diag(steps), point - np.diag(steps)
    value = float(welfare.value(point))
    with np.errstate(invalid="ignore"):
        forward = (welfare.value(ahead) - value) / (ahead.diagonal() - point)
        backward = (value - welfare.value(behind)) / (point - behind.diagonal())
        weights = (forward + backward) / 2
        rounding = _ROUNDING * (abs(value) + np.abs(weights) @ np.abs(point)) / steps
        doubt = np.abs(backward - forward) / 2 + rounding
        return Plane(float(value - weights @ point + doubt @ (extent + np.abs(point))), weights)


def lopsided(
    welfare: Welfare, centre: FloatArray, shortfall: FloatArray, extent: FloatArray
) -> list[Plane]:
    """For each objective, the tangent where it alone is its `shortfall` below `centre`."""
    points = centre - np.diag(shortfall)
    if welfare.clips:
        points = np.maximum(points, 1e-3 * shortfall)
    return [tangent(welfare, point, extent) for point in points]
