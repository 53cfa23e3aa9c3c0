"""A PSRNN whose tensor is a sum of a few factors, which allows a large state."""

from psm_ros.models.filters import psrnn
from psm_ros.models.filters.factored_psrnn.step import FactoredPsrnn
from psm_ros.models.registry import Kind

SETTINGS = (*psrnn.SETTINGS, "factors", "decomposition")
KIND = Kind(FactoredPsrnn, psrnn.KIND.head, SETTINGS, 512, discrete="if possible")
