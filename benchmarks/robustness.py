"""Outliers and missing readings on the public sets, and a million hostile steps.

Usage: python benchmarks/robustness.py [SET...]
"""

import numpy as np
from harness import fit, header, public_sets, reference, row
from support.arm import record

import psm_ros
from psm_ros.core.episode import Floats

STEPS, EPISODE, RECOVERY = 1_000_000, 100, 20


def spoiled_sets() -> None:
    yardstick, random = reference("yardstick"), np.random.default_rng(0)
    header("Error ÷ that on clean readings", "1% outliers of 10 σ", "1% missing", "10% missing")
    for name, train, test in public_sets():
        model, spread, errors = fit(train), np.concatenate([o for o, _ in train]).std(0), []
        for share, size in ((0, 0), (0.01, 10), (0.01, np.nan), (0.1, np.nan)):
            spoiled = [
                (
                    np.where(
                        random.random(o.shape) < share,
                        o + random.choice([-size, size], o.shape) * spread,
                        o,
                    ),
                    a,
                )
                for o, a in test
            ]
            errors.append(yardstick.score(yardstick.streamed(model, spoiled)[0], train, test))
        row(name, *np.array(errors[1:]) / errors[0])


def attack(readings: Floats, spread: Floats, random: np.random.Generator) -> Floats:
    """NaN, infinities, outliers or stuck values, on some of the channels."""
    junk = [
        np.nan,
        random.choice([-np.inf, np.inf, 1e300], readings.shape),
        readings + 10 ** random.uniform(1, 6) * spread * random.normal(size=readings.shape),
        readings[0],
    ][random.integers(4)]
    return np.where(random.random(len(spread)) < random.uniform(0.1, 1.2), junk, readings)


def hostile_steps() -> None:
    """Each hundred steps start with a burst of 1 to 50 bad ones."""
    model, random = psm_ros.fit(*record(6000, 0)[:2]), np.random.default_rng(0)
    readings, commands, _ = record(10_000 + 10, 1)
    spread, clean, hurt = readings.std(0), model.filter(), model.filter()
    broken, errors = 0, []
    for start in range(0, STEPS, EPISODE):
        first, burst = start % 10_000, random.integers(1, 51)
        seen = readings[first : first + EPISODE].copy()
        seen[:burst] = attack(seen[:burst], spread, random)
        for t, observation in enumerate(seen, first):
            clean.update(commands[t], readings[t])
            hurt.update(commands[t], observation)
            plan, actual = commands[t + 1 : t + 11], readings[t + 1 : t + 11]
            outputs = *hurt.predict(plan), hurt.belief, hurt.surprise.score
            broken += not all(np.isfinite(output).all() for output in outputs)
            # A belief that starts afresh is zero, which during a burst is right.
            broken += t >= first + burst + RECOVERY and not hurt.belief.any()
            if t + 1 == first + burst + RECOVERY:
                errors.append(
                    [
                        np.mean(((f.predict(plan).mean - actual) / spread) ** 2)
                        for f in (hurt, clean)
                    ]
                )
    after, usual = np.mean(errors, 0)
    worst = np.max(errors, 0)
    print(f"Steps of {STEPS} with a non-finite output or a dead belief: {broken}")
    print(
        f"Error {RECOVERY} steps after a burst ÷ that of an undisturbed filter: {after / usual:.3g}"
    )
    print(f"Largest such error: {worst[0]:.3g}; of the undisturbed filter: {worst[1]:.3g}")


if __name__ == "__main__":
    spoiled_sets()
    print()
    hostile_steps()
