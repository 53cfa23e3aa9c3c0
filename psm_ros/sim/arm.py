"""The demo robot: a two-joint MuJoCo arm with noisy encoders, an IMU and a camera."""

from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from psm_ros.core.episode import Floats
from psm_ros.sim.mjcf import Mjcf

PERIOD_S = 0.02
PERIOD_NS = round(PERIOD_S * 1e9)
JOINTS = ["shoulder", "elbow"]
REACH_RAD = 1.6
IMU_TOPIC = "imu"
JOINTS_TOPIC = "joint_states"
COMMANDS_TOPIC = "joint_commands"
CAMERA_TOPIC = "camera/image/compressed"
CAMERA_STEPS = 2  # a frame in every second step


class Arm(Mjcf):
    def __init__(self, seed: int = 0) -> None:
        super().__init__(Path(__file__).with_name("arm.xml"), PERIOD_S, seed)


def random_setpoints(steps: int, seed: int) -> Floats:
    """Smooth random setpoints that start from rest, (steps, joints)."""
    random = np.random.default_rng(seed)
    paths = []
    for _ in JOINTS:
        knots = np.cumsum([0, *random.uniform(0.25, 1.2, int(steps * PERIOD_S / 0.25) + 2)])
        goals = [0, *random.uniform(-REACH_RAD, REACH_RAD, len(knots) - 1)]
        paths.append(PchipInterpolator(knots, goals)(np.arange(steps) * PERIOD_S))
    return np.stack(paths, 1)
