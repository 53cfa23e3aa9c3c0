"""Where the robot is in the plane, for goals on its pose."""

import cmath
from collections import deque
from dataclasses import replace

import numpy as np

from psm_ros.control.planning.routes import Route, wrapped
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.odometry.odometer import Odometer

MEMORY_S = 2.0  # the oldest pose from elsewhere that is of use
JUMP = 0.3  # m or rad


def composed(first: Floats, second: Floats) -> Floats:
    """The pose `second`, which is counted from the pose `first`."""
    place = complex(*first[:2]) + complex(*second[:2]) * cmath.exp(1j * first[2])
    return np.array([place.real, place.imag, wrapped(first[2] + second[2])])


def inverted(pose: Floats) -> Floats:
    return composed(np.array([0, 0, -pose[2]]), np.array([-pose[0], -pose[1], 0]))


class Locator:
    """It integrates the filter's twist from zero, and takes over any odometry that it hears.

    So a goal is in the frame that the user sees, even if that odometry started elsewhere.
    """

    def __init__(self, model: Model) -> None:
        self._odometer = Odometer(model)
        self._period_s = model.require_spec().period_s
        self._own: deque[tuple[int, Floats]] = deque(maxlen=int(MEMORY_S / self._period_s) + 2)
        self._heard: deque[tuple[int, str, Floats]] = deque(maxlen=self._own.maxlen)
        self._origin = np.zeros(3)  # of its own poses
        self._anchored_ns = 0
        self.frame_id = self._odometer.source.frame_id
        self.jumps = 0
        self.awaited = ""  # the topic of an odometry without which it knows no pose

    @property
    def pose(self) -> Floats:
        return composed(self._origin, self._odometer.pose.planar)

    @property
    def objection(self) -> str:
        is_fresh = self._own and abs(self._own[-1][0] - self._anchored_ns) < 1e9 * MEMORY_S
        return f"no fresh pose on {self.awaited}" if self.awaited and not is_fresh else ""

    def hear(self, stamp_ns: int, frame_id: str, pose: Floats) -> None:
        if np.isfinite(pose).all():
            self._heard.append((stamp_ns, frame_id, pose))

    def update(self, live: LiveFilter, stamp_ns: int) -> None:
        step_s = (stamp_ns - self._own[-1][0]) / 1e9 if self._own else 0
        if self._own and not 0 < step_s < MEMORY_S:
            self._own.clear()
            self.jumps += 1
        self._odometer.update(live, step_s if self._own else None)
        self._own.append((stamp_ns, self._odometer.pose.planar))
        if due := [heard for heard in self._heard if heard[0] <= stamp_ns]:
            self._anchor(*due[-1])
            for _ in due:
                self._heard.popleft()

    def placed(self, route: Route, frame_id: str) -> Route:
        """In the odometry's frame, from that or from the body's."""
        if self.objection:
            raise InputError(self.objection)
        body = self._odometer.source.child_frame_id
        if frame_id.strip("/") in ("", self.frame_id.strip("/")):
            return route
        if frame_id.strip("/") != body.strip("/"):
            raise InputError(f"its frame is '{frame_id}', and not '{self.frame_id}' or '{body}'")
        x, y, yaw = self.pose
        places = np.asarray(route.points) @ [1, 1j] * cmath.exp(1j * yaw) + complex(x, y)
        return replace(route, points=np.c_[places.real, places.imag], yaw=route.yaw + yaw)

    def _anchor(self, stamp_ns: int, frame_id: str, pose: Floats) -> None:
        then_ns, own = next((x for x in reversed(self._own) if x[0] <= stamp_ns), self._own[0])
        if abs(then_ns - stamp_ns) > 1.5e9 * self._period_s:
            return
        surprise = composed(inverted(composed(self._origin, own)), pose)
        self.jumps += bool(abs(surprise).max() > JUMP or frame_id != self.frame_id)
        self._origin = composed(pose, inverted(own))
        self._anchored_ns = stamp_ns
        self.frame_id = frame_id
