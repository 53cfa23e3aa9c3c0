"""The default kind: an RFF-PSR filter (thesis chapter 6) under the ensemble head."""

from psm_ros.models.filters.rff_psr.step import RffPsr
from psm_ros.models.heads.ensemble.step import Ensemble
from psm_ros.models.registry import Kind

SETTINGS = ("state_size", "random_features", "regressor", "start", "stage_one")
KIND = Kind(RffPsr, Ensemble, (*SETTINGS, "use_belief"))
