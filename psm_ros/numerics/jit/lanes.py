"""A number of compiled code that is `LANES` floats side by side, held in vector registers."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from psm_ros.numerics.jit.blocks import parts_of
from psm_ros.numerics.jit.native import LANES
from psm_ros.numerics.jit.pipeline import INTERNAL
from psm_ros.numerics.jit.vectors import address_of, splat

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@extending.register_model(Lanes)
class _Layout(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


@intrinsic
def load(_: Any, block: Any, start: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        data, _ = parts_of(builder, arguments[0])
        return builder.load(address_of(builder, data, arguments[1], _VECTOR), align=4)

    return Lanes()(block, types.intp), generate


@intrinsic
def store(_: Any, block: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        data, _ = parts_of(builder, arguments[0])
        builder.store(arguments[2], address_of(builder, data, arguments[1], _VECTOR), align=4)
        return context.get_dummy_value()

    return types.none(block, types.intp, value), generate


def _on_lanes(build: Any) -> Any:
    """An intrinsic of two numbers, of which either may be a scalar that stands for each lane."""

    @intrinsic
    def function(_: Any, x: Any, y: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
            vectors = (v if v.type == _VECTOR else splat(builder, v, _VECTOR) for v in arguments)
            return build(builder, *vectors)

        return Lanes()(*(k if isinstance(k, Lanes) else types.float32 for k in (x, y))), generate

    return function


def _overload(function: Any, build: Any, unary: bool = False) -> None:
    compiled = _on_lanes(build)

    @overload(function, jit_options=INTERNAL, strict=False)
    def _(*kinds: Any) -> Any:
        if not any(isinstance(kind, Lanes) for kind in kinds):
            return None
        return (lambda x: compiled(x, x)) if unary else (lambda x, y: compiled(x, y))


def _instruction(name: str) -> Any:
    return lambda builder, x, y: getattr(builder, name)(x, y, flags=["contract"])


def _choice(comparison: str) -> Any:
    return lambda builder, x, y: builder.select(builder.fcmp_ordered(comparison, y, x), y, x)


def _llvm(name: str) -> Any:
    def build(builder: ir.IRBuilder, x: Any, _: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [x])

    return build


filled = _on_lanes(lambda builder, x, _: x)
at_least = _on_lanes(
    lambda builder, x, y: builder.uitofp(builder.fcmp_ordered(">=", x, y), _VECTOR)
)

_overload(operator.add, _instruction("fadd"))
_overload(operator.sub, _instruction("fsub"))
_overload(operator.mul, _instruction("fmul"))
_overload(operator.truediv, _instruction("fdiv"))
_overload(min, _choice("<"))
_overload(max, _choice(">"))
_overload(abs, _llvm("fabs"), unary=True)
_overload(np.rint, _llvm("rint"), unary=True)
_overload(np.sqrt, _llvm("sqrt"), unary=True)
