"""The equations of an RPSP network (thesis 7.2): an RFF-PSR filter under a reactive policy."""

from typing import NamedTuple

from psm_ros.models.belief import BeliefFilter
from psm_ros.numerics.ops import Array, clip, equation, outer, squash, vecmat

FEATURE_LIMIT = 6.0  # standard deviations


class Perceptron(NamedTuple):
    first: Array  # (inputs, hidden)
    first_bias: Array
    second: Array
    second_bias: Array
    last: Array
    last_bias: Array


class Network(NamedTuple):
    """Inside it, actions run from -1 to 1.

    A *reading* is an observation, or its change where only that matters. The filter takes a
    *signal*: the reading and its change, standardised. The *features* are the belief, and then
    perhaps the last reading and its recent changes.
    """

    relative: Array  # bool, (d_o,)
    signal_mean: Array  # (2·d_o,)
    signal_gain: Array
    filter: BeliefFilter
    predictor: Array  # W_pred, (q·a, 2·d_o)
    feature_mean: Array
    feature_gain: Array
    actor: Perceptron
    log_std: Array  # (d_a,)
    low: Array  # these three are in the data's units, (d_a,)
    high: Array
    fastest: Array  # the largest change of an action in one step
    worst: Array  # the largest smoothed square of the predictor's error in training, (1,)


@equation
def perceive(net: Perceptron, x: Array) -> Array:
    hidden = squash(vecmat(x, net.first) + net.first_bias)
    return vecmat(squash(vecmat(hidden, net.second) + net.second_bias), net.last) + net.last_bias


@equation
def standardised(network: Network, features: Array) -> Array:
    return clip((features - network.feature_mean) * network.feature_gain, FEATURE_LIMIT)


@equation
def expected_signal(predictor: Array, belief: Array, action_features: Array) -> Array:
    """W_pred (q ⊗ φ(a))"""
    return vecmat(outer(belief, action_features), predictor)
