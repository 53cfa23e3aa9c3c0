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
from psm_ros.training.timeline import Timeline, subsample

LEARNED = ("transition", "bias", "initial")
MOST_ORDER = 64
MOST_SAMPLES = 100_000
SURVEYED = 2000  # windows on which the history and the state's directions are chosen
MOST_FUTURE = 10
RIDGE = 1e-11
MARGIN = 0.7  # of the noise's edge; a state too many costs less than one too few
LARGEST_POLE = 0.999


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    """The model is fitted on all the data. Another, on the fold, shows how far to trust it."""
    [fold] = timeline.folds(1)
    history = settings.history or _choose_history(timeline)
    least_future = math.ceil((settings.state_size or 1) / fold.widths[0])
    future = max(min(history + 1, MOST_FUTURE), least_future)
    weights, head = identify(Stages(timeline, settings, rng, history, future, MOST_SAMPLES))
    fold_weights, fold_head = identify(Stages(fold, settings, rng, history, future, MOST_SAMPLES))
    beliefs = all_beliefs(fold_weights, fold, fold.origins(validation=True))
    return KindFit(weights, head, [Validation(fold, fold_head, beliefs)])


def _choose_history(fold: Timeline) -> int:
    """Half as much again as the order of autoregression that Akaike's criterion picks."""
    d_o, d_a = fold.widths
    most = min(fold.window, max((int(fold.position.max()) + 1) // 4, 1))
    origins = subsample(fold.origins(most, 1), SURVEYED)
    most = max(1, min(most, len(origins) // (4 * (d_o + d_a))))
    now, action, _ = fold.future(origins, 1)
    past = torch.cat([x.unflatten(1, (most, -1)) for x in fold.past(origins, most)[:2]], 2)
    gram = gram_of(torch.cat([with_constant(action), past.flatten(1), now], 1)) / len(origins)
    rows = factor(gram, RIDGE)[-d_o:, 1 + d_a :]
    costs = []
    for lags in range(1, most + 1):
        residual = gram_of(rows[:, lags * (d_o + d_a) :].mT.contiguous())
        costs.append(len(origins) * residual.logdet() + 2 * lags * d_o * (d_o + d_a))
    return min(math.ceil(1.5 * (int(torch.stack(costs).argmin()) + 1)), most)


def identify(
    stages: Stages, penalty: float = RIDGE, on_state: float = RIDGE
) -> tuple[Kalman, LinearHead]:
    """`penalty` is stage two's on the observation and the action, and `on_state` on the state."""
    d_o, d_a = stages.fold.widths
    to_state = _state_map(stages)

    def state(observations: Tensor, actions: Tensor) -> Tensor:
        kept = [observations[:, : stages.history * d_o], actions[:, : stages.history * d_a]]
        return with_constant(torch.cat(kept, 1)) @ to_state

    def examples(w: Windows) -> list[tuple[Tensor, Tensor]]:
        """From [observation, action, 1, state] to the next state."""
        step = with_constant(torch.cat([w.observation, w.action], 1))
        inputs = torch.cat([step, state(w.past_observations, w.past_actions)], 1)
        observations = torch.cat([w.observation, w.past_observations], 1)
        return [(inputs, state(observations, torch.cat([w.action, w.past_actions], 1)))]

    [(gram, moment)] = stages.moments(examples)
    penalties = torch.full_like(gram[0], on_state)
    penalties[: d_o + d_a + 1] = penalty
    system = torch.cholesky_solve(moment, factor(gram, penalties))
    gain, drive, bias, transition = system.float().split([d_o, d_a, 1, system.shape[1]])
    radius = float(torch.linalg.eigvals(transition.cpu()).abs().max())
    transition = transition / max(1, radius / LARGEST_POLE)
    weights = Kalman(torch.cat([transition, drive, gain]), bias[0], torch.zeros_like(bias[0]))
    emission = torch.cholesky_solve(gram[d_o:, :d_o], factor(gram[d_o:, d_o:], RIDGE))
    return weights, _unrolled(system, emission, stages.fold.horizon, d_a)


def _state_map(stages: Stages) -> Tensor:
    """From a history and a constant to states of unit variance, the most predictive first."""

    def inputs(w: Windows) -> Tensor:
        return torch.cat([with_constant(w.history), w.future_actions], 1)

    [denoise] = stages.stage_one(lambda w: [(inputs(w), w.future_observations)], RIDGE)
    sample = stages.windows_of(SURVEYED)
    history = with_constant(sample.history)
    free = ridge(history, denoise(torch.cat([history, 0 * sample.future_actions], 1)), RIDGE)
    free[-1] -= (history @ free).mean(0)
    noise = gram_of(denoise(inputs(sample)) - sample.future_observations) / len(history)
    weighted = torch.linalg.solve_triangular(factor(noise, 1e-9), free.mT, upper=False).mT
    values, axes = (x.flip(-1) for x in torch.linalg.eigh(gram_of(history @ weighted)))
    values = values / len(history)
    # Noise alone gives values up to the edge of the Marchenko-Pastur law.
    rows, columns = free.shape
    edge = (rows**0.5 + columns**0.5) ** 2 / max(stages.count - rows - columns, 1)
    order = stages.settings.state_size or int((values > MARGIN * edge).sum())
    order = max(1, min(order, int((values > 1e-13 * values[0]).sum()), MOST_ORDER))
    return weighted @ axes[:, :order] / values[:order].clamp(min=1e-30).sqrt()


def _unrolled(system: Tensor, emission: Tensor, horizon: int, d_a: int) -> LinearHead:
    """Run the system on each of the head's inputs, and on the constant, to get their weights."""
    order = system.shape[1]
    basis = torch.eye(order + horizon * d_a + 1).to(system)
    state = basis[:, :order]
    path = []
    for k in range(horizon):
        x = torch.cat([basis[:, order + k * d_a :][:, :d_a], basis[:, -1:], state], 1)
        path.append(x @ emission)
        state = torch.cat([path[-1], x], 1) @ system
    head = torch.cat(path, 1)
    return LinearHead(head[:-1].mT.contiguous(), head[-1])
