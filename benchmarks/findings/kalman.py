"""The kalman kind beside the true filter and nfoursid, and lasso on independent subsystems."""

import numpy as np
import pandas
import torch
from harness import header, row, timed
from nfoursid.nfoursid import NFourSID
from scipy.linalg import block_diag, solve_discrete_are
from sklearn.linear_model import LassoCV
from support.textbook import LinearSystem, one_step

import psm_ros
from psm_ros.numerics.regression import ridge
from psm_ros.training.regressors import fit_regressor

SYSTEMS = range(100, 108)


class N4sid:
    """nfoursid's model, run as a steady-state filter."""

    def __init__(self, observations, actions, order, rows=10):
        # nfoursid needs an input, so a system without one gets faint noise.
        self._means, self._idle = (observations.mean(0), actions.mean(0)), not actions.shape[1]
        if self._idle:
            actions = np.random.default_rng(0).normal(size=(len(actions), 1))
        table = pandas.DataFrame(
            np.hstack([observations - self._means[0], actions - actions.mean(0)])
        )
        d_o = observations.shape[1]
        found = NFourSID(table, list(range(d_o)), list(table.columns[d_o:]), rows)
        found.subspace_identification()
        self._system, noise = found.system_identification(order)
        a, c, r, s = self._system.a, self._system.c, noise[:d_o, :d_o], noise[d_o:, :d_o]
        p = solve_discrete_are(a.T, c.T, noise[d_o:, d_o:], r, s=s)
        self._gain = (a @ p @ c.T + s) @ np.linalg.inv(c @ p @ c.T + r)

    def predictions(self, observations, actions, steps=1):
        """(origins, steps, channels)"""
        system, x, states = self._system, np.zeros(len(self._gain)), []
        inputs = np.zeros((len(actions), 1)) if self._idle else actions - self._means[1]
        for o, u in zip(observations - self._means[0], inputs, strict=True):
            states.append(x)
            x = system.a @ x + system.b @ u + self._gain @ (o - system.c @ x - system.d @ u)
        x, path = np.array(states[: len(states) - steps + 1]), []
        for k in range(steps):
            u = inputs[k : k + len(x)]
            path.append(x @ system.c.T + u @ system.d.T + self._means[0])
            x = x @ system.a.T + u @ system.b.T
        return np.stack(path, 1)


def kalman() -> None:
    header("Inputs", "Steps", "psm_ros", "nfoursid", "Fit (ms)", "nfoursid (ms)", "Times faster")
    psm_ros.fit(*LinearSystem(0).run(300, 0), kind="kalman")
    for inputs in (2, 0):
        for steps in (1000, 4000, 8000, 100_000):
            found = []
            for seed in SYSTEMS:
                system = LinearSystem(seed, inputs=inputs)
                train, test = system.run(steps, 1), system.run(5000, 2)
                model, fit_s = timed(psm_ros.fit, *train, kind="kalman")
                made, peer_s = [system.predictions(*test), one_step(model, *test)], np.nan
                if steps <= 8000:  # it builds a matrix of steps by steps
                    peer, peer_s = timed(N4sid, *train, len(system.a))
                    made.append(peer.predictions(*test)[:, 0])
                true, *errors = (np.square(x - test[0])[50:].mean() for x in made)
                found.append([*(np.array([*errors, np.nan])[:2] / true), fit_s, peer_s])
            (ours, theirs, *_), (*_, fit_s, peer_s) = np.mean(found, 0), np.median(found, 0)
            cells = f"{theirs:.4f}", 1e3 * fit_s, round(1e3 * np.nan_to_num(peer_s)), peer_s / fit_s
            row(inputs, steps, f"{ours:.4f}", *(cells if peer_s > 0 else ("", cells[1], "", "")))


def lasso() -> None:
    """Thesis 3.5.2. The purity of a basis vector is the share of its energy in one subsystem."""
    header("Stage one", "Purity of the basis", "Weight across subsystems", "Error ÷ true filter's")
    found: dict[str, list[list[float]]] = {"least squares": [], "lasso": []}
    for seed in SYSTEMS:
        parts = [LinearSystem(seed + 50 * k, 5, 10, 0) for k in range(2)]
        system = LinearSystem(0, 10, 30, 0)
        system.a = block_diag(*(part.a for part in parts))
        system.c = block_diag(*(part.c for part in parts), np.zeros((10, 0)))
        system.q, system.r = 0.01 * np.eye(10), np.eye(30)
        (train, _), test = system.run(1000, 1), system.run(3000, 2)
        x, y = torch.tensor(train[:-1]), torch.tensor(train[1:])
        for name, regressor in zip(found, (None, LassoCV(alphas=12, cv=3)), strict=True):
            if regressor:
                denoise = fit_regressor(regressor, x, y)
                weights = (denoise(torch.eye(30).double()) - denoise(0 * x[:1])).numpy()
            else:
                weights = ridge(x, y, 1e-9).numpy()
            _, sizes, basis = np.linalg.svd(weights)
            energy = np.square(basis[:10]).reshape(10, 3, 10).sum(2)[:, :2].max(1)
            own = block_diag(np.ones((10, 10)), np.ones((10, 10)), np.zeros((10, 10)))
            settings = psm_ros.Settings(regressor=regressor, history=1, future=1)
            model = psm_ros.fit(train, kind="kalman", settings=settings)
            ours, true = (
                np.square(made - test[0])[50:].mean()
                for made in (one_step(model, *test), system.predictions(*test))
            )
            across = 1 - np.square(weights * own).sum() / np.square(sizes).sum()
            found[name].append([energy.mean(), across, ours / true])
    for name, figures in found.items():
        row(name, *np.mean(figures, 0))
