"""Eight float64 values that compiled code treats as one number, so that it scores eight actions
at once. LLVM maps them to whatever vector registers the processor has.

Each value is a lane. Arithmetic works lane by lane, also with a plain float.
A set of lanes is a bit mask.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from morlrun.arrays import FloatArray

WIDTH = 8
F64x8: TypeAlias = Any

VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_INTEGER = ir.IntType(64)


class _F64x8Type(types.Type):  # type: ignore[misc]
    pass


@register_model(_F64x8Type)
class _F64x8Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, VECTOR)


F64X8 = _F64x8Type("F64x8")


def _shuffled(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, _INDICES(order))


def _as_lanes(builder: Any, value: Any) -> Any:
    if value.type == VECTOR:
        return value
    first = builder.insert_element(VECTOR(ir.Undefined), value, _INTEGER(0))
    return _shuffled(builder, first, [0] * WIDTH)


def select(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    """Emit a choice of `left` in the lanes where the comparison holds, and else of `right`."""
    left, right = _as_lanes(builder, left), _as_lanes(builder, right)
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's functions from lanes to lanes."""
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, arguments)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    pairs = [(F64X8, F64X8), (F64X8, types.float64), (types.float64, F64X8)]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(_as_lanes(builder, value) for value in arguments))

    type_callable(symbol)(lambda _: lambda left, right: F64X8 if (left, right) in pairs else None)
    for pair in pairs:
        lower_builtin(symbol, *pair)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, position: Any) -> Any:
    """The values from a flat position of a contiguous array, which must reach that far."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return F64X8(array, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, F64X8), emit


@intrinsic  # type: ignore[untyped-decorator]
def splat(_: Any, value: Any) -> Any:
    return F64X8(types.float64), lambda _, builder, __, values: _as_lanes(builder, values[0])


@intrinsic  # type: ignore[untyped-decorator]
def maximum(_: Any, left: Any, right: Any) -> Any:
    return F64X8(left, right), lambda _, builder, __, values: select(builder, ">", *values)


@intrinsic  # type: ignore[untyped-decorator]
def minimum(_: Any, left: Any, right: Any) -> Any:
    return F64X8(left, right), lambda _, builder, __, values: select(builder, "<", *values)


@intrinsic  # type: ignore[untyped-decorator]
def sqrt(_: Any, lanes: Any) -> Any:
    return F64X8(F64X8), lambda _, builder, __, values: call_llvm(builder, "sqrt", *values)


@intrinsic  # type: ignore[untyped-decorator]
def round_down(_: Any, lanes: Any) -> Any:
    return F64X8(F64X8), lambda _, builder, __, values: call_llvm(builder, "floor", *values)


@intrinsic  # type: ignore[untyped-decorator]
def highest(_: Any, lanes: Any, among: Any) -> Any:
    """The highest value among a set of lanes, and the set that has it: never empty, even at NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, among = arguments
        flags = builder.bitcast(among, ir.VectorType(ir.IntType(1), WIDTH))
        top = builder.select(flags, lanes, VECTOR([float("-inf")] * WIDTH))
        for distance in (4, 2, 1):
            partners = _shuffled(builder, top, [lane ^ distance for lane in range(WIDTH)])
            top = select(builder, ">", top, partners)
        tied = builder.and_(builder.fcmp_unordered(">=", lanes, top), flags)
        members = builder.zext(builder.bitcast(tied, among.type), _INTEGER)
        results = [builder.extract_element(top, _INTEGER(0)), members]
        return context.make_tuple(builder, signature.return_type, results)

    return types.Tuple((types.float64, types.int64))(F64X8, types.uint8), emit


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, members: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, members: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


def aligned_zeros(size: int) -> FloatArray:
    """Zeros on cache lines of their own, with the spare values after them that a last load reads.

    Small arrays of two threads would otherwise share a line, and each write would stall the other.
    """
    memory = np.zeros(size + 2 * WIDTH)
    first = -(memory.ctypes.data // memory.itemsize) % WIDTH
    return memory[first : first + size]
