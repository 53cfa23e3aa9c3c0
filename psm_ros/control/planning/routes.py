"""Goals in the plane: a pose to reach, or a path to follow to one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.planning.trajectories import Trajectories
from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError

MAX_POINTS = 100_000
TOLERANCE_M = 0.025
TOLERANCE_RAD = 0.04
COASTING_S = 0.5  # it is at rest once this long at its speed would keep it within the tolerance
TURN_M = 0.3  # the distance that counts as much as a radian
SIDEWAYS_M = 0.6  # to be off to the side costs this much more for each metre
NEAR_M = 0.5  # of a pose, within which it manoeuvres
FINAL_M = 0.15  # of a path, which are driven as towards a pose
CRUISE = 0.7  # of the greatest speed in the recordings
LAG = 0.1  # the weight of a metre along a path, against one across it
HEADING_M = 0.15  # and that of a radian from its direction
CAUTION = 10.0  # along a path; sharper steering gains nothing, and weaves if the model is off
WINDOW_POINTS = 24
STRIDE = 3  # steps between the poses that are compared with a path


@dataclass(frozen=True)
class Route:
    """Points (x, y) to pass in order, and the yaw at the last, where NaN is any.

    `speed` is along a path, in m/s; 0 leaves it to the planner.
    """

    points: ArrayLike
    yaw: float = math.nan
    speed: float = 0.0
    tolerance_m: float = TOLERANCE_M
    tolerance_rad: float = TOLERANCE_RAD

    @classmethod
    def to(cls, x: float, y: float, yaw: float = math.nan, **options: float) -> Self:
        """One pose, which may be reached by any way."""
        return cls([[x, y]], yaw, **options)

    def __post_init__(self) -> None:
        points = as_floats(self.points, "a route").copy()
        if points.shape[1:] != (2,) or not 1 <= len(points) <= MAX_POINTS:
            raise InputError(f"a route is 1 to {MAX_POINTS} rows of x and y, not {points.shape}")
        if not (abs(points) < 1e9).all() or math.isinf(self.yaw):
            raise InputError("the route holds NaN or infinity")
        if not (0 <= self.speed < math.inf and self.tolerance_m > 0 and self.tolerance_rad > 0):
            raise InputError("a route's speed must be 0 or more, and its tolerances above 0")
        object.__setattr__(self, "points", points)

    def __eq__(self, other: object) -> bool:
        if other is self or not isinstance(other, Route):
            return other is self
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def wrapped(angles: Floats) -> Floats:
    return angles - math.tau * np.rint(angles / math.tau)


class Follower:
    """Keeps the progress along one route, and gives the residuals of plans."""

    def __init__(self, route: Route, top_speed: float) -> None:
        self.route = route
        self.speed = min(route.speed, top_speed) or CRUISE * top_speed
        self.reached = False
        self.remaining_m = math.inf
        self.remaining_rad = 0.0
        points = np.asarray(route.points)
        self._points = points[np.append(True, np.diff(points, axis=0).any(1))] @ [1, 1j]
        self._along = np.append(0, abs(np.diff(self._points)).cumsum())
        self._progress: float | None = None

    def update(self, pose: Floats, twist: Floats) -> None:
        """Take the present x, y and yaw, and their rates in the body's frame."""
        place = complex(*pose[:2])
        self._progress = self._progress_at(place)
        left_m = self._along[-1] - self._progress
        self._is_final = left_m < FINAL_M
        first = self._points[-1] if self._is_final else self._at(np.array(self._progress))
        self.remaining_m = float(abs(first - place) + left_m * (not self._is_final))
        self.remaining_rad = float(np.nan_to_num(abs(wrapped(pose[2] - self.route.yaw))))
        self.reached |= bool(
            max(self.remaining_m, COASTING_S * math.hypot(*twist[:2])) < self.route.tolerance_m
            and max(self.remaining_rad, COASTING_S * abs(twist[2])) < self.route.tolerance_rad
        )

    @property
    def caution(self) -> float:
        return 1.0 if self._is_final else CAUTION

    def residuals(self, paths: Trajectories) -> list[Floats]:
        return self._to_the_end(paths) if self._is_final else self._along_the_path(paths)

    def _at(self, along: Floats) -> np.ndarray:
        return np.interp(along, self._along, self._points)

    def _progress_at(self, place: complex) -> float:
        """It never goes back. It starts at the first place that is about as near as any."""
        if self._progress is None:
            along = np.linspace(0, self._along[-1], MAX_POINTS)
            gaps = abs(self._at(along) - place)
            self._progress = float(along[(gaps <= gaps.min() + FINAL_M).argmax()])
        along = np.linspace(0, max(self.speed, 2 * FINAL_M), 100) + self._progress
        return float(min(along[abs(self._at(along) - place).argmin()], self._along[-1]))

    def _to_the_end(self, paths: Trajectories) -> list[Floats]:
        """An offset to the side costs in proportion, and not by its square.

        Wheels remove one only by turning away first, which a square would never pay for.
        """
        end, yaw = self._points[-1], self.route.yaw
        x, y = paths.poses[..., 0] - end.real, paths.poses[..., 1] - end.imag
        heading = paths.poses[..., 2]
        way = end - complex(*paths.start[:2])
        if abs(way) > NEAR_M:  # it drives forwards, the way that a robot's sensors look
            return [x, y, (abs(way) - NEAR_M) / 2 * wrapped(heading - np.angle(way))]
        facing = heading.astype(np.float32) if math.isnan(yaw) else np.array(yaw)
        cosine, sine = np.cos(facing), np.sin(facing)
        ahead, aside = x * cosine + y * sine, y * cosine - x * sine
        size = np.sqrt(aside**2 + (self.route.tolerance_m / 3) ** 2)
        found = [ahead, aside * np.sqrt(1 + SIDEWAYS_M / size)]
        return found if math.isnan(yaw) else [*found, TURN_M * wrapped(heading - yaw)]

    def _along_the_path(self, paths: Trajectories) -> list[Floats]:
        """Each pose is compared with the nearest of some points on the stretch ahead."""
        assert self._progress is not None
        poses = (
            paths.poses[:, STRIDE - 1 :: STRIDE] if paths.poses.shape[1] > STRIDE else paths.poses
        )
        times = (
            paths.outputs.period_s * np.linspace(0, paths.poses.shape[1], poses.shape[1] + 1)[1:]
        )
        wanted = np.minimum(self._progress + self.speed * times, self._along[-1])
        reach = min(self._progress + 1.3 * self.speed * times[-1], self._along[-1])
        edges = np.linspace(self._progress, reach, WINDOW_POINTS + 1)
        along = (edges[1:] + edges[:-1]) / 2
        origin = complex(*paths.start[:2])
        points = self._at(along) - origin
        directions = np.angle(np.diff(self._at(edges)))

        places = poses[..., :2] - paths.start[:2]
        closeness = places.astype(np.float32) @ np.array([points.real, points.imag], np.float32)
        closeness -= np.float32(abs(points) ** 2 / 2)
        nearest = closeness.argmax(-1)
        offsets = (places @ [1, 1j] - points[nearest]) * np.exp(-1j * directions)[nearest]
        lag = along[nearest] + offsets.real - wanted
        turn = wrapped(poses[..., 2] - directions[nearest])
        return [offsets.imag, LAG * lag, HEADING_M * turn]
