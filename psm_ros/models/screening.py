"""Decides which readings to believe.

A reading that jumps further than any in training, and is just as far from its prediction, is held
back. If the next readings stay there too, the motion was real and all of them are taken.
"""

from psm_ros.models.units import Units, to_signal
from psm_ros.numerics.ops import Array, equation, where, within

LARGEST_SIGNAL = 1e6  # standard deviations; anything past it counts as missing
GLITCH_STEPS = 2  # the most readings in a row that are held back


@equation
def plausible(units: Units, signal: Array, last: Array, expected: Array) -> Array:
    return within((signal - last) * units.glitch_gain, 1.0) | within(
        (signal - expected) * units.glitch_gain, 1.0
    )


@equation
def screen(
    units: Units, observation: Array, previous: Array, level: Array, last: Array, expected: Array
) -> tuple[Array, Array, Array]:
    """The signal, whether there is one, and whether it is plausible.

    After a glitch, the change of an unbounded channel is taken from its estimated `level`.
    """
    signal, bridged = to_signal(units, previous, observation), to_signal(units, level, observation)
    present = within(signal, LARGEST_SIGNAL)
    direct, mended = (
        plausible(units, signal, last, expected),
        plausible(units, bridged, last, expected),
    )
    return where(mended & ~direct, bridged, signal), present, present & (direct | mended)
