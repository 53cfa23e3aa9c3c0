"""Predicts a stretch of steps, and the state from which the next stretch is predicted."""

from collections.abc import Callable
from typing import Any, NamedTuple

from psm_ros.models.filters.rff_psr.step import ExtendedKalman, innovation_of, prior_of
from psm_ros.models.protocols import Window
from psm_ros.models.recursion import Weights, forecast_signals
from psm_ros.models.state import State
from psm_ros.models.targets.step import estimate
from psm_ros.models.targets.strapdown import turned_and_filtered
from psm_ros.models.transition import LARGEST_STATE, advance
from psm_ros.numerics.ops import Array, clip, join, mat, part, tile, vec, vecmat, where
from psm_ros.numerics.units import restore


class Imagined(NamedTuple):
    """The part of a filter's state that predictions need, with predictions taken for readings.

    They agree with themselves, which is no evidence that they are right. So the `averages` and the
    `record` of errors stay as they are.
    """

    belief: Array  # its mean, rolled out by itself
    past_observations: Array
    past_actions: Array
    averages: Array
    record: Array
    origin: Array  # from which readings are counted, as a large offset would cost precision
    level: Array  # the last reading, from there
    # Targets are read from a belief that follows the predictions, by the present Kalman gain.
    tracking: Array
    gain: Array
    attitude: Array
    targets: Array


class Outlook(NamedTuple):
    """Steps end to end. The mean is counted from the origin, and the targets are standardised."""

    mean: Array
    std: Array
    targets: Array


def can_roll_out(weights: Weights) -> bool:
    return isinstance(weights.filter, ExtendedKalman)


def imagined(weights: Weights, state: State, with_targets: bool) -> Imagined:
    kalman: Any = weights.filter
    d_o, d_a = weights.widths
    mean = part(state.belief, 0, kalman.size)
    gain = tile(0 * mean, len(kalman.reading_noise))
    if with_targets:
        prior = prior_of(kalman, state.belief, part(state.past_actions, 0, d_a))
        gain = vec(innovation_of(kalman, prior, part(state.past_observations, 0, d_o)).gain)
    origin = where(weights.units.unbounded, state.level, weights.units.mean)
    kept = state.past_observations, state.past_actions, state.averages, state.record
    parts = mean, *kept, origin, 0 * origin, mean, gain, state.attitude, state.targets
    return Imagined(*[1 * one for one in parts])  # copies


def stretch(
    weights: Weights, steps: int, state: Imagined, commands: Array, with_targets: bool = True
) -> tuple[Imagined, Outlook]:
    """`commands` are standardised, and fill a whole horizon."""
    d_o, d_a = weights.widths
    kalman: Any = weights.filter
    signals, std = forecast_signals(weights, state, commands, steps)  # type: ignore[arg-type]
    units = weights.units._replace(mean=weights.units.mean * weights.units.unbounded)
    path = restore(units, state.level, signals)

    belief = state.belief
    estimates = part(path, 0, 0)
    for k in range(steps):
        command = part(commands, k * d_a, (k + 1) * d_a)
        signal = part(signals, k * d_o, (k + 1) * d_o)
        belief = clip(advance(kalman.transition, belief, command), LARGEST_STATE)
        state = state._replace(
            past_observations=_shifted(state.past_observations, signal),
            past_actions=_shifted(state.past_actions, command),
            level=part(path, k * d_o, (k + 1) * d_o),
        )
        if with_targets and state.targets.shape[-1]:
            state = _with_next_targets(weights, state, command, signal)
            estimates = join(estimates, state.targets)
    # The next stretch starts where the blend has ended, and not where the belief alone has.
    tracked = vecmat(part(state.past_observations, 0, d_o), kalman.selection)
    belief = join(tracked, part(belief, tracked.shape[-1], kalman.size))
    return state._replace(belief=belief), Outlook(path, std, estimates)


def roll_out(
    weights: Weights,
    state: Imagined,
    commands: Array,
    steps: int,
    with_targets: bool = True,
    one_stretch: Callable[..., tuple[Imagined, Outlook]] = stretch,
) -> Outlook:
    """`commands` fill whole horizons."""
    horizon = weights.monitor.intervals.usual.shape[0]
    width = horizon * weights.widths[1]
    outlooks = []
    for index, start in enumerate(range(0, steps, horizon)):
        own = part(commands, index * width, (index + 1) * width)
        state, outlook = one_stretch(weights, min(horizon, steps - start), state, own, with_targets)
        outlooks.append(outlook)
    return Outlook(*[join(*parts) for parts in zip(*outlooks, strict=True)])


def _shifted(window: Array, row: Array) -> Array:
    return join(row, part(window, 0, window.shape[-1] - row.shape[-1]))


def _with_next_targets(
    weights: Weights, state: Imagined, command: Array, signal: Array
) -> Imagined:
    kalman: Any = weights.filter
    prior = advance(kalman.transition, state.tracking, command)
    tracked = vecmat(signal, kalman.selection)
    error = tracked - part(prior, 0, tracked.shape[-1])
    tracking = clip(prior + vecmat(error, mat(state.gain, error.shape[-1])), LARGEST_STATE)
    reading = state.origin + state.level
    attitude = turned_and_filtered(weights.estimator.strapdown, state.attitude, reading, reading)
    past = Window(state.past_observations, state.past_actions, weights.window)
    targets = estimate(weights.estimator, state.targets, attitude, tracking, past)
    return state._replace(tracking=tracking, attitude=attitude, targets=targets)
