"""The exact value and a supergradient of every welfare function, compiled."""

import math

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.compiled import compiled
from morlrun.simd.calls import call_user_score
from morlrun.welfare.kinds import (
    EGALITARIAN,
    GINI,
    INTERIOR,
    NASH,
    POWER_MEAN,
    UTILITARIAN,
    CompiledWelfare,
)

_DIFFERENCE_STEP = 1e-6


@compiled()
def _geometric_mean(returns: FloatArray) -> float:
    product, logarithm = 1.0, 0.0
    for value in returns:
        if value <= 0:
            return 0.0
        if 1e-100 < value < 1e100 and 1e-200 < product < 1e200:
            product *= value
        else:
            logarithm += math.log(value)
    return float(product ** (1 / len(returns)) * math.exp(logarithm / len(returns)))


@compiled()
def _power_mean(returns: FloatArray, p: float) -> float:
    # Dividing by the dominant value keeps every power within [0, 1]; expm1 keeps tiny p exact.
    pivot = returns[0]
    for value in returns:
        pivot = max(pivot, value) if p > 0 else min(pivot, value)
    if pivot <= 0:
        return 0.0
    if p == -math.inf:
        return float(pivot)
    excess = 0.0
    for value in returns:
        excess += math.expm1(p * math.log(value / pivot)) if value > 0 else -1.0
    return float(pivot * math.exp(math.log1p(excess / len(returns)) / p))


@compiled()
def _gini_weight(returns: FloatArray, objective: int) -> float:
    weight = 1 / (2 - 2 * 0.5 ** len(returns))
    own = returns[objective]
    for other in range(len(returns)):
        if returns[other] < own or (returns[other] == own and other < objective):
            weight *= 0.5
    return weight


@compiled()
def welfare_value(rule: CompiledWelfare, returns: FloatArray) -> float:
    """The exact welfare of one contiguous float64 return `[objectives]`."""
    if rule.kind == NASH:
        return _geometric_mean(returns)
    if rule.kind == POWER_MEAN:
        return _power_mean(returns, rule.p)
    total = 0.0
    if rule.kind == UTILITARIAN:
        for value in returns:
            total += value
        return total / len(returns)
    if rule.kind == EGALITARIAN:
        lowest = returns[0]
        for value in returns:
            lowest = min(lowest, value)
        return float(lowest)
    if rule.kind == GINI:
        for objective in range(len(returns)):
            total += _gini_weight(returns, objective) * returns[objective]
        return total
    return float(call_user_score(rule.address, returns.ctypes.data, len(returns)))


@compiled()
def supergradient(rule: CompiledWelfare, returns: FloatArray, weights: FloatArray) -> None:
    """Write a supergradient at `returns` into `weights`.

    A built-in welfare is homogeneous, so W(y) <= weights . y for every y (for every y >= 0 where
    it clips). A user's welfare gets central differences, which hold only where it is smooth.
    """
    count = len(returns)
    largest = 0.0
    for value in returns:
        largest = max(largest, abs(value))
    largest = largest if largest > 0 else 1.0
    if rule.kind == UTILITARIAN:
        weights[:] = 1 / count
    elif rule.kind == EGALITARIAN or (rule.kind == POWER_MEAN and rule.p == -math.inf):
        weights[:] = 0.0
        weights[np.argmin(returns)] = 1.0
    elif rule.kind == GINI:
        for objective in range(count):
            weights[objective] = _gini_weight(returns, objective)
    elif rule.kind in (NASH, POWER_MEAN):
        for objective in range(count):
            weights[objective] = max(returns[objective], INTERIOR * largest)
        mean = welfare_value(rule, weights)
        for objective in range(count):
            weights[objective] = (mean / weights[objective]) ** (1 - rule.p) / count
    else:
        probe = returns.copy()
        for objective in range(count):
            step = _DIFFERENCE_STEP * max(abs(returns[objective]), _DIFFERENCE_STEP * largest)
            probe[objective] = returns[objective] + step
            above = welfare_value(rule, probe)
            probe[objective] = returns[objective] - step
            weights[objective] = (above - welfare_value(rule, probe)) / (2 * step)
            probe[objective] = returns[objective]


@compiled()
def value_of_rows(rule: CompiledWelfare, returns: FloatArray) -> FloatArray:
    """`welfare_value` of each row of `[rows, objectives]`."""
    values = np.empty(len(returns))
    for row in range(len(returns)):
        values[row] = welfare_value(rule, returns[row])
    return values


@compiled()
def gradient_of_rows(rule: CompiledWelfare, returns: FloatArray) -> FloatArray:
    """`supergradient` of each row of `[rows, objectives]`."""
    weights = np.empty_like(returns)
    for row in range(len(returns)):
        supergradient(rule, returns[row], weights[row])
    return weights
