"""Runs a network on many robots at once, compiled by numba. Training and deployment both use it."""

from typing import Any, NamedTuple

import numpy as np
from numba import typeof
from numpy.typing import NDArray

from psm_ros.control.rpsp.network import Network, expected_signal, feed_forward, standardised
from psm_ros.core.episode import Floats
from psm_ros.models.engines.compiled import revision
from psm_ros.models.filters.rff_psr.step import condition
from psm_ros.numerics.features import embed
from psm_ros.numerics.jit.blocks import borrowed
from psm_ros.numerics.jit.cache import cached_njit
from psm_ros.numerics.jit.scratch import release
from psm_ros.numerics.ops import equation

SMOOTHING = 0.05  # of the predictor's error
SIGNAL_LIMIT = 1e3


class State(NamedTuple):
    """A row for each robot."""

    fresh: NDArray[np.bool_]  # it has seen nothing yet
    previous: Floats  # the last observation
    readings: Floats  # (robots, steps, d_o), newest first
    signal: NDArray[np.float32]
    features: NDArray[np.float32]
    errors: Floats  # the smoothed square of the predictor's error, for each signal
    action: NDArray[np.float32]  # the mean of the next one


@equation
def _advance_one(network: Any, state: Any, row: int, action: Any, observation: Any) -> None:
    readings, features, fresh = state.readings[row], state.features[row], state.fresh[row]
    d_o, d_q = len(observation), len(network.filter.initial)
    for i in range(d_o):
        if fresh:
            state.previous[row][i] = np.nan
        before, now = state.previous[row][i], observation[i]
        reading = now - before if network.relative[i] else now
        state.previous[row][i] = now
        if not np.isfinite(reading):  # a missing one is the last one
            reading = network.signal_mean[i] if fresh else readings[0][i]
        for k in range(len(readings) - 1, 0, -1):
            readings[k][i] = reading if fresh else readings[k - 1][i]
        readings[0][i] = reading
        for j, value in ((i, reading), (d_o + i, reading - readings[1][i])):
            signal = (value - network.signal_mean[j]) * network.signal_gain[j]
            state.signal[row][j] = min(max(signal, -SIGNAL_LIMIT), SIGNAL_LIMIT)
        for k in range((len(features) - d_q) // d_o):
            features[d_q + k * d_o + i] = readings[k - 1][i] - readings[k][i] if k else reading

    belief, signal = network.filter.initial if fresh else features[:d_q], state.signal[row]
    phi_a = embed(network.filter.action_features, action)
    expected = expected_signal(network.predictor, belief, phi_a)
    for j in range(2 * d_o):
        error = state.errors[row][j]
        state.errors[row][j] = (
            0 if fresh else error + SMOOTHING * ((signal[j] - expected[j]) ** 2 - error)
        )
    new = condition(
        network.filter, belief, phi_a, embed(network.filter.observation_features, signal)
    )
    for i in range(d_q):
        features[i] = new[i]
    mean = feed_forward(network.actor, standardised(network, features))
    for i in range(len(mean)):
        state.action[row][i] = mean[i]
    state.fresh[row] = False


def _entry_point(edition: int) -> Any:
    def advance(network: Network, state: State, rows: Any, actions: Any, observations: Any) -> int:
        weights, held, applied, seen = borrowed((network, state, actions, observations))
        for row in rows:
            release()
            _advance_one(weights, held, row, applied[row], seen[row])
        return edition

    return cached_njit(advance)


_advance = _entry_point(revision("control/rpsp/network.py"))


class Minds:
    def __init__(self, network: Network, count: int) -> None:
        self.network = network  # may be replaced by one of the same shapes
        d_o, d_a, width = len(network.relative), len(network.low), len(network.feature_mean)
        recent = (width - len(network.filter.initial)) // d_o
        self.state = State(
            np.ones(count, bool),
            np.zeros((count, d_o)),
            np.zeros((count, max(recent, 2), d_o)),
            np.zeros((count, 2 * d_o), np.float32),
            np.zeros((count, width), np.float32),
            np.zeros((count, 2 * d_o)),
            np.zeros((count, d_a), np.float32),
        )
        self._all = np.arange(count)
        example = network, self.state, self._all, self.state.action, self.state.previous
        self._advance = _advance.compile(tuple(map(typeof, example)))

    def update(self, actions: NDArray[Any], observations: Floats, rows: Any = None) -> None:
        """Both have a row for each robot, but only `rows` are taken. Actions are from -1 to 1."""
        self._advance(
            self.network,
            self.state,
            self._all if rows is None else rows,
            np.ascontiguousarray(actions, np.float32).reshape(self.state.action.shape),
            np.ascontiguousarray(observations, np.float64).reshape(self.state.previous.shape),
        )


def to_unit(network: Network, actions: Floats) -> Floats:
    span = network.high - network.low
    return (2 * (actions - network.low) / np.where(span > 0, span, np.inf) - 1).clip(-1, 1)


def from_unit(network: Network, actions: NDArray[Any]) -> Floats:
    return network.low + (network.high - network.low) * (actions.clip(-1, 1) + 1) / 2
