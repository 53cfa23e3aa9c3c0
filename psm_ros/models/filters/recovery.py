"""Restarts a filter whose belief has broken down."""

from psm_ros.numerics.ops import Array, any_false, equation, where, within

LARGEST = 1e6


@equation
def reset_if_broken(belief: Array, initial: Array) -> Array:
    """A filter never leaves a belief of zero or of NaN. Normalising has made both of them NaN."""
    sound = within(belief, LARGEST)
    return where(sound, belief, initial) if any_false(sound) else belief
