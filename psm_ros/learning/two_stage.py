"""Two-stage regression for RFF-PSR (thesis algorithm 6)."""

from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.learning.random_features import Draws, fit_features
from psm_ros.learning.settings import Settings
from psm_ros.learning.timeline import Timeline, thin
from psm_ros.models.belief import BeliefFilter
from psm_ros.numerics.features import FeatureMap, embed
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import principal_axes, ridge

MOST_SAMPLES = 2500
STAGE_ONE_RIDGE = 1e-3
INVERSE_RIDGE = 1e-3
STAGE_TWO_RIDGE = 1e-5


class Recipe(NamedTuple):
    """What sets one kind of RFF-PSR apart from another before refinement."""

    history: int  # steps in the history window
    future: int  # steps in the future window
    bandwidth: float  # in median distances
    linear_features: bool
    fixed_norm: bool
    filter_ridge: float


def two_stage_regression(
    timeline: Timeline, recipe: Recipe, settings: Settings, draws: Draws
) -> BeliefFilter:
    size = settings.state_size

    def features(samples: Tensor) -> tuple[FeatureMap, Tensor]:
        feature_map = fit_features(
            samples, draws, settings.random_features, size, recipe.bandwidth, recipe.linear_features
        )
        return feature_map, embed(feature_map, samples)

    def project(samples: Tensor) -> tuple[Tensor, Tensor]:
        axes = principal_axes(samples, size)
        return axes, samples @ axes.mT

    origins = thin(timeline.origins(recipe.history, recipe.future + 1), MOST_SAMPLES)
    _, history = features(torch.cat(timeline.past(origins, recipe.history), 1))
    history = torch.cat([history, torch.ones_like(history[:, :1])], 1)
    (map_o, phi_o), (map_a, phi_a) = map(features, timeline.future(origins, 1)[:2])
    (future_o, psi_o), (future_a, psi_a) = map(
        features, timeline.future(origins, recipe.future)[:2]
    )
    next_o, next_a, _ = timeline.future(origins + 1, recipe.future)
    axes_xi_o, xi_o = project(outer(phi_o, embed(future_o, next_o)))
    axes_xi_a, xi_a = project(outer(phi_a, embed(future_a, next_a)))
    axes_oo, phi_oo = project(outer(phi_o, phi_o))

    stage_one = joint_stage_one if settings.stage_one == "joint" else conditional_stage_one
    axes_q, beliefs = project(stage_one(history, psi_o, psi_a).flatten(1))
    extended = stage_one(history, xi_o, xi_a).flatten(1)
    covariance = stage_one(history, phi_oo, phi_a).mT.flatten(1)
    if recipe.fixed_norm:
        lengths = beliefs.norm(dim=1, keepdim=True)
        beliefs, extended, covariance = beliefs / lengths, extended / lengths, covariance / lengths
    initial = beliefs.mean(0)

    def by_first_mode(axes: Tensor, first: Tensor) -> Tensor:
        """(ξ, φ·ψ) as (φ, ξ, ψ)."""
        return axes.unflatten(1, (first.shape[1], -1)).transpose(0, 1)

    weights = BeliefFilter(
        observation_features=map_o,
        action_features=map_a,
        to_covariance=ridge(beliefs, covariance, STAGE_TWO_RIDGE),
        covariance_axes=axes_oo,
        to_extended=ridge(beliefs, extended, STAGE_TWO_RIDGE),
        extended_observation_axes=by_first_mode(axes_xi_o, phi_o).mT.flatten(1),
        extended_action_axes=by_first_mode(axes_xi_a, phi_a).flatten(1),
        belief_axes=axes_q,
        sizes=initial.new_zeros(0, len(axes_xi_o), len(axes_xi_a)),
        ridge=initial.new_tensor([recipe.filter_ridge]),
        keep=torch.zeros_like(initial),
        fixed_norm=initial.new_tensor([recipe.fixed_norm]),
        initial=initial / initial.norm() if recipe.fixed_norm else initial,
    )
    return tree.apply(lambda tensor: tensor.float().contiguous(), weights)


def joint_stage_one(history: Tensor, outputs: Tensor, inputs: Tensor) -> Tensor:
    """For each history, the operator from `inputs` to E[`outputs`], as C_oa (C_aa² + λI)⁻¹ C_aa.

    Both covariances are regressed on the history (thesis 6.4.2.1). A regressed covariance can be
    indefinite, hence the square.
    """

    def covariance(left: Tensor) -> Tensor:
        fitted = history @ ridge(history, outer(left, inputs), STAGE_ONE_RIDGE)
        return fitted.unflatten(1, (left.shape[1], -1))

    c_oa, c_aa = covariance(outputs), covariance(inputs)
    normal = c_aa @ c_aa
    normal.diagonal(dim1=1, dim2=2).add_(INVERSE_RIDGE)
    return c_oa @ torch.linalg.solve(normal, c_aa)


def conditional_stage_one(history: Tensor, outputs: Tensor, inputs: Tensor) -> Tensor:
    """The same operators, from one regression of `outputs` on history ⊗ `inputs` (6.4.2.2)."""
    tensor = ridge(outer(history, inputs), outputs, STAGE_ONE_RIDGE)
    return (history @ tensor.reshape(history.shape[1], -1)).unflatten(1, (inputs.shape[1], -1)).mT
