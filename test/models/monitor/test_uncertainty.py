"""Intervals and surprise, on the MuJoCo arm."""

import numpy as np
import pytest
from support.arm import record
from support.systems import residuals, run

import psm_ros
from psm_ros.models.monitor.surprise import ALARM

pytestmark = pytest.mark.slow

READINGS, COMMANDS, _ = record(4000, 1)
PLAN = COMMANDS[300:310]


@pytest.fixture
def live(arm_model):
    return run(arm_model.filter(), READINGS[:300], COMMANDS[:300])


def scores(model, readings, commands):
    live = model.filter()
    return [run(live, [o], [a]).surprise for o, a in zip(readings, commands, strict=True)]


def test_ninety_percent_intervals_hold_near_and_far(arm_model):
    errors, stds = residuals(arm_model, READINGS, COMMANDS)
    held = (np.abs(errors) < 1.645 * stds).mean((0, 2))
    assert held.min() > 0.85
    assert held.max() < 0.95


def test_unseen_commands_widen_only_the_steps_they_reach(live):
    wild = np.concatenate([PLAN[:5], PLAN[5:] + 6])
    usual, wider = live.predict(PLAN).std, live.predict(wild).std
    np.testing.assert_array_equal(wider[:5], usual[:5])
    assert (wider[5:] > 2 * usual[5:]).all()


def test_noisier_readings_widen_the_intervals(arm_model, live):
    noisy = np.random.default_rng(0).normal(READINGS[:300], 0.05 * READINGS.std(0))
    wider = run(arm_model.filter(), noisy, COMMANDS[:300]).predict(PLAN).std
    assert np.median(wider / live.predict(PLAN).std) > 2


def test_intervals_keep_growing_past_the_horizon(live):
    mean, std = live.predict(COMMANDS[300:800])
    assert (std[100, :2] > std[9, :2]).all()
    assert np.mean(((mean - READINGS[300:800])[:, :2] / READINGS.std(0)[:2]) ** 2) < 0.1


def test_normal_behaviour_is_no_surprise(arm_model):
    found = np.array([score for score, _ in scores(arm_model, READINGS, COMMANDS)])
    assert found.max() < ALARM
    assert 0.01 < np.mean(found > 1) < 0.3


@pytest.mark.parametrize("fault", [lambda r: r.jam("elbow"), lambda r: r.add_payload(0.2)])
def test_a_changed_robot_is_flagged_within_a_second(arm_model, fault):
    found = [score for score, _ in scores(arm_model, *record(250, 2, fault, at=200)[:2])]
    assert max(found[:200]) < ALARM < max(found[200:])


def named_by_alarms(model, channel):
    """The channels that alarms name in the second after this one freezes."""
    readings = READINGS[:250].copy()
    readings[200:, channel] = readings[199, channel]
    found = scores(model, readings, COMMANDS[:250])[200:]
    return [named for score, named in found if score > ALARM]


@pytest.mark.parametrize("channel", [1, 8])
def test_a_frozen_sensor_is_flagged_and_named(arm_model, channel):
    assert channel in named_by_alarms(arm_model, channel)


COUPLED = (
    "a frozen accelerometer spoils another channel's predictions before it has repeated enough"
)


@pytest.mark.parametrize(
    "channel", [1, pytest.param(8, marks=pytest.mark.xfail(strict=True, reason=COUPLED))]
)
def test_the_first_alarm_names_the_frozen_sensor(arm_model, channel):
    assert named_by_alarms(arm_model, channel)[0] == channel


def test_a_wheel_that_stops_for_the_first_time_is_not_frozen():
    random = np.random.default_rng(0)
    speeds = random.uniform(-1, 1, (1500, 1))
    angles = random.normal(speeds, 0.05).cumsum(0)
    model = psm_ros.fit(angles, speeds, unbounded=[0], quick=True)
    assert run(model.filter(), np.full((100, 1), 12.3), np.zeros((100, 1))).surprise.score < ALARM
