"""The exact kernel model that the RFF-PSR approximates."""

from psm_ros.models.filters.hse_psr.step import GramFilter, GramHead
from psm_ros.models.registry import Kind

KIND = Kind(GramFilter, GramHead, engine="numpy")  # its time is all in BLAS
