"""Learning while running, without ROS."""

import numpy as np
import pytest
from scipy.signal import lfilter
from support.arm import FaultyArm, record
from support.systems import residuals, run

import psm_ros
from psm_ros.core.episode import Episode
from psm_ros.runtime.adaptation.improve import adapted_model
from psm_ros.sim.arm import random_setpoints

pytestmark = pytest.mark.slow

CHANGE, HELD_OUT = 2000, 200


@pytest.fixture(scope="module")
def loaded():
    """A payload is picked up after 40 s."""
    return Episode(*record(6500, 11, lambda arm: arm.add_payload(0.2), CHANGE)[:2])


@pytest.fixture(scope="module")
def adapted(arm_model, loaded):
    return adapted_model(arm_model, arm_model, [loaded.cut(0, CHANGE + 2500)], HELD_OUT)


def typical_error(model, episode):
    errors = residuals(model, *episode[:2])[0] * model.weights.units.gain
    return np.median(np.square(errors).mean((1, 2)))


def test_the_error_returns_after_a_payload(arm_model, loaded, adapted):
    before, later = typical_error(arm_model, loaded.cut(0, CHANGE)), loaded.cut(5000, 6500)
    assert typical_error(arm_model, later) > 10 * before
    assert typical_error(adapted, later) < 1.5 * before


def test_a_filter_adopts_it_in_mid_run(arm_model, loaded, adapted):
    head = loaded.cut(5000, 5100)[:2]
    live, fresh = run(arm_model.filter(), *head), run(adapted.filter(), *head)
    untouched = run(arm_model.filter(), *head).predict(plan := loaded.actions[5100:5110])
    live.adopt(adapted)
    actual = loaded.observations[5100:5110]
    before, after = (
        np.mean(((found.mean - actual) * arm_model.weights.units.gain) ** 2)
        for found in (untouched, live.predict(plan))
    )
    assert after < 0.5 * before
    # What came before the window fades, and then the two are one.
    live, fresh = (run(one, *loaded.cut(5100, 6400)[:2]) for one in (live, fresh))
    np.testing.assert_allclose(live.predict(plan).mean, fresh.predict(plan).mean, atol=1e-4)
    np.testing.assert_array_equal(run(arm_model.filter(), *head).predict(plan), untouched)


def test_an_update_that_fails_on_the_newest_data_is_refused(arm_model, loaded):
    """The payload was put down just as the held-out part began."""
    recent = [loaded.cut(CHANGE, CHANGE + 1500), loaded.cut(0, HELD_OUT + 20)]
    assert adapted_model(arm_model, arm_model, recent, HELD_OUT) is None


def test_it_goes_back_when_the_robot_does(arm_model, loaded, adapted):
    recent = [loaded.cut(CHANGE, CHANGE + 600), loaded.cut(0, HELD_OUT + 20)]
    back, unloaded = adapted_model(arm_model, adapted, recent, HELD_OUT), loaded.cut(500, CHANGE)
    assert typical_error(back, unloaded) < 1.2 * typical_error(arm_model, unloaded)


def test_a_model_without_commands_adapts():
    noise = np.random.default_rng(0).normal(size=(3000, 1))
    slow, quick = (lfilter([1], [1, -2 * 0.97 * np.cos(w), 0.97**2], noise, 0) for w in (0.2, 0.3))
    model, recent = psm_ros.fit(slow, quick=True), Episode(quick, quick[:, :0])
    adapted = adapted_model(model, model, [recent.cut(0, 2000)], HELD_OUT)
    later = recent.cut(2000, 3000)
    assert typical_error(adapted, later) < 0.7 * typical_error(model, later)


def test_one_joint_moving_alone_does_not_spoil_the_other(arm_model, loaded):
    arm, commands = FaultyArm(3), random_setpoints(2000, 3) * [0, 1]
    narrow = Episode(
        np.array([np.concatenate(arm.step(command)) for command in commands]), commands
    )
    after, moving = adapted_model(arm_model, arm_model, [narrow], HELD_OUT), loaded.cut(0, CHANGE)
    assert typical_error(after or arm_model, moving) < 3 * typical_error(arm_model, moving)


def test_a_robot_at_rest_makes_it_forget_nothing(arm_model, loaded):
    noise = np.random.default_rng(0).normal(0, 1e-3, (1500, 10))
    still = Episode(loaded.observations[0] + noise, np.zeros((1500, 2)))
    after, moving = adapted_model(arm_model, arm_model, [still], HELD_OUT), loaded.cut(0, CHANGE)
    assert typical_error(after or arm_model, moving) < 1.5 * typical_error(arm_model, moving)
