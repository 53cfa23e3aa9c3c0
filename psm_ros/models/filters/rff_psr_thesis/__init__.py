"""The RFF-PSR as chapter 6 of the thesis prints it."""

from psm_ros.models.filters.rff_psr import SETTINGS
from psm_ros.models.filters.rff_psr.step import RffPsr
from psm_ros.models.filters.rff_psr_thesis.step import ThesisHead
from psm_ros.models.registry import Kind

KIND = Kind(RffPsr, ThesisHead, SETTINGS)
