"""Robots that need memory: the error beside a particle filter that knows the equations, and a GRU.

Usage: python benchmarks/belief.py [SYSTEM...]

Those of `memory_systems.py` run only when named.
"""

import sys

import numpy as np
from harness import fit, geometric_mean, header, row, timed
from memory_systems import SYSTEMS, state_sets

SEEDS = (0, 1, 2)


def main() -> None:
    systems = state_sets.SYSTEMS | SYSTEMS
    wanted = {name: systems[name] for name in sys.argv[1:] or state_sets.SYSTEMS}
    ratios = []
    header("System", "Limit", "GRU ÷ limit", "psm_ros ÷ limit", "GRU fit (s)", "Fit (s)")
    for name, system, train, test in state_sets.state_sets(systems=wanted):
        limit = state_sets.score(state_sets.limit(system, test), train, test)
        by_gru, gru_s = timed(state_sets.gru, train, test)
        fits = [timed(fit, [train[:2]], seed=seed) for seed in SEEDS]
        found = [by_gru, *(state_sets.streamed(model, test) for model, _ in fits)]
        ratios.append(np.array([state_sets.score(one, train, test) for one in found]) / limit)
        row(name, limit, ratios[-1][0], ratios[-1][1:], gru_s, max(seconds for _, seconds in fits))
    row("geometric mean", "", geometric_mean(ratios)[0], geometric_mean(ratios)[1:], "", "")


if __name__ == "__main__":
    main()
