"""The array operations in which the model's equations are written.

Called from Python, each takes torch tensors or NumPy arrays with any leading batch dimensions.
Called from numba, each is replaced by its kernel in `kernels.py` and takes one unbatched block. So
an `@equation` made of these and of arithmetic is trained by torch and compiled for the live step.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from psm_ros.numerics.jit import kernels, linear_kernels
from psm_ros.numerics.jit.kernels import compiled_as
from psm_ros.numerics.jit.pipeline import INTERNAL

Array = Any


def equation[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from compiled code as well as from Python."""
    return register_jitable(**INTERNAL)(function)


def method(name: str, default: Any = None) -> Callable[..., Any]:
    """Calls that method of a named tuple, in a form that compiled code can call too."""

    def call(owner: Any, *inputs: Any) -> Any:
        return getattr(type(owner), name, default)(owner, *inputs)

    def pick(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, name, default)

    overload(call, jit_options=INTERNAL, strict=False)(pick)
    return call


def _library(x: Array) -> Any:
    """torch or NumPy, whichever made x. Looking it up spares a CPU filter the import of torch."""
    return sys.modules["numpy" if isinstance(x, np.ndarray) else "torch"]


@compiled_as(linear_kernels.vecmat)
def vecmat(x: Array, matrix: Array) -> Array:
    """xᵀM. The compiled form is fastest with many columns."""
    return x @ matrix if matrix.ndim == 2 else (x[..., None] * matrix).sum(-2)


@compiled_as(linear_kernels.matvec)
def matvec(matrix: Array, x: Array) -> Array:
    """Mx. The compiled form is fastest with few, long rows."""
    return x @ matrix.swapaxes(-1, -2)


@compiled_as(linear_kernels.matmul)
def matmul(left: Array, right: Array) -> Array:
    return left @ right


@compiled_as(linear_kernels.ridge_solve)
def ridge_solve(matrix: Array, x: Array, ridge: Array) -> Array:
    """(MᵀM + λI)⁻¹Mᵀx, which exists even where M is indefinite."""
    return shifted_solve(matrix.swapaxes(-1, -2) @ matrix, vecmat(x, matrix), ridge)


def shifted_solve(matrix: Array, x: Array, ridge: Array) -> Array:
    """(M + λI)⁻¹x. It has no compiled form."""
    if (library := _library(x)) is np:
        shifted = matrix + ridge * np.eye(matrix.shape[-1], dtype=x.dtype)
        return np.linalg.solve(shifted, x[..., None])[..., 0]
    if x.is_cpu and x.shape[-1] > 128 and not x.requires_grad:
        # On several threads, MKL's batched factorisation of such matrices can hang.
        return library.from_numpy(shifted_solve(matrix.numpy(), x.numpy(), ridge.numpy()))
    identity = library.eye(matrix.shape[-1], dtype=x.dtype, device=x.device)
    return library.linalg.solve_ex(matrix + ridge * identity, x[..., None])[0][..., 0]


@compiled_as(kernels.cos)
def cos(x: Array) -> Array:
    return _library(x).cos(x)


@compiled_as(kernels.tanh)
def tanh(x: Array) -> Array:
    """tanh x"""
    return _library(x).tanh(x)


@compiled_as(kernels.each(np.log))
def log(x: Array) -> Array:
    return _library(x).log(x)


@compiled_as(kernels.each(np.exp))
def exp(x: Array) -> Array:
    return _library(x).exp(x)


@compiled_as(kernels.each(np.sqrt))
def sqrt(x: Array) -> Array:
    return x**0.5


@compiled_as(kernels.each(abs))
def absolute(x: Array) -> Array:
    return abs(x)


@compiled_as(kernels.positive)
def positive(x: Array) -> Array:
    return x.clip(0) if _library(x) is np else x.relu()


@compiled_as(kernels.norm)
def norm(x: Array) -> Array:
    """The Euclidean length, in a form that broadcasts against x."""
    return _library(x).linalg.norm(x, axis=-1, keepdims=True)


@compiled_as(kernels.total)
def total(x: Array) -> Array:
    """The sum, in a form that broadcasts against x."""
    return x.sum(-1)[..., None]


@compiled_as(kernels.largest)
def largest(x: Array) -> Array:
    return _library(x).amax(x, -1)[..., None]


@equation
def softmax(x: Array) -> Array:
    odds = exp(x - largest(x))
    return odds / total(odds)


@compiled_as(kernels.clip)
def clip(x: Array, limit: float) -> Array:
    return x.clip(-limit, limit)


@equation
def clip_each(x: Array, limits: Array) -> Array:
    """`clip`, with a positive limit for each entry."""
    return limits * clip(x / limits, 1.0)


@compiled_as(kernels.within)
def within(x: Array, limit: float) -> Array:
    """|x| ≤ limit, which is false for NaN."""
    return abs(x) <= limit


@compiled_as(kernels.where)
def where(condition: Array, x: Array, y: Array) -> Array:
    return _library(x).where(condition, x, y)


@compiled_as(kernels.any_false)
def any_false(condition: Array) -> bool:
    """Whether work on the false entries may be needed. A GPU would have to stall to say no."""
    return not getattr(condition, "is_cpu", True) or not bool(condition.all())


@compiled_as(kernels.join)
def join(*parts: Array) -> Array:
    """Arrays of one type, end to end."""
    return _library(parts[0]).concatenate(parts, -1)


@compiled_as(kernels.outer)
def outer(x: Array, y: Array) -> Array:
    """vec(x ⊗ y)"""
    return vec(x[..., :, None] * y[..., None, :])


@compiled_as(kernels.tile)
def tile(x: Array, times: int) -> Array:
    return _library(x).tile(x, (times,))


@compiled_as(kernels.part)
def part(x: Array, start: int, stop: int) -> Array:
    return x[..., start:stop]


@compiled_as(kernels.mat)
def mat(x: Array, rows: int) -> Array:
    return x.reshape(*x.shape[:-1], rows, x.shape[-1] // rows)


@compiled_as(kernels.vec)
def vec(matrix: Array) -> Array:
    return matrix.reshape(*matrix.shape[:-2], matrix.shape[-2] * matrix.shape[-1])


@compiled_as(kernels.converted(np.float32))
def single(x: Array) -> Array:
    return x.astype(np.float32) if _library(x) is np else x.float()


@compiled_as(kernels.converted(np.float64))
def double(x: Array) -> Array:
    return x.astype(np.float64) if _library(x) is np else x.double()
