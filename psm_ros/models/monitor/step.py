"""What the monitor adds to each step of a filter, and to each forecast."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.monitor.errors import (
    ErrorScale,
    jolted,
    motion,
    step_statistics,
    update_averages,
)
from psm_ros.models.monitor.glitches import Screened
from psm_ros.models.monitor.intervals import Intervals, error_factor, with_novelty
from psm_ros.models.monitor.surprise import SurpriseScale
from psm_ros.models.protocols import Forecast, Window
from psm_ros.models.state import State
from psm_ros.numerics.ops import Array, double, equation, part, positive, sqrt


class Monitor(NamedTuple):
    """What a model's errors were like on validation data."""

    errors: ErrorScale
    intervals: Intervals
    surprise: SurpriseScale

    def check_shapes(self, shapes: Shapes) -> None:
        for field in self._fields:
            shapes.check(field)


@equation
def follow_errors(
    monitor: Monitor,
    state: State,
    past: Window,
    observation: Array,
    reading: Screened,
    expected: Array,
) -> tuple[Array, Array]:
    """The state's next `averages` and `jolts`."""
    repeated = double((observation == state.previous) & (observation != 0))
    moving = motion(past.observations, observation.shape[-1])
    found = step_statistics(monitor.errors, reading.signal - expected, moving, repeated)
    # Errors made on a window that is still partly made up say nothing about the robot.
    filled = state.steps >= past.steps
    averages = update_averages(monitor.errors, state.averages, found, reading.usable & filled)
    jolt = jolted(monitor.errors, state.averages, past.observations, reading.unscreened - expected)
    return averages, (state.jolts + 1) * (jolt & reading.present & filled)


@equation
def forecast_std(monitor: Monitor, state: State, forecast: Forecast, commands: Array) -> Array:
    """The standard deviation of each predicted signal."""
    last = part(state.past_observations, 0, state.level.shape[-1])
    usual = with_novelty(monitor.intervals, last, forecast.mean, commands)
    std = usual * error_factor(monitor.intervals, state.averages, forecast.disagreement)
    return std + positive(sqrt(forecast.least_variance) - std)
