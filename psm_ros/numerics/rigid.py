"""Rigid motions in three dimensions.

A *twist* is a linear velocity and then an angular one, in the body's frame. Times a duration, it is
a *move*. Quaternions are (x, y, z, w), as in ROS.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats

IDENTITY = np.eye(3)


def skew(vector: Floats) -> Floats:
    """The matrix of the cross product with this vector."""
    x, y, z = vector.tolist()
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


class Pose(NamedTuple):
    position: Floats = np.zeros(3)
    rotation: Floats = IDENTITY  # takes the body's axes to the world's

    def moved(self, move: Floats) -> "Pose":
        """After a constant twist, which follows a helix."""
        forward, left, up, x, y, z = move.tolist()
        angle = math.hypot(x, y, z) + 1e-30
        first = math.sin(angle) / angle
        second = 2 * (math.sin(angle / 2) / angle) ** 2
        third = (1 - first) / angle**2 if angle > 1e-3 else 1 / 6
        along = third * (x * forward + y * left + z * up)
        cosine = math.cos(angle)
        # Rodrigues' rotation, and beside it the shift. One NumPy call costs as much as all these.
        local = [
            [second * x * x + cosine, second * x * y - first * z, second * x * z + first * y],
            [second * x * y + first * z, second * y * y + cosine, second * y * z - first * x],
            [second * x * z - first * y, second * y * z + first * x, second * z * z + cosine],
        ]
        local[0].append(first * forward + second * (y * up - z * left) + along * x)
        local[1].append(first * left + second * (z * forward - x * up) + along * y)
        local[2].append(first * up + second * (x * left - y * forward) + along * z)
        both = self.rotation.dot(local)
        return Pose(self.position + both[:, 3], both[:, :3])

    def levelled(self, up: Floats) -> "Pose":
        """Turned by the least angle that makes this axis of the body point up."""
        x, y, z = (self.rotation @ up).tolist()
        scale = math.atan2(math.hypot(x, y), z) / (math.hypot(x, y) + 1e-30)
        turn = Pose().moved(np.array([0, 0, 0, y * scale, -x * scale, 0])).rotation
        return Pose(self.position, turn @ self.rotation)

    @property
    def planar(self) -> Floats:
        """x, y and yaw."""
        return np.append(self.position[:2], math.atan2(self.rotation[1, 0], self.rotation[0, 0]))

    @property
    def quaternion(self) -> Floats:
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.rotation.tolist()
        # Each row is the quaternion times four of one of its entries. The largest is most exact.
        products = [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
        row = products[max(range(4), key=lambda k: products[k][k])]
        return np.array(row) / math.copysign(math.hypot(*row), row[3])


def poses_along(start: Pose, twists: Floats, period_s: float) -> list[Pose]:
    """One for each twist, the first being `start`. Between two, the twist is their mean."""
    moves = (twists[1:] + twists[:-1]) * (period_s / 2)
    return list(accumulate(moves, Pose.moved, initial=start))


def tilted(up: Floats) -> Pose:
    """The pose with no yaw in which this axis of the body points up."""
    x, y, z = up.tolist()
    pitched = Pose().moved(np.array([0, 0, 0, 0, math.atan2(-x, math.hypot(y, z)), 0]))
    return pitched.moved(np.array([0, 0, 0, math.atan2(y, z), 0, 0]))


def rotations(quaternions: Floats) -> Floats:
    """(n, 3, 3) matrices from (n, 4) quaternions of any length."""
    x, y, z, w = (quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True)).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), 2, 0)


def moves_between(start: Floats, end: Floats) -> Floats:
    """(n, 6) moves that take each pose to the other. A pose here is a position and a quaternion."""
    first = rotations(start[:, 3:])
    turn = first.swapaxes(1, 2) @ rotations(end[:, 3:])
    sines = (turn - turn.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] / 2
    size = np.linalg.norm(sines, axis=1, keepdims=True) + 1e-30
    axes = sines / size * np.arctan2(size, (np.trace(turn, 0, 1, 2)[:, None] - 1) / 2)
    shift = np.einsum("nji,nj->ni", first, end[:, :3] - start[:, :3])
    once = np.cross(axes, shift)
    return np.hstack([shift - once / 2 + np.cross(axes, once) / 12, axes])
