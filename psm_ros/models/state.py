"""A whole model's parameters, and the state of a filter that runs it."""

from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.shapes import Shapes
from psm_ros.models.monitor.errors import ErrorScale
from psm_ros.models.monitor.intervals import Intervals
from psm_ros.models.targets.step import Estimator
from psm_ros.numerics.ops import Array
from psm_ros.numerics.units import Units
from psm_ros.training.settings import WINDOW

GLITCH_STEPS = 2  # the most readings in a row that are held back as glitches
NEVER = 1e9  # the age of a channel that has had no reading


class Weights(NamedTuple):
    units: Units
    filter: Any  # has `initial` and `update`, as `RffPsr` does
    head: Any  # see `heads.py`
    watch: ErrorScale
    spread: Intervals
    estimator: Estimator

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.check("units")
        shapes.check("spread")
        shapes.check("watch")
        if hasattr(self.filter, "check_shapes"):
            shapes.check("filter")
        else:  # a user's own class runs under torch, which checks shapes itself
            shapes.within("filter").vectors("belief", "initial")
        shapes.check("head")
        shapes.check("estimator")


class State(NamedTuple):
    """Everything known before a step. Windows are standardised, newest step first."""

    belief: Array
    targets: Array  # their standardised estimates
    past_observations: Array  # (WINDOW·d_o,)
    past_actions: Array  # (WINDOW·d_a,)
    unscreened: Array  # the newest part of the window as it came, (GLITCH_STEPS·d_o,)
    previous: Array  # the last observation as it came, NaN included
    level: Array  # the last observation, or its estimate where it was not used
    age: Array  # steps since each channel had a usable reading
    doubted: Array  # readings in a row that were held back
    signs: Array
    jolts: Array  # steps in a row in which each channel was jolted: see `signs.jolted`
    steps: Array  # (1,)


def initial_state(weights: Weights, *streams: int) -> State:
    d_o, d_a = len(weights.units.mean), len(weights.units.action_mean)
    state = State(
        belief=weights.filter.initial,
        targets=np.zeros_like(weights.estimator.limit),
        past_observations=np.zeros(WINDOW * d_o),
        past_actions=np.zeros(WINDOW * d_a),
        unscreened=np.zeros(GLITCH_STEPS * d_o),
        previous=np.full(d_o, np.nan),
        level=weights.units.mean,
        age=np.full(d_o, NEVER),
        doubted=np.zeros(d_o),
        signs=np.zeros_like(weights.watch.rates),
        jolts=np.zeros(d_o),
        steps=np.zeros(1),
    )
    return State(*(np.tile(part, (*streams, 1)) for part in state))
