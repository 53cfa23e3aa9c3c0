"""Puts fitted members together as an ensemble."""

from typing import Any

import torch
from torch import Tensor

from psm_ros.models.heads.arx.fit import direct, odds
from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.ensemble.fit_decoder import decoded
from psm_ros.models.heads.ensemble.fit_member import Member
from psm_ros.models.heads.ensemble.fit_rollout import rolled
from psm_ros.models.heads.ensemble.step import Ensemble
from psm_ros.models.regressor.context import ContextMap
from psm_ros.numerics.ops import clip_each
from psm_ros.training.timeline import subsample

REACH = 2.0  # times the linear path's largest error in training
SCEPTICISM = 12  # a gain of 5% earns about half of the share


def assemble(
    members: list[Member], context_map: ContextMap, beliefs: Tensor, linear: Linear
) -> tuple[Ensemble, list[Ensemble]]:
    """The whole ensemble, and each member as an ensemble of one."""
    first = members[0]
    origins = subsample(first.fold.origins(validation=None), 3000)
    misses = first.fold.residuals(direct(first.linear, first.fold, origins), origins)
    reach = REACH * misses.abs().amax(0).flatten() + 1e-12
    share = _share(members, context_map, beliefs, reach)

    def ensemble(chosen: list[Member], path: Linear) -> Ensemble:
        one_steps, decoders = [m.one_step for m in chosen], [m.decoder for m in chosen]
        return Ensemble(context_map, path, _stack(one_steps), _stack(decoders), share, reach)

    return ensemble(members, linear), [ensemble([member], member.linear) for member in members]


def _share(
    members: list[Member], context_map: ContextMap, beliefs: Tensor, reach: Tensor
) -> Tensor:
    """For each channel, the expected best share of the roll-outs, given the validation errors."""
    parts = []
    for fold, linear, one_step, decoder in members:
        at = fold.validation
        path = direct(linear, fold, at)
        three = (
            path,
            decoded(decoder, context_map, linear, fold, beliefs[at], at),
            path + clip_each(rolled(one_step, context_map, fold, beliefs[at], at) - path, reach),
        )
        parts.append(torch.stack([fold.residuals(predictions, at) for predictions in three]))
    plain, by_decoder, by_roll_out = torch.cat(parts, 1).nan_to_num(1e6)
    folds = [m.fold for m in members]
    grid = torch.linspace(0, 1, 101, dtype=reach.dtype, device=reach.device)[:, None]
    best = (grid * odds(_blended(by_decoder, by_roll_out, grid), folds)).sum(0)
    # A roll-out strays further than the linear path on anything new, so a small gain on the
    # linear path earns it only a small part of that share.
    errors = _blended(plain, by_roll_out, grid)
    return (best * (1 - (errors.amin(0) / errors[0]) ** SCEPTICISM)).tile(folds[0].horizon)


def _blended(a: Tensor, b: Tensor, shares: Tensor) -> Tensor:
    """The mean square of (1 - share) a + share b, for each share and channel."""
    aa, ab, bb = ((x * y).mean((0, 1)) for x, y in ((a, a), (a, b), (b, b)))
    squares = (1 - shares) ** 2 * aa + 2 * shares * (1 - shares) * ab + shares**2 * bb
    return squares.clamp(min=1e-30)


def _stack(parts: list[Any]) -> Any:
    return parts[0]._make(map(torch.stack, zip(*parts, strict=True)))
