"""Two-stage regression for RFF-PSR (thesis algorithm 6)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.filters.rff_psr_thesis.step import RffPsr
from psm_ros.numerics.features import FeatureMap, embed
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import principal_axes
from psm_ros.training.random_features import Rng, randomised
from psm_ros.training.settings import Settings
from psm_ros.training.stages import Denoiser, Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline

STATE_SIZE = 16
MOST_SAMPLES = 2500
LEARNED = ("to_covariance", "to_extended", "initial")  # W_system and q₁
STAGE_ONE_RIDGE = 1e-3
INVERSE_RIDGE = 1e-3

Operands = Callable[[Windows], tuple[Tensor, list[tuple[Tensor, Tensor]]]]


class Recipe(NamedTuple):
    """What sets one kind of RFF-PSR apart from another before refinement."""

    history: int  # steps in the history window
    future: int  # steps in the future window
    bandwidth: float  # in median distances
    linear_features: bool
    fixed_norm: bool
    filter_ridge: float


def two_stage_regression(fold: Timeline, recipe: Recipe, settings: Settings, rng: Rng) -> RffPsr:
    stages = Stages(fold, settings, rng, recipe.history, recipe.future, MOST_SAMPLES)
    size = settings.state_size or STATE_SIZE
    sample = stages.windows
    map_h, map_o, map_a, future_o, future_a = (
        stages.features(x, size, recipe.bandwidth, recipe.linear_features)
        for x in (sample.history, *sample[2:6])
    )

    def products(w: Windows) -> list[Tensor]:
        """ξ_o, ξ_a and φ_o ⊗ φ_o before their projection, and φ_a."""
        phi_o = embed(map_o, w.observation)
        phi_a = embed(map_a, w.action)
        xi_o = outer(phi_o, embed(future_o, w.next_observations))
        xi_a = outer(phi_a, embed(future_a, w.next_actions))
        return [xi_o, xi_a, outer(phi_o, phi_o), phi_a]

    axes_xi_o, axes_xi_a, axes_oo = (principal_axes(x, size) for x in products(sample)[:3])

    def operands(w: Windows) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The history's features, and the outputs and inputs of Q, of P_ξ and of P_o."""
        xi_o, xi_a, phi_oo, phi_a = products(w)
        return with_constant(embed(map_h, w.history)), [
            (embed(future_o, w.future_observations), embed(future_a, w.future_actions)),
            (xi_o @ axes_xi_o.mT, xi_a @ axes_xi_a.mT),
            (phi_oo @ axes_oo.mT, phi_a),
        ]

    states, extended, covariance = _stage_one(stages, operands)
    axes_q = principal_axes(states.flatten(1), size)
    beliefs = states.flatten(1) @ axes_q.mT
    lengths = beliefs.norm(dim=1, keepdim=True) if recipe.fixed_norm else 1.0
    beliefs = beliefs / lengths
    initial = beliefs.mean(0)

    def by_first_mode(axes: Tensor, first: FeatureMap) -> Tensor:
        """(ξ, φ·ψ) as (φ, ξ, ψ)."""
        return axes.unflatten(1, (len(first.projection), -1)).transpose(0, 1)

    weights = RffPsr(
        observation_features=map_o,
        action_features=map_a,
        to_covariance=stages.stage_two(beliefs, covariance.mT.flatten(1) / lengths),
        covariance_axes=axes_oo,
        to_extended=stages.stage_two(beliefs, extended.flatten(1) / lengths),
        extended_observation_axes=by_first_mode(axes_xi_o, map_o).mT.flatten(1),
        extended_action_axes=by_first_mode(axes_xi_a, map_a).flatten(1),
        belief_axes=axes_q,
        sizes=initial.new_zeros(0, len(axes_xi_o), len(axes_xi_a)),
        ridge=initial.new_tensor([recipe.filter_ridge]),
        keep=torch.zeros_like(initial),
        fixed_norm=initial.new_tensor([recipe.fixed_norm]),
        initial=initial / initial.norm() if recipe.fixed_norm else initial,
    )
    weights = tree.apply(lambda tensor: tensor.float().contiguous(), weights)
    return randomised(weights, LEARNED, rng) if settings.start == "random" else weights


def _stage_one(stages: Stages, operands: Operands) -> list[Tensor]:
    """For each pair and each history of the sample, the operator from input to expected output."""
    joint = stages.settings.stage_one == "joint"

    def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
        history, pairs = operands(w)
        if joint:
            return [(history, outer(torch.cat([o, a], 1), a)) for o, a in pairs]
        return [(outer(history, a), o) for o, a in pairs]

    operator = _joint_operator if joint else _conditional_operator
    history, pairs = operands(stages.windows)
    found = zip(stages.stage_one(examples, STAGE_ONE_RIDGE), pairs, strict=True)
    return [operator(denoise, history, inputs) for denoise, (_, inputs) in found]


def _joint_operator(denoise: Denoiser, history: Tensor, inputs: Tensor) -> Tensor:
    """C_oa (C_aa² + λI)⁻¹ C_aa, with both covariances regressed on the history (6.4.2.1).

    A regressed covariance can be indefinite, hence the square.
    """
    width = inputs.shape[1]
    c_oa, c_aa = denoise(history).unflatten(1, (-1, width)).tensor_split([-width], 1)
    normal = c_aa @ c_aa
    normal.diagonal(dim1=1, dim2=2).add_(INVERSE_RIDGE)
    return c_oa @ torch.linalg.solve(normal, c_aa)


def _conditional_operator(denoise: Denoiser, history: Tensor, inputs: Tensor) -> Tensor:
    """From a regression of outputs on history ⊗ inputs (6.4.2.2), linearised at the mean input."""
    mean = inputs.mean(0)
    centre = denoise(outer(history, mean))
    units = torch.eye(len(mean)).to(mean)
    slopes = torch.stack([denoise(outer(history, mean + u)) - centre for u in units], 2)
    return slopes + (centre - slopes @ mean)[..., None] * mean / mean.square().sum()
