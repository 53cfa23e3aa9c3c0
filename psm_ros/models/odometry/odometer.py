"""Integrates a live filter's twist into a pose, and its errors into the pose's covariance."""

import math

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.odometry.twist import TwistSource
from psm_ros.numerics.rigid import Pose, skew

UNKNOWN_VARIANCE = 1e6
LEAST_VARIANCE = 1e-9
OFFSET_RATE = 0.1  # at which the filtered twist is drawn to the mean of the readings
DROPOUT_S = 2.0  # for how long the twist's error stays alike while readings are missing
DROPOUT_SCALE = 1.0  # of that error, against the filter's standard deviation
BIAS_S = 30.0  # a target's bias is taken to be as large as its mean error over this long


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
        self._reads = source.readings.max() >= 0
        self._learns = source.targets.max() >= 0
        self._watched = source.wheels if len(source.wheels) else slice(None)
        self._offset = np.zeros(6)
        self._last: Floats | None = None
        self._tilt_variance: float | None = None
        self.restart()

        # A target's error lasts as long as it did on validation data. One that cancels counts less.
        steps = np.ones(6)
        if self._learns:
            steps += source.pick(None, model.weights.estimator.persistence - 1)
        self._correlation = (steps.clip(1) - 1) / (steps.clip(1) + 1)
        self._size = np.sqrt(steps.clip(max=1))
        self._bias_size = np.sqrt(steps * spec.period_s / BIAS_S) * (source.targets >= 0)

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
        readings = live.filtered() if self._reads else (None, None)
        targets = live.estimate() if self._learns else (None, None)
        twist = self.source.pick(readings[0], targets[0])
        self.twist_std = self.source.pick(readings[1], targets[1])
        if readings[0] is not None:
            # However the model errs, on average the twist is what was read.
            gaps = live.readings - readings[0]
            self._offset = self._offset + OFFSET_RATE * (
                self.source.pick(gaps, None) - self._offset
            )
            twist += self._offset
        if len(self.source.wheels) and not live.readings[self.source.wheels].any():
            twist[:] = 0  # wheels that stand still carry nothing away
        self.twist = twist
        last, self._last = self._last, twist
        if last is None:
            return
        self.pose = self.pose.moved((last + twist) * (step_s / 2))
        if len(self.source.up) and targets[0] is not None:
            self.pose = self.pose.levelled(targets[0][self.source.up])
            self._tilt_variance = float(np.square(targets[1][self.source.up]).sum() / 2)
        if twist.any():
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
        targets = live.targets_along(next_actions, readings) if self._learns else None
        twists = np.vstack([self.twist, self.source.pick(readings, targets)])
        poses = [self.pose]
        for move in (twists[1:] + twists[:-1]) * (self._period_s / 2):
            poses.append(poses[-1].moved(move))
        return poses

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
