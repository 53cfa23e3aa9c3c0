"""Gives each expert its share, from validation data."""

import itertools
from collections.abc import Collection

import torch
from torch import Tensor

from psm_ros.models.heads.arx.fit import direct
from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.blend.step import EXPERTS, HOLD, LINEAR, NARX, Blend, expert_paths
from psm_ros.models.heads.narx.step import Narx, predict_narx
from psm_ros.models.protocols import Known
from psm_ros.models.transition import Transition
from psm_ros.training.timeline import Timeline, subsample

REACH = 8.0  # times the linear path's largest error in training
PARTS = 10  # that are shared out
LEAST_GAIN = 0.01  # of the log error, for each further expert
RESERVE = 0.02  # a further share that lets an expert take over when the others fail
# And one for what validation data is too short to show. The flexible experts must show more.
DOUBT = (0.3, 0.3, 0.15, 0.15)
CONVINCING = (9.0, 9.0, 3.0, 3.0)  # horizons of data, after which twice the error halves it
RECORD_RATE = 0.03
RECORD_POWER = 0.92
NOVELTY = 0.3  # the least standard deviation at the usual gap, in usual errors, at the horizon


def fit_blend(
    linear: Linear,
    narx: Narx,
    transition: Transition,
    readout: Tensor,
    fold: Timeline,
    beliefs: Tensor,
    experts: Collection[int] = range(EXPERTS),
) -> Blend:
    """Only `experts` get a share. None may have been fitted on the fold's validation data."""
    origins = subsample(fold.origins(validation=None), 3000)
    misses = fold.residuals(direct(linear, fold, origins), origins)
    reach = REACH * misses.abs().amax(0).flatten() + 1e-12
    head = Blend(linear, narx, transition, readout, reach, *[None] * 7)

    at = fold.validation
    known = Known(beliefs[at], fold.past(at), fold.future(at)[1])
    paths = expert_paths(head, known, predict_narx(narx, known.past, known.actions, fold.horizon))
    errors = torch.stack([fold.residuals(path, at) for path in paths])
    products = torch.einsum("inkc,jnkc->kcij", errors, errors) / len(at)
    products += 1e-20 * torch.eye(EXPERTS).to(products)
    squares = products.diagonal(dim1=2, dim2=3)
    allowed = squares.new_tensor([expert in experts for expert in range(EXPERTS)])
    least = squares[..., list(experts)].amin(2, keepdim=True)
    merit = (least / squares).clamp(max=1)
    horizons = len(at) / fold.horizon
    evidence = horizons / merit.new_tensor(CONVINCING)
    doubt = merit.new_tensor(DOUBT) * merit ** evidence.clamp(min=1)
    shares = _best_shares(products, allowed, horizons) + allowed * (RESERVE * merit**2 + doubt)
    usual_gap = (errors[NARX] - errors[LINEAR]).square().mean(0) + 1e-20
    ahead = torch.arange(1, fold.horizon + 1).to(reach) / fold.horizon
    error_gain = squares[0].mT.flatten() ** -0.5
    return head._replace(
        shares=shares.flatten(0, 1).mT.contiguous(),
        error_gain=error_gain,
        handicap=(squares[0] / squares[0].amin(1, keepdim=True)).mT.flatten(),
        gap_gain=NOVELTY * (least[..., 0] / usual_gap * ahead[:, None]).sqrt().flatten(),
        record_rate=reach.new_tensor([RECORD_RATE]),
        record_power=reach.new_tensor([RECORD_POWER]),
        record=torch.zeros_like(error_gain),
    )


def _best_shares(products: Tensor, allowed: Tensor, horizons: float) -> Tensor:
    """For each step ahead and channel, from the mean products of the experts' errors.

    Neighbouring steps are judged together, as one step's errors are too few.
    """
    ways = [way for way in itertools.product(range(PARTS + 1), repeat=EXPERTS) if sum(way) == PARTS]
    grid = products.new_tensor(ways) / PARTS
    grid = grid[(grid <= allowed).all(1)]
    costs = torch.einsum("gi,kcij,gj->kcg", grid, products, grid).clamp(min=1e-30).log()
    ahead = torch.arange(1, len(costs) + 1).to(costs).log()
    nearness = (-(ahead[:, None] - ahead).square()).softmax(1)
    costs = torch.einsum("lk,kcg->lcg", nearness, costs) + LEAST_GAIN * (grid > 0).sum(1)
    # The last value mutes the commands' effect, so it must gain more than chance would give it.
    costs += 2 / horizons * (grid[:, HOLD] > 0)
    return grid[costs.argmin(2)]
