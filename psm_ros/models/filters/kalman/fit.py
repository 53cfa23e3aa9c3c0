"""Fits a steady-state Kalman filter (thesis 3.3.2 and 6.6.2).

Stage one is the oblique projection of the future on the history. Its leading canonical directions
are the state. Stage two regresses the reading and the next state on that state, and the reading's
weight in the latter is the Kalman gain.
"""

import math

import torch
from torch import Tensor

from psm_ros.models.filters.kalman.step import Kalman
from psm_ros.models.heads.readouts.step import LinearHead
from psm_ros.numerics.regression import factor, gram_of, ridge
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit, Validation
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.stages import Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline, thin

MOST_ORDER = 64
MOST_SAMPLES, SURVEYED = 100_000, 2000
MOST_FUTURE = 10
RIDGE = 1e-11
MARGIN = 0.7  # of the noise's edge; a state too many costs less than one too few
LEAST_STABLE = 0.999  # the filter's largest pole


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    """The model is fitted on all the data. Another, on the fold, shows how far to trust it."""
    [fold], history = timeline.folds(1), settings.history or _history(timeline)
    least = math.ceil((settings.state_size or 1) / fold.widths[0])
    sizes = history, max(min(history + 1, MOST_FUTURE), least), MOST_SAMPLES
    weights, head = _two_stages(Stages(timeline, settings, rng, *sizes))
    twin, twin_head = _two_stages(Stages(fold, settings, rng, *sizes))
    unseen = all_beliefs(twin, fold, fold.origins(validation=True))
    return KindFit(weights, head, [Validation(fold, twin_head, unseen)])


def _two_stages(stages: Stages) -> tuple[Kalman, LinearHead]:
    to_state, (d_o, d_a) = _state_map(stages), stages.fold.widths

    def state(observations: Tensor, actions: Tensor) -> Tensor:
        kept = observations[:, : stages.history * d_o], actions[:, : stages.history * d_a]
        return with_constant(torch.cat(kept, 1)) @ to_state

    def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
        inputs = with_constant(torch.cat([w.observation, w.action], 1))
        pasts = torch.cat([w.observation, w[0]], 1), torch.cat([w.action, w[1]], 1)
        return [(torch.cat([inputs, state(*w[:2])], 1), state(*pasts))]

    [(gram, moment)] = stages.moments(examples)
    weights, head = _stage_two(gram, moment, stages.fold)
    transition = weights.transition[: len(weights.initial)]
    transition /= max(1, float(torch.linalg.eigvals(transition.cpu()).abs().max()) / LEAST_STABLE)
    return weights, head


def _history(fold: Timeline) -> int:
    """Half as much again as the order of autoregression that Akaike's criterion picks."""
    (d_o, d_a), longest = fold.widths, int(fold.position.max()) + 1
    most = min(fold.window, max(longest // 4, 1))
    origins = thin(fold.origins(most, 1), SURVEYED)
    most = max(1, min(most, len(origins) // (4 * (d_o + d_a))))
    now, action, _ = fold.future(origins, 1)
    past = torch.cat([x.unflatten(1, (most, -1)) for x in fold.past(origins, most)[:2]], 2).flatten(
        1
    )
    gram = gram_of(torch.cat([with_constant(action), past, now], 1)) / len(origins)
    rows = factor(gram, RIDGE)[-d_o:, 1 + d_a :]
    costs = [
        len(origins) * (gram_of(rows[:, lags * (d_o + d_a) :].mT.contiguous()).logdet())
        + 2 * lags * d_o * (d_o + d_a)
        for lags in range(1, most + 1)
    ]
    return min(math.ceil(1.5 * (int(torch.stack(costs).argmin()) + 1)), most)


def _state_map(stages: Stages) -> Tensor:
    """From a history and a constant to states of unit variance, the most predictive first."""

    def inputs(w: Windows) -> Tensor:
        return torch.cat([with_constant(w.history), w.future_actions], 1)

    def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
        return [(inputs(w), w.future_observations)]

    [denoise], sample = stages.stage_one(examples, RIDGE), stages.windows_of(SURVEYED)
    history, idle = with_constant(sample.history), 0 * sample.future_actions
    free = ridge(history, denoise(torch.cat([history, idle], 1)), RIDGE)
    free[-1] -= (history @ free).mean(0)
    noise = gram_of(denoise(inputs(sample)) - sample.future_observations) / len(history)
    weighted = torch.linalg.solve_triangular(factor(noise, 1e-9), free.mT, upper=False).mT
    values, axes = (x.flip(-1) for x in torch.linalg.eigh(gram_of(history @ weighted)))
    values = values / len(history)
    # Noise alone gives values up to the edge of the Marchenko-Pastur law.
    count, (rows, columns) = stages.count, free.shape
    edge = (rows**0.5 + columns**0.5) ** 2 / max(count - rows - columns, 1)
    order = stages.settings.state_size or int((values > MARGIN * edge).sum())
    order = max(1, min(order, int((values > 1e-13 * values[0]).sum()), MOST_ORDER))
    return weighted @ axes[:, :order] / values[:order].clamp(min=1e-30).sqrt()


def _stage_two(gram: Tensor, moment: Tensor, fold: Timeline) -> tuple[Kalman, LinearHead]:
    """From the moments of [observation, action, 1, state] with themselves and the next state."""
    (d_o, d_a), order = fold.widths, moment.shape[1]
    reading = torch.cholesky_solve(gram[d_o:, :d_o], factor(gram[d_o:, d_o:], RIDGE))
    system = torch.cholesky_solve(moment, factor(gram, RIDGE))
    # Each row of `basis` is one of the head's inputs, or the constant.
    basis = torch.eye(order + fold.horizon * d_a + 1, dtype=gram.dtype, device=gram.device)
    state, path = basis[:, :order], []
    for k in range(fold.horizon):
        x = torch.cat([basis[:, order + k * d_a :][:, :d_a], basis[:, -1:], state], 1)
        path.append(x @ reading)
        state = torch.cat([path[-1], x], 1) @ system
    gain, drive, bias, transition = system.float().split([d_o, d_a, 1, order])
    head = torch.cat(path, 1)
    return (
        Kalman(torch.cat([transition, drive, gain]), bias[0], torch.zeros_like(bias[0])),
        LinearHead(head[:-1].mT.contiguous(), head[-1]),
    )
