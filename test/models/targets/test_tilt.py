"""The direction of up, from an IMU."""

import numpy as np
import pytest
from support import bags, robots, tumbling
from support.cli import psm

import psm_ros
from psm_ros.numerics.rigid import rotations


def imu_and_up(steps, seed):
    _, imu, poses = tumbling.tumble(steps, seed)
    return imu, np.array([pose.rotation[2] for pose in poses])


def degrees_off(found, up):
    return np.degrees(np.linalg.norm(found - up, axis=1))


def estimates(model, readings):
    live, found = model.filter(), []
    for reading in readings:
        live.update(None, reading)
        found.append(live.estimate().mean)
    return np.array(found)


@pytest.fixture(scope="module")
def model():
    imu, up = imu_and_up(4000, 0)
    return psm_ros.fit(imu, targets=up, quick=True)


def test_an_unnamed_imu_is_found_and_calibrated(model, tmp_path):
    imu, up = imu_and_up(2000, 1)
    model.save(tmp_path / "tilt.psm")
    found = estimates(psm_ros.load(tmp_path / "tilt.psm"), imu)
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)
    assert degrees_off(found, up)[300:].mean() < 0.7


def test_glitches_and_gaps_pass(model):
    imu, up = imu_and_up(2000, 1)
    imu[500] = 1e9
    imu[700:703] = np.nan
    assert degrees_off(estimates(model, imu), up)[300:].max() < 3


def test_torch_gives_the_same_estimates(model):
    imu, _ = imu_and_up(60, 1)
    both = model.filters(2)
    for reading in imu:
        both.update(None, [reading, reading])
    np.testing.assert_allclose(both.estimate().mean[1], estimates(model, imu)[-1], atol=1e-4)


def test_a_pose_as_target_is_published_as_a_unit_quaternion(tmp_path):
    path = robots.fitted(tmp_path, tumbling.rows(3000), "observations: /imu\ntargets: /mocap")
    assert not psm_ros.load(path).reckoning  # an IMU alone gives no speed
    psm("replay", path, bags.write(tmp_path / "new", tumbling.rows(800, 1)), "-o", tmp_path / "out")
    messages = bags.read(tmp_path / "out", "/psm_filter/orientation")
    found = np.array([[getattr(m.orientation, k) for k in "xyzw"] for m in messages])
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1)
    up = imu_and_up(800, 1)[1]
    assert degrees_off(rotations(found)[-400:, 2], up[-400:]).mean() < 0.7
