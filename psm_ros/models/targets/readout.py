"""The targets in a filter's state, in the data's units, for NumPy and torch alike."""

from psm_ros.models.monitor.widening import Widening
from psm_ros.models.state import State
from psm_ros.models.targets.coasting import Coasting
from psm_ros.models.targets.step import Estimator
from psm_ros.numerics.ops import Array


def estimates(
    estimator: Estimator, widening: Widening, coasting: Coasting | None, state: State
) -> tuple[Array, Array]:
    """Their means and their standard deviations."""
    scale = estimator.scale
    if coasting is None:
        std = widening.of_estimates(state, estimator.std, scale)
        return estimator.mean + scale * state.targets, std
    std = widening.of_estimates(state._replace(age=0 * state.age), estimator.std, scale)
    mean, variance = coasting.mended(state.belief, state.targets, (std / (scale + 1e-30)) ** 2)
    return estimator.mean + scale * mean, scale * variance.clip(0, 4) ** 0.5 + 1e-30
