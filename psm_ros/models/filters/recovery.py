"""Restarts a filter whose belief has broken down."""

from psm_ros.numerics.ops import Array, any_false, equation, where, within

LARGEST = 1e6


@equation
def revived(belief: Array, initial: Array) -> Array:
    """Zero is an attracting state and NaN an absorbing one. Both come here as NaN: start afresh."""
    alive = within(belief, LARGEST)
    return where(alive, belief, initial) if any_false(alive) else belief
