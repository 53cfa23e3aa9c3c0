"""Rolls a one-step map forward. It takes an action and the last few steps to the next change."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Window
from psm_ros.models.regressor.context import recent_steps
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.numerics.ops import Array, clip, double, equation, join, part, single

LARGEST_CHANGE = 1e3  # standard deviations in a step; keeps an unstable roll-out finite


class Narx(NamedTuple):
    one_step: Layer
    lags: int  # the steps of the past that it reads

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.between("lags", 1, shapes["window"] - 1)
        channels = shapes["observations"] + shapes["actions"]
        shapes.check("one_step", (self.lags + 1) * channels, shapes["observations"])


@equation
def predict_narx(narx: Narx, past: Window, actions: Array, steps: int) -> Array:
    reading = part(past.observations, 0, narx.one_step.bias.shape[-1])
    return roll_out(narx.one_step, recent_steps(past, narx.lags), reading, actions, steps)


@equation
def next_by_narx(narx: Narx, past: Window, actions: Array) -> Array:
    action = single(part(actions, 0, past.actions.shape[-1] // past.steps))
    change = apply_layer(narx.one_step, join(action, recent_steps(past, narx.lags)))
    return part(past.observations, 0, change.shape[-1]) + double(clip(change, LARGEST_CHANGE))


@equation
def roll_out(one_step: Layer, start: Array, reading: Array, actions: Array, steps: int) -> Array:
    """The next `steps` readings, end to end. Step k reads no action after the k-th.

    A retired map's inputs and outputs both end with a belief.
    """
    d_o = reading.shape[-1]
    width = start.shape[-1]
    d_a = one_step.frequencies.shape[0] - width
    d_q = one_step.bias.shape[-1] - d_o
    lags = (width - d_o - d_q) // (d_o + d_a)
    future = single(actions)
    changes = part(start, d_o, (lags + 1) * d_o)
    commands = part(start, (lags + 1) * d_o, width - d_q)
    belief = part(start, width - d_q, width)
    path = part(reading, 0, 0)
    for k in range(steps):
        action = part(future, k * d_a, (k + 1) * d_a)
        out = apply_layer(one_step, join(action, single(reading), changes, commands, belief))
        change = clip(part(out, 0, d_o), LARGEST_CHANGE)
        belief = clip(part(out, d_o, d_o + d_q), 1.0)
        changes = join(change, part(changes, 0, (lags - 1) * d_o))
        commands = join(action, part(commands, 0, (lags - 1) * d_a))
        reading = reading + double(change)
        path = join(path, reading)
    return path
