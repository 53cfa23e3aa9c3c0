"""Runs a `tracing.tape.Tape`, with one input in each lane of the CPU's vector registers."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from psm_ros.numerics.jit.blocks import Block, window
from psm_ros.numerics.jit.kernels import cosine, hyperbolic_tangent
from psm_ros.numerics.jit.lanes import at_least, filled, load, store
from psm_ros.numerics.jit.native import LANES
from psm_ros.numerics.jit.pipeline import INTERNAL
from psm_ros.numerics.jit.scratch import empty
from psm_ros.numerics.tracing.graph import Op

SUM, BLOCK, MULTIPLY, DIVIDE, COS, TANH, CLIP, ABSOLUTE, STEP, SQRT, EXP, LOG = map(int, [*Op][1:])


@register_jitable(**INTERNAL)
def run_rounds(
    tape: Any, states: Block, inputs: Block, out: Block, rounds: int, count: int
) -> None:
    """Each block has a row for each entry and a column for each of `count` runs.

    `inputs` and `out` hold one round after another. `states` may have one column for all. Each
    needs room for `LANES` more numbers after its end.
    """
    rows = empty(tape.rows * LANES, np.float32)
    carried = empty(len(tape.read) * LANES, np.float32)
    # The last lanes go first, since they spill into the next row.
    for first in range((count - 1) // LANES * LANES, -1, -LANES):
        for k in range(len(tape.read)):
            entry = states[tape.read[k]]
            value = load(entry, first) if len(entry) > 1 else filled(entry[0], 0)
            store(carried, k * LANES, value)
        for done in range(rounds):
            for k in range(tape.inputs):
                store(rows, k * LANES, load(inputs[done * tape.inputs + k], first))
            for k in range(len(tape.read)):
                store(rows, (tape.inputs + k) * LANES, load(carried, k * LANES))
            _run(tape.code, tape.constants, rows, min(count - first, LANES))
            for k in range(len(tape.outputs)):
                value = load(rows, tape.outputs[k] * LANES)
                store(out[done * len(tape.outputs) + k], first, value)
            for k in range(len(tape.read)):
                store(carried, k * LANES, load(rows, tape.carried[k] * LANES))


@register_jitable(**INTERNAL)
def _run(code: Block, constants: Block, rows: Block, used_lanes: int) -> None:
    at = read = 0
    while at < len(code):
        op = code[at]
        count = code[at + 1]
        inputs = window(code, at + 2, (count,))
        c = window(constants, read, (0,))
        at += count + 3
        result = code[at - 1] * LANES
        if op == SUM:
            y = filled(c[0], 0)
            for k in range(count):
                y = y + c[k + 1] * load(rows, inputs[k] * LANES)
            read += count + 1
        elif op == BLOCK:
            y = second = filled(0, 0)
            for k in range(count):
                x = load(rows, inputs[k] * LANES)
                y = y + c[2 * k] * x
                second = second + c[2 * k + 1] * x
            store(rows, code[at] * LANES, second)
            at += 1
            read += 2 * count
        elif op == MULTIPLY:
            y = load(rows, inputs[0] * LANES) * load(rows, inputs[1] * LANES)
        elif op == DIVIDE:
            y = load(rows, inputs[0] * LANES) / load(rows, inputs[1] * LANES)
        else:
            y = c[0] * load(rows, inputs[0] * LANES) + c[1]
            read += 2
            if op == COS:
                y = cosine(y)
            elif op == TANH:
                y = hyperbolic_tangent(y)
            elif op == CLIP:
                y = min(max(y, c[2]), c[3])
                read += 2
            elif op == ABSOLUTE:
                y = abs(y)
            elif op == STEP:
                y = at_least(y, 0)
            elif op == SQRT:
                y = np.sqrt(y)
        store(rows, result, y)
        if op >= EXP:  # these are calls into libm, which takes one lane at a time
            for k in range(result, result + used_lanes):
                rows[k] = np.exp(rows[k]) if op == EXP else np.log(rows[k])
