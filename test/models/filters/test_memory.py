"""What the default model remembers, and what it falls back on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from support.systems import pendulum, relative_error, residuals, run

import psm_ros
from psm_ros import Settings

pytestmark = pytest.mark.slow


def hauling(steps, seed):
    """A cart whose load changes every 600 steps, and shows only while it is driven."""
    random = np.random.default_rng(seed)
    sizes = random.uniform(-1, 1, steps // 40 + 1) * (np.arange(steps // 40 + 1) % 2)
    commands = sizes.repeat(40)[:steps, None]
    load = random.uniform(0.5, 1.5, steps // 600 + 1).repeat(600)[:steps, None]
    speed = lfilter([0.2], [1, -0.8], commands / load, 0)
    return random.normal(speed, 0.02), commands


@pytest.fixture(scope="module")
def hauler():
    return psm_ros.fit(*hauling(8000, 0), settings=Settings(refinement_steps=400))


def test_the_belief_remembers_a_load_through_a_stop(hauler):
    forgetful = psm_ros.fit(*hauling(8000, 0), settings=Settings(use_belief=False))
    test = hauling(3000, 1)
    assert relative_error(hauler, *test) < 0.6 * relative_error(forgetful, *test)


@pytest.mark.parametrize("size", [1, 30, 1e5])
def test_junk_does_not_poison_the_slow_states_for_long(hauler, size):
    readings, commands = hauling(1200, 2)
    spoiled = readings.copy()
    spoiled[650:680] = size * np.random.default_rng(0).normal(size=(30, 1))
    hurt, clean = (residuals(hauler, x, commands)[0][840:] for x in (spoiled, readings))
    assert np.mean(hurt**2) < 1.5 * np.mean(clean**2)


def test_a_long_rest_does_not_teach_it_that_nothing_moves(hauler):
    rested = run(hauler.filter(), np.zeros((2000, 1)), np.zeros((2000, 1)))
    assert rested.predict(np.full((10, 1), 0.8)).mean[-1, 0] > 0.4


def test_it_falls_back_when_the_commands_stop_acting():
    model = psm_ros.fit(*pendulum(1500, 0), quick=True)
    readings, commands = pendulum(500, 1)
    stuck = np.random.default_rng(0).normal(readings[100], 0.005, readings.shape)
    errors = residuals(model, stuck, commands)[0][300:] / readings.std(0)
    blind = model.weights.head._replace(record_rate=np.zeros(1))
    stubborn = replace(model, weights=model.weights._replace(head=blind))
    before = residuals(stubborn, stuck, commands)[0][300:] / readings.std(0)
    assert np.mean(errors**2) < 0.1 * np.mean(before**2)
