"""The error of the simulated arm's model after a payload is added, as it adapts.

Rounds are run as the node runs them, and each takes effect only after the time that it took.
"""

import numpy as np
from harness import header, row, timed
from support.arm import record
from support.systems import residuals

import psm_ros
from psm_ros.core.episode import Episode
from psm_ros.runtime.adaptation.adapter import sizes
from psm_ros.runtime.adaptation.improve import adapted_model
from psm_ros.sim.arm import PERIOD_S

CHANGE, MINUTE, SCORED = 3000, 3000, 3000
SEEDS = range(100, 105)


def errors(model: psm_ros.Model, episode: Episode) -> np.ndarray:
    """The median over origins, and the mean."""
    found = np.square(residuals(model, *episode[:2])[0] * model.weights.units.gain).mean((1, 2))
    return np.array([np.median(found), found.mean()])


def main() -> None:
    original = psm_ros.fit(*record(6000, 0)[:2])
    window, held_out = sizes(original, PERIOD_S)
    header("Payload (kg)", "Error ÷ that without it", "Median", "Mean", "Round (s)")
    for mass_kg in (0.2, 0.5):
        ratios, times = [], []
        for seed in SEEDS:
            steps = CHANGE + MINUTE + SCORED
            data = Episode(
                *record(steps, seed, lambda arm, m=mass_kg: arm.add_payload(m), CHANGE)[:2]
            )
            running, now, after = original, CHANGE, {}
            while now < CHANGE + MINUTE:
                recent = [data.cut(max(now - window, 0), now)]
                better, seconds = timed(adapted_model, original, running, recent, held_out)
                times.append(seconds)
                now += max(held_out, round(np.ceil(seconds) / PERIOD_S))
                running = better or running
                after |= {s: running for s in (30, 60) if now <= CHANGE + s / PERIOD_S}
            later, unloaded = (
                e.cut(CHANGE + MINUTE, steps) for e in (data, Episode(*record(steps, seed)[:2]))
            )
            models = original, after[30], after[60]
            ratios.append([errors(model, later) / errors(original, unloaded) for model in models])
        for name, found in zip(
            ("not adapted", "after 30 s", "after 60 s"),
            np.transpose(ratios, (1, 2, 0)),
            strict=True,
        ):
            row(mass_kg, name, *found, float(np.median(times)) if name == "after 60 s" else "")


if __name__ == "__main__":
    main()
