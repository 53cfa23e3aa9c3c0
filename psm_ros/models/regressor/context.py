"""What the default head and the estimator read: the belief and the last few steps."""

from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, clip, equation, join, part, single
from psm_ros.training.settings import WINDOW

INPUT_BUDGET = 128  # readings and actions, which sets the number of lags


class BeliefScaler(NamedTuple):
    """Centres a belief, and scales it to lie mostly within ±1. It may take only the start."""

    mean: Array
    gain: Array

    def check_shapes(self, shapes: Shapes) -> int:
        """Returns the length of a context."""
        shapes.vectors(shapes.own("size"), "mean", "gain")
        if len(self.mean) > shapes["belief"]:
            raise InputError(f"'{shapes.own('mean')}' is longer than the belief")
        channels = shapes["observations"] + shapes["actions"]
        return shapes["observations"] + shapes["lags"] * channels + len(self.mean)


@equation
def lags_for(d_o: int, d_a: int) -> int:
    return min(max(INPUT_BUDGET // (d_o + d_a), 3), 16)


@equation
def scaled_belief(memory: BeliefScaler, belief: Array) -> Array:
    """Kept within ±1, so that no belief can make a roll-out diverge."""
    return clip((part(belief, 0, memory.mean.shape[-1]) - memory.mean) * memory.gain, 1.0)


@equation
def context(
    memory: BeliefScaler, belief: Array, past_observations: Array, past_actions: Array
) -> Array:
    """[last reading, recent changes, recent actions, belief], newest first."""
    d_o, d_a = past_observations.shape[-1] // WINDOW, past_actions.shape[-1] // WINDOW
    lags = lags_for(d_o, d_a)
    changes = part(past_observations, 0, lags * d_o) - part(
        past_observations, d_o, (lags + 1) * d_o
    )
    recent = join(part(past_observations, 0, d_o), changes, part(past_actions, 0, lags * d_a))
    return join(single(recent), scaled_belief(memory, belief))
