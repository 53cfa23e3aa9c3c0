"""The planner beside a grid-tuned PID, on a geared servo with lag and backlash, at 50 Hz."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import header, row
from scipy.interpolate import PchipInterpolator

import psm_ros
import psm_ros.sim
from psm_ros.control.explorer import Explorer
from psm_ros.control.limits import Limits
from psm_ros.control.planning.planner import Planner
from psm_ros.core.episode import Floats
from psm_ros.sim.mjcf import Mjcf

SERVO = Path(psm_ros.sim.__file__).with_name("servo.xml")
PERIOD_S, LIMITS, ARM = 0.02, Limits.within([-4.0], [4.0]), 1
EXPLORED, STEPS = 15_000, 1500

Control = Callable[[int, Floats, Floats], Floats]
"""From the step, the readings and the last command to the next command."""


def reference(seed: int) -> Floats:
    """A smooth path between random angles, with 0.5 to 1.5 s for each move."""
    random = np.random.default_rng(seed)
    knots = np.cumsum([0, *random.uniform(0.5, 1.5, 70)])
    return PchipInterpolator(knots, [0, *random.uniform(-0.6, 0.6, 70)])(
        PERIOD_S * np.arange(STEPS + 30)
    )


def drive(control: Control, steps: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """The readings, the commands and the arm's true angle."""
    servo, command, rows = Mjcf(SERVO, PERIOD_S, seed), np.zeros(1), []
    readings = np.concatenate(servo.reset())
    for step in range(steps):
        command = LIMITS.apply(control(step, readings, command), command)
        readings = np.concatenate(servo.step(command))
        rows.append((readings, command, servo.truth()[ARM]))
    return tuple(map(np.array, zip(*rows, strict=True)))


def error(control: Control, seed: int) -> float:
    return float(
        np.sqrt(np.mean((drive(control, STEPS, seed)[2] - reference(seed)[1 : STEPS + 1]) ** 2))
    )


def pid(path: Floats, p: float, i: float, d: float, feed: float, lead: int) -> Control:
    speed, total = np.gradient(path, PERIOD_S), 0.0

    def control(step: int, readings: Floats, _: Floats) -> Floats:
        nonlocal total
        miss = path[step] - readings[ARM]
        total = np.clip(total + i * miss * PERIOD_S, -4, 4)
        return np.array(
            [p * miss + total + d * (speed[step] - readings[2 + ARM]) + feed * speed[step + lead]]
        )

    return control


def planned(model: psm_ros.Model, path: Floats, times: list[float], ahead: int) -> Control:
    live = model.filter()
    planner, wanted = Planner(model, live, LIMITS), np.full((ahead, 4), np.nan)

    def control(step: int, readings: Floats, last: Floats) -> Floats:
        start = time.perf_counter()
        live.update(last, readings)
        wanted[:, ARM] = path[step + 1 : step + 1 + ahead]
        command = planner.act(wanted, last)
        times.append(1e3 * (time.perf_counter() - start))
        return command

    return control


def explored(seed: int) -> psm_ros.Model:
    explorer = Explorer(LIMITS, True, seed)
    readings, commands, _ = drive(lambda _, seen, last: explorer.act(last), EXPLORED, seed)
    return psm_ros.fit(readings, commands, seed=seed)


def main() -> None:
    seeds, gains = (
        (10, 11, 12),
        [(10, 20, 30, 45, 70, 100, 150), (0, 30, 100, 300), (0.5, 1, 2, 3, 4.5, 7)],
    )
    header("Controller", "RMS error (rad)", "Step, median and 99th percentile (ms)")
    for name, extra in (
        ("PID", [(0,), (0,)]),
        ("PID with feed-forward and preview", [(0.8, 1.3, 2), (0, 2, 4)]),
    ):
        best = min(
            itertools.product(*gains, *extra), key=lambda g: error(pid(reference(10), *g), 10)
        )
        row(f"{name} {best}", [error(pid(reference(seed), *best), seed) for seed in seeds], "")
    times: list[float] = []
    models = [explored(seed - 10) for seed in seeds]
    errors = [
        error(planned(m, reference(s), times, 10), s) for m, s in zip(models, seeds, strict=True)
    ]
    row("planner", errors, np.percentile(times, [50, 99]))


if __name__ == "__main__":
    main()
