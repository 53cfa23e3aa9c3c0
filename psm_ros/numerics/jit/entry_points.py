"""The functions that `native.py` calls: a recursion's step, its forecasts, scans and tapes."""

from collections.abc import Callable
from typing import Any

from numba import njit, typeof, types
from numba.extending import overload, register_jitable

from psm_ros.numerics import ops
from psm_ros.numerics.jit import algebra, kernels, operators  # noqa: F401
from psm_ros.numerics.jit.blocks import copy, row_of, unpacker
from psm_ros.numerics.jit.interpreter import run_rounds
from psm_ros.numerics.jit.pipeline import FAST_MATH, INTERNAL
from psm_ros.numerics.jit.scratch import release

_step = ops.method("step")
_forecast = ops.method("forecast")
_scan_step = ops.method("scan_step")


@ops.equation
def advance(weights: Any, states: Any, actions: Any, observations: Any) -> None:
    """Each array but the weights' has a row for each stream."""
    for k in range(len(actions)):
        release()
        state = row_of(states, k)
        copy(state, _step(weights, state, actions[k], observations[k]))


@ops.equation
def predict(weights: Any, states: Any, plans: Any, steps: int, out: Any) -> None:
    """There is one stream, or one for each plan."""
    for k in range(len(plans)):
        release()
        state = row_of(states, k % len(states.steps))
        copy((out[0][k], out[1][k]), _forecast(weights, state, plans[k], steps))


@ops.equation
def scan(owner: Any, rows: Any, out: Any) -> None:
    for k in range(len(rows)):
        release()
        copy(out[k + 1], _scan_step(owner, out[k], rows[k]))


@ops.equation
def play(tape: Any, states: Any, inputs: Any, out: Any, rounds: int, count: int) -> None:
    release()
    run_rounds(tape, states, inputs, out, rounds, count)


def machine_code(name: str, fixed: tuple[Any, ...], varying: tuple[Any, ...]) -> bytes:
    """The entry point for arguments like these: its symbol, a line break, and an object file."""
    register_equations()
    body = {function.__name__: function for function in (advance, predict, scan, play)}[name]
    first, second = (unpacker(typeof(arguments)) for arguments in (fixed, varying))

    def entry(one: int, other: int) -> None:
        body(*(first(one) + second(other)))

    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher = njit(
        types.none(types.intp, types.intp), error_model="numpy", _nrt=False, **wrappers
    )
    [result] = dispatcher(entry).overloads.values()
    _, _, (content, _) = result.library.serialize_using_object_code()
    return result.fndesc.llvm_func_name.encode() + b"\n" + content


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


for _name, _kernel in (vars(kernels) | vars(algebra)).items():
    if getattr(vars(ops).get(_name), "__module__", None) == ops.__name__:
        _register_kernel(vars(ops)[_name], _kernel)
