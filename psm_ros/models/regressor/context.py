"""The inputs of a layer: the last few steps, which with the belief make a *context*."""

from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Window
from psm_ros.numerics.ops import Array, clip, equation, join, part, single


class ContextMap(NamedTuple):
    mean: Array  # of the belief, or of its first entries
    gain: Array  # scales it to lie mostly within ±1
    lags: int  # the steps of the past that are read

    def check_shapes(self, shapes: Shapes) -> int:
        """Returns the length of a context."""
        shapes.vectors(shapes.own("size"), "mean", "gain")
        shapes.between("lags", 1, shapes["window"] - 1)
        if len(self.mean) > shapes["belief"]:
            raise InputError(f"'{shapes.own('mean')}' is longer than the belief")
        channels = shapes["observations"] + shapes["actions"]
        return shapes["observations"] + self.lags * channels + len(self.mean)


@equation
def scaled_belief(context_map: ContextMap, belief: Array) -> Array:
    """Kept within ±1, so that no belief can make a roll-out diverge."""
    read = part(belief, 0, context_map.mean.shape[-1])
    return clip((read - context_map.mean) * context_map.gain, 1.0)


@equation
def recent_steps(past: Window, lags: int) -> Array:
    """[last reading, recent changes, recent actions], newest first."""
    d_o = past.observations.shape[-1] // past.steps
    d_a = past.actions.shape[-1] // past.steps
    count = lags * d_o
    changes = part(past.observations, 0, count) - part(past.observations, d_o, d_o + count)
    actions = part(past.actions, 0, lags * d_a)
    return single(join(part(past.observations, 0, d_o), changes, actions))


@equation
def context(context_map: ContextMap, belief: Array, past: Window) -> Array:
    return join(recent_steps(past, context_map.lags), single(scaled_belief(context_map, belief)))
