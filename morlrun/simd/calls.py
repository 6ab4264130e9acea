"""Quick calls across the border of compiled code, in both directions."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from morlrun.simd.f64x8 import WIDTH

Function = TypeVar("Function", bound=Callable[..., Any])

_CALLBACK = types.float64(types.CPointer(types.float64), types.int64)
_user_scores: dict[int, tuple[Any, tuple[Any, ...]]] = {}  # by their callback's address


def entry_point(function: Function, *example: Any) -> Function:
    """A compiled function for arguments of just these types, with no look-up at each call."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, example))))


def compile_user_score(score: Callable[..., float], parameters: tuple[Any, ...]) -> Any:
    """A C callback around `score(returns, *parameters)`. Compiled code calls its `address`."""
    jitted = numba.njit(error_model="numpy", forceinline=True)(score)

    def callback(pointer: Any, count: int) -> float:
        return float(jitted(numba.carray(pointer, count), *parameters))

    compiled = numba.cfunc(_CALLBACK)(callback)
    _user_scores[compiled.address] = jitted, parameters
    return compiled


@cache
def user_score_of_lanes(address: int, objectives: int, lanes: int) -> Any:
    """A second callback for the score at `address`, which LLVM can unroll and vectorise.

    It is handed `[1 + objectives, WIDTH]` values, and writes each lane's score to the first row.
    """
    jitted, parameters = _user_scores[address]

    def callback(pointer: Any, _: int) -> float:
        returns = numba.carray(_on_the_stack(objectives), objectives)
        for lane in range(lanes):
            for objective in range(objectives):
                returns[objective] = pointer[(1 + objective) * WIDTH + lane]
            pointer[lane] = jitted(returns, *parameters)
        return 0.0

    return numba.cfunc(_CALLBACK, error_model="numpy")(callback)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _on_the_stack(_: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), count.literal_value)

    return types.CPointer(types.float64)(count), emit


@intrinsic  # type: ignore[untyped-decorator]
def call_user_score(_: Any, address: Any, pointer: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles = ir.DoubleType().as_pointer()
        score = ir.FunctionType(ir.DoubleType(), [doubles, ir.IntType(64)])
        function = builder.inttoptr(arguments[0], score.as_pointer())
        return builder.call(function, [builder.inttoptr(arguments[1], doubles), arguments[2]])

    return types.float64(types.int64, types.uintp, types.int64), emit
