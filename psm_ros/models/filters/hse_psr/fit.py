"""Fits the HSE-PSR in Gram form, with the conditional stage one (thesis 4.A, 6.4.1, 6.4.2.2)."""

import copy
import os
from collections.abc import Callable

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
HISTORY = 5
FUTURE = 5
BANDWIDTH = 2.0
STAGE_ONE_RIDGE = 1e-3
HEAD_RIDGE = 1e-4
RIDGES = ((1e-2, 1e-2), (1e-2, 1e-4), (1e-3, 1e-4))  # pairs to try, for stage two and the filter
CHECKED = 3  # stretches of validation data
BYTES = 200  # for each pair of samples, at the height of a fit


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    [fold] = timeline.folds(1)
    stages = Stages(fold, settings, rng, HISTORY, FUTURE, SAMPLES)
    _require_memory(len(stages.origins) if settings.samples else stages.available)
    sparse = _with_less_validation(fold)
    checks = sparse.origins(validation=True)
    head = fit_head(stages, gaussian(stages.windows.history).at(stages.windows.history))

    def candidate(index: int) -> tuple[float, GramFilter, Tensor]:
        progress("Two-stage regression", index / len(RIDGES))
        weights, _ = gram_regression(stages, gaussian, *RIDGES[index])
        beliefs = all_beliefs(weights, fold, checks)
        error = fold.error(predict_mean(head, fold, beliefs[checks], checks), checks)
        return error, weights, beliefs

    _, weights, beliefs = min(map(candidate, range(len(RIDGES))), key=lambda found: found[0])
    progress("Two-stage regression", 1.0)
    result = KindFit(weights, head, [Validation(sparse, head, beliefs)], slow=True)
    if settings.samples or stages.available <= 2 * SAMPLES:
        return result
    caution = (
        f"This hse-psr rests on {len(stages.origins)} of its {stages.available} windows. The "
        "setting 'samples' takes more, at a cost that grows with the cube of their number."
    )
    return result._replace(cautions=(caution,))


def _with_less_validation(fold: Timeline) -> Timeline:
    """A step takes time of the order of N³, so only a few stretches are checked."""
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
    stages: Stages, kernel: Callable[[Tensor], Kernel], stage_two_ridge: float, filter_ridge: float
) -> tuple[GramFilter, Tensor]:
    """The filter, and the histories' Gram matrix G_h. `kernel` makes a kernel from samples."""
    w = stages.windows
    k_h, k_o, k_a, future_o, future_a = map(kernel, (w.history, *w[2:6]))
    g_h = k_h.at(w.history)
    g_a = k_a.at(w.action)
    g_future = future_a.at(w.future_actions)
    m = _inverse(g_h * g_future, STAGE_ONE_RIDGE)
    states = g_h @ (m @ future_o.at(w.future_observations) @ m * g_future) @ g_h
    g_next = future_a._replace(centres=w.next_actions * future_a.gain).at(w.next_actions)
    weights = GramFilter(
        k_o,
        k_a,
        k_o.at(w.observation),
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


def fit_head(stages: Stages, histories: Tensor) -> GramHead:
    fold = stages.fold
    d_o, d_a = fold.widths
    # A sample whose horizon runs out of the training data has no say in the head.
    whole = torch.isin(stages.origins, fold.origins(stages.history)).nonzero()[:, 0]
    observations, actions, _ = fold.future(stages.origins[whole])
    gains = []
    weights = histories.new_zeros(fold.horizon, len(histories), d_o)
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
    needed = BYTES * samples**2
    if needed > allowed:
        raise InputError(
            f"an hse-psr on {samples} samples needs {needed / 1e9:.0f} GB of memory, and half of "
            f"this machine's is {allowed / 1e9:.0f} GB. Set 'samples' to {SAMPLES} or so, or fit "
            "an rff-psr, which is made for this much data"
        )
