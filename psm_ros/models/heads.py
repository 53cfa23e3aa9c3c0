"""Calls the methods of any head, in a form that compiled code can call too.

A head is a named tuple of arrays with the methods `predict` and `glance` of `Committee`.
"""

from typing import Any, NamedTuple

from numba.extending import overload

from psm_ros.numerics.kernels import INTERNAL
from psm_ros.numerics.ops import Array


class Forecast(NamedTuple):
    """Each is the coming steps' signals, end to end."""

    mean: Array
    doubt: Array  # how far the head's two ways of predicting are apart
    dissent: Array  # the variance among its members


def predict(head: Any, *inputs: Any) -> Forecast:
    return head.predict(*inputs)


def glance(head: Any, *inputs: Any) -> Array:
    return head.glance(*inputs)


overload(predict, jit_options=INTERNAL, strict=False)(lambda head, *_: head.instance_class.predict)
overload(glance, jit_options=INTERNAL, strict=False)(lambda head, *_: head.instance_class.glance)
