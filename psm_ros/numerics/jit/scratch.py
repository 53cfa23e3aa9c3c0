"""Memory for the blocks of one compiled call, which is all given back at once.

Compiled calls hold the interpreter's lock, so one stretch of memory serves the whole process.
"""

import ctypes
import mmap
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from psm_ros.numerics.jit.blocks import Block, build

SIZE = 2**28  # bytes of addresses; only pages that are written take memory
LINE = 64  # a vector that straddles two cache lines loads at half the speed

# Its first word counts the bytes in use. Compiled code finds it by name, and so can be cached.
_NAME = "psm_ros_scratch"
_memory = mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE)
llvmlite.binding.add_symbol(_NAME, ctypes.addressof(ctypes.c_char.from_buffer(_memory)))
_WORD = ir.IntType(64)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous copy that starts on a cache line."""
    room = np.empty(array.nbytes + LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % LINE)
    copy[...] = array
    return copy


def _counter(builder: ir.IRBuilder) -> Any:
    module = builder.module
    return module.globals.get(_NAME) or ir.GlobalVariable(module, _WORD, _NAME)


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
            with builder.if_then(builder.icmp_unsigned(">", end, _WORD(SIZE)), likely=False):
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
