"""Python's operators on blocks, entry by entry. As in torch, a scalar takes the block's type."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from psm_ros.numerics.jit.blocks import Block, window
from psm_ros.numerics.jit.kernels import entrywise
from psm_ros.numerics.jit.pipeline import INTERNAL
from psm_ros.numerics.jit.scratch import empty

ARITHMETIC = operator.add, operator.sub, operator.mul, operator.truediv
LOGIC = operator.and_, operator.or_, operator.eq, operator.ne, operator.ge


def _entry_by_entry(function: Any) -> None:
    @overload(function, jit_options=INTERNAL, strict=False)
    def _(x: Any, y: Any) -> Any:
        blocks = [as_dtype(one.dtype) for one in (x, y) if isinstance(one, Block)]
        if not blocks or not all(isinstance(one, Block | types.Number) for one in (x, y)):
            return None
        common = np.result_type(*blocks).type
        result = np.bool_ if function in LOGIC else common

        def both(x: Any, y: Any) -> Any:
            out = empty(len(x) if len(y) == 1 else len(y), result)
            if len(x) == len(y):
                for i in range(len(out)):
                    out[i] = function(common(x[i]), common(y[i]))
            else:
                for i in range(len(out)):
                    out[i] = function(common(x[i * (len(x) > 1)]), common(y[i * (len(y) > 1)]))
            return out

        def left(x: Any, y: Any) -> Any:
            out = empty(len(x), result)
            for i in range(len(x)):
                out[i] = function(x[i], common(y))
            return out

        def right(x: Any, y: Any) -> Any:
            out = empty(len(y), result)
            for i in range(len(y)):
                out[i] = function(common(x), y[i])
            return out

        if len(blocks) == 2:
            return both
        return left if isinstance(x, Block) else right


for _function in ARITHMETIC + LOGIC:
    _entry_by_entry(_function)


@overload(operator.invert, jit_options=INTERNAL, strict=False)
def _invert(x: Any) -> Any:
    return entrywise(operator.not_) if isinstance(x, Block) else None


@overload(operator.getitem, jit_options=INTERNAL, strict=False)
def _first_rows(x: Any, rows: Any) -> Any:
    """x[:n], the only slice that blocks know."""
    if not (isinstance(x, Block) and isinstance(rows, types.SliceType)):
        return None
    return lambda x, rows: window(x, 0, (min(rows.stop, len(x)), *x.shape[1:]))
