"""One step and one forecast of a whole model, from the data's units to the data's units."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from psm_ros.models.belief import BeliefFilter, update_belief
from psm_ros.models.linear import WINDOW
from psm_ros.models.units import Units, restore, to_signal
from psm_ros.numerics.kernels import INTERNAL
from psm_ros.numerics.ops import (
    Array,
    any_false,
    clip,
    equation,
    join,
    part,
    single,
    tile,
    where,
    within,
)

LARGEST_SIGNAL = 1e6  # standard deviations; anything past it counts as missing
LARGEST_READING = 1e100
GLITCH_STEPS = 2  # an impossible jump that lasts longer than this is believed
NEVER = 1e9  # the age of a channel that has had no reading


class Weights(NamedTuple):
    units: Units
    filter: BeliefFilter
    head: Any  # a named tuple of arrays with a method like `RolloutHead.predict`
    std: Array  # of the errors on validation data, in the data's units, (horizon, d_o)


class State(NamedTuple):
    """Everything known before a step. Windows are standardised, newest step first."""

    belief: Array
    past_observations: Array  # (WINDOW·d_o,)
    past_actions: Array  # (WINDOW·d_a,)
    previous: Array  # the last observation as it came, NaN included
    level: Array  # the last observation, or its estimate where it was missing
    age: Array  # steps since each channel had a usable reading
    steps: Array  # (1,)


def initial_state(weights: Weights) -> State:
    d_o, d_a = len(weights.units.mean), len(weights.units.action_mean)
    return State(
        belief=weights.filter.initial.copy(),
        past_observations=np.zeros(WINDOW * d_o),
        past_actions=np.zeros(WINDOW * d_a),
        previous=np.full(d_o, np.nan),
        level=weights.units.mean.copy(),
        age=np.full(d_o, NEVER),
        steps=np.zeros(1),
    )


def run_head(head: Any, *inputs: Any) -> Array:
    """`head.predict`, in a form that compiled code can call too."""
    return head.predict(*inputs)


overload(run_head, jit_options=INTERNAL, strict=False)(lambda head, *_: head.instance_class.predict)


@equation
def step(weights: Weights, state: State, action: Array, observation: Array) -> State:
    """The next state. A missing action is the last one; a missing reading is its prediction."""
    units = weights.units
    d_o, d_a = observation.shape[-1], action.shape[-1]
    command = (action - units.action_mean) * units.action_gain
    command = where(within(command, LARGEST_SIGNAL), command, part(state.past_actions, 0, d_a))

    signal = to_signal(units, state.previous, observation)
    jump = (signal - part(state.past_observations, 0, d_o)) * units.glitch_gain
    usable = within(signal, LARGEST_SIGNAL) & (within(jump, 1.0) | (state.age >= GLITCH_STEPS))
    level = observation
    if any_false(usable):
        expected = run_head(
            weights.head,
            state.belief,
            state.past_observations,
            state.past_actions,
            tile(command, weights.std.shape[0]),
            1,
        )
        signal = where(usable, signal, clip(expected, LARGEST_SIGNAL))
        estimate = restore(units, state.level, signal)
        level = where(within(observation, LARGEST_READING), observation, estimate)

    return State(
        update_belief(weights.filter, state.belief, single(command), single(signal)),
        push(state.past_observations, signal, state.steps),
        push(state.past_actions, command, state.steps),
        observation,
        level,
        (state.age + 1) * ~usable,
        state.steps + 1,
    )


@equation
def forecast(weights: Weights, state: State, actions: Array, steps: int) -> Array:
    """The next `steps` observations end to end, given a whole horizon of actions end to end."""
    units, horizon = weights.units, weights.std.shape[0]
    commands = (actions - tile(units.action_mean, horizon)) * tile(units.action_gain, horizon)
    signals = run_head(
        weights.head,
        state.belief,
        state.past_observations,
        state.past_actions,
        clip(commands, LARGEST_SIGNAL),
        steps,
    )
    return restore(units, state.level, signals)


@equation
def push(window: Array, row: Array, steps: Array) -> Array:
    """Shift `row` in. The first row fills the window, as if the robot had been still."""
    shifted = join(row, part(window, 0, (WINDOW - 1) * row.shape[-1]))
    started = ~within(steps, 0.0)
    return where(started, shifted, tile(row, WINDOW)) if any_false(started) else shifted
