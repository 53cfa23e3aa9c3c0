"""A strap-down filter for the direction that is up, with a learned calibration of the IMU.

The gyroscope turns a few running means of the accelerometer, so they stay fixed in the world.
There a body's own acceleration averages out, and gravity remains.
"""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import (
    Array,
    all_of,
    clip,
    equation,
    join,
    norm,
    part,
    positive,
    total,
    vecmat,
    where,
    within,
)

STATE_SIZE = 19  # up, three means, the gyroscope's bias, its last turn, and a count of the steps
LARGEST_TURN = 1.0  # rad in a step; anything more is a glitch
LARGEST_FORCE = 20.0  # times gravity
BIAS_GAIN = 0.2  # times the square of the rate


class Strapdown(NamedTuple):
    """Its arrays are empty in a model that has no use for it."""

    calibration: Array  # from the readings to the turn in a step and the force in g, (d_o, 6)
    offsets: Array  # (6,)
    rate: Array  # the share of each new force in the first mean, (1,)
    weights: Array  # of the first and the last mean, against the middle one, (2,)
    delays: Array  # of the turn, of the force and of the result, in steps, (3,)
    mounting: Array  # from the IMU's axes to the target's, (3, 3)
    targets: Array  # from up to the standardised targets, (3, d_t)
    target_offsets: Array  # (d_t,)

    def scan_step(self, state: Array, row: Array) -> Array:
        """A row is 1 if an episode starts, and then the readings."""
        readings = part(row, 1, row.shape[-1])
        return turned_and_filtered(self, state * (1 - part(row, 0, 1)), readings, readings)

    def check_shapes(self, shapes: Shapes) -> None:
        if len(self.rate):
            shapes.require(calibration=("observations", 6), offsets=(6,), rate=(1,), weights=(2,))
            shapes.require(delays=(3,), mounting=(3, 3), targets=(3, "targets"))
            shapes.vectors("targets", "target_offsets")


@equation
def cross(a: Array, b: Array) -> Array:
    a = join(a, a)
    b = join(b, b)
    return part(a, 1, 4) * part(b, 2, 5) - part(a, 2, 5) * part(b, 1, 4)


@equation
def seen_after(vector: Array, turn: Array) -> Array:
    """A vector that is fixed in the world, as a body sees it after turning (Rodrigues)."""
    squared = total(turn * turn)
    tangent = turn * (0.5 + squared / 24 + squared * squared / 240)  # of half the angle
    once = cross(tangent, vector)
    return vector + (cross(tangent, once) - once) * (2 / (1 + total(tangent * tangent)))


@equation
def turned_and_filtered(model: Strapdown, state: Array, readings: Array, screened: Array) -> Array:
    """The next state. As motion can be sudden, `screened` readings replace only impossible ones."""
    if not model.rate.shape[-1]:
        return state
    imu = vecmat(where(within(readings, 1e100), readings, screened), model.calibration)
    imu = imu + model.offsets
    sane = all_of(
        join(within(part(imu, 0, 3), LARGEST_TURN), within(part(imu, 3, 6), LARGEST_FORCE))
    )
    imu = clip(where(sane, imu, vecmat(screened, model.calibration) + model.offsets), LARGEST_FORCE)
    newest = part(imu, 0, 3)
    bias = part(state, 12, 15)
    last = part(state, 15, 18)
    steps = part(state, 18, 19)

    # The last term is for an axis that itself turns during the step.
    turn = newest + (last - newest) * part(model.delays, 0, 1) + cross(last, newest) / 12 - bias
    force = seen_after(part(imu, 3, 6), newest * part(model.delays, 1, 2))
    starting = positive(2 / (steps + 2) - model.rate)  # the first means are of all steps so far
    rate = model.rate + starting
    first = seen_after(part(state, 3, 6), turn) * (1 - rate) + force * rate
    middle = seen_after(part(state, 6, 9), turn) * (1 - rate) + first * rate
    final = seen_after(part(state, 9, 12), turn) * (1 - rate) + middle * rate

    # Means that keep parting show that the gyroscope has a bias.
    bias = bias + cross(final, middle) * (BIAS_GAIN * rate * rate * within(starting, 0.0))
    up = middle + (first - middle) * part(model.weights, 0, 1)
    up = up + (final - middle) * part(model.weights, 1, 2)
    up = vecmat(seen_after(up, newest * part(model.delays, 2, 3)), model.mounting)
    return join(up / (norm(up) + 1e-15), first, middle, final, bias, newest, steps + 1)
