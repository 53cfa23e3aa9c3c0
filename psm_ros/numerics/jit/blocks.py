"""The arrays of compiled code: a pointer and a shape, always contiguous.

numba's own arrays each take a `malloc` and count references atomically, which is nearly half of a
filter step. A block owns nothing. Its memory is a NumPy array's that the caller keeps alive, or
is scratch memory. Indices are neither checked nor counted from the end.
"""

import operator
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable


class Block(types.Type):
    def __init__(self, dtype: types.Type, ndim: int) -> None:
        self.dtype = dtype
        self.ndim = ndim
        super().__init__(f"Block({dtype}, {ndim})")


@extending.register_model(Block)
class _Layout(extending.models.StructModel):
    def __init__(self, manager: Any, kind: Block) -> None:
        shape = types.UniTuple(types.intp, kind.ndim)
        super().__init__(manager, kind, [("data", types.CPointer(kind.dtype)), ("shape", shape)])


extending.make_attribute_wrapper(Block, "shape", "shape")


def build(context: Any, builder: ir.IRBuilder, kind: Block, data: Any, shape: list[Any]) -> Any:
    block = cgutils.create_struct_proxy(kind)(context, builder)
    block.data = builder.bitcast(data, block.data.type)
    block.shape = cgutils.pack_array(builder, shape)
    return block._getvalue()


def parts_of(builder: ir.IRBuilder, block: Any) -> tuple[Any, list[Any]]:
    shape = builder.extract_value(block, 1)
    return builder.extract_value(block, 0), cgutils.unpack_tuple(builder, shape)


def unpacker(nested: Any) -> Any:
    """An intrinsic that reads arguments of this type from an address, with blocks for arrays.

    `native.py` has the layout.
    """

    def typed(kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return Block(kind.dtype, kind.ndim)
        return _tuple_like(kind, map(typed, kind)) if isinstance(kind, types.BaseTuple) else kind

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        start = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        words = (builder.load(builder.gep(start, [cgutils.intp_t(k)])) for k in count())

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(part) for part in kind])
            if not isinstance(kind, Block):
                return next(words)
            data = builder.inttoptr(next(words), cgutils.voidptr_t)
            return build(context, builder, kind, data, [*islice(words, kind.ndim)])

        return read(typed(nested))

    return intrinsic(lambda _, address: (typed(nested)(types.intp), generate))


def _tuple_like(kind: Any, parts: Iterable[Any]) -> Any:
    return types.BaseTuple.from_types(list(parts), getattr(kind, "instance_class", None))


@intrinsic
def row_of(_: Any, matrices: Any, index: Any) -> Any:
    """This row of each in a tuple of matrices."""
    rows = _tuple_like(matrices, (Block(matrix.dtype, 1) for matrix in matrices))

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        pairs = zip(rows, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        found = [_item(context, builder, row(), (matrix, arguments[1])) for row, matrix in pairs]
        return context.make_tuple(builder, rows, found)

    return rows(matrices, types.intp), generate


@intrinsic
def window(_: Any, block: Any, start: Any, shape: Any) -> Any:
    """The block of this shape that begins `start` entries into another."""
    kind = Block(block.dtype, len(shape))

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        data = builder.gep(parts_of(builder, arguments[0])[0], [arguments[1]], inbounds=True)
        return build(context, builder, kind, data, cgutils.unpack_tuple(builder, arguments[2]))

    return kind(block, types.intp, types.UniTuple(types.intp, len(shape))), generate


@intrinsic
def copy(_: Any, target: Any, source: Any) -> Any:
    """One vector into another of its type, or each of a tuple of them. They may overlap."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        moves = [(target, *arguments)]
        if isinstance(target, types.BaseTuple):
            fields = (cgutils.unpack_tuple(builder, value) for value in arguments)
            moves = list(zip(target, *fields, strict=True))
        for kind, new, old in moves:
            to, [size] = parts_of(builder, new)
            width = context.get_abi_sizeof(context.get_data_type(kind.dtype))
            cgutils.raw_memmove(builder, to, parts_of(builder, old)[0], size, width)
        return context.get_dummy_value()

    return types.none(target, target), generate


@type_callable(len)
def _type_length(_: Any) -> Any:
    return lambda block: types.intp if isinstance(block, Block) else None


@lower_builtin(len, Block)
def _length(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
    return parts_of(builder, arguments[0])[1][0]


@type_callable(operator.getitem)
def _type_item(_: Any) -> Any:
    def typer(block: Any, index: Any) -> Any:
        if isinstance(block, Block) and isinstance(index, types.Integer):
            item = Block(block.dtype, block.ndim - 1) if block.ndim > 1 else block.dtype
            return item(block, types.intp)
        return None

    return typer


@lower_builtin(operator.getitem, Block, types.intp)
def _item(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
    data, shape = parts_of(builder, arguments[0])
    offset = arguments[1]
    for size in shape[1:]:
        offset = builder.mul(offset, size, flags=["nsw"])
    data = builder.gep(data, [offset], inbounds=True)
    if shape[1:]:
        return build(context, builder, signature.return_type, data, shape[1:])
    return context.unpack_value(builder, signature.return_type, data)


@type_callable(operator.setitem)
def _type_assignment(_: Any) -> Any:
    def typer(block: Any, index: Any, value: Any) -> Any:
        vector = isinstance(block, Block) and block.ndim == 1
        return types.none(block, types.intp, block.dtype) if vector else None

    return typer


@lower_builtin(operator.setitem, Block, types.intp, types.Any)
def _assign(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
    data = builder.gep(parts_of(builder, arguments[0])[0], [arguments[1]], inbounds=True)
    context.pack_value(builder, signature.args[0].dtype, arguments[2], data)
    return context.get_dummy_value()
