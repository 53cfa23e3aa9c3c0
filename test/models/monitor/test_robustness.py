import numpy as np
import pytest
from scipy.signal import butter, lfilter
from support.arm import record
from support.systems import pendulum, relative_error, run

import psm_ros

pytestmark = pytest.mark.slow

READINGS, COMMANDS, _ = record(1500, 1)
SPREAD = READINGS.std(0)


def error_given(model, seen, actual=READINGS, commands=COMMANDS):
    live, squares = model.filter(), []
    for t in range(len(seen) - 10):
        live.update(commands[t], seen[t])
        misses = live.predict(commands[t + 1 : t + 11]).mean - actual[t + 1 : t + 11]
        squares.append(np.mean((misses / actual.std(0)) ** 2))
    return np.mean(squares[20:])


def with_outliers(readings, spread, share=0.01):
    random = np.random.default_rng(0)
    signs = random.choice([-10, 10], readings.shape) * (random.random(readings.shape) < share)
    return readings + signs * spread


def test_outliers_and_missing_readings_cost_little(arm_model):
    clean, spiked = error_given(arm_model, READINGS), with_outliers(READINGS, SPREAD)
    assert error_given(arm_model, spiked) < 1.5 * clean
    assert error_given(arm_model, np.where(spiked == READINGS, READINGS, np.nan)) < 1.5 * clean


def test_a_model_learns_from_a_recording_with_outliers():
    observations, actions = pendulum(3000, 0)
    spiked = with_outliers(observations, observations.std(0))
    assert relative_error(psm_ros.fit(spiked, actions, quick=True), *pendulum(400, 1)) < 0.003


def test_a_glitch_in_an_unbounded_channel_does_not_shift_its_level():
    def turning(steps, seed):
        observations, actions = pendulum(steps, seed)
        return np.c_[observations[:, :1], observations[:, 1].cumsum()], actions

    model = psm_ros.fit(*turning(1500, 0), unbounded=[1], quick=True)
    actual, commands = turning(600, 1)
    spiked = actual.copy()
    spiked[50::50, 1] += 100
    clean = error_given(model, actual, actual, commands)
    assert error_given(model, spiked, actual, commands) < 1.5 * clean


def test_a_real_jump_is_believed_from_its_third_reading():
    random = np.random.default_rng(0)
    model = psm_ros.fit(random.normal(size=(2000, 1)).cumsum(0), quick=True)
    live, level = run(model.filter(), np.zeros((50, 1)), [None] * 50), 500.0
    seen = [run(live, [[level]], [None]).predict().mean[0, 0] for _ in range(4)]
    np.testing.assert_allclose(seen, [0, 0, level, level], atol=0.15 * level)


@pytest.mark.parametrize("burst", [1, 3, 40])
@pytest.mark.parametrize("junk", ["missing", "infinite", "wild", "stuck"])
def test_recovery_within_twenty_steps(arm_model, junk, burst):
    random, end = np.random.default_rng(burst), 100 + burst + 20
    seen = READINGS[:end].copy()
    seen[100 : 100 + burst] = {
        "missing": np.nan,
        "infinite": -np.inf,
        "wild": 1e3 * SPREAD * random.normal(size=(burst, 10)),
        "stuck": seen[99],
    }[junk]
    live, plan = arm_model.filter(), COMMANDS[end : end + 10]
    for reading, command in zip(seen, COMMANDS, strict=False):
        live.update(command, reading)
        assert np.isfinite([*live.predict(plan)]).all()
        assert np.isfinite(live.surprise.score)
    clean = run(arm_model.filter(), READINGS[:end], COMMANDS[:end]).predict(plan)
    assert (np.abs(live.predict(plan).mean - clean.mean) < 0.1 * SPREAD).all()


def test_predictions_stay_sane_through_a_long_blackout(arm_model):
    live = run(arm_model.filter(), READINGS[:100], COMMANDS[:100])
    mean, std = run(live, np.full((1000, 10), np.nan), COMMANDS[100:1100]).predict(
        COMMANDS[1100:1110]
    )
    assert (np.abs(mean - READINGS.mean(0)) < 10 * SPREAD).all()
    assert (std > 0.3 * SPREAD).any()


def test_readings_missing_at_the_start_do_no_lasting_harm():
    """The system is nearly noiseless, so the linear path's weights are large."""
    actions = lfilter(*butter(4, 0.3), np.random.default_rng(0).normal(size=(3000, 1)), 0)
    readings = np.tanh(lfilter([1], [1, -1.2, 0.8], actions, 0) / 5)
    model = psm_ros.fit(readings[:2500], actions[:2500], quick=True)
    actual, commands = readings[2500:2600], actions[2500:2600]
    seen = actual.copy()
    seen[[2, 3, 11, 13, 20]] = np.nan
    assert error_given(model, seen, actual, commands) < 0.01
