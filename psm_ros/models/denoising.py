"""The present readings as a filter believes them to be, and how sure it is of each."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.models.monitor.widening import Widening
from psm_ros.models.recursion import Weights
from psm_ros.models.state import State


class Denoiser:
    """A reading is taken as it came, with the error of one step, unless the belief is surer."""

    def __init__(self, weights: Weights) -> None:
        self._tracked = np.zeros(weights.widths[0], bool)
        self._entries = np.zeros(weights.widths[0], int)  # of the belief, for each reading
        self._variances = self._entries
        if isinstance(weights.filter, ExtendedKalman):
            selection = weights.filter.selection
            n = weights.filter.size
            self._tracked = selection.any(1) & ~weights.units.unbounded
            self._entries = selection.argmax(1)
            self._variances = 2 * n + self._entries * (n + 1)

    def __call__(self, weights: Weights, widening: Widening, state: State) -> tuple[Floats, Floats]:
        """The means and the standard deviations, in the data's units."""
        units = weights.units
        mean = units.mean + units.scale * state.belief[..., self._entries]
        std = units.scale * np.sqrt(np.abs(state.belief[..., self._variances]))
        usual = weights.monitor.intervals.usual[0] * units.scale
        believed = std < usual
        if np.count_nonzero(state.age):
            # The head's prediction is a second opinion on a missing reading.
            gap = (state.level - mean) / 2 * (state.age > 0)
            mean = mean + gap
            std = np.hypot(std, 2 * gap)
            usual = widening.usual_at(state.age + 1) * units.scale
            believed |= state.age > 0
        believed &= self._tracked
        return np.where(believed, mean, state.level), np.where(believed, std, usual)
