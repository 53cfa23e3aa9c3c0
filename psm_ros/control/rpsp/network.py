"""The equations of an RPSP network (thesis 7.2): an RFF-PSR filter under a reactive policy."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.rff_psr.step import RffPsr
from psm_ros.numerics.ops import Array, clip, equation, outer, tanh, vecmat

FEATURE_LIMIT = 6.0  # standard deviations


class Perceptron(NamedTuple):
    first: Array  # (inputs, hidden)
    first_bias: Array
    second: Array
    second_bias: Array
    last: Array
    last_bias: Array

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(
            first=("features", "first_layer"),
            first_bias=("first_layer",),
            second=("first_layer", "second_layer"),
            second_bias=("second_layer",),
            last=("second_layer", "actions"),
            last_bias=("actions",),
        )


class Network(NamedTuple):
    """Inside it, actions run from -1 to 1.

    A *reading* is an observation, or its change where only that matters. The filter takes a
    *signal*: the reading and its change, standardised. The *features* are the belief, and then
    perhaps the last reading and its recent changes.
    """

    relative: Array  # bool, (d_o,)
    signal_mean: Array  # (2·d_o,)
    signal_gain: Array
    filter: RffPsr
    predictor: Array  # W_pred, (q·a, 2·d_o)
    feature_mean: Array
    feature_gain: Array
    actor: Perceptron
    log_std: Array  # (d_a,)
    low: Array  # these three are in the data's units, (d_a,)
    high: Array
    fastest: Array  # the largest change of an action in one step
    worst: Array  # the largest smoothed square of the predictor's error in training, (1,)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("observations", "relative")
        shapes.vectors("actions", "low", "high", "fastest", "log_std")
        signals = 2 * shapes["observations"]
        shapes.vectors(signals, "signal_mean", "signal_gain")
        shapes.check("filter", signals)
        action_features = len(self.filter.action_features.projection)
        shapes.require(predictor=(shapes["belief"] * action_features, signals), worst=(1,))
        recent = max(self.feature_mean.size - shapes["belief"], 0) // shapes["observations"]
        shapes.vectors(shapes["belief"] + recent * shapes["observations"], "feature_mean")
        shapes.vectors("features", "feature_mean", "feature_gain")
        shapes.check("actor")


@equation
def feed_forward(net: Perceptron, x: Array) -> Array:
    hidden = tanh(vecmat(x, net.first) + net.first_bias)
    return vecmat(tanh(vecmat(hidden, net.second) + net.second_bias), net.last) + net.last_bias


@equation
def standardised(network: Network, features: Array) -> Array:
    return clip((features - network.feature_mean) * network.feature_gain, FEATURE_LIMIT)


@equation
def expected_signal(predictor: Array, belief: Array, action_features: Array) -> Array:
    """W_pred (q ⊗ φ(a))"""
    return vecmat(outer(belief, action_features), predictor)
