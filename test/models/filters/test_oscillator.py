import numpy as np
from scipy.io import loadmat
from support.systems import residuals

import psm_ros


def test_the_thesis_model_is_level_with_the_authors(data):
    mat = loadmat(data / "oscillator" / "synth.mat")

    def part(prefix, *names):
        return [x.T for name in names for x in mat[f"{prefix}_{name}"].ravel()]

    observations = part("X", "tr", "val")
    model = psm_ros.fit(observations, part("U", "tr", "val"), kind="rff-psr-thesis")
    errors = [residuals(model, *e)[0] for e in zip(part("X", "tst"), part("U", "tst"), strict=True)]
    assert np.mean(np.square(errors)) / np.var(observations) <= 0.107
