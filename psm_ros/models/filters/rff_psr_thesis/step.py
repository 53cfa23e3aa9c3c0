"""The RFF-PSR filter: kernel Bayes' rule on projected features (thesis 6.4.1 and 6.4.3)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.recovery import reset_if_broken
from psm_ros.numerics.features import FeatureMap, embed
from psm_ros.numerics.ops import (
    Array,
    equation,
    mat,
    matmul,
    matvec,
    norm,
    outer,
    ridge_solve,
    vec,
    vecmat,
)


class RffPsr(NamedTuple):
    """Three-way tensors are stored as matrices, with the mode that is contracted first as rows."""

    observation_features: FeatureMap  # φ_o
    action_features: FeatureMap  # φ_a
    to_covariance: Array  # W_o, (q, a·oo)
    covariance_axes: Array  # U_oo, (oo, o·o)
    to_extended: Array  # W_ξ, (q, ξo·ξa)
    extended_observation_axes: Array  # U_ξo, (o, ψo·ξo)
    extended_action_axes: Array  # U_ξa, (a, ξa·ψa)
    belief_axes: Array  # U_q, (q, ψo·ψa)
    sizes: Array  # empty, of shape (0, ξo, ξa): carries the two sizes that no other shape gives
    ridge: Array  # λ, (1,)
    keep: Array  # the share of the previous belief that is kept, (q,)
    fixed_norm: (
        Array  # (1,): 1 rescales every belief to unit length, 0 leaves it as the thesis does
    )
    initial: Array  # q₁, (q,)

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        phi_o = embed(self.observation_features, observation)
        return condition(self, belief, embed(self.action_features, action), phi_o)

    def input_features(self, action: Array, observation: Array) -> tuple[Array, Array]:
        return embed(self.action_features, action), embed(self.observation_features, observation)

    def update_on_features(self, belief: Array, phi_a: Array, phi_o: Array) -> Array:
        return condition(self, belief, phi_a, phi_o)

    def predictor_inputs(self, belief: Array, action: Array) -> Array:
        """q ⊗ φ(a), in which the next reading is linear."""
        return outer(belief, embed(self.action_features, action))

    def check_shapes(self, shapes: Shapes, inputs: int = 0) -> None:
        phi_o = shapes.check("observation_features", inputs or shapes["observations"])
        phi_a = shapes.check("action_features", shapes["actions"])
        shapes.vectors("belief", "initial", "keep")
        shapes.vectors(1, "ridge", "fixed_norm")
        shapes.require(sizes=(0, shapes.own("xi_o"), shapes.own("xi_a")))
        _, xi_o, xi_a = self.sizes.shape
        psi_o = shapes.factor("psi_o", "extended_observation_axes", xi_o)
        psi_a = shapes.factor("psi_a", "extended_action_axes", xi_a)
        pairs = shapes.factor("pairs", "to_covariance", phi_a)
        shapes.require(
            to_covariance=("belief", phi_a * pairs),
            covariance_axes=(pairs, phi_o * phi_o),
            to_extended=("belief", xi_o * xi_a),
            extended_observation_axes=(phi_o, psi_o * xi_o),
            extended_action_axes=(phi_a, xi_a * psi_a),
            belief_axes=("belief", psi_o * psi_a),
        )


@equation
def condition(weights: RffPsr, q: Array, phi_a: Array, phi_o: Array) -> Array:
    """The filter step on features.

    C = mat(U_oo mat(W_o q) φ_a) is the covariance of φ_o given the action, v = (C² + λI)⁻¹ C φ_o,
    and q' = U_qᵀ vec((U_ξo v) mat(W_ξ q) (U_ξa φ_a)).
    """
    _, size_o, size_a = weights.sizes.shape
    projected = vecmat(phi_a, mat(vecmat(q, weights.to_covariance), phi_a.shape[-1]))
    covariance = mat(vecmat(projected, weights.covariance_axes), phi_o.shape[-1])
    v = ridge_solve(covariance, phi_o, weights.ridge)
    left = vecmat(v, weights.extended_observation_axes)
    extended = mat(vecmat(q, weights.to_extended), size_o)
    right = mat(vecmat(phi_a, weights.extended_action_axes), size_a)
    shifted = matmul(matmul(mat(left, left.shape[-1] // size_o), extended), right)
    new = rescale(weights, matvec(weights.belief_axes, vec(shifted)))
    return reset_if_broken(rescale(weights, new + weights.keep * (q - new)), weights.initial)


@equation
def rescale(weights: RffPsr, q: Array) -> Array:
    """q / |q| where the norm is fixed, else q. NaN for q = 0 either way."""
    length = norm(q)
    return (q * weights.fixed_norm + (q - q * weights.fixed_norm) * length) / length
