"""Free-run error: the model sees the first outputs, and from then on only the inputs."""

import numpy as np
from harness import fit, header, public_sets, row

# The unit, its factor, and the warm-up of the published figures.
SETS = {"silverbox": ("mV", 1e3, 50), "emps-100hz": ("mm", 1e3, 20), "tanks": ("V", 1, 50)}


def main() -> None:
    header("Set", "Unit", "RMS error, by seed")
    for name, train, test in public_sets():
        if name not in SETS:
            continue
        (unit, factor, warm_up), [(observations, actions)], errors = SETS[name], test, []
        for seed in range(3):
            live = fit(train, seed=seed).filter()
            for t in range(warm_up):
                live.update(actions[t], observations[t])
            misses = live.predict(actions[warm_up:]).mean - observations[warm_up:]
            errors.append(factor * np.sqrt(np.mean(misses**2)))
        row(name, unit, errors)


if __name__ == "__main__":
    main()
