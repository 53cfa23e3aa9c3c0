"""What every kind of model must do."""

import gc
import subprocess
import sys

import numpy as np
import pytest
import torch
from support.systems import pendulum, residuals, run

import psm_ros
from psm_ros import InputError, LiveFilter
from psm_ros.core import tree
from psm_ros.models.recursion import step
from psm_ros.models.state import initial_state
from psm_ros.models.tensor_engine import TensorEngine

OBSERVATIONS, ACTIONS = pendulum(400, 1)
PLAN = ACTIONS[60:70]


@pytest.fixture
def live(model):
    return run(model.filter(), OBSERVATIONS[:60], ACTIONS[:60])


def torch_filter(model, device):
    engine = TensorEngine(model.weights, initial_state(model.weights), torch.device(device))
    return LiveFilter(model.weights, model.normal, engine)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_and_compiled_filters_agree(model, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    gappy = OBSERVATIONS[:60].copy()
    gappy[[40, 50, 51, 52], 0] += 50
    gappy[[0, 30, 31, 58], [0, 1, 1, 0]] = np.nan
    ours, theirs = (
        run(f, gappy, ACTIONS[:60]) for f in (model.filter(), torch_filter(model, device))
    )
    np.testing.assert_allclose(ours.belief, theirs.belief, atol=2e-3)
    np.testing.assert_allclose(ours.estimate(), theirs.estimate(), atol=2e-2)
    np.testing.assert_allclose(ours.surprise, theirs.surprise, atol=2e-2)
    np.testing.assert_allclose(ours.predict(ACTIONS[:25]), theirs.predict(ACTIONS[:25]), atol=5e-3)


def test_a_torch_step_leaves_no_tensor_on_another_device(model):
    """The meta device refuses mixed operands and reading values back, as a fast GPU step must."""
    weights, state = (
        tree.apply(lambda array: torch.tensor(array, device="meta"), part)
        for part in (model.weights, initial_state(model.weights))
    )
    new = step(
        weights, state, *(torch.tensor(x[0], device="meta") for x in (ACTIONS, OBSERVATIONS))
    )
    assert all(leaf.is_meta for leaf in tree.leaves(new).values())


def test_later_actions_cannot_change_earlier_predictions(live):
    plan = ACTIONS[60:85]
    for k in (1, 4, 10, 17):
        other = np.concatenate([plan[:k], -plan[k:]])
        np.testing.assert_array_equal(live.predict(other).mean[:k], live.predict(plan).mean[:k])
        np.testing.assert_allclose(live.predict(plan[:k]).mean, live.predict(plan).mean[:k])
        assert not np.allclose(live.predict(other).mean[k], live.predict(plan).mean[k])


def test_a_filter_outlives_its_model(model, live, tmp_path):
    """The compiled engine only borrows its arrays."""
    model.save(tmp_path / "m.psm")
    orphan = psm_ros.load(tmp_path / "m.psm").filter()
    gc.collect()
    litter = [np.full(size, np.nan) for size in range(1, 3000)]
    run(orphan, OBSERVATIONS[:60], ACTIONS[:60])
    np.testing.assert_array_equal(orphan.predict(PLAN), live.predict(PLAN))
    del litter


def test_predicting_leaves_the_belief_alone(live):
    belief, before = live.belief, live.predict(PLAN)
    assert live.predict(ACTIONS[:95]).mean.shape == (95, 2)
    np.testing.assert_array_equal(live.belief, belief)
    np.testing.assert_array_equal(live.predict(PLAN), before)


def test_reset_equals_a_new_filter(model, live):
    before = live.predict(PLAN)
    live.reset()
    np.testing.assert_array_equal(live.belief, model.filter().belief)
    np.testing.assert_array_equal(run(live, OBSERVATIONS[:60], ACTIONS[:60]).predict(PLAN), before)


def test_a_saved_model_gives_the_same_output(model, live, tmp_path):
    model.save(tmp_path / "m.psm")
    loaded = run(psm_ros.load(tmp_path / "m.psm").filter(), OBSERVATIONS[:60], ACTIONS[:60])
    np.testing.assert_array_equal(loaded.predict(PLAN), live.predict(PLAN))
    np.testing.assert_array_equal(loaded.estimate(), live.estimate())
    assert loaded.surprise == live.surprise


def test_a_cpu_filter_does_not_import_torch(model, tmp_path):
    model.save(tmp_path / "m.psm")
    code = (
        "import sys, psm_ros; live = psm_ros.load(sys.argv[1]).filter(); live.update([0], [0, 0]);"
        "live.predict([[0]]); print('torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.psm"], text=True)
    assert output.strip() == "False"


def test_the_standard_deviation_matches_the_errors(model):
    errors, stds = residuals(model, OBSERVATIONS, ACTIONS)
    assert 0.5 < np.sqrt(np.mean((errors / stds) ** 2)) < 2


def test_missing_readings_widen_the_prediction(live):
    before = live.predict(PLAN).std
    run(live, np.full((8, 2), np.nan), PLAN[:8])
    assert (live.predict(PLAN).std[0] > before[0]).all()


@pytest.mark.parametrize("junk", [np.nan, np.inf, -1e300, 1e4])
def test_the_filter_recovers_from_junk(model, junk):
    spoiled, commands = OBSERVATIONS[:100].copy(), ACTIONS[:100].copy()
    spoiled[30:40], commands[33] = junk, junk
    live = model.filter()
    for observation, action in zip(spoiled, commands, strict=True):
        live.update(action, observation)
        assert np.isfinite(live.predict(PLAN)).all()
    clean = run(model.filter(), OBSERVATIONS[:100], ACTIONS[:100])
    np.testing.assert_allclose(live.predict(PLAN).mean, clean.predict(PLAN).mean, atol=0.05)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda live: live.update([0, 0], [0, 0]), r"action must have shape \(1,\)"),
        (lambda live: live.update(None, [0, 0]), "action must have shape"),
        (lambda live: live.update([0], [0]), r"observation must have shape \(2,\)"),
        (lambda live: live.predict([0, 0]), r"shape \(steps, 1\)"),
        (lambda live: live.predict([[np.nan]]), "NaN"),
        (lambda live: live.predict(np.zeros((0, 1))), "1 to"),
    ],
)
def test_wrong_input_is_named(live, call, cause):
    with pytest.raises(InputError, match=cause):
        call(live)


def test_an_absent_device_is_named(model):
    with pytest.raises(InputError, match="cuda:63"):
        model.filter("cuda:63")
