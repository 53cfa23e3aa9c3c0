"""A predictive state recurrent network, for sequences without commands."""

from psm_ros.models.filters.psrnn.step import Psrnn
from psm_ros.models.heads.readouts.step import LinearHead, SoftmaxHead
from psm_ros.models.registry import Kind

SETTINGS = ("state_size", "random_features", "regressor", "start")
KIND = Kind(Psrnn, SoftmaxHead | LinearHead, SETTINGS, 256, discrete="if possible")
