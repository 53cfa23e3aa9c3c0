"""How soon faults of the simulated arm raise the alarm, and how often nothing does."""

from collections.abc import Callable

import numpy as np
from harness import header, row
from support.arm import FaultyArm, record

import psm_ros
from psm_ros.models.monitor.surprise import ALARM
from psm_ros.runtime.tracking.alarm import HOLD_S
from psm_ros.sim.arm import PERIOD_S, random_setpoints

TRIALS, BEFORE, AFTER = 20, 200, 250
NORMAL_MINUTES = 60

# What happens to the arm, and which readings freeze.
FAULTS: dict[str, tuple[Callable[[FaultyArm], None], list[int]]] = {
    "jammed shoulder": (lambda arm: arm.jam("shoulder"), []),
    "jammed elbow": (lambda arm: arm.jam("elbow"), []),
    "payload of 0.2 kg": (lambda arm: arm.add_payload(0.2), []),
    "payload of 0.1 kg": (lambda arm: arm.add_payload(0.1), []),
    "frozen IMU": (lambda _: None, [4, 5, 6, 7, 8, 9]),
    "frozen elbow encoder": (lambda _: None, [1, 3]),
    "one frozen accelerometer axis": (lambda _: None, [8]),
}


def delay_s(model: psm_ros.Model, fault: str, seed: int) -> float:
    (damage, frozen), arm, live = FAULTS[fault], FaultyArm(seed), model.filter()
    last = np.zeros(10)
    for step, command in enumerate(random_setpoints(BEFORE + AFTER, seed), 1 - BEFORE):
        if step == 1:
            damage(arm)
        readings = np.concatenate(arm.step(command))
        if step > 0:
            readings[frozen] = last[frozen]
        live.update(command, last := readings)
        if step > 0 and live.surprise.score > ALARM:
            return step * PERIOD_S
    return np.inf


def normal_scores(model: psm_ros.Model, seed: int) -> list[float]:
    live, scores = model.filter(), []
    readings, commands, _ = record(round(60 * NORMAL_MINUTES / PERIOD_S), seed)
    for command, reading in zip(commands, readings, strict=True):
        live.update(command, reading)
        scores.append(live.surprise.score)
    return scores


def main() -> None:
    models = [psm_ros.fit(*record(round(120 / PERIOD_S), seed)[:2]) for seed in (0, 1, 2)]
    header("Fault", f"Flagged within 1 s, of {3 * TRIALS}", "Median delay (s)", "Longest (s)")
    for fault in FAULTS:
        delays = np.array([delay_s(m, fault, 100 + k) for m in models for k in range(TRIALS)])
        row(fault, (delays <= 1).sum(), np.median(delays), delays.max())
    print()
    header("Model", f"False alarms in {NORMAL_MINUTES} minutes", "Share of steps above 1, 2, 3, 4")
    for number, model in enumerate(models, 1):
        scores = np.array(normal_scores(model, 10 + number))
        pauses_s = np.diff(np.flatnonzero(scores > ALARM), prepend=-np.inf) * PERIOD_S
        row(number, (pauses_s > HOLD_S).sum(), [np.mean(scores > level) for level in (1, 2, 3, 4)])


if __name__ == "__main__":
    main()
