import numpy as np
import pytest
from scipy.signal import savgol_coeffs
from support.arm import record
from support.systems import pendulum, run

import psm_ros
from psm_ros import InputError

pytestmark = pytest.mark.slow


def noisy_arm(steps, seed):
    _, commands, truth = record(steps, seed)
    return np.random.default_rng(seed).normal(truth[:, :2], 0.01), commands, truth[:, 2:]


def test_velocities_from_noisy_positions():
    positions, commands, velocities = noisy_arm(4000, 0)
    velocities[::7] = np.nan
    live = psm_ros.fit(positions, commands, targets=velocities, quick=True).filter()
    positions, commands, truth = noisy_arm(1000, 1)
    found = [run(live, [o], [a]).estimate() for o, a in zip(positions, commands, strict=True)]
    mean, std = np.swapaxes(found, 0, 1)[:, 30:]

    def slope_error(length):
        """Of the end of a parabola through the last positions."""
        taps = savgol_coeffs(length, 2, deriv=1, delta=0.02, pos=length - 1)
        slopes = np.stack([np.convolve(column, taps)[:1000] for column in positions.T], 1)
        return np.mean((slopes - truth)[30:] ** 2)

    assert np.mean((mean - truth[30:]) ** 2) < 0.3 * min(map(slope_error, range(4, 16)))
    assert 0.8 < np.mean(np.abs(mean - truth[30:]) < 1.645 * std) < 0.98
    blind = run(live, np.full((10, 2), np.nan), commands[:10]).estimate()
    assert (blind.std > 1.5 * std[-1]).all()


def test_bad_targets_are_named():
    observations, actions = pendulum(400, 0)
    rare = np.where(np.arange(400)[:, None] < 10, observations, np.nan)
    for targets, cause in (
        (observations[1:], "400 observations but 399 targets"),
        (observations * [1, np.nan], "target channel 1 is always missing"),
        (rare, "targets are measured in only"),
    ):
        with pytest.raises(InputError, match=cause):
            psm_ros.fit(observations, actions, targets=targets, quick=True)
    with pytest.raises(InputError, match="without targets"):
        psm_ros.fit(observations, actions, quick=True).filter().estimate()
