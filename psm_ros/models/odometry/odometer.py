"""Integrates a live filter's twist into a pose, and its errors into the pose's covariance."""

import copy
import math

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.odometry.twist import TwistSource
from psm_ros.models.odometry.velocity import Velocity
from psm_ros.numerics.rigid import Pose, poses_along, skew

UNKNOWN_VARIANCE = 1e6
LEAST_VARIANCE = 1e-9
DROPOUT_S = 8.0  # for how long the twist's error stays alike while readings are missing
DROPOUT_SCALE = 1.4  # of that error against its standard deviation, as it has heavy tails
BIAS_S = 6.0  # a target's bias is taken to be as large as its mean error over this long


class Odometer:
    """Call `update` after each update of one filter. The pose starts at zero.

    `twist` is [linear, angular] in the body's frame, and `covariance` is of [position, rotation]
    in the frame of the start, as in nav_msgs/Odometry.
    """

    def __init__(self, model: Model) -> None:
        spec = model.require_spec()
        source = TwistSource.of(spec)
        if source is None:
            raise InputError("this model has no body velocity, such as a field 'linear.x'")
        self.source = source
        self._velocity = Velocity(model, source)
        self._period_s = spec.period_s
        self._last: Floats | None = None
        self._tilt_variance: float | None = None
        self.restart()

        # A target's error lasts as long as it did on validation data. One that cancels counts less.
        steps = 1 + (model.weights.estimator.persistence - 1) @ source.picker(spec)[1]
        self._correlation = (steps.clip(1) - 1) / (steps.clip(1) + 1)
        self._size = np.sqrt(steps.clip(max=1))
        self._bias_size = np.sqrt(steps * spec.period_s / BIAS_S) * (source.targets >= 0)

    @property
    def twist(self) -> Floats:
        return self._velocity.twist

    @property
    def silence_s(self) -> float:
        """The time since the last of the readings that the twist rests on."""
        return self._velocity.silence_s

    def copy(self) -> "Odometer":
        """One that goes on by itself from here."""
        other = copy.copy(self)
        other._velocity = self._velocity.copy()
        return other

    def restart(self) -> None:
        """Make the present pose the origin, with no uncertainty."""
        self.pose = Pose()
        # Errors add up as small motions of the world, in which they need not be carried along.
        self._spread = np.zeros((6, 6))  # their covariance
        self._memory = np.zeros((6, 6))  # and theirs with the twist's present error
        self._bias = np.zeros((6, 6))  # and the effect of each axis's bias

    def update(self, live: LiveFilter, step_s: float | None = None) -> None:
        """`step_s` is the time since the last update, by default the model's period."""
        step_s = self._period_s if step_s is None else step_s
        velocity = self._velocity
        velocity.update(live, step_s)
        last, self._last = self._last, velocity.twist
        if last is None:
            return
        self.pose = self.pose.moved((last + velocity.twist) * (step_s / 2))
        if len(up := self.source.up):
            mean, std = live.estimate()
            self.pose = self.pose.levelled(mean[up])
            self._tilt_variance = float(np.square(std[up]).sum() / 2)
        if 0 < velocity.silence_s < math.inf or velocity.twist.any():
            coasting = live.ages.any() if velocity.is_learned else velocity.silence_s
            self._add_errors(step_s, bool(coasting))

    def skip(self, gap_s: float) -> None:
        """Nothing is known of this long. The pose stays, and may be off by all that it drove."""
        reach = self._to_world() * (np.abs(self.twist) + self._velocity.std) * gap_s
        self._spread = self._spread + reach @ reach.T
        self._last = None

    def carry_on(self, other: "Odometer") -> None:
        """Take over another's pose and covariance."""
        self.pose = other.pose
        self._spread, self._memory, self._bias = other._spread, other._memory, other._bias
        self._last = other._last
        if math.isinf(self.silence_s):
            self._velocity.silence_s = other.silence_s

    @property
    def covariance(self) -> Floats:
        shift = np.eye(6)
        shift[:3, 3:] = -skew(self.pose.position)
        found = shift @ (self._spread + self._bias @ self._bias.T) @ shift.T
        if self._tilt_variance is not None:
            found[3:5] = found[:, 3:5] = 0
            found[3, 3] = found[4, 4] = self._tilt_variance
        found[5, 5] += UNKNOWN_VARIANCE * (not self.source.known[3:].any())
        return (found + found.T) / 2 + LEAST_VARIANCE * np.eye(6)

    @property
    def twist_covariance(self) -> Floats:
        variances = self._velocity.std**2 + LEAST_VARIANCE
        return np.diag(np.where(self.source.known, variances, UNKNOWN_VARIANCE))

    def path(self, live: LiveFilter, next_actions: ArrayLike | None = None) -> list[Pose]:
        """The pose now, and after each step of these actions."""
        twists = np.vstack([self.twist, self._velocity.ahead(live, next_actions)])
        return poses_along(self.pose, twists, self._period_s)

    def _to_world(self) -> Floats:
        """From a small move of the body to the small motion of the world that does the same."""
        position, rotation = self.pose
        matrix = np.zeros((6, 6))
        matrix[:3, :3] = matrix[3:, 3:] = rotation
        matrix[:3, 3:] = skew(position) @ rotation
        return matrix

    def _add_errors(self, step_s: float, coasting: bool) -> None:
        """An axis's error is its standard deviation times a first-order process of variance 1."""
        effect = self._to_world() * (self._velocity.std * step_s)
        if self._tilt_variance is not None:
            effect[:, 3:] *= np.abs(self.pose.rotation[2])  # only a turn about the vertical stays
        correlation = self._correlation
        if self._velocity.is_learned:
            self._bias = self._bias + effect * self._bias_size
        if coasting:
            correlation = np.maximum(correlation, math.exp(-step_s / DROPOUT_S))
        effect *= DROPOUT_SCALE if coasting else self._size
        self._memory = self._memory * correlation + effect
        product = effect @ (self._memory - effect / 2).T
        self._spread = self._spread + product + product.T
