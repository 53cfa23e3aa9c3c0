"""An extended Kalman filter on a learned predictive state.

The state is the readings without their noise, then what else predicts the future, and last a few
slow entries for what the robot keeps for seconds, such as a load. The belief is the state's mean,
its *drift*, and its covariance. Matrices that are added are held as vectors, row after row.
"""

import math
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Integers
from psm_ros.core.shapes import Shapes
from psm_ros.models.transition import Transition, advance, jacobian
from psm_ros.numerics.ops import (
    Array,
    add_diagonal,
    all_of,
    any_false,
    diagonal,
    double,
    equation,
    first_rows,
    inverse,
    join,
    mat,
    matmul,
    outer,
    padded,
    part,
    positive,
    sqrt,
    transpose,
    vec,
    vecmat,
    where,
    within,
)

SLOW_STEPS = (30.0, 150.0, 600.0)  # the time constants of the slow states, before training
MISSING_NOISE = 1e12  # the variance of a reading that is not there
# The filter starts afresh if its state or its error passes this many standard deviations.
LARGEST_STATE = 25.0
LARGEST_ERROR = 2.0  # of the data's, and beyond that ten of its own


class ExtendedKalman(NamedTuple):
    """Drift is the recent sum of the corrections to the mean.

    Corrections that keep pointing one way mean that something has jumped, so the process noise
    grows along the drift, and the filter catches up.
    """

    transition: Transition
    selection: Array  # picks the m readings that it tracks, (d_o, m)
    process_noise: Array  # Q, (n·n,)
    reading_noise: Array  # the diagonal of R, (m,)
    drift_gain: Array  # (n,)
    drift_rate: Array  # 1 / its time constant, (1,)
    wild_variance: Array  # a squared error past this many times its variance is wild, (1,)
    initial: Array  # (2·n + n·n,)

    @property
    def size(self) -> int:
        return len(self.drift_gain)

    @property
    def slow_entries(self) -> Integers:
        """Where the slow states' mean and covariance are in the belief."""
        n = self.size
        slow = np.arange(n - len(SLOW_STEPS), n)
        return np.append(slow, (2 + slow[:, None]) * n + slow)

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        return updated(self, belief, action, observation)

    def update_screened(self, belief: Array, action: Array, signal: Array, usable: Array) -> Array:
        return updated(self, belief, action, where(usable, signal, signal * math.nan))

    def scan_step(self, belief: Array, row: Array) -> Array:
        afresh, action, observation = split_row(self, row)
        return where(afresh, self.initial, updated(self, belief, action, observation))

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.check("transition")
        n = shapes["belief"]
        shapes.require(selection=("observations", "tracked"), reading_noise=("tracked",))
        shapes.at_most("tracked", n)
        shapes.require(process_noise=(n * n,), drift_gain=(n,), initial=(2 * n + n * n,))
        shapes.vectors(1, "drift_rate", "wild_variance")


class Prior(NamedTuple):
    """The state after the action, and before the reading."""

    mean: Array
    covariance: Array
    jacobian: Array


class Innovation(NamedTuple):
    """How a reading differs from the prior."""

    sound: Array  # false if the filter starts afresh, (1,)
    mean: Array  # the prior's, or else the initial one
    covariance: Array  # likewise
    error: Array  # (m,)
    precision: Array  # S⁻¹, (m, m)
    gain: Array  # Kᵀ, (m, n)


@equation
def split_row(weights: ExtendedKalman, row: Array) -> tuple[Array, Array, Array]:
    first = row.shape[-1] - weights.selection.shape[0]
    return part(row, 0, 1) == 1, part(row, 1, first), part(row, first, row.shape[-1])


@equation
def prior_of(weights: ExtendedKalman, belief: Array, action: Array) -> Prior:
    n = weights.drift_gain.shape[-1]
    mean = part(belief, 0, n)
    jump = part(belief, n, 2 * n) * weights.drift_gain
    slopes = jacobian(weights.transition, mean, action)
    carried = matmul(transpose(slopes), matmul(mat(part(belief, 2 * n, (2 + n) * n), n), slopes))
    covariance = vec(carried) + weights.process_noise + outer(jump, jump)
    return Prior(advance(weights.transition, mean, action), covariance, slopes)


@equation
def innovation_of(weights: ExtendedKalman, prior: Prior, observation: Array) -> Innovation:
    n = prior.mean.shape[-1]
    m = weights.reading_noise.shape[-1]
    real = within(observation, MISSING_NOISE)
    seen = vecmat(double(real), weights.selection)
    reading = vecmat(where(real, observation, double(real)), weights.selection)
    noise = weights.reading_noise + (1 - seen) * MISSING_NOISE

    mean = prior.mean
    covariance = prior.covariance
    variance = part(diagonal(mat(covariance, n)), 0, m) + noise
    error = reading - part(mean, 0, m)
    excess = error / sqrt(LARGEST_ERROR**2 + 100 * variance)
    sound = all_of(within(join(excess, mean / LARGEST_STATE), 1.0))
    # A wild error is put down to a jolt of that reading, so that it cannot throw the other states.
    jolt = positive(error * error / weights.wild_variance - variance)
    covariance = vec(add_diagonal(mat(covariance, n), padded(jolt, n)))
    if any_false(sound):
        mean = where(sound, mean, part(weights.initial, 0, n))
        covariance = where(sound, covariance, part(weights.initial, 2 * n, (2 + n) * n))

    cross = first_rows(mat(covariance, n), m)
    precision = inverse(add_diagonal(first_rows(transpose(cross), m), noise))
    error = (reading - part(mean, 0, m)) * seen
    return Innovation(sound, mean, covariance, error, precision, matmul(precision, cross))


@equation
def updated(weights: ExtendedKalman, belief: Array, action: Array, observation: Array) -> Array:
    n = weights.drift_gain.shape[-1]
    found = innovation_of(weights, prior_of(weights, belief, action), observation)
    correction = vecmat(found.error, found.gain)
    rate = weights.drift_rate
    drift = part(belief, n, 2 * n) * (1 - rate) + correction * sqrt(2 * rate)
    cross = first_rows(mat(found.covariance, n), found.error.shape[-1])
    covariance = found.covariance - vec(matmul(transpose(cross), found.gain))
    return join(found.mean + correction, drift * found.sound, symmetric(covariance, n))


@equation
def symmetric(matrix: Array, n: int) -> Array:
    return (matrix + vec(transpose(mat(matrix, n)))) * 0.5
