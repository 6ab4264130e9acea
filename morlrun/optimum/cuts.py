"""Cuts: planes that lie above a concave welfare. Every bound is proven by one."""

from typing import NamedTuple

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.welfare.base import Welfare

_DIFFERENCE_STEP = 1e-7
_NEAREST_TO_ZERO = 1e-3
_ROUNDING = 8 * np.finfo(np.float64).eps


class Cut(NamedTuple):
    """W(y) <= offset + weights . y. Any mixture of cuts is another."""

    offset: float
    weights: FloatArray


def tangent(welfare: Welfare, point: FloatArray, extent: FloatArray) -> Cut:
    """A plane that touches the welfare at `point` and holds wherever |y| <= `extent`.

    A user's welfare is known by its values alone. Each of its supergradients lies between the
    forward and the backward differences, so the plane takes their middle and is lifted by the
    most that this can be wrong: next to nothing where it is smooth, and a lot on a kink.
    """
    if welfare.is_homogeneous:
        return Cut(0.0, welfare.gradient(point))
    steps = _DIFFERENCE_STEP * np.where(point != 0, np.abs(point), extent)
    ahead, behind = point + np.diag(steps), point - np.diag(steps)
    value = float(welfare.value(point))
    with np.errstate(invalid="ignore"):
        forward = (welfare.value(ahead) - value) / (ahead.diagonal() - point)
        backward = (value - welfare.value(behind)) / (point - behind.diagonal())
        weights = (forward + backward) / 2
        rounding = _ROUNDING * (abs(value) + np.abs(weights) @ np.abs(point)) / steps
        uncertainty = np.abs(backward - forward) / 2 + rounding
        return Cut(float(value - weights @ point + uncertainty @ (extent + np.abs(point))), weights)


def tangents_around(
    welfare: Welfare, centre: FloatArray, shortfall: FloatArray, extent: FloatArray
) -> list[Cut]:
    """For each objective, the tangent where it alone is its `shortfall` below `centre`."""
    points = centre - np.diag(shortfall)
    if welfare.clips:
        points = np.maximum(points, _NEAREST_TO_ZERO * shortfall)
    return [tangent(welfare, point, extent) for point in points]
