"""Quick calls across the border of compiled code, in both directions."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def entry_point(function: Function, *example: Any) -> Function:
    """A compiled function for arguments of just these types, with no look-up at each call."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, example))))


def compile_user_score(score: Callable[..., float], parameters: tuple[Any, ...]) -> Any:
    """A C callback around `score(returns, *parameters)`. Compiled code calls its `address`."""
    jitted = numba.njit(error_model="numpy")(score)

    def callback(pointer: Any, count: int) -> float:
        return float(jitted(numba.carray(pointer, count), *parameters))

    return numba.cfunc(types.float64(types.CPointer(types.float64), types.int64))(callback)


@intrinsic  # type: ignore[untyped-decorator]
def call_user_score(_: Any, address: Any, pointer: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles = ir.DoubleType().as_pointer()
        score = ir.FunctionType(ir.DoubleType(), [doubles, ir.IntType(64)])
        function = builder.inttoptr(arguments[0], score.as_pointer())
        return builder.call(function, [builder.inttoptr(arguments[1], doubles), arguments[2]])

    return types.float64(types.int64, types.uintp, types.int64), emit
