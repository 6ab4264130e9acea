"""Small whole numbers that compiled code may know when it is compiled, and loops over them.

A `Size` is either an int, or `fixed(n)`, which makes n a part of the type. One function then
compiles both to a general version and to a faster one for each fixed size.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model

from morlrun.compiled import compiled

inlined = compiled(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Part of a hot loop: no call, no reference counts, and no time spent compiling a Python entry."""

Size: TypeAlias = int | tuple[int, ...]

_INTEGER = ir.IntType(64)


def fixed(size: int) -> Size:
    return (0,) * size


class _CounterType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, is_fixed: bool) -> None:
        self.is_fixed = is_fixed
        super().__init__(f"Counter(fixed={is_fixed})", types.int64)


@register_model(_CounterType)
class _CounterModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, counter_type: Any) -> None:
        fields = [("position", types.EphemeralPointer(types.int64)), ("end", types.int64)]
        super().__init__(manager, counter_type, fields)


def _value(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (size,) = signature.args
    return _INTEGER(len(size)) if isinstance(size, types.BaseTuple) else arguments[0]


@intrinsic  # type: ignore[untyped-decorator]
def as_int(_: Any, size: Any) -> Any:
    """A size as an int."""
    return types.int64(size), _value


@intrinsic  # type: ignore[untyped-decorator]
def unrolled_range(_: Any, size: Any) -> Any:
    """`range(as_int(size))`, for a loop of a few turns.

    LLVM unrolls one of a fixed size exactly. It would prepare any other for thousands of turns,
    which costs more than the few take, so there the counter is hidden from it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter = context.make_helper(builder, signature.return_type)
        counter.position = cgutils.alloca_once_value(builder, _INTEGER(0))
        counter.end = _value(context, builder, signature, arguments)
        return counter._getvalue()

    return _CounterType(isinstance(size, types.BaseTuple))(size), emit


@lower_builtin("iternext", _CounterType)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    counter = context.make_helper(builder, signature.args[0], arguments[0])
    position = builder.load(counter.position)
    builder.assume(builder.icmp_signed(">=", position, _INTEGER(0)))
    result.set_valid(builder.icmp_signed("<", position, counter.end))
    result.yield_(position)
    following = builder.add(position, _INTEGER(1))
    if not signature.args[0].is_fixed:
        # Empty assembly: the same value, on any processor, but one that LLVM cannot reason about.
        identity = ir.FunctionType(_INTEGER, [_INTEGER])
        following = builder.asm(identity, "", "=r,0", [following], False)
    builder.store(following, counter.position)
