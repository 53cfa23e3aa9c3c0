"""Integrates a live filter's twist into a pose, and its errors into the pose's covariance."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.odometry.reckoning import Reckoner
from psm_ros.models.odometry.twist import TwistSource
from psm_ros.numerics.rigid import Pose, poses_along, skew

UNKNOWN_VARIANCE = 1e6
LEAST_VARIANCE = 1e-9
OFFSET_RATE = 0.1  # at which the filtered twist is drawn to the mean of the readings
DROPOUT_S = 8.0  # for how long the twist's error stays alike while readings are missing
DROPOUT_SCALE = 1.4  # of that error against its standard deviation, as it has heavy tails
DISTRUST = 4.0  # the filter is trained on no dropouts as long as these, and is too sure in them
STILL = 0.005  # m/s and rad/s
BIAS_S = 10.0  # a target's bias is taken to be as large as its mean error over this long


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
        self.twist = np.zeros(6)
        self.twist_std = np.zeros(6)
        self.silence_s = math.inf  # since the last of the readings that the twist rests on
        self._period_s = spec.period_s
        self._from_readings, self._from_targets = source.picker(spec)
        self._reads = bool(self._from_readings.any())
        self._learns = bool(self._from_targets.any())
        self._watched = source.wheels if len(source.wheels) else slice(None)
        self._offset = np.zeros(6)
        self._parked = False
        readings = len(spec.observation_names)
        self._reckoner = model.reckoning and Reckoner(model.reckoning, spec.period_s, readings)
        self._last: Floats | None = None
        self._tilt_variance: float | None = None
        self.restart()

        # A target's error lasts as long as it did on validation data. One that cancels counts less.
        steps = 1 + (model.weights.estimator.persistence - 1) @ self._from_targets
        self._correlation = (steps.clip(1) - 1) / (steps.clip(1) + 1)
        self._size = np.sqrt(steps.clip(max=1))
        self._bias_size = np.sqrt(steps * spec.period_s / BIAS_S) * (source.targets >= 0)

    def copy(self) -> "Odometer":
        """One that goes on by itself from here."""
        other = copy.copy(self)
        other._reckoner = copy.copy(self._reckoner)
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
        ages = live.ages
        self.silence_s = float(ages[self._watched].min()) * self._period_s
        twist, self.twist_std = self._read_twist(live) if self._reads else (0.0, 0.0)
        if self._learns or len(self.source.up):
            mean, std = live.estimate()
            twist = twist + mean @ self._from_targets
            self.twist_std = self.twist_std + std @ self._from_targets
        if self._reckoner:
            twist = self._with_reckoning(self._reckoner, live, twist)
        self.twist = twist * ~self.source.braked if self._stands_still(live) else twist
        last, self._last = self._last, self.twist
        if last is None:
            return
        self.pose = self.pose.moved((last + self.twist) * (step_s / 2))
        if len(self.source.up):
            self.pose = self.pose.levelled(mean[self.source.up])
            self._tilt_variance = float(np.square(std[self.source.up]).sum() / 2)
        if self.silence_s or self.twist.any():
            self._add_errors(step_s, bool(ages.any() if self._learns else self.silence_s))

    def skip(self, gap_s: float) -> None:
        """Nothing is known of this long. The pose stays, and may be as far off as the robot goes."""
        reach = self._to_world() * (np.abs(self.twist) + self.twist_std) * gap_s
        self._spread = self._spread + reach @ reach.T
        self._last = None

    def carry_on(self, other: "Odometer") -> None:
        """Take over another's pose and covariance."""
        self.pose = other.pose
        self._spread = other._spread + other._bias @ other._bias.T
        self._last = other._last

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
        variances = self.twist_std**2 + LEAST_VARIANCE
        return np.diag(np.where(self.source.known, variances, UNKNOWN_VARIANCE))

    def path(self, live: LiveFilter, next_actions: ArrayLike | None = None) -> list[Pose]:
        """The pose now, and after each step of these actions."""
        readings = live.predict(next_actions).mean
        twists = readings @ self._from_readings
        if self._learns:
            twists += live.targets_along(next_actions, readings) @ self._from_targets
        return poses_along(self.pose, np.vstack([self.twist, twists]), self._period_s)

    def _read_twist(self, live: LiveFilter) -> tuple[Any, Any]:
        """The filtered readings. However the model errs, on average they are what was read."""
        mean, std = live.filtered()
        gaps = (live.readings - mean) @ self._from_readings
        self._offset = self._offset + OFFSET_RATE * (gaps - self._offset)
        return mean @ self._from_readings + self._offset, std @ self._from_readings

    def _with_reckoning(self, reckoner: Reckoner, live: LiveFilter, twist: Floats) -> Floats:
        """In a dropout, the filter's twist and the reckoned one count by how sure each is."""
        reckoner.update(live.readings, live.commands)
        if not self.silence_s:
            reckoner.learn(twist)
            return twist
        reckoned, std = reckoner.coast(self.silence_s, live.ages > 0)
        doubt = DISTRUST * self.twist_std
        share = std**4 / (std**4 + doubt**4 + 1e-60)
        self.twist_std = std + share * (self.twist_std - std)
        return reckoned + share * (twist - reckoned)

    def _stands_still(self, live: LiveFilter) -> bool:
        """Wheels that stand carry nothing away. Unread, they stay so until the commands change."""
        if self.silence_s or not len(self.source.wheels):
            self._parked = self._parked and live.commands_are_steady
            return self._parked
        fastest = max(map(abs, live.readings[self.source.wheels].tolist()))
        self._parked = fastest < STILL
        return not fastest

    def _to_world(self) -> Floats:
        """From a small move of the body to the small motion of the world that does the same."""
        position, rotation = self.pose
        matrix = np.zeros((6, 6))
        matrix[:3, :3] = matrix[3:, 3:] = rotation
        matrix[:3, 3:] = skew(position) @ rotation
        return matrix

    def _add_errors(self, step_s: float, coasting: bool) -> None:
        """An axis's error is its standard deviation times a first-order process of variance 1."""
        effect = self._to_world() * (self.twist_std * step_s)
        if self._tilt_variance is not None:
            effect[:, 3:] *= np.abs(self.pose.rotation[2])  # only a turn about the vertical stays
        correlation = self._correlation
        if self._learns:
            self._bias = self._bias + effect * self._bias_size
        if coasting:
            correlation = np.maximum(correlation, math.exp(-step_s / DROPOUT_S))
        effect *= DROPOUT_SCALE if coasting else self._size
        self._memory = self._memory * correlation + effect
        product = effect @ (self._memory - effect / 2).T
        self._spread = self._spread + product + product.T
