"""Fits the estimator of targets.

Its last estimate is one of its inputs, which lets it integrate. In the regression that input is
the last true value plus noise: the more noise, the less the estimator leans on it. The amount is
chosen by running the estimator, on its own estimates, over validation data.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.models.monitor.fit import robust_std
from psm_ros.models.regressor.context import ContextMap
from psm_ros.models.regressor.fit_context import (
    BELIEF_SPREAD,
    contexts,
    fit_context_map,
    priors,
    scales,
)
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.models.regressor.search import Budget, Judge, Samples, search
from psm_ros.models.targets.fit_strapdown import fit_strapdown, no_strapdown
from psm_ros.models.targets.step import Estimator, next_estimate, with_feedback
from psm_ros.numerics.wild import without_wild
from psm_ros.training.cleaning import centre
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline, subsample, to_numpy

NOISES = (0.3, 0.1, 0.03, 0.01)  # standard deviations
LARGEST_DEPARTURE = 4.0  # from the anchor, in its root mean square errors
BURN_IN = 100
RUN = 100
MOST_SAMPLES = 6000
MOST_PRODUCTS = 128
LEAST_SAMPLES = 30
LINEAR_FADE = 0.9  # for each step of age
BELIEF_PRIOR = 0.1
MOST_BELIEF = 64  # entries that are read


def _no_estimator() -> Estimator:
    vector = np.zeros(0, np.float32)
    layer = Layer(vector.reshape(0, 0), vector, vector.reshape(0, 0), vector)
    sizes = (np.zeros(0),) * 4
    return Estimator(ContextMap(vector, vector, 1), layer, layer, vector, *sizes, no_strapdown())


def fit_estimator(
    episodes: list[Episode],
    fold: Timeline,
    fitted: KindFit,
    settings: Settings,
    rng: Rng,
    progress: Progress,
    spec: Spec | None,
) -> Estimator:
    tables = [episode.targets for episode in episodes if episode.targets is not None]
    if not tables:
        return _no_estimator()
    progress("Learning the targets", 0.0)
    if fitted.slow:
        beliefs = fold.position[:, None] * 0.0
    else:
        beliefs = all_beliefs(fitted.filter, fold)[:, :MOST_BELIEF]
    context_map = fit_context_map(fold, beliefs, settings.use_belief and not fitted.slow)
    measured = without_wild(np.concatenate(tables))
    mean, gain, scale = centre(measured, "target")
    tables = np.split(measured, np.cumsum([len(table) for table in tables])[:-1])
    # Row t is the truth at the end of step t - 1, which the context of origin t leads up to.
    truth = fold.lay([(table - mean) * gain for table in tables]).roll(1, 0)
    known = ~truth.isnan().any(1)
    origins, checks = _measured_origins(fold, known)
    now = contexts(context_map, fold, beliefs[origins], origins).double()
    trial = _Trial(fold, context_map, beliefs, truth, checks)
    budget = Budget(24, 5) if settings.refinement_steps else Budget(4, 2)

    # Fit the anchor, which has no feedback.
    d_t = truth.shape[1]
    d_q = beliefs.shape[1]
    recent = priors(fold, context_map.lags, LINEAR_FADE)
    nonlinear, linear = (torch.cat([x, x.new_full((d_q,), BELIEF_PRIOR)]) for x in recent)
    scale_of_now = scales(now)
    scale_of_now[-d_q:] = BELIEF_SPREAD  # so that its faint components stay faint
    samples = Samples(now, truth[origins], now.mean(0), scale_of_now)
    _, anchor, anchor_error = search(
        samples, (nonlinear, linear), _judge(trial.direct), budget, rng
    )
    limit = (LARGEST_DEPARTURE * trial.direct(anchor).square().mean(0).sqrt() + 1e-6).float()

    # Fit the layer with feedback, under less and less noise until that does harm.
    mixed = 2 * fold.widths[0] if 2 * fold.widths[0] * d_t <= MOST_PRODUCTS else 0
    last = torch.where(known[origins - 1, None], truth[origins - 1], truth[origins])
    ones = now.new_ones(d_t * (1 + mixed))
    both = torch.cat([nonlinear, ones[:d_t], 0.01 * ones[d_t:]]), torch.cat([linear, ones])
    judge = _judge(partial(trial.fed_back, anchor, limit))
    tried = []
    for noise in NOISES:
        x = with_feedback(now, last + noise * rng.normal(*last.shape), mixed)
        noisy = samples._replace(x=x, mean=x.mean(0), scale=torch.cat([samples.scale, ones]))
        tried.append(search(noisy, both, judge, budget, rng))
        _, layer, error = min(tried, key=lambda found: found[2])
        if tried[-1][2] > 1.2 * error:
            break
    if anchor_error <= error:
        limit = torch.full_like(limit, 1e-12)
    errors = trial.fed_back(anchor, limit, layer)
    std = robust_std(errors).cpu().numpy() * scale + 1e-30
    sizes = mean, scale, std, trial.persistence(errors, std / (scale + 1e-30))
    estimator = Estimator(context_map, anchor, layer, limit, *sizes, no_strapdown())
    estimator = _with_strapdown(
        estimator, episodes, fold, spec, 7 if settings.refinement_steps else 4
    )
    progress("Learning the targets", 1.0)
    return estimator


def _with_strapdown(
    estimator: Estimator, episodes: list[Episode], fold: Timeline, spec: Spec | None, rounds: int
) -> Estimator:
    """The strap-down filter takes over the direction of up, if it validates better."""
    validating = to_numpy(fold.is_validation[fold.position >= 0])
    if not (found := fit_strapdown(episodes, ~validating, spec, rounds)):
        return estimator
    strapdown, columns, errors = found
    std = estimator.std.copy()
    std[columns] = robust_std(torch.from_numpy(errors[validating])).numpy()
    scale = estimator.scale[columns]
    if np.square(std[columns]).sum() > np.square(estimator.std[columns]).sum() or not scale.all():
        return estimator
    targets = np.zeros((3, len(std)))
    targets[range(3), columns] = 1 / scale
    offsets = -estimator.mean[columns] @ targets
    return estimator._replace(
        std=std, strapdown=strapdown._replace(targets=targets, target_offsets=offsets)
    )


def _measured_origins(fold: Timeline, known: Tensor) -> tuple[Tensor, Tensor]:
    """The origins at which all targets are known: those for training, and those for validation."""
    both = (fold.origins(steps=1, validation=part) for part in (False, True))
    origins, checks = (found[known[found]] for found in both)
    if len(origins) < LEAST_SAMPLES or len(checks) < LEAST_SAMPLES // 3:
        raise InputError(
            f"too little data: all targets are measured in only {len(origins) + len(checks)} "
            "steps, or only in one part of the recording"
        )
    return subsample(origins, MOST_SAMPLES), checks


def _judge(errors_of: Callable[[Layer], Tensor]) -> Judge:
    return lambda layers: (float(errors_of(x).square().mean().nan_to_num(np.inf)) for x in layers)


class _Trial:
    """Runs a layer over stretches that end in validation data, each from a blank estimate."""

    def __init__(
        self, fold: Timeline, context: ContextMap, beliefs: Tensor, truth: Tensor, checks: Tensor
    ) -> None:
        starts = (checks // RUN).unique() * RUN
        rows = subsample(starts, 40) + torch.arange(-BURN_IN, RUN, device=fold.device)[:, None]
        rows = rows.clamp(int((fold.position < 0).int().argmin()), len(truth) - 1)
        at = rows.flatten()
        self._contexts = contexts(context, fold, beliefs[at], at).unflatten(0, rows.shape)
        self._started = (fold.position[rows] > 1)[..., None]
        self._scored = torch.isin(rows[BURN_IN:], checks)
        self._truth = truth[rows[BURN_IN:]][self._scored]

    def persistence(self, errors: Tensor, std: Floats) -> Floats:
        """From the sum of the errors in each run."""
        table = errors.new_zeros(*self._scored.shape, errors.shape[1])
        table[self._scored] = errors
        return (to_numpy(table.sum(0).square().sum(0)) / len(errors) / std**2).clip(0.01, RUN)

    def direct(self, anchor: Layer) -> Tensor:
        return apply_layer(anchor, self._contexts[BURN_IN:][self._scored]) - self._truth

    def fed_back(self, anchor: Layer, limit: Tensor, layer: Layer) -> Tensor:
        anchors = apply_layer(anchor, self._contexts)
        estimates = [torch.zeros_like(anchors[0])]
        for near, now, started in zip(anchors, self._contexts, self._started, strict=True):
            estimates.append(next_estimate(layer, limit, near, now, estimates[-1] * started))
        return torch.stack(estimates[1 + BURN_IN :])[self._scored] - self._truth
