"""What the belief adds: the default model beside the same head without it.

Usage: python benchmarks/belief.py [SET...]
"""

import sys
from collections.abc import Iterator

import numpy as np
from harness import Episodes, error, fit, geometric_mean, header, public_sets, reference, row
from support.arm import FaultyArm, record

from psm_ros import Settings
from psm_ros.sim.arm import random_setpoints

HIDDEN = "hidden-arm"


def hidden_arm(steps: int, seed: int) -> Episodes:
    """The shoulder's commands are known and the elbow's are not. Only the elbow is read, noisily.

    Someone swings the elbow at a steady pace, so its phase has to be remembered.
    """
    random, arm = np.random.default_rng(seed), FaultyArm(seed)
    shoulder = random_setpoints(steps, seed)[:, :1]
    phase = np.cumsum(random.normal(0.08, 0.01, steps))
    angles = [
        arm.step([known, np.sin(hidden)]).position[1:]
        for [known], hidden in zip(shoulder, phase, strict=True)
    ]
    return [(random.normal(angles, 0.3), shoulder)]


def accelerometer_arm(steps: int, seed: int) -> Episodes:
    """Both commands are known. Only the accelerometer's three axes are read, noisily."""
    readings, commands, _ = record(steps, seed)
    return [(np.random.default_rng(seed).normal(readings[:, 7:], 1.0), commands)]


def sets() -> Iterator[tuple[str, Episodes, Episodes]]:
    if HIDDEN in (sys.argv[1:] or [HIDDEN]):
        yield HIDDEN, hidden_arm(8000, 0), hidden_arm(4000, 1)
        yield "accelerometer-arm", accelerometer_arm(8000, 0), accelerometer_arm(4000, 1)
    yield from public_sets()


def main() -> None:
    header("Set", "With the belief", "Without", "With ÷ without, by seed")
    for name, train, test in sets():
        used, blind = (
            np.array(
                [
                    error(fit(train, seed=s, settings=Settings(use_belief=use)), train, test)
                    for s in range(3)
                ]
            )
            for use in (True, False)
        )
        row(name, geometric_mean(used), geometric_mean(blind), used / blind)
    if HIDDEN in (sys.argv[1:] or [HIDDEN]):
        yardstick, (_, train, test) = reference("yardstick"), next(sets())
        for yardstick.WARM_UP in (20, 100):
            found = yardstick.score(yardstick.arx(train, test), train, test)
            row(f"{HIDDEN}, ARX on {yardstick.WARM_UP} steps", "", found, "")


if __name__ == "__main__":
    main()
