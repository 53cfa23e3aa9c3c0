"""Puts fitted members together as a committee."""

from typing import Any

import torch
from torch import Tensor

from psm_ros.learning.decoding import decoded
from psm_ros.learning.linear_path import direct, odds
from psm_ros.learning.member import Member
from psm_ros.learning.one_step import rolled
from psm_ros.learning.timeline import thin
from psm_ros.models.committee import Committee, departure
from psm_ros.models.context import Memory
from psm_ros.models.linear import Linear

REACH = 2.0  # times the linear path's largest error in training


def assemble(
    members: list[Member], memory: Memory, beliefs: Tensor, linear: Linear
) -> tuple[Committee, list[Committee]]:
    """The whole committee, and each member as a committee of one."""
    first = members[0]
    origins = thin(first.fold.origins(validation=None), 3000)
    misses = first.fold.residuals(direct(first.linear, first.fold, origins), origins)
    reach = REACH * misses.abs().amax(0).flatten() + 1e-12
    share = _share(members, memory, beliefs, reach)

    def committee(chosen: list[Member], path: Linear) -> Committee:
        one_steps, decoders = [m.one_step for m in chosen], [m.decoder for m in chosen]
        return Committee(memory, path, _stack(one_steps), _stack(decoders), share, reach)

    return committee(members, linear), [committee([member], member.linear) for member in members]


def _share(members: list[Member], memory: Memory, beliefs: Tensor, reach: Tensor) -> Tensor:
    """For each channel, the expected best share of the roll-outs, given the validation errors."""
    pairs = []
    for fold, linear, one_step, decoder in members:
        at = fold.validation
        path = direct(linear, fold, at)
        both = (
            decoded(decoder, memory, linear, fold, beliefs[at], at),
            path + departure(rolled(one_step, memory, fold, beliefs[at], at), path, reach),
        )
        pairs.append(torch.stack([fold.residuals(predictions, at) for predictions in both]))
    a, b = torch.cat(pairs, 1).nan_to_num(1e6)
    aa, ab, bb = ((x * y).mean((0, 1)) for x, y in ((a, a), (a, b), (b, b)))
    grid = torch.linspace(0, 1, 101, dtype=a.dtype, device=a.device)[:, None]
    errors = (1 - grid) ** 2 * aa + 2 * grid * (1 - grid) * ab + grid**2 * bb
    folds = [member.fold for member in members]
    return (grid * odds(errors.clamp(min=1e-30), folds)).sum(0).tile(folds[0].horizon)


def _stack(parts: list[Any]) -> Any:
    return parts[0]._make(map(torch.stack, zip(*parts, strict=True)))
