"""The demo arm, with faults that can be switched on."""

from collections.abc import Callable

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.sim.arm import Arm, random_setpoints


class FaultyArm(Arm):
    def jam(self, joint: str) -> None:
        """From now on the joint stays where it is."""
        self._model.joint(joint).damping[:] = 1e4

    def add_payload(self, mass_kg: float) -> None:
        """Make the forearm heavier, at its centre of mass."""
        self._model.body("forearm").mass[:] += mass_kg


def record(
    steps: int, seed: int, fault: Callable[[FaultyArm], None] = lambda _: None, at: int = 0
) -> tuple[Floats, Floats, Floats]:
    """A wandering arm's readings, commands and true state. `fault` acts on it at step `at`."""
    arm = FaultyArm(seed)
    commands = random_setpoints(steps, seed)
    rows = []
    for step, command in enumerate(commands):
        if step == at:
            fault(arm)
        rows.append((np.concatenate(arm.step(command)), arm.truth()))
    readings, truth = map(np.array, zip(*rows, strict=True))
    return readings, commands, truth
