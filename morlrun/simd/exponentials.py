"""Powers of two and their logarithms, in eight lanes at once and good to about 1e-14."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from morlrun.simd.f64x8 import F64X8, VECTOR, WIDTH, call_llvm, select

_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_WIDEST_EXPONENT = 1000.0
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # adding it leaves the nearest integer in the lowest bits
_ROOT_OF_A_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))

# Taylor's series of 2^x, and the series of log2((1 + s) / (1 - s)) / s in s^2.
_EXP2_SERIES = [math.log(2) ** power / math.factorial(power) for power in range(12)]
_LOG2_SERIES = [2 / math.log(2) / (2 * power + 1) for power in range(8)]


def _floats(value: float) -> Any:
    return VECTOR([value] * WIDTH)


def _bits(value: int) -> Any:
    return _BITS([value] * WIDTH)


def _polynomial(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    """Estrin's scheme, whose products do not wait for each other as Horner's do."""
    terms = [_floats(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        odd_one = terms[len(terms) // 2 * 2 :]
        terms = [call_llvm(builder, "fmuladd", high, x, low) for low, high in pairs] + odd_one
        x = builder.fmul(x, x)
    return terms[0]


@intrinsic  # type: ignore[untyped-decorator]
def exp2(_: Any, lanes: Any) -> Any:
    """2 to each power. Powers beyond 1000 either way count as 1000."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        power = select(builder, ">", arguments[0], _floats(-_WIDEST_EXPONENT))
        power = select(builder, "<", power, _floats(_WIDEST_EXPONENT))
        rounded = builder.fadd(power, _floats(_ROUNDER))
        fraction = builder.fsub(power, builder.fsub(rounded, _floats(_ROUNDER)))
        exponent = builder.add(builder.bitcast(rounded, _BITS), _bits(_EXPONENT_BIAS))
        whole = builder.bitcast(builder.shl(exponent, _bits(_MANTISSA_BITS)), VECTOR)
        return builder.fmul(whole, _polynomial(builder, _EXP2_SERIES, fraction))

    return F64X8(F64X8), emit


@intrinsic  # type: ignore[untyped-decorator]
def log2(_: Any, lanes: Any) -> Any:
    """The logarithms of positive numbers that are not subnormal."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, places = builder.bitcast(arguments[0], _BITS), _bits(_MANTISSA_BITS)
        exponent = builder.ashr(builder.sub(bits, _bits(_ROOT_OF_A_HALF)), places)
        near_one = builder.bitcast(builder.sub(bits, builder.shl(exponent, places)), VECTOR)
        s = builder.fdiv(builder.fsub(near_one, _floats(1.0)), builder.fadd(near_one, _floats(1.0)))
        rest = builder.fmul(s, _polynomial(builder, _LOG2_SERIES, builder.fmul(s, s)))
        return builder.fadd(builder.sitofp(exponent, VECTOR), rest)

    return F64X8(F64X8), emit


@intrinsic  # type: ignore[untyped-decorator]
def rough_log2(_: Any, lanes: Any) -> Any:
    """The straight lines between the logarithms of powers of two, for numbers that only rank.

    It rises with its argument and gains exactly 1 when that doubles, at a tenth of the cost.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _BITS)
        above_one = builder.sub(bits, _bits(_EXPONENT_BIAS << _MANTISSA_BITS))
        return builder.fmul(builder.sitofp(above_one, VECTOR), _floats(2.0**-_MANTISSA_BITS))

    return F64X8(F64X8), emit
