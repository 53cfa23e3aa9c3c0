"""Decides which readings to believe, and stands in for the others.

A reading that jumps further than any in training, and is just as far from its prediction, is held
back. If the next readings stay there too, the motion was real and all of them are taken. A
return to the training range from outside it is believed at once.
"""

from typing import TYPE_CHECKING, NamedTuple

from psm_ros.models.protocols import Window, predict, predict_next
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
    units, past, d_o = weights.units, state.past_observations, observation.shape[-1]
    raw, last = to_signal(units, state.previous, observation), part(past, 0, d_o)
    present = within(raw, LARGEST_SIGNAL)
    ordinary = present & near(units, raw, last)
    if not any_false(ordinary):
        return Screened(raw, raw, observation, past, present, present)

    expected = expect(weights, state, commands)
    homecoming = familiar(weights, raw) & ~familiar(weights, last)
    plausible = ordinary | homecoming | near(units, raw, expected)
    # After a glitch, the change of an unbounded channel is taken from its estimated level.
    bridged = to_signal(units, state.level, observation)
    mended = ~plausible & near(units, bridged, expected)
    # Junk in other channels must not carry this one away.
    expected = where(familiar(weights, last) & ~familiar(weights, expected), last, expected)
    raw = where(present, where(mended, bridged, raw), expected)
    confirmed = present & ~(plausible | mended) & (state.held_back >= units.glitch_steps)
    usable = confirmed | (present & (plausible | mended | (state.age >= weights.window)))

    signal = where(usable, raw, expected)
    believed = within(observation, LARGEST_READING) & (usable | (units.unbounded & ~present))
    level = where(believed, observation, restore(units, state.level, signal))
    recent = where(
        tile(confirmed, units.glitch_steps),
        state.unscreened,
        part(past, 0, units.glitch_steps * d_o),
    )
    past = join(recent, part(past, units.glitch_steps * d_o, weights.window * d_o))
    return Screened(signal, raw, level, past, present, usable)


@equation
def expect(weights: "Weights", state: State, commands: Array) -> Array:
    """The next signal.

    The linear path can magnify the made-up part of a window that has not filled yet. Until it has,
    the glance stands in, as it leans on the newest steps.
    """
    past = Window(state.past_observations, state.past_actions, weights.window)
    one = state.steps.shape[-1]  # for the literal 1, numba would compile the head a second time
    expected = clip(predict(weights.head, state.belief, past, commands, one).mean, LARGEST_SIGNAL)
    filled = state.steps >= weights.window
    if not any_false(filled):
        return expected
    d_o, intervals = expected.shape[-1], weights.monitor.intervals
    last, half_range = part(state.past_observations, 0, d_o), part(intervals.half_range, 0, d_o)
    early = last + clip_each(
        predict_next(weights.head, state.belief, past, commands) - last, half_range
    )
    return where(filled, expected, early)


@equation
def familiar(weights: "Weights", signal: Array) -> Array:
    """Whether it lies in or just beside the training range."""
    intervals, d_o = weights.monitor.intervals, signal.shape[-1]
    return within(
        (signal - part(intervals.centre, 0, d_o)) / part(intervals.half_range, 0, d_o), 1.5
    )


@equation
def near(units: Units, signal: Array, other: Array) -> Array:
    return within((signal - other) * units.glitch_gain, 1.0)
