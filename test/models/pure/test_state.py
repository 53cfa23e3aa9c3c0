"""Reading, setting and copying a filter's state, and the Jacobians of its predictions."""

import copy

import numpy as np
import pytest
from support import kinds
from support.pure import spoiled
from support.systems import run

import psm_ros
from psm_ros import InputError

OBSERVATIONS, ACTIONS = kinds.data("rff-psr", 200, 1)


@pytest.fixture
def model():
    return kinds.fitted("rff-psr")


def test_a_state_goes_on_in_another_filter_exactly(model):
    observations = spoiled(OBSERVATIONS)
    first = run(model.filter(), observations[:105], ACTIONS[:105])  # which ends in a gap
    second = model.filter()
    second.state = first.state.tolist()
    for live in (second, first.copy(), copy.deepcopy(first), first):
        run(live, observations[105:], ACTIONS[105:])
        np.testing.assert_array_equal(live.state, second.state)


def test_zeros_start_afresh_and_a_wrong_state_is_refused(model):
    live = run(model.filter(), OBSERVATIONS, ACTIONS)
    before = live.state
    for wrong, cause in ((before[1:], "must have shape"), (before * np.nan, "NaN")):
        with pytest.raises(InputError, match=cause):
            live.state = wrong
    np.testing.assert_array_equal(live.state, before)
    live.state = np.zeros(len(before))
    np.testing.assert_array_equal(live.state, model.filter().state)


def test_one_filter_branches_into_many_streams(model):
    live = run(model.filter(), OBSERVATIONS, ACTIONS)
    many = model.filters(3)
    many.state = np.tile(live.state, (3, 1))
    many.update(ACTIONS[:3], OBSERVATIONS[:3])
    live.update(ACTIONS[2], OBSERVATIONS[2])
    np.testing.assert_allclose(many.state[2], live.state, atol=1e-5)


def test_a_model_with_cameras_has_the_states_of_both_its_filters(camera_model):
    model = psm_ros.load(camera_model)
    live = model.filter()
    for step in range(30):
        live.update([0.1, 0.02 * step], np.full(len(model.observation_names), 0.01 * step))
    plan = np.zeros((10, 2))
    np.testing.assert_array_equal(live.copy().predict(plan), live.predict(plan))
    np.testing.assert_allclose(live.jacobians(plan).mean, live.predict(plan).mean, atol=1e-4)


@pytest.mark.parametrize("steps", [4, 23])
def test_jacobians_agree_with_finite_differences(model, steps):
    live = run(model.filter(), OBSERVATIONS[:100], ACTIONS[:100])
    state, plan = live.state, ACTIONS[100 : 100 + steps]
    mean, by_state, by_actions = live.jacobians(plan)
    np.testing.assert_allclose(mean, live.predict(plan).mean, atol=1e-4)

    def slopes(state_change, plan_change):
        means = []
        for sign in (1, -1):
            live.state = state + sign * state_change
            means.append(live.predict(plan + sign * plan_change).mean)
        return np.subtract(*means) / 2

    random = np.random.default_rng(0)
    for _ in range(5):
        change = 1e-2 * random.normal(size=plan.shape)
        expected = slopes(0, change)
        assert abs(np.tensordot(by_actions, change) - expected).max() < 0.02 * abs(expected).max()
        change = 1e-3 * random.normal(size=len(state))
        expected = slopes(change, 0)
        assert abs(by_state @ change - expected).max() < 0.02 * abs(expected).max()
    assert not by_actions[0, :, 1:].any()
