"""The array operations in which the models' equations are written.

Called from Python, each takes torch tensors or NumPy arrays with any leading batch dimensions.
In compiled code each is replaced by the kernel of its name in `jit/`, and takes one unbatched
vector or matrix. So an `@equation` made of these and of arithmetic is written once, and is both
trained by torch and compiled for the live step. They also take the arrays of `tracing/`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any

# What compiled code may call. `jit` tells the compiler of these only when it is needed.
new_equations: list[Callable[..., Any]] = []
new_methods: list[tuple[Callable[..., Any], str, Any]] = []


def equation[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from compiled code as well as from Python."""
    new_equations.append(function)
    return function


def method(name: str, default: Any = None) -> Callable[..., Any]:
    """A function that calls this method of a named tuple, which compiled code cannot do itself."""

    def call(owner: Any, *inputs: Any) -> Any:
        return getattr(type(owner), name, default)(owner, *inputs)

    new_methods.append((call, name, default))
    return call


def library_of(x: Array) -> Any:
    """Whichever made x. A filter on the CPU never imports torch."""
    if isinstance(x, np.ndarray):
        return np
    if hasattr(x, "library"):
        return x.library
    import torch

    return torch


def vecmat(x: Array, matrix: Array) -> Array:
    """xᵀM. The compiled form is fastest with many columns."""
    return x @ matrix if matrix.ndim == 2 else (x[..., None] * matrix).sum(-2)


def matvec(matrix: Array, x: Array) -> Array:
    """Mx. The compiled form is fastest with few, long rows."""
    return x @ matrix.swapaxes(-1, -2)


def matmul(left: Array, right: Array) -> Array:
    return left @ right


def transpose(matrix: Array) -> Array:
    return matrix.swapaxes(-1, -2)


def diagonal(matrix: Array) -> Array:
    return vec(matrix)[..., :: matrix.shape[-1] + 1]


def add_diagonal(matrix: Array, x: Array) -> Array:
    return matrix + (x[..., None] * np.eye(x.shape[-1]) if library_of(x) is np else x.diag_embed())


def inverse(matrix: Array) -> Array:
    """Of a positive definite matrix."""
    if (library := library_of(matrix)) is np:
        return np.linalg.inv(matrix)
    return _by_elimination(matrix) if _is_traced(matrix) else library.linalg.inv_ex(matrix)[0]


def _by_elimination(matrix: Array) -> Array:
    """Gauss-Jordan's inverse, in operations that a compiler can fuse and that ONNX has."""
    torch = library_of(matrix)
    identity = torch.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
    for k in range(matrix.shape[-1]):
        column = matrix[..., :, k : k + 1]
        matrix = torch.where(identity[k] > 0, identity, matrix)
        row = matrix[..., k : k + 1, :] / column[..., k : k + 1, :]
        matrix = torch.where(identity[:, k : k + 1] > 0, row, matrix - column * row)
    return matrix


def _is_traced(x: Array) -> bool:
    """Whether torch is making a graph, which can have no branch on a value."""
    return not isinstance(x, np.ndarray) and library_of(x).compiler.is_compiling()


def ridge_solve(matrix: Array, x: Array, ridge: Array) -> Array:
    """(MᵀM + λI)⁻¹Mᵀx, which exists even where M is indefinite."""
    return shifted_solve(matrix.swapaxes(-1, -2) @ matrix, vecmat(x, matrix), ridge)


def shifted_solve(matrix: Array, x: Array, ridge: Array) -> Array:
    """(M + λI)⁻¹x. It has no compiled form."""
    if (library := library_of(x)) is np:
        shifted = matrix + ridge * np.eye(matrix.shape[-1], dtype=x.dtype)
        return np.linalg.solve(shifted, x[..., None])[..., 0]
    identity = library.eye(matrix.shape[-1], dtype=x.dtype, device=x.device)
    if _is_traced(x):
        return (inverse(double(matrix + ridge * identity)) @ double(x)[..., None])[..., 0].to(
            x.dtype
        )
    if x.is_cpu and x.shape[-1] > 128 and not x.requires_grad:
        # On several threads, MKL's batched factorisation of such matrices can hang.
        return library.from_numpy(shifted_solve(matrix.numpy(), x.numpy(), ridge.numpy()))
    return library.linalg.solve_ex(matrix + ridge * identity, x[..., None])[0][..., 0]


def cos(x: Array) -> Array:
    return library_of(x).cos(x)


def tanh(x: Array) -> Array:
    return library_of(x).tanh(x)


def log(x: Array) -> Array:
    return library_of(x).log(x)


def exp(x: Array) -> Array:
    return library_of(x).exp(x)


def sqrt(x: Array) -> Array:
    return x**0.5


def absolute(x: Array) -> Array:
    return abs(x)


def positive(x: Array) -> Array:
    return x.clip(0) if library_of(x) is np else x.relu()


def norm(x: Array) -> Array:
    """The Euclidean length, in a form that broadcasts against x."""
    return library_of(x).linalg.norm(x, axis=-1, keepdims=True)


def total(x: Array) -> Array:
    """The sum, in a form that broadcasts against x."""
    return x.sum(-1)[..., None]


def largest(x: Array) -> Array:
    return library_of(x).amax(x, -1)[..., None]


@equation
def softmax(x: Array) -> Array:
    odds = exp(x - largest(x))
    return odds / total(odds)


def clip(x: Array, limit: float) -> Array:
    return x.clip(-limit, limit)


@equation
def clip_each(x: Array, limits: Array) -> Array:
    """`clip`, with a positive limit for each entry."""
    return limits * clip(x / limits, 1.0)


def within(x: Array, limit: float) -> Array:
    """|x| ≤ limit, which is false for NaN."""
    if limit > 1e38 and hasattr(x, "new_tensor") and _is_traced(x):
        limit = x.new_tensor(limit)  # ONNX's exporter would round a plain number to float32
    return abs(x) <= limit


def where(condition: Array, x: Array, y: Array) -> Array:
    return library_of(x).where(condition, x, y)


def all_of(condition: Array) -> Array:
    """Whether every entry is true, as a vector of one."""
    return condition.all(-1)[..., None]


def any_false(condition: Array) -> bool:
    """Whether work on the false entries may be needed. A GPU would have to stall to say no."""
    is_known = getattr(condition, "is_cpu", True) and not _is_traced(condition)
    return not (is_known and bool(condition.all()))


def join(*parts: Array) -> Array:
    """Arrays of one type, end to end."""
    if not any(one.shape[-1] for one in parts):  # which ONNX's exporter refuses
        return parts[0]
    return library_of(parts[0]).concatenate(parts, -1)


def outer(x: Array, y: Array) -> Array:
    """vec(x ⊗ y)"""
    return vec(x[..., :, None] * y[..., None, :])


def tile(x: Array, times: int) -> Array:
    return library_of(x).tile(x, (times,))


def part(x: Array, start: int, stop: int) -> Array:
    return x[..., start:stop]


@equation
def padded(x: Array, size: int) -> Array:
    """x, and then zeros. Its first entry must be finite."""
    return join(x, tile(part(x, 0, 1) * 0, size - x.shape[-1]))


def mat(x: Array, rows: int) -> Array:
    return x.reshape(*x.shape[:-1], rows, x.shape[-1] // rows)


def vec(matrix: Array) -> Array:
    return matrix.reshape(*matrix.shape[:-2], matrix.shape[-2] * matrix.shape[-1])


@equation
def first_rows(matrix: Array, rows: int) -> Array:
    return mat(part(vec(matrix), 0, rows * matrix.shape[-1]), rows)


def single(x: Array) -> Array:
    return x.astype(np.float32) if library_of(x) is np else x.float()


def double(x: Array) -> Array:
    return x.astype(np.float64) if library_of(x) is np else x.double()


def typed_like(x: Array, like: Array) -> Array:
    """This and the next two have no compiled form."""
    return x.astype(like.dtype) if library_of(x) is np else x.to(like.dtype)


def indices(x: Array) -> Array:
    return x.astype(np.int64) if library_of(x) is np else x.long()


def counted(count: int, like: Array) -> Array:
    """From 1 to `count`."""
    if (library := library_of(like)) is np:
        return np.arange(1, count + 1, dtype=like.dtype)
    return library.arange(1, count + 1, dtype=like.dtype, device=like.device)


@equation
def shift_in(window: Array, row: Array, steps: Array) -> Array:
    """Put `row` in front of a window, and drop its oldest. The first row fills the whole window."""
    shifted = join(row, part(window, 0, window.shape[-1] - row.shape[-1]))
    started = ~within(steps, 0.0)
    if not any_false(started):
        return shifted
    return where(started, shifted, tile(row, window.shape[-1] // max(row.shape[-1], 1)))
