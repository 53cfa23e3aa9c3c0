"""Decides which readings to believe, and stands in for the others.

A reading that jumps further than any in training, and is just as far from its prediction, is held
back. If the next readings stay there too, the motion was real and all of them are taken. A
return to the training range from outside it is believed at once.
"""

from typing import TYPE_CHECKING, NamedTuple

from psm_ros.models.protocols import Window, predict, predict_next, with_record
from psm_ros.models.state import State
from psm_ros.numerics.ops import (
    Array,
    any_false,
    clip,
    clip_each,
    equation,
    join,
    part,
    tile,
    where,
    within,
)
from psm_ros.numerics.units import Units, restore, to_signal

if TYPE_CHECKING:
    from psm_ros.models.recursion import Weights

LARGEST_SIGNAL = 1e6  # standard deviations; anything past it counts as missing
LARGEST_READING = 1e100


class Screened(NamedTuple):
    signal: Array  # the reading, or its prediction where it is not usable
    unscreened: Array  # the reading, or its prediction where there is none
    level: Array  # `signal` in the data's units
    past: Array  # the window before this step, with confirmed readings put back
    present: Array
    usable: Array


@equation
def screen(weights: "Weights", state: State, commands: Array, observation: Array) -> Screened:
    """`commands` are this step's, repeated for a whole horizon."""
    units = weights.units
    past = state.past_observations
    last = part(past, 0, observation.shape[-1])
    raw = to_signal(units, state.previous, observation)
    present = within(raw, LARGEST_SIGNAL)
    ordinary = present & near(units, raw, last)
    if not any_false(ordinary):
        return Screened(raw, raw, observation, past, present, present)

    expected = expected_signal(weights, state, commands)
    returned = in_range(weights, raw) & ~in_range(weights, last)
    plausible = ordinary | returned | near(units, raw, expected)
    # After a glitch, the change of an unbounded channel is taken from its estimated level.
    bridged = to_signal(units, state.level, observation)
    mended = ~plausible & near(units, bridged, expected)
    # Junk in other channels must not carry this one away.
    expected = where(in_range(weights, last) & ~in_range(weights, expected), last, expected)
    raw = where(present, where(mended, bridged, raw), expected)
    confirmed = present & ~(plausible | mended) & (state.held_back >= units.glitch_steps)
    usable = confirmed | (present & (plausible | mended | (state.age >= weights.window)))

    signal = where(usable, raw, expected)
    believed = within(observation, LARGEST_READING) & (usable | (units.unbounded & ~present))
    level = where(believed, observation, restore(units, state.level, signal))
    held = state.unscreened.shape[-1]
    recent = where(tile(confirmed, units.glitch_steps), state.unscreened, part(past, 0, held))
    past = join(recent, part(past, held, past.shape[-1]))
    return Screened(signal, raw, level, past, present, usable)


@equation
def expected_signal(weights: "Weights", state: State, commands: Array) -> Array:
    """The prediction of the next standardised reading.

    The linear path can magnify the made-up part of a window that has not filled yet. Until it has,
    `predict_next` stands in, as it leans on the newest steps.
    """
    past = Window(state.past_observations, state.past_actions, weights.window)
    one = state.steps.shape[-1]  # for the literal 1, numba would compile the head a second time
    head = with_record(weights.head, state.record)
    expected = clip(predict(head, state.belief, past, commands, one).mean, LARGEST_SIGNAL)
    filled = state.steps >= weights.window
    if not any_false(filled):
        return expected
    last = part(state.past_observations, 0, expected.shape[-1])
    half_range = part(weights.monitor.intervals.half_range, 0, expected.shape[-1])
    change = predict_next(weights.head, state.belief, past, commands) - last
    return where(filled, expected, last + clip_each(change, half_range))


@equation
def in_range(weights: "Weights", signal: Array) -> Array:
    """Whether it lies in or just beside the training range."""
    intervals = weights.monitor.intervals
    offset = signal - part(intervals.centre, 0, signal.shape[-1])
    return within(offset / part(intervals.half_range, 0, signal.shape[-1]), 1.5)


@equation
def near(units: Units, signal: Array, other: Array) -> Array:
    return within((signal - other) * units.glitch_gain, 1.0)
