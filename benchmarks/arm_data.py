"""Recordings of the MuJoCo demo arm, as arrays."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.sim.arm import Arm, wander


def record(steps: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """All ten readings, the commands, and the exact joint positions and velocities."""
    arm, commands = Arm(seed), wander(steps, seed)
    rows = [(np.concatenate(arm.step(command)), arm.truth()) for command in commands]
    readings, truth = map(np.array, zip(*rows, strict=True))
    return readings, commands, truth
