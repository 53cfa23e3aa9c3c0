"""The RFF-PSR as chapter 6 of the thesis prints it."""

from psm_ros.models.filters.rff_psr_thesis.head import ThesisHead
from psm_ros.models.filters.rff_psr_thesis.step import RffPsr
from psm_ros.models.registry import Kind

SETTINGS = ("state_size", "random_features", "regressor", "start", "stage_one")
KIND = Kind(RffPsr, ThesisHead, SETTINGS)
