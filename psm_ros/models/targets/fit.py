"""Fits the estimator of targets.

Its last estimate is one of its inputs, which lets it integrate. In the regression that input is
the last true value plus noise: the more noise, the less the estimator leans on it. The amount is
chosen by running the estimator, on its own estimates, over validation data.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.models.monitor.fit_surprise import typical
from psm_ros.models.regressor.context import ContextMap
from psm_ros.models.regressor.fit_context import (
    NONLINEAR_ACTIONS,
    contexts,
    fading,
    fit_context_map,
    scales,
)
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.models.regressor.search import Budget, Samples, search
from psm_ros.models.targets.step import Estimator, next_estimate, with_feedback
from psm_ros.training.cleaning import centre
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline, thin

NOISES = (0.3, 0.1, 0.03, 0.01)  # standard deviations
LEASH = 4.0  # times the anchor's root mean square error
BURN_IN, RUN = 100, 100
MOST_SAMPLES = 6000
MOST_PRODUCTS = 128
LEAST_SAMPLES = 30
MOST_RECALLED = 64  # entries of a belief


def no_estimator() -> Estimator:
    vector, matrix, exact = np.zeros(0, np.float32), np.zeros((0, 0), np.float32), np.zeros(0)
    layer = Layer(matrix, vector, matrix, vector)
    return Estimator(ContextMap(vector, vector, 1), layer, layer, vector, exact, exact, exact)


def fit_estimator(
    episodes: list[Episode],
    fold: Timeline,
    fitted: KindFit,
    settings: Settings,
    rng: Rng,
    progress: Progress,
) -> Estimator:
    if episodes[0].targets is None:
        return no_estimator()
    progress("Learning the targets", 0.0)
    beliefs = None if fitted.slow else all_beliefs(fitted.filter, fold)
    used = settings.use_belief and beliefs is not None
    beliefs = fold.position[:, None] * 0.0 if beliefs is None else beliefs[:, :MOST_RECALLED]
    tables = [episode.targets for episode in episodes if episode.targets is not None]
    mean, gain, scale = centre(np.concatenate(tables), "target")
    # Row t is the truth at the end of step t - 1, which the context of origin t leads up to.
    truth = fold.lay([(table - mean) * gain for table in tables]).roll(1, 0)
    known, context_map = ~truth.isnan().any(1), fit_context_map(fold, beliefs, used)
    budget = Budget(24, 5) if settings.refinement_steps else Budget(4, 2)
    origins, checks = (
        found[known[found]]
        for found in (fold.origins(steps=1), fold.origins(steps=1, validation=True))
    )
    if len(origins) < LEAST_SAMPLES or len(checks) < LEAST_SAMPLES // 3:
        raise InputError(
            f"too little data: all targets are measured in only {len(origins) + len(checks)} "
            "steps, or only in one part of the recording"
        )
    origins = thin(origins, MOST_SAMPLES)
    now = contexts(context_map, fold, beliefs[origins], origins).double()
    trial = _Trial(fold, context_map, beliefs, truth, checks)

    d_q, d_t, d_o = beliefs.shape[1], truth.shape[1], fold.widths[0]
    mixed = 2 * d_o if 2 * d_o * d_t <= MOST_PRODUCTS else 0
    nonlinear, linear = (
        fading(context_map, fold, 0.6, NONLINEAR_ACTIONS, 0.1),
        fading(context_map, fold, 0.9, 1.0, 0.1),
    )
    samples = Samples(now, truth[origins], d_t, now.mean(0), scales(now, d_q))
    _, anchor, least = search(samples, (nonlinear, linear), _judge(trial.direct), budget, rng)
    limit = (LEASH * trial.direct(anchor).square().mean(0).sqrt() + 1e-6).float()
    errors_of = partial(trial.fed_back, anchor, limit)
    best: tuple[float, Layer] | None = None
    for noise in NOISES:
        last = torch.where(known[origins - 1, None], truth[origins - 1], truth[origins])
        x = with_feedback(now, last + noise * rng.normal(*last.shape), mixed)
        fed = x.new_ones(x.shape[1] - now.shape[1])
        samples = Samples(x, truth[origins], d_t, x.mean(0), torch.cat([scales(now, d_q), fed]))
        shaping = torch.cat([fed[:d_t], 0.01 * fed[d_t:]])
        priors = torch.cat([nonlinear, shaping]), torch.cat([linear, fed])
        _, layer, error = search(samples, priors, _judge(errors_of), budget, rng)
        if best is None or error < best[0]:
            best = error, layer
        elif error > 1.2 * best[0]:
            break
    assert best is not None
    if least <= best[0]:
        limit = torch.full_like(limit, 1e-12)
    std = typical(trial.fed_back(anchor, limit, best[1])).cpu().numpy() * scale + 1e-30
    progress("Learning the targets", 1.0)
    return Estimator(context_map, anchor, best[1], limit, mean, scale, std)


def _judge(errors_of: Callable[[Layer], Tensor]) -> Callable[[Iterable[Layer]], Iterator[float]]:
    return lambda layers: (float(errors_of(x).square().mean().nan_to_num(np.inf)) for x in layers)


class _Trial:
    """Runs a layer over stretches that end in validation data, each from a blank estimate."""

    def __init__(
        self,
        fold: Timeline,
        context_map: ContextMap,
        beliefs: Tensor,
        truth: Tensor,
        checks: Tensor,
    ) -> None:
        starts = (checks // RUN).unique() * RUN
        rows = thin(starts, 40) + torch.arange(-BURN_IN, RUN, device=fold.device)[:, None]
        rows = rows.clamp(int((fold.position < 0).int().argmin()), len(truth) - 1)
        at = rows.flatten()
        self._contexts = contexts(context_map, fold, beliefs[at], at).unflatten(0, rows.shape)
        self._started = (fold.position[rows] > 1)[..., None]
        self._scored = torch.isin(rows[BURN_IN:], checks)
        self._truth = truth[rows[BURN_IN:]][self._scored]

    def direct(self, anchor: Layer) -> Tensor:
        return apply_layer(anchor, self._contexts[BURN_IN:][self._scored]) - self._truth

    def fed_back(self, anchor: Layer, limit: Tensor, layer: Layer) -> Tensor:
        anchors = apply_layer(anchor, self._contexts)
        estimates = [torch.zeros_like(anchors[0])]
        for near, now, started in zip(anchors, self._contexts, self._started, strict=True):
            estimates.append(next_estimate(layer, limit, near, now, estimates[-1] * started))
        return torch.stack(estimates[1 + BURN_IN :])[self._scored] - self._truth
