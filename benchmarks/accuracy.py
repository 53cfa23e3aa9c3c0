"""Ten-step error, fit time and coverage on the public sets, beside ARX and a GRU.

Usage: python benchmarks/accuracy.py [SET...]
"""

import numpy as np
from harness import coverage, error, fit, geometric_mean, header, public_sets, reference, row, timed

SEEDS = (0, 1, 2)


def measure(group: str) -> None:
    yardstick, ratios, quick_rows, coverage_rows = reference("yardstick"), [], [], []
    header("Set", "ARX", "GRU", "psm_ros", "÷ better baseline, by seed", "GRU fit (s)", "Fit (s)")
    for name, train, test in public_sets(group):
        arx = yardstick.score(yardstick.arx(train, test), train, test)
        predicted, gru_s = timed(yardstick.gru, train, test)
        gru = yardstick.score(predicted, train, test)
        runs = []
        for seed in SEEDS:
            model, fit_s = timed(fit, train, seed=seed)
            mean, std = yardstick.streamed(model, test)
            quick, quick_s = timed(fit, train, seed=seed, quick=True)
            found = yardstick.score(mean, train, test), error(quick, train, test)
            runs.append((*found, fit_s, quick_s, *coverage(mean, std, test)))
        errors, quick_errors, fit_s, quick_s, near, far = np.array(runs).T
        ratios.append(errors / min(arx, gru))
        row(name, arx, gru, geometric_mean(errors), ratios[-1], gru_s, fit_s.max())
        quick_rows.append((name, quick_errors / arx, quick_s.max(), gru_s / quick_s.max()))
        coverage_rows.append((name, near.round(), far.round()))
        if name == "oscillator":
            printed = [error(fit(train, kind="rff-psr-thesis", seed=s), train, test) for s in SEEDS]
            row("oscillator, rff-psr-thesis", "", "", printed, "", "", "")
    if not ratios:
        return
    row("geometric mean", "", "", "", geometric_mean(ratios), "", "")
    for titles, rows in (
        (("Set", "Quick ÷ ARX, by seed", "Fit (s)", "Times faster than the GRU"), quick_rows),
        (("Set", "Inside the 90% interval at step 1 (%)", "At step 10 (%)"), coverage_rows),
    ):
        print()
        header(*titles)
        for cells in rows:
            row(*cells)


if __name__ == "__main__":
    for title, group in (("Development sets", "array_sets"), ("Other robots", "robot_sets")):
        print(f"\n{title}\n")
        measure(group)
