"""The equations of an RPSP network (thesis 7.2): a filter under a reactive policy."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.kalman.step import Kalman
from psm_ros.models.filters.rff_psr_thesis.step import RffPsr
from psm_ros.models.protocols import update
from psm_ros.numerics.ops import (
    Array,
    clip,
    double,
    equation,
    join,
    method,
    part,
    shift_in,
    single,
    tanh,
    vecmat,
    where,
    within,
)

FEATURE_LIMIT = 6.0  # standard deviations
SIGNAL_LIMIT = 1e3
SMOOTHING = 0.05  # of the predictor's error
LARGEST = 1e300  # anything past it is missing

predictor_inputs = method("predictor_inputs")


class Perceptron(NamedTuple):
    first: Array  # (inputs, hidden)
    first_bias: Array
    second: Array
    second_bias: Array
    last: Array
    last_bias: Array

    def check_shapes(self, shapes: Shapes, inputs: int | str, outputs: int | str) -> None:
        shapes.require(
            first=(inputs, "first_layer"),
            first_bias=("first_layer",),
            second=("first_layer", "second_layer"),
            second_bias=("second_layer",),
            last=("second_layer", outputs),
            last_bias=(outputs,),
        )


class State(NamedTuple):
    """What a running policy remembers between steps."""

    belief: Array
    previous: Array  # the last observation
    readings: Array  # of the last few steps, newest first
    applied: Array  # the last action
    signal: Array
    features: Array
    errors: Array  # the smoothed square of the predictor's error, for each signal
    action: Array  # the mean of the next one
    steps: Array  # since the start, (1,)


class Network(NamedTuple):
    """Inside it, actions run from -1 to 1.

    A *reading* is an observation, or its change where only that matters. The filter takes a
    *signal*: the reading and its change, standardised. The *features* are the belief, and then
    perhaps the last reading and its recent changes.
    """

    relative: Array  # bool, (d_o,)
    signal_mean: Array  # (2·d_o,)
    signal_gain: Array
    filter: RffPsr | Kalman
    predictor: Array  # W_pred, from the filter's `predictor_inputs` to the signal
    feature_mean: Array
    feature_gain: Array
    actor: Perceptron
    log_std: Array  # (d_a,)
    low: Array  # these three are in the data's units, (d_a,)
    high: Array
    fastest: Array  # the largest change of an action in one step
    worst: Array  # the largest smoothed square of the predictor's error in training, (1,)

    @property
    def widths(self) -> tuple[int, int]:
        return len(self.relative), len(self.low)

    def initial_state(self) -> State:
        d_o, d_a = self.widths
        recent = (len(self.feature_mean) - len(self.filter.initial)) // d_o
        return State(
            belief=self.filter.initial,
            previous=np.full(d_o, np.nan),
            readings=np.tile(self.signal_mean[:d_o], max(recent, 2)),
            applied=to_unit(self, np.zeros(d_a)).astype(np.float32),
            signal=np.zeros(2 * d_o, np.float32),
            features=np.zeros_like(self.feature_mean),
            errors=np.zeros(2 * d_o),
            action=np.zeros(d_a, np.float32),
            steps=np.zeros(1),
        )

    def step(self, state: State, action: Array, observation: Array) -> State:
        """The action runs from -1 to 1. A missing action or reading is the last one."""
        d_o = observation.shape[-1]
        applied = where(within(action, LARGEST), single(action), state.applied)
        reading = where(self.relative, observation - state.previous, observation)
        reading = where(within(reading, LARGEST), reading, part(state.readings, 0, d_o))
        readings = shift_in(state.readings, reading, state.steps)
        count = readings.shape[-1]
        recent = join(reading, part(readings, 0, count - d_o) - part(readings, d_o, count))
        signal = (part(recent, 0, 2 * d_o) - self.signal_mean) * self.signal_gain
        signal = single(clip(signal, SIGNAL_LIMIT))

        error = double(signal - expected_signal(self, state.belief, applied))
        errors = (state.errors + SMOOTHING * (error * error - state.errors)) * (state.steps >= 1)

        belief = update(self.filter, state.belief, applied, signal)
        features = part(join(belief, single(recent)), 0, self.feature_mean.shape[-1])
        mean = feed_forward(self.actor, standardised(self, features))
        return State(
            belief, observation, readings, applied, signal, features, errors, mean, state.steps + 1
        )

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "relative")
        shapes.vectors("actions", "low", "high", "fastest", "log_std")
        signals = 2 * shapes["observations"]
        shapes.vectors(signals, "signal_mean", "signal_gain")
        shapes.check("filter", signals)
        inputs = self.filter.predictor_inputs(self.filter.initial, self.low)
        shapes.require(predictor=(len(inputs), signals), worst=(1,))
        recent = max(self.feature_mean.size - shapes["belief"], 0) // shapes["observations"]
        shapes.vectors(shapes["belief"] + recent * shapes["observations"], "feature_mean")
        shapes.vectors("features", "feature_mean", "feature_gain")
        shapes.check("actor", "features", "actions")


@equation
def feed_forward(net: Perceptron, x: Array) -> Array:
    hidden = tanh(vecmat(x, net.first) + net.first_bias)
    return vecmat(tanh(vecmat(hidden, net.second) + net.second_bias), net.last) + net.last_bias


@equation
def standardised(network: Network, features: Array) -> Array:
    return clip((features - network.feature_mean) * network.feature_gain, FEATURE_LIMIT)


@equation
def expected_signal(network: Network, belief: Array, action: Array) -> Array:
    return vecmat(predictor_inputs(network.filter, belief, action), network.predictor)


def to_unit(network: Network, actions: Array) -> Array:
    span = network.high - network.low
    return (2 * (actions - network.low) / where(span > 0, span, np.inf) - 1).clip(-1, 1)


def from_unit(network: Network, actions: Array) -> Array:
    return network.low + (network.high - network.low) * (actions.clip(-1, 1) + 1) / 2
