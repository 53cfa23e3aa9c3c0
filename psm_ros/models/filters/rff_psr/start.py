"""The first filter, by two-stage regression (thesis 3.2). It is linear, and refinement bends it."""

import math
from functools import partial

import numpy as np
import scipy.linalg
import torch
from torch import Tensor

from psm_ros.models.filters.rff_psr.step import SLOW_STEPS, ExtendedKalman
from psm_ros.models.transition import Transition
from psm_ros.numerics.regression import gram_of, ridge
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import Settings
from psm_ros.training.stages import Denoiser, Stages, Windows, with_constant
from psm_ros.training.timeline import Timeline, subsample

MOST_TRACKED = 16  # readings; a step takes time in proportion to the cube of the state's size
MOST_STATES = 24
MOST_HISTORY = 200  # values
FUTURE = 10  # steps
MOST_SAMPLES = 15_000
RIDGE = 1e-4  # with less, the states are differences of smooth commands, and wild under sudden ones
LEAST_GAIN = 0.1  # of a hidden state: the variance that it predicts, against that of the errors
SLOW_NOISE = 0.04
DRIFT_STEPS = 15.0
DRIFT_GAIN = 0.1
WILD_ERROR = 4.0  # standard deviations
LEAST_NOISE = 1e-10  # variance
FEATURES = 32
FREQUENCY = 0.7  # typical, in radians for a standard deviation


def first_filter(fold: Timeline, settings: Settings, rng: Rng) -> tuple[ExtendedKalman, Tensor]:
    """The filter, and the map from the readings that it tracks to all of them."""
    readings = fold.observations[subsample(fold.origins(0, 1), MOST_SAMPLES)]
    most = min(MOST_TRACKED, settings.state_size or MOST_TRACKED)
    selection = _most_telling(readings, most)
    m = selection.shape[1]
    history = min(MOST_HISTORY, len(readings) // 8) // (m + fold.widths[1])
    history = min(max(history, 2), fold.window - 1)
    stages = Stages(fold, settings, rng, history, min(history, FUTURE, fold.horizon), MOST_SAMPLES)

    # Stage one predicts the future from the history, and that prediction is the state.
    [predict] = stages.stage_one(partial(_examples, selection), RIDGE)
    before, after, noise = _predictive_states(stages, selection, predict)
    if settings.start == "random":
        before[:, m:], after[:, m:] = (rng.normal(*x[:, m:].shape) for x in (before, after))

    # Stage two predicts each state from the one before it.
    inputs = with_constant(torch.cat([before, stages.windows.action], 1))
    change = stages.stage_two(inputs, after - before, RIDGE)
    residuals = after - before - inputs @ change
    weights = _with_slow_states(change, gram_of(residuals) / len(inputs), settings, rng)
    weights = weights._replace(selection=selection, reading_noise=noise + LEAST_NOISE)
    return weights, ridge(readings @ selection, readings, 1e-12).contiguous()


def _most_telling(readings: Tensor, most: int) -> Tensor:
    """A matrix that picks channels in turn, each the one that those before it explain least."""
    sizes, order = scipy.linalg.qr(readings.cpu().numpy(), mode="r", pivoting=True)
    count = np.clip((abs(sizes.diagonal()) > 1e-6 * abs(sizes[0, 0])).sum(), 1, most)
    return readings.new_tensor(np.eye(readings.shape[1])[:, np.sort(order[:count])]).contiguous()


def _tracked(selection: Tensor, steps: Tensor) -> Tensor:
    return (steps.unflatten(1, (-1, len(selection))) @ selection).flatten(1)


def _examples(selection: Tensor, w: Windows) -> list[tuple[Tensor, Tensor]]:
    inputs = [_tracked(selection, w.past_observations), w.past_actions, w.future_actions]
    return [(with_constant(torch.cat(inputs, 1)), _tracked(selection, w.future_observations))]


def _predictive_states(
    stages: Stages, selection: Tensor, predict: Denoiser
) -> tuple[Tensor, Tensor, Tensor]:
    """The state before and after each step of the sample, and the readings' noise variance."""
    m = selection.shape[1]
    [(inputs, future)] = _examples(selection, stages.windows)
    spread = (future - predict(inputs)).std(0) + LEAST_NOISE**0.5
    share = _noise_share(predict, inputs, m, stages.history)

    def last_and_coming(before: Windows, w: Windows) -> tuple[Tensor, Tensor]:
        """The last reading without its noise, and the future under average actions."""
        [(earlier, actual)] = _examples(selection, before)
        last = actual[:, :m].lerp(predict(earlier)[:, :m], share)
        [(now, _)] = _examples(selection, w._replace(future_actions=0 * w.future_actions))
        return last, predict(now) / spread

    last, coming = last_and_coming(stages.windows_at(stages.origins - 1), stages.windows)
    explained = ridge(with_constant(last), coming, 1e-9)
    rest = coming - with_constant(last) @ explained
    gains, axes = torch.linalg.eigh(gram_of(rest) / len(rest))
    wanted = min(max(int((gains > LEAST_GAIN).sum()) + 1, 2), MOST_STATES - len(SLOW_STEPS) - m)
    count = wanted if stages.settings.state_size is None else stages.settings.state_size - m
    axes = torch.nn.functional.pad(axes.flip(1), (0, count))[:, :count]
    axes = axes * 1.5 / ((rest @ axes).abs().quantile(0.995, 0) + 1e-3) if count else axes

    def state(last: Tensor, coming: Tensor) -> Tensor:
        return torch.cat([last, (coming - with_constant(last) @ explained) @ axes], 1)

    return (
        state(last, coming),
        state(*last_and_coming(stages.windows, _shifted(stages.windows))),
        share * spread[:m] ** 2,
    )


def _shifted(w: Windows) -> Windows:
    """With the past of one step later."""
    pairs = (w.observation, w.past_observations), (w.action, w.past_actions)
    observations, actions = (torch.cat(pair, 1)[:, : pair[1].shape[1]] for pair in pairs)
    return w._replace(past_observations=observations, past_actions=actions)


def _noise_share(predict: Denoiser, inputs: Tensor, m: int, history: int) -> Tensor:
    """How much of each one-step error is the sensor's noise, which is its spectrum's floor."""
    centre = inputs.mean(0, keepdim=True)
    nudges = torch.eye(history * m, inputs.shape[1]).to(inputs)
    slopes = (predict(centre + nudges) - predict(centre))[:, :m]
    own = slopes.unflatten(0, (history, m)).diagonal(dim1=1, dim2=2)
    whitening = torch.fft.rfft(torch.cat([torch.ones_like(own[:1]), -own]), 256, 0)
    return (whitening.abs().amax(0) ** -2).clamp(max=0.95)


def _with_slow_states(
    change: Tensor, noise: Tensor, settings: Settings, rng: Rng
) -> ExtendedKalman:
    """`change` is the regression on the state, the action and a constant."""
    fast = len(noise)
    slow = noise.new_tensor(SLOW_STEPS)
    n = fast + len(slow)
    linear = noise.new_zeros(n + len(change) - fast - 1, n)
    linear[:fast, :fast] = change[:fast]
    linear[n:, :fast] = change[fast:-1]
    linear[:n] += torch.diag(torch.cat([noise.new_ones(fast), 1 - 1 / slow]))
    bias = torch.cat([change[-1], 0 * slow])

    # Each feature reads a few inputs much more than the others, at a scale of its own.
    count = settings.random_features or FEATURES
    directions = rng.normal(len(linear), count) * rng.normal(len(linear), count).exp()
    frequencies = directions / directions.norm(dim=0) * FREQUENCY * (0.5 * rng.normal(count)).exp()
    waves = math.tau * rng.uniform(count // 2)
    phases = torch.cat([waves, 0.5 * rng.normal(count - len(waves))])
    frequencies[fast:n] = 0
    coupling = noise.new_zeros(len(slow) * len(linear), n)
    transition = Transition(linear, coupling, frequencies, phases, noise.new_zeros(count, n), bias)

    noise = torch.block_diag(noise, torch.diag(torch.full_like(slow, SLOW_NOISE**2)))
    noise.diagonal().add_(LEAST_NOISE)
    unknown = torch.diag(torch.cat([noise.new_ones(fast), torch.full_like(slow, 0.5)]))
    initial = torch.cat([noise.new_zeros(2 * n), unknown.flatten()])
    drift = torch.full_like(bias, DRIFT_GAIN), noise.new_tensor([1 / DRIFT_STEPS])
    wild = noise.new_tensor([WILD_ERROR**2])
    return ExtendedKalman(transition, None, noise.flatten(), None, *drift, wild, initial)
