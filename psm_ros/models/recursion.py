"""One step and one forecast of a whole model, from the data's units to the data's units."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes
from psm_ros.models.monitor.glitches import LARGEST_SIGNAL, screen
from psm_ros.models.monitor.step import Monitor, follow_errors, forecast_std
from psm_ros.models.protocols import (
    Filter,
    Head,
    Known,
    Window,
    next_record,
    predict,
    predict_next,
    update_screened,
    with_record,
)
from psm_ros.models.state import State
from psm_ros.models.targets.step import Estimator, estimate
from psm_ros.models.targets.strapdown import STATE_SIZE, turned_and_filtered
from psm_ros.numerics.ops import Array, clip, equation, join, part, shift_in, tile, where, within
from psm_ros.numerics.units import Units, restore

NEVER = 1e9  # the age of a channel that has had no reading
MAX_WINDOW = 10_000


class Weights(NamedTuple):
    """All that a step depends on."""

    units: Units
    filter: Filter
    head: Head
    monitor: Monitor
    estimator: Estimator  # of targets; it is empty if there are none
    window: int  # the steps of the past that are kept

    @property
    def widths(self) -> tuple[int, int]:
        return len(self.units.mean), len(self.units.action_mean)

    def initial_state(self) -> State:
        d_o, d_a = self.widths
        return State(
            belief=self.filter.initial,
            targets=np.zeros_like(self.estimator.limit),
            attitude=np.zeros(STATE_SIZE * len(self.estimator.strapdown.rate)),
            past_observations=np.zeros(self.window * d_o),
            past_actions=np.zeros(self.window * d_a),
            unscreened=np.zeros(self.units.glitch_steps * d_o),
            previous=np.full(d_o, np.nan),
            level=self.units.mean,
            age=np.full(d_o, NEVER),
            held_back=np.zeros(d_o),
            averages=np.zeros_like(self.monitor.errors.rates),
            record=getattr(self.head, "record", np.zeros(0)),
            jolts=np.zeros(d_o),
            steps=np.zeros(1),
        )

    def step(self, state: State, action: Array, observation: Array) -> State:
        """A missing action is the last one, and an unusable reading is its prediction."""
        d_o = observation.shape[-1]
        command = (action - self.units.action_mean) * self.units.action_gain
        last_command = part(state.past_actions, 0, action.shape[-1])
        command = where(within(command, LARGEST_SIGNAL), command, last_command)
        held = tile(command, self.monitor.intervals.usual.shape[0])
        reading = screen(self, state, held, observation)

        past = Window(reading.past, state.past_actions, self.window)
        expected = predict_next(self.head, state.belief, past, held)
        averages, jolts = follow_errors(self.monitor, state, past, observation, reading, expected)
        known = Known(state.belief, past, held)
        record = next_record(self.head, state.record, known, expected, reading.signal)
        scored = tile(reading.usable & (state.steps >= self.window), record.shape[-1] // d_o)

        belief = update_screened(self.filter, state.belief, command, reading.signal, reading.usable)
        # The first step fills the window, as if the robot had been still.
        observations = shift_in(past.observations, reading.signal, state.steps)
        past = Window(observations, shift_in(past.actions, command, state.steps), self.window)
        strapdown = self.estimator.strapdown
        attitude = turned_and_filtered(strapdown, state.attitude, observation, reading.level)
        return State(
            belief,
            estimate(self.estimator, state.targets, attitude, belief, past),
            attitude,
            past.observations,
            past.actions,
            part(join(reading.unscreened, state.unscreened), 0, state.unscreened.shape[-1]),
            observation,
            reading.level,
            (state.age + 1) * ~reading.usable,
            (state.held_back + reading.present) * ~reading.usable,
            averages,
            where(scored, record, state.record),
            jolts,
            state.steps + 1,
        )

    def forecast(self, state: State, actions: Array, steps: int) -> tuple[Array, Array]:
        """The next observations and their standard deviations. `actions` fill a whole horizon."""
        signals, std = forecast_signals(self, state, standard_commands(self.units, actions), steps)
        return restore(self.units, state.level, signals), std

    def trained_range(self) -> tuple[Floats, Floats]:
        """The least and the greatest of each observation, and then of each action, in training."""
        units = self.units
        intervals = self.monitor.intervals
        action_scale = 1 / np.where(units.action_gain > 0, units.action_gain, np.inf)
        scale = np.append(units.scale, action_scale)
        middle = np.append(units.mean, units.action_mean) + scale * intervals.centre
        return middle - scale * intervals.half_range, middle + scale * intervals.half_range

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.between("window", 3, MAX_WINDOW)
        shapes.check("units")
        shapes.check("monitor")
        if hasattr(self.filter, "check_shapes"):
            shapes.check("filter")
        else:  # a user's own class runs under torch, which checks shapes itself
            shapes.within("filter").vectors("belief", "initial")
        shapes.check("head")
        shapes.check("estimator")


@equation
def standard_commands(units: Units, actions: Array) -> Array:
    """Of any number of steps."""
    steps = actions.shape[-1] // max(units.action_mean.shape[-1], 1)
    commands = (actions - tile(units.action_mean, steps)) * tile(units.action_gain, steps)
    return clip(commands, LARGEST_SIGNAL)


@equation
def forecast_signals(
    weights: Weights, state: State, commands: Array, steps: int
) -> tuple[Array, Array]:
    """The next signals, and the standard deviations of their readings."""
    past = Window(state.past_observations, state.past_actions, weights.window)
    found = predict(with_record(weights.head, state.record), state.belief, past, commands, steps)
    std = forecast_std(weights.monitor, state, found, commands) * tile(weights.units.scale, steps)
    return found.mean, std + 1e-30
