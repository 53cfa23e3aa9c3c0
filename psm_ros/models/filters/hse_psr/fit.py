"""Fits the HSE-PSR in Gram form, with the conditional stage one (thesis 4.A, 6.4.1, 6.4.2.2)."""

import copy
import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.core.errors import InputError
from psm_ros.models.filters.hse_psr.step import GramFilter, GramHead, Kernel
from psm_ros.numerics.regression import factor
from psm_ros.training.random_features import Rng, median_distance
from psm_ros.training.result import KindFit, Validation, predict_mean
from psm_ros.training.scan import STRETCH, all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages
from psm_ros.training.timeline import Timeline

SAMPLES = 400
HISTORY = FUTURE = 5
BANDWIDTH = 2.0
STAGE_ONE_RIDGE, HEAD_RIDGE = 1e-3, 1e-4
RIDGES = (
    (1e-2, 1e-2),
    (1e-2, 1e-4),
    (1e-3, 1e-4),
)  # of stage two and of the filter, to choose from
CHECKED = 3  # stretches of validation data
BYTES = 200  # for each pair of samples, at the height of a fit


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    [fold] = timeline.folds(1)
    stages = Stages(fold, settings, rng, HISTORY, FUTURE, SAMPLES)
    _require_memory(len(stages.origins) if settings.samples else stages.available)
    sparse = _sparse(fold)
    tried: list[tuple[float, GramFilter, Tensor]] = []
    checks = sparse.origins(validation=True)
    head: GramHead | None = None  # the ridges do not change it
    for index, ridges in enumerate(RIDGES):
        progress("Two-stage regression", index / len(RIDGES))
        weights, histories = gram_regression(stages, gaussian, *ridges)
        head, beliefs = head or fit_head(stages, histories), all_beliefs(weights, fold, checks)
        error = fold.error(predict_mean(head, fold, beliefs[checks], checks), checks)
        tried = [min([*tried, (error, weights, beliefs)], key=lambda entry: entry[0])]
    [(_, weights, beliefs)] = tried
    assert head is not None
    progress("Two-stage regression", 1.0)
    thinned = (
        f"This hse-psr rests on {len(stages.origins)} of its {stages.available} windows. The "
        "setting 'samples' takes more, at a cost that grows with the cube of their number.",
    ) * (not settings.samples and stages.available > 2 * SAMPLES)
    return KindFit(weights, head, [Validation(sparse, head, beliefs)], thinned, slow=True)


def _sparse(fold: Timeline) -> Timeline:
    """With little validation data, as a step takes time of the order of N³."""
    stretches = torch.arange(len(fold.position), device=fold.device) // STRETCH
    sizes = torch.bincount(stretches[fold.validation])
    sparse = copy.copy(fold)
    chosen = torch.isin(stretches, sizes.argsort(descending=True, stable=True)[:CHECKED])
    sparse.validation = fold.validation[chosen[fold.validation]]
    ends = sparse.validation[:, None] + torch.arange(fold.horizon, device=fold.device)
    sparse.is_validation = torch.zeros_like(chosen).index_fill(0, ends.flatten(), True)
    return sparse


def gaussian(samples: Tensor) -> Kernel:
    gain = samples.new_tensor([1 / (BANDWIDTH * median_distance(samples))])
    return Kernel(samples * gain, gain)


def gram_regression(
    stages: Stages, kernel: Callable[[Tensor], Any], stage_two_ridge: float, filter_ridge: float
) -> tuple[GramFilter, Tensor]:
    """The filter and G_h. `kernel` makes one like `Kernel` from samples."""
    w = stages.windows
    k_h, k_o, k_a, future_o, future_a = map(kernel, (w.history, *w[2:6]))
    g_h, g_o, g_a = k_h.at(w.history), k_o.at(w.observation), k_a.at(w.action)
    g_future = future_a.at(w.future_actions)
    m = _inverse(g_h * g_future, STAGE_ONE_RIDGE)
    states = g_h @ (m @ future_o.at(w.future_observations) @ m * g_future) @ g_h
    g_next = _among(future_a, w.next_actions)
    weights = GramFilter(
        k_o,
        k_a,
        g_o,
        _inverse(g_h * g_a, STAGE_ONE_RIDGE),
        _inverse(g_h * g_a * g_next, STAGE_ONE_RIDGE),
        m @ future_o.at(w.next_observations).mT,
        future_a.at(w.next_actions).mT,
        g_h @ _inverse(states, stage_two_ridge) @ g_h,
        _inverse(g_h, STAGE_ONE_RIDGE).sum(1),
        g_h.new_tensor([filter_ridge]),
        g_h.mean(0),
    )
    return tree.apply(lambda tensor: tensor.float().contiguous(), weights), g_h


def _among(kernel: Any, samples: Tensor) -> Tensor:
    """The same kernel, among other samples."""
    return kernel._replace(centres=samples * kernel.gain).at(samples)


def fit_head(stages: Stages, histories: Tensor) -> GramHead:
    fold, (d_o, d_a) = stages.fold, stages.fold.widths
    # A sample whose horizon runs out of the training data has no say in the head.
    whole = torch.isin(stages.origins, fold.origins(stages.history)).nonzero()[:, 0]
    observations, actions, _ = fold.future(stages.origins[whole])
    gains, weights = [], histories.new_zeros(fold.horizon, len(histories), d_o)
    for k, target in enumerate(observations.split(d_o, 1)):
        kernel = gaussian(actions[:, : (k + 1) * d_a])
        gram = histories[whole][:, whole] * kernel.at(actions)
        weights[k, whole] = _inverse(gram, HEAD_RIDGE) @ target
        gains.append(kernel.gain)
    centres = actions.new_zeros(len(histories), actions.shape[1]).index_copy(0, whole, actions)
    return GramHead(centres.float(), torch.stack(gains).float(), weights)


def _inverse(gram: Tensor, penalty: float) -> Tensor:
    return torch.cholesky_inverse(factor(gram, penalty * len(gram)))


def _require_memory(samples: int) -> None:
    allowed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2
    if (needed := BYTES * samples**2) > allowed:
        raise InputError(
            f"an hse-psr on {samples} samples needs {needed / 1e9:.0f} GB of memory, and half of "
            f"this machine's is {allowed / 1e9:.0f} GB. Set 'samples' to {SAMPLES} or so, or fit "
            "an rff-psr, which is made for this much data"
        )
