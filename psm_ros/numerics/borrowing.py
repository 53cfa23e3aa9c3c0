"""Views of arrays that compiled code need not count references to."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def borrowed(_: Any, nested: Any) -> Any:
    """The same nested tuples of arrays, like `numba.carray` views. The caller keeps them alive.

    numba counts a reference, atomically, to each array in a tuple each time it passes the tuple
    on. For a model's dozens of arrays that slows every filter step.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def view(kind: Any, value: Any) -> Any:
            if not isinstance(kind, types.Array):
                parts = [view(part, builder.extract_value(value, i)) for i, part in enumerate(kind)]
                return context.make_tuple(builder, kind, parts)
            array = context.make_array(kind)(context, builder, value)
            array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
            return array._getvalue()

        return view(nested, arguments[0])

    return nested(nested), generate
