"""Memory for the blocks of one compiled call, which is all given back at once.

Compiled calls hold the interpreter's lock, so one stretch of memory serves the whole process. Its
first word counts the bytes in use. Compiled code finds it by name, and so can be cached.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from psm_ros.numerics.jit.blocks import Block, build
from psm_ros.numerics.jit.native import LINE, SCRATCH, SCRATCH_SIZE

_WORD = ir.IntType(64)


def _counter(builder: ir.IRBuilder) -> Any:
    module = builder.module
    return module.globals.get(SCRATCH) or ir.GlobalVariable(module, _WORD, SCRATCH)


@intrinsic
def release(_: Any) -> Any:
    """Call it before each piece of work. Every block allocated before is then void."""

    def generate(context: Any, builder: ir.IRBuilder, *_: Any) -> Any:
        builder.store(_WORD(LINE), _counter(builder))
        return context.get_dummy_value()

    return types.none(), generate


def _allocator(zeroed: bool) -> Any:
    @intrinsic
    def allocate(_: Any, size: Any, like: Any) -> Any:
        """A vector with the type of the block or of the scalar type `like`."""
        kind = Block(like.dtype, 1)

        def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
            counter = _counter(builder)
            used = builder.load(counter)
            width = context.get_abi_sizeof(context.get_data_type(kind.dtype))
            length = builder.mul(arguments[0], _WORD(width))
            end = builder.add(used, length)
            end = builder.and_(builder.add(end, _WORD(LINE - 1)), _WORD(-LINE))
            with builder.if_then(
                builder.icmp_unsigned(">", end, _WORD(SCRATCH_SIZE)), likely=False
            ):
                context.call_conv.return_user_exc(builder, MemoryError, ("the model is too large",))
            builder.store(end, counter)
            address = builder.add(builder.ptrtoint(counter, _WORD), used)
            start = builder.inttoptr(address, counter.type)
            if zeroed:
                cgutils.memset(builder, start, length, 0)
            return build(context, builder, kind, start, [arguments[0]])

        return kind(types.intp, like), generate

    return allocate


empty = _allocator(zeroed=False)
zeros = _allocator(zeroed=True)
