"""The array operations in which the model's equations are written.

Called from Python, each takes torch tensors with any leading batch dimensions. Called from numba,
each is replaced by its kernel in `kernels.py` and takes one unbatched array. So an `@equation` made
of these and of arithmetic is trained by torch and compiled for the live step.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable

from psm_ros.numerics import kernels
from psm_ros.numerics.kernels import compiled_as

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def equation(function: Function) -> Function:
    """Make a function callable from compiled code as well as from Python."""
    return register_jitable(**kernels.INTERNAL)(function)


def _library(x: Array) -> Any:
    """torch or NumPy, whichever made x. Looking it up spares a CPU filter the import of torch."""
    return sys.modules["numpy" if isinstance(x, np.ndarray) else "torch"]


@compiled_as(kernels.vecmat)
def vecmat(x: Array, matrix: Array) -> Array:
    """xᵀM. The compiled form is fastest with many columns."""
    return x @ matrix if matrix.ndim == 2 else (x[..., None] * matrix).sum(-2)


@compiled_as(kernels.matvec)
def matvec(matrix: Array, x: Array) -> Array:
    """Mx. The compiled form is fastest with few, long rows."""
    return x @ matrix.swapaxes(-1, -2)


@compiled_as(kernels.ridge_solve)
def ridge_solve(matrix: Array, x: Array, ridge: Array) -> Array:
    """(MᵀM + λI)⁻¹Mᵀx, which exists even where M is indefinite."""
    torch = _library(x)
    identity = torch.eye(matrix.shape[-1], dtype=x.dtype, device=x.device)
    normal = matrix.mT @ matrix + ridge * identity
    return torch.linalg.solve_ex(normal, vecmat(x, matrix)[..., None])[0][..., 0]


@compiled_as(kernels.cos)
def cos(x: Array) -> Array:
    return x.cos()


@compiled_as(kernels.squash)
def squash(x: Array) -> Array:
    """tanh x"""
    return x.tanh()


@compiled_as(kernels.log)
def log(x: Array) -> Array:
    return x.log()


@compiled_as(kernels.exp)
def exp(x: Array) -> Array:
    return x.exp()


@compiled_as(kernels.magnitude)
def magnitude(x: Array) -> Array:
    return x.abs()


@compiled_as(kernels.positive)
def positive(x: Array) -> Array:
    return x.relu()


@compiled_as(kernels.norm)
def norm(x: Array) -> Array:
    """The Euclidean length, in a form that broadcasts against x."""
    return x.norm(dim=-1, keepdim=True)


@compiled_as(kernels.clip)
def clip(x: Array, limit: float) -> Array:
    return x.clamp(-limit, limit)


@equation
def confine(x: Array, limits: Array) -> Array:
    """`clip`, with a positive limit for each entry."""
    return limits * clip(x / limits, 1.0)


@compiled_as(kernels.within)
def within(x: Array, limit: float) -> Array:
    """|x| ≤ limit, which is false for NaN."""
    return x.abs() <= limit


@compiled_as(kernels.where)
def where(condition: Array, x: Array, y: Array) -> Array:
    return _library(x).where(condition, x, y)


@compiled_as(kernels.any_false)
def any_false(condition: Array) -> bool:
    """Whether work on the false entries may be needed. A GPU would have to stall to say no."""
    return condition.device.type != "cpu" or not bool(condition.all())


@compiled_as(kernels.join)
def join(*parts: Array) -> Array:
    """Arrays of one type, end to end."""
    return _library(parts[0]).concatenate(parts, -1)


@compiled_as(kernels.outer)
def outer(x: Array, y: Array) -> Array:
    """vec(x ⊗ y)"""
    return (x[..., :, None] * y[..., None, :]).flatten(-2)


@compiled_as(kernels.tile)
def tile(x: Array, times: int) -> Array:
    return x.tile(times)


@compiled_as(kernels.part)
def part(x: Array, start: int, stop: int) -> Array:
    return x[..., start:stop]


@compiled_as(kernels.mat)
def mat(x: Array, rows: int) -> Array:
    return x.unflatten(-1, (rows, -1))


@compiled_as(kernels.vec)
def vec(matrix: Array) -> Array:
    return matrix.flatten(-2)


@compiled_as(kernels.single)
def single(x: Array) -> Array:
    return x.float()


@compiled_as(kernels.double)
def double(x: Array) -> Array:
    return x.double()
