"""Many plans at once, and plans past the horizon, against the step that takes them one by one."""

import pickle

import numpy as np
import pytest
from support import skid_steer, systems

import psm_ros
from psm_ros.models.predictors import Predictor
from psm_ros.models.roll_outs import runners

FAR = 1e7  # an offset that single precision could not carry


@pytest.fixture(scope="module")
def data():
    commands, wheels, imu, poses = skid_steer.drive(1600)
    turned = FAR + wheels[:, 1:].cumsum(0)
    return (
        np.hstack([np.add(wheels, [FAR, 0]), imu[:, :1], turned]),
        commands,
        np.gradient(poses[:, 2:], axis=0),
    )


@pytest.fixture(scope="module")
def model(data):
    readings, commands, targets = (x[:1200] for x in data)
    return psm_ros.fit(readings, commands, targets=targets, unbounded=[3], quick=True)


@pytest.fixture
def live(model, data):
    live = model.filter()
    for step in range(1200, 1260):
        live.update(data[1][step], data[0][step])
    return live


def plans_of(data, count, steps):
    return data[1][1260 + np.arange(count)[:, None] + np.arange(steps)]


@pytest.mark.parametrize(("count", "steps"), [(9, 10), (32, 3), (77, 10)])
def test_many_plans_give_what_each_gives(live, data, count, steps):
    plans = plans_of(data, count, steps)
    mean, std = live.predict(plans)
    each = np.array([live.predict(plan) for plan in plans])
    np.testing.assert_allclose(mean - each[:, 0], 0, atol=2e-4)
    np.testing.assert_allclose(std, each[:, 1], rtol=0.01)


def test_past_the_horizon_it_is_as_good_as_stepping_the_whole_filter(model, live, data):
    [plan] = plans_of(data, 1, 45)
    quick = live.predict(plan)
    slow = Predictor(model, live._engine)(plan)
    assert (abs(quick.mean - slow[0]) < 0.5 * slow[1]).all()
    np.testing.assert_allclose(quick.std, slow[1], rtol=0.2)
    many = live.predict(np.tile(plan, (40, 1, 1))).mean
    np.testing.assert_array_equal(quick.mean[model.horizon :], many[-1, model.horizon :])


def test_no_step_reads_a_later_command(live, data):
    plans = plans_of(data, 1, 35).repeat(2, 0)
    plans[1, 24:] += 0.3
    first, second = live.predict(plans).mean
    assert (first[:24] == second[:24]).all() and (first[25:, 0] != second[25:, 0]).all()


def test_targets_along_plans_are_those_of_the_filter(model, live, data):
    plans = plans_of(data, 3, 25)
    _, targets = live.outcomes(plans)
    assert abs(targets - live.estimate(plans).mean).max() < model.weights.estimator.std[0]


def test_intervals_that_are_read_later_are_those_of_then(live, data):
    plans = plans_of(data, 20, 15)
    now = np.array(live.predict(plans))
    later = live.predict(plans)
    plans[:] = 5
    live.update([1, 1], np.full(4, np.nan))
    np.testing.assert_array_equal(later["observation 1"].std, now[1, ..., 1])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(later)), now)


def test_numpy_and_torch_agree_with_the_tape(model, live, data, monkeypatch):
    plans = plans_of(data, 5, 23)

    def results():
        return np.concatenate([*live.outcomes(plans), live.predict(plans).std], -1)

    from_tape = results()
    monkeypatch.setattr(runners, "tape_player", lambda: None)
    np.testing.assert_allclose(results() - from_tape, 0, atol=1e-3)
    live._predictor._runner = runners._OnDevice(model.weights, "cpu")
    np.testing.assert_allclose(results() - from_tape, 0, atol=1e-3)


def test_a_model_without_commands_runs_far_ahead():
    readings = np.sin(0.2 * np.arange(900))[:, None] + 0.01 * systems.pendulum(900, 0)[0][:, :1]
    live = psm_ros.fit(readings[:800], quick=True).filter()
    for reading in readings[700:800]:
        live.update(None, reading)
    np.testing.assert_allclose(live.predict(np.zeros((100, 0))).mean, readings[800:], atol=0.1)
