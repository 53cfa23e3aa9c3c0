"""Keeps still whatever a goal does not need to move."""

import numpy as np

from psm_ros.control.planning.influence import Allocator, Flags, Influence
from psm_ros.core.episode import Floats
from psm_ros.data.messages.quantities import POSITION
from psm_ros.models.results import Prediction

MIN_SPEED = 0.2  # of a step at the rate limit
DRIFT = 0.004  # rad or m, past which a joint that should be still is brought back


class Stillness:
    """For one goal: which commands may move, and which readings they must keep still meanwhile."""

    def __init__(
        self,
        influence: Influence,
        kinds: np.ndarray,
        bounded: Flags,
        velocities: Flags,
        named: Flags,
        present: Floats,
        last: Floats,
    ) -> None:
        """`kinds` are the outputs' quantities. With none `named`, every command may move."""
        self.named = named
        self.home = np.where(velocities, 0.0, last)  # each command's value at rest
        self._rest = np.where(kinds == POSITION, present, 0.0)  # and each output's
        self._influence = influence
        self._joints = (kinds == POSITION) & bounded
        self._allocator = Allocator(influence, self._joints, kinds != "", velocities)
        self.allocation = self._allocator.allocate(named, drifted=np.zeros_like(named))
        self._speed = MIN_SPEED

    def extended(
        self, reference: Floats, scale: Floats, predicted: Floats, rates: Floats
    ) -> tuple[Floats, Floats]:
        """A reference and the scale of each error, with the regulated readings added.

        `predicted` follows from the last plan. `rates` are the limits on the commands' changes, as
        shares of their ranges.
        """
        regulated = self.allocation.regulated
        if not regulated.any():
            return np.nan_to_num(reference), scale
        # For the motion that commands give it, a regulated reading weighs as much as a named one.
        reach = self._influence.sizes.max(1)
        sizes = np.where(scale.any(0), scale.max(0), 1.0) * reach
        scale = scale.copy()
        scale[:, regulated] = np.sqrt(np.mean(sizes[self.named] ** 2)) / reach[regulated]
        errors = predicted - np.where(self.named, np.nan_to_num(reference), self._rest)
        # Against an error that the rate limits cannot remove, any side effect would seem cheap.
        fastest = (self._influence.sizes * rates).max(1)
        most = np.where(self.named, self._speed * fastest, np.inf)
        return predicted - errors.clip(-most, most), scale

    def watch(self, outcome: Prediction) -> None:
        """Regulate any joint that has drifted, and slow down while the plan would disturb them."""
        readings = outcome.mean.shape[-1]
        regulated = self.allocation.regulated
        watched = (self._joints & self.allocation.still)[:readings]
        drift = np.abs(outcome.mean - self._rest[:readings]) * watched
        self._speed = max(1 / (1 + (drift * regulated[:readings]).max() / DRIFT), MIN_SPEED)
        drifted = np.zeros_like(regulated)
        drifted[:readings] = drift[0] > DRIFT + 2 * outcome.std[0]
        if (drifted & ~regulated).any():
            self.allocation = self._allocator.allocate(self.named, regulated | drifted)
