"""A body that moves and turns in three dimensions, with an IMU that is mounted askew."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from psm_ros.data.messages.defaults import POSE_STAMPED
from psm_ros.numerics.rigid import Pose, poses_along
from support.bags import START_NS, Messages

PERIOD_S = 0.02
MOUNTING = Rotation.from_rotvec([0.3, -1.2, 0.5]).as_matrix()


def tumble(steps, seed=0):
    """By step: the twist, the IMU's six readings, and the pose."""
    random = np.random.default_rng(seed)
    twists = gaussian_filter1d(random.normal(size=(steps, 6)), 20, axis=0) * np.repeat([3, 8], 3)
    poses = poses_along(Pose(), twists, PERIOD_S)
    ups = np.array([pose.rotation[2] for pose in poses])
    linear, angular = twists[:, :3], twists[:, 3:]
    force = np.gradient(linear, PERIOD_S, axis=0) + np.cross(angular, linear) + 9.81 * ups
    imu = np.hstack([1.01 * angular @ MOUNTING + 0.005, force @ MOUNTING])
    return twists, imu + random.normal(0, np.repeat([0.003, 0.03], 3), imu.shape), poses


def rows(steps, seed=0):
    """Rows of `/imu`, of `/odom` with the body's twist, and of `/mocap` with its pose."""
    make, found = Messages(), []
    for step, (twist, imu, pose) in enumerate(zip(*tumble(steps, seed), strict=True)):
        now = START_NS + round(step * PERIOD_S * 1e9)
        inertial = make.imu(now, orientation_known=False)
        inertial.angular_velocity = make.make("Vector3", *imu[:3])
        inertial.linear_acceleration = make.make("Vector3", *imu[3:])
        odometry = make.odometry(now, 0, (0, 0, 0, 1), 0, 0)
        odometry.twist.twist.linear = make.make("Vector3", *twist[:3])
        odometry.twist.twist.angular = make.make("Vector3", *twist[3:])
        parts = make.make("Point", *pose.position), make.make("Quaternion", *pose.quaternion)
        truth = make.make(POSE_STAMPED, make.header(now), make.make("Pose", *parts))
        found += [("/imu", now, inertial), ("/odom", now + 1, odometry), ("/mocap", now + 2, truth)]
    return found
