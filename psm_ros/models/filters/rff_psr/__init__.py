"""The default kind: a predictive state on random features, filtered with its own uncertainty."""

from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.models.filters.rff_psr_thesis.step import RffPsr
from psm_ros.models.heads.blend.step import Blend
from psm_ros.models.registry import Kind
from psm_ros.models.retired.ensemble import Ensemble

SETTINGS = ("state_size", "random_features", "regressor", "start", "use_belief")
# The second of each is what 0.3.0 stored.
KIND = Kind(ExtendedKalman | RffPsr, Blend | Ensemble, SETTINGS)
