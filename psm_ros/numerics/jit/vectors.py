"""Loops in vector instructions. LLVM's own vector loops do not start on rows as short as ours."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from psm_ros.numerics.jit.blocks import parts_of

TILE_ROWS = 4


def address_of(builder: ir.IRBuilder, data: Any, index: Any, kind: ir.VectorType) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def splat(builder: ir.IRBuilder, scalar: Any, kind: ir.VectorType) -> Any:
    """A vector with this scalar in each lane."""
    vector = kind(None)
    for lane in range(kind.count):
        vector = builder.insert_element(vector, scalar, cgutils.int32_t(lane))
    return vector


def _multiply_add(builder: ir.IRBuilder, total: Any, factor: Any, vector: Any) -> Any:
    product = builder.fmul(splat(builder, factor, vector.type), vector, flags=["contract"])
    return builder.fadd(total, product, flags=["contract"])


@intrinsic
def add_scaled(_: Any, target: Any, factor: Any, source: Any) -> Any:
    """target += factor · source"""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        to, [size] = parts_of(builder, arguments[0])
        start, _ = parts_of(builder, arguments[2])
        first = size.type(0)
        for lanes in (16, 4, 1):
            kind = ir.VectorType(arguments[1].type, lanes)
            last = builder.and_(size, size.type(-lanes))
            with cgutils.for_range_slice(builder, first, last, size.type(lanes)) as (index, _):
                y = address_of(builder, to, index, kind)
                x = builder.load(address_of(builder, start, index, kind), align=1)
                total = _multiply_add(builder, builder.load(y, align=1), arguments[1], x)
                builder.store(total, y, align=1)
            first = last
        return context.get_dummy_value()

    return types.none(target, target.dtype, target), generate


def _tile_of(lanes: int) -> Any:
    @intrinsic
    def tile(_: Any, out: Any, left: Any, right: Any, row: Any, column: Any) -> Any:
        """Fill `TILE_ROWS` by `lanes` entries of out = left · right, summing in registers."""

        def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
            to, [rows, columns] = parts_of(builder, arguments[0])
            a, [_, inner] = parts_of(builder, arguments[1])
            b, _ = parts_of(builder, arguments[2])
            first, j = arguments[3:]
            kind = ir.VectorType(context.get_data_type(out.dtype), lanes)

            def index(i: Any, width: Any, k: Any) -> Any:
                return builder.add(builder.mul(i, width), k)

            # Rows past the end repeat the first.
            wanted = [builder.add(first, first.type(k)) for k in range(TILE_ROWS)]
            chosen = [builder.select(builder.icmp_signed("<", i, rows), i, first) for i in wanted]
            sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in chosen]
            with cgutils.for_range(builder, inner) as loop:
                address = address_of(builder, b, index(loop.index, columns, j), kind)
                vector = builder.load(address, align=1)
                for i, total in zip(chosen, sums, strict=True):
                    x = builder.load(builder.gep(a, [index(i, inner, loop.index)]))
                    builder.store(_multiply_add(builder, builder.load(total), x, vector), total)
            for i, total in zip(chosen, sums, strict=True):
                address = address_of(builder, to, index(i, columns, j), kind)
                builder.store(builder.load(total), address, align=1)
            return context.get_dummy_value()

        return types.none(out, out, out, types.intp, types.intp), generate

    return tile


tile_of_8, tile_of_4, tile_of_1 = map(_tile_of, (8, 4, 1))
