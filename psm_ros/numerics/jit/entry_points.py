"""The compiled functions that Python calls: a recursion's step, its forecasts, scans and tapes."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import typeof
from numba.extending import overload, register_jitable
from numba.typed import List

from psm_ros.numerics import ops
from psm_ros.numerics.jit import algebra, kernels, operators  # noqa: F401
from psm_ros.numerics.jit.blocks import borrowed, copy
from psm_ros.numerics.jit.cache import cached_njit
from psm_ros.numerics.jit.interpreter import run_rounds
from psm_ros.numerics.jit.pipeline import FAST_MATH, INTERNAL
from psm_ros.numerics.jit.scratch import release

_step = ops.method("step")
_forecast = ops.method("forecast")
_scan_step = ops.method("scan_step")


def compiled_for(entry_point: Any, *examples: Any) -> Callable[..., Any]:
    """Compile an entry point for arguments like these. Calls then skip numba's type dispatch."""
    register_equations()
    return entry_point.compile(tuple(map(typeof, examples)))


def register_equations() -> None:
    """Tell numba of the equations and methods that have been defined since the last call."""
    while ops.new_equations:
        register_jitable(**INTERNAL)(ops.new_equations.pop())
    while ops.new_methods:
        call, name, default = ops.new_methods.pop()
        overload(call, jit_options=INTERNAL, strict=False)(_method_of(name, default))


def _method_of(name: str, default: Any) -> Callable[..., Any]:
    return lambda owner, *_: getattr(owner.instance_class, name, default)


def _register_kernel(operation: Callable[..., Any], kernel: Callable[..., Any]) -> None:
    overload(operation, jit_options=FAST_MATH, strict=False)(lambda *_: kernel)


def _revision() -> int:
    """A checksum of every source file that compiled code can be made from."""
    sources = (file.read_bytes() for file in sorted(Path(__file__).parents[2].rglob("*.py")))
    marks = (b"from psm_ros.numerics.ops", b"from psm_ros.numerics.jit", b"numba", b"@equation")
    return zlib.crc32(b"".join(text for text in sources if any(mark in text for mark in marks)))


def _entry_points(revision: int) -> tuple[Any, ...]:
    """numba's cache notices edits to this file only, but its key includes closure variables."""

    def pack(weights: Any, state: Any) -> Any:
        """One object to pass on each call, where unpacking dozens of arrays takes microseconds."""
        _ = revision
        packed = List()
        packed.append(borrowed((weights, state)))
        return packed

    def advance(packed: Any, action: Any, observation: Any) -> int:
        release()
        weights, state = packed[0]
        copy(state, _step(weights, state, *borrowed((action, observation))))
        return revision

    def predict(packed: Any, plans: Any, steps: int, out: Any) -> int:
        weights, state = packed[0]
        rows, found = borrowed((plans, out))
        for k in range(len(rows)):
            release()
            copy((found[0][k], found[1][k]), _forecast(weights, state, rows[k], steps))
        return revision

    def scan(owner: Any, rows: Any, out: Any) -> int:
        weights, inputs, found = borrowed((owner, rows, out))
        for k in range(len(inputs)):
            release()
            copy(found[k + 1], _scan_step(weights, found[k], inputs[k]))
        return revision

    def play(tape: Any, states: Any, inputs: Any, out: Any, rounds: int, count: int) -> int:
        release()
        run_rounds(*borrowed((tape, states, inputs, out)), rounds, count)
        return revision

    functions = pack, advance, predict, scan, play
    return tuple(cached_njit(function, no_cfunc_wrapper=True) for function in functions)


for _name, _kernel in (vars(kernels) | vars(algebra)).items():
    if getattr(vars(ops).get(_name), "__module__", None) == ops.__name__:
        _register_kernel(vars(ops)[_name], _kernel)
pack, advance, predict, scan, play = _entry_points(_revision())
