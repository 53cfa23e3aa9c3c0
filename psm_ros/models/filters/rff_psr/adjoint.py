"""Carries the gradient of a loss back through the filter, from the last step to the first.

The loss of a step is the Student-t log loss of its error. The Jacobian and the drift count as
given: the gradient through them would cost much, and gains little.
"""

from typing import NamedTuple

from psm_ros.models.filters.rff_psr.step import (
    ExtendedKalman,
    innovation_of,
    prior_of,
    split_row,
    symmetric,
)
from psm_ros.numerics.ops import (
    Array,
    add_diagonal,
    diagonal,
    equation,
    join,
    mat,
    matmul,
    matvec,
    outer,
    padded,
    part,
    tile,
    total,
    transpose,
    vec,
)

FREEDOM = 8.0  # of the Student-t distribution


class Adjoint(NamedTuple):
    """A row is the belief before a step, the weight of that step's loss, the gradient of any other
    loss by that belief's mean, and the step's own row.

    A result is the gradients by the mean and the covariance of that belief, and then by the
    step's prior mean, Jacobian, process noise, drift gain and reading noise.
    """

    filter: ExtendedKalman

    def scan_step(self, later: Array, row: Array) -> Array:
        n = self.filter.drift_gain.shape[-1]
        m = self.filter.reading_noise.shape[-1]
        end = self.filter.initial.shape[-1]
        afresh, action, observation = split_row(self.filter, part(row, end + 1 + n, row.shape[-1]))
        prior = prior_of(self.filter, part(row, 0, end), action)
        found = innovation_of(self.filter, prior, observation)
        counts = found.sound & ~afresh
        weight = part(row, end, end + 1) * counts
        by_mean = part(later, 0, n) * counts
        by_covariance = mat(part(later, n, n + n * n) * counts, n)

        # With v = S⁻¹e, the step's loss has the gradients w v by e, and (S⁻¹ - w v vᵀ) / 2 by S.
        v = matvec(found.precision, found.error)
        by_error = v * (weight * ((FREEDOM + m) / (FREEDOM + total(v * found.error))))
        by_variance = (vec(found.precision) * weight - outer(by_error, v)) * 0.5

        # The correction multiplies a change of the prior by I - KH.
        ones = tile(weight * 0 + 1, n)
        kept = add_diagonal(mat(padded(0 - vec(found.gain), n * n), n), ones)
        passed = matvec(kept, by_mean)
        by_prior_mean = passed - padded(by_error, n)
        by_prior_covariance = symmetric(
            vec(sandwich(kept, by_covariance)) + outer(passed, padded(v, n)), n
        ) + padded(vec(transpose(mat(padded(by_variance, n * m), n))), n * n)
        by_noise = diagonal(mat(vec(sandwich(found.gain, by_covariance)) + by_variance, m))

        # The prior's covariance is JᵀPJ + Q + j jᵀ.
        carried = matmul(prior.jacobian, mat(by_prior_covariance, n))
        drift = part(row, n, 2 * n)
        by_jump = matvec(mat(by_prior_covariance, n), drift * self.filter.drift_gain)
        return join(
            matvec(prior.jacobian, by_prior_mean) + part(row, end + 1, end + 1 + n),
            vec(matmul(carried, transpose(prior.jacobian))),
            by_prior_mean,
            2 * vec(matmul(mat(part(row, 2 * n, end), n), carried)),
            by_prior_covariance,
            2 * by_jump * drift,
            by_noise - matvec(found.gain, by_mean) * v,
        )


@equation
def sandwich(bread: Array, filling: Array) -> Array:
    """B F Bᵀ"""
    return matmul(matmul(bread, filling), transpose(bread))
