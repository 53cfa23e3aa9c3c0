"""Thesis 6.5.6: the starts of RFF-PSR, with and without refinement, beside three baselines."""

import numpy as np
from harness import error, fit, header, reference, row
from scipy.spatial.distance import pdist

from findings.kalman import N4sid
from findings.systems import oscillator, swimmer
from psm_ros import Settings

SEEDS = (0, 1, 2)
STARTS = {"joint": {}, "conditional": {"stage_one": "conditional"}, "random": {"start": "random"}}


def rff_arx(train, test, seed):
    """Ridge from the random features of the past and the coming commands, as the thesis has it."""
    windows, random = reference("yardstick").windows, np.random.default_rng(seed)
    parts = [windows(part) for part in (train[:-3], train[-3:], test)]
    inputs = [np.hstack([x.reshape(len(x), -1) for x in part[:3]]) for part in parts]
    inputs = [(x - inputs[0].mean(0)) / inputs[0].std(0) for x in inputs]
    y, y_check = (part[3].reshape(len(part[3]), -1) for part in parts[:2])
    tried = []
    for bandwidth in np.median(pdist(inputs[0][::4])) * np.array([0.5, 1, 2, 4]):
        frequencies = random.normal(size=(inputs[0].shape[1], 1000)) / bandwidth
        z, z_check, z_test = (np.cos(x @ frequencies + np.arange(1000)) for x in inputs)
        for penalty in 10.0 ** np.arange(-4, 3):
            weights = np.linalg.solve(z.T @ z + penalty * np.eye(1000), z.T @ y)
            tried.append((np.square(z_check @ weights - y_check).mean(), z_test @ weights))
    return min(tried, key=lambda entry: entry[0])[1].reshape(parts[2][3].shape)


def n4sid(train, test):
    """nfoursid takes one run, so the episodes are joined. The order is chosen on three of them."""
    score = reference("yardstick").score

    def predictions(order, fitted, scored):
        model = N4sid(*(np.vstack(x) for x in zip(*fitted, strict=True)), order)
        return np.vstack([model.predictions(o, a, 10)[20:] for o, a in scored])

    def check(order):
        return score(predictions(order, train[:-3], train[-3:]), train, train[-3:])

    return predictions(min(range(2, 11), key=check), train, test)


def rff_psr() -> None:
    sets, score = (oscillator(), swimmer()), reference("yardstick").score
    header("Ten-step error", "Oscillator", "Swimmer")

    def show(name, **options):
        row(name, *([error(fit(s[0], seed=k, **options), *s) for k in SEEDS] for s in sets))

    for name, options in STARTS.items():
        for quick in (True, False):
            label = f"RFF-PSR, {name}" + ", refined" * (not quick)
            show(label, kind="rff-psr-thesis", quick=quick, settings=Settings(**options))
    row("HSE-PSR, 400 samples", *(error(fit(s[0], kind="hse-psr"), *s) for s in sets))
    row("RFF-ARX", *([score(rff_arx(*s, k), *s) for k in SEEDS] for s in sets))
    row("N4SID (nfoursid)", *(score(n4sid(*s), *s) for s in sets))
    row("`kalman`", *(error(fit(s[0], kind="kalman"), *s) for s in sets))
    show("`rff-psr`, the default")
