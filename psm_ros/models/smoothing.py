"""What is left of a whole recording without its brief excursions."""

from scipy.ndimage import median_filter

from psm_ros.core.episode import Floats
from psm_ros.models.state import GLITCH_STEPS


def smoothed(table: Floats) -> Floats:
    """Each column's running median, which passes over whatever is as brief as a glitch."""
    return median_filter(table, (2 * GLITCH_STEPS + 1, 1), mode="mirror")
