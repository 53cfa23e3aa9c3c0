"""A spectral hidden Markov model, for modes and contacts."""

from psm_ros.models.filters.hmm.step import Hmm
from psm_ros.models.registry import Kind

KIND = Kind(Hmm, Hmm, ("state_size", "regressor"), discrete="always")
