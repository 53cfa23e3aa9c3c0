import numpy as np
import pytest
import torch
from support.systems import pendulum, relative_error, residuals, run

import psm_ros
from psm_ros import InputError, Settings
from psm_ros.core import tree

TRAIN, TEST = pendulum(1500, 0), pendulum(400, 1)
BRIEF = Settings(refinement_steps=16)


def test_each_kind_learns(model):
    assert relative_error(model, *TEST) < {"rff-psr": 0.003, "rff-psr-thesis": 0.3}[model.kind]


@pytest.mark.parametrize("stage_one", ["joint", "conditional"])
def test_refinement_improves_on_two_stage_regression(stage_one):
    options = {"kind": "rff-psr-thesis", "settings": Settings(stage_one, refinement_steps=96)}
    closed, refined = (psm_ros.fit(*TRAIN, quick=quick, **options) for quick in (True, False))
    assert relative_error(refined, *TEST) < 0.8 * relative_error(closed, *TEST) < 0.5


@pytest.mark.parametrize("kind", ["rff-psr", "rff-psr-thesis"])
def test_without_actions(kind):
    time = np.arange(900)[:, None]
    wave = np.sin(0.3 * time) + np.random.default_rng(0).normal(0, 0.05, time.shape)
    model = psm_ros.fit(wave[:700], None, kind=kind, settings=BRIEF)
    assert relative_error(model, wave[700:], np.zeros((200, 0))) < 0.1
    live = run(model.filter(), wave[:50], [None] * 50)
    assert live.predict().mean.shape == (10, 1)


def test_the_seed_fixes_the_model_and_inputs_are_left_alone():
    observations, actions = pendulum(300, 2)
    observations[50, 0] = np.inf
    kept, torch_state = observations.copy(), torch.get_rng_state()
    first, again, other = (
        tree.leaves(psm_ros.fit(observations, actions, seed=seed, settings=BRIEF).weights)
        for seed in (3, 3, 4)
    )
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["filter.transition.phases"], other["filter.transition.phases"])
    np.testing.assert_array_equal(observations, kept)
    assert torch.equal(torch.get_rng_state(), torch_state)


def test_many_short_recordings_and_progress():
    observations, actions = zip(*(pendulum(35 + seed, seed) for seed in range(2, 40)), strict=True)
    reports = []
    model = psm_ros.fit(observations, actions, quick=True, progress=lambda *r: reports.append(r))
    assert relative_error(model, *TEST) < 0.01
    assert reports[-1] == ("Two-stage regression", 1.0)


@pytest.mark.parametrize("horizon", [1, 25])
def test_other_horizons(horizon):
    model = psm_ros.fit(*TRAIN, horizon=horizon, quick=True)
    assert model.horizon == horizon
    assert relative_error(model, *TEST) < 0.01


def test_missing_readings_and_glitches_in_training():
    observations = TRAIN[0].copy()
    observations[np.random.default_rng(0).random(observations.shape) < 0.03] = np.nan
    observations[700, 1] = 500
    assert relative_error(psm_ros.fit(observations, TRAIN[1], quick=True), *TEST) < 0.01


def test_units_constant_channels_and_unbounded_ones():
    def dress(observations, actions, start):
        turned = start + observations[:, 1].cumsum()
        columns = [
            1e-4 * observations[:, 0],
            5e3 + observations[:, 1],
            turned,
            np.full_like(turned, start),
        ]
        return np.stack(columns, 1), np.c_[actions, np.zeros(len(actions))]

    model = psm_ros.fit(*dress(*TRAIN, 0.0), unbounded=[2], quick=True)
    near, far = (residuals(model, *dress(*TEST, start))[0] for start in (0.0, 1e5))
    np.testing.assert_allclose(far, near, atol=1e-3)
    assert (near.std((0, 1)) <= [1e-5, 0.1, 0.3, 0]).all()


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (pendulum(40, 0), {}, "too little data: 40 steps"),
        ((TRAIN[0], TRAIN[1][1:]), {}, "1500 observations but 1499 actions"),
        ((TRAIN[0][:, 0], None), {}, r"shape \(steps, channels\)"),
        ((TRAIN[0].T, None), {}, "1500 channels is past the limit"),
        (([TRAIN[0], TRAIN[0][:, :1]], None), {}, "recording 1 have 1 channels"),
        ((np.ones((500, 2)), None), {}, "no observation ever changes"),
        ((TRAIN[0] * [1, np.nan], None), {}, "channel 1 is always missing"),
        (TRAIN, {"kind": "rff_psr"}, "Did you mean 'rff-psr'"),
        (TRAIN, {"horizon": 0}, "horizon must be"),
        (TRAIN, {"device": "gpu"}, "unknown device"),
    ],
)
def test_bad_input_is_named(arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        psm_ros.fit(*arguments, **options)
