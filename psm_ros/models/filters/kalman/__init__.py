"""A linear Kalman filter, identified from data."""

from psm_ros.models.filters.kalman.step import Kalman
from psm_ros.models.heads.readouts.step import LinearHead
from psm_ros.models.registry import Kind

KIND = Kind(Kalman, LinearHead, ("state_size", "regressor"))
