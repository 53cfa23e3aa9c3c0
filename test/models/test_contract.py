"""What every kind of model must do."""

import gc
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import kinds
from support.systems import residuals, run

import psm_ros
from psm_ros import InputError, LiveFilter
from psm_ros.core import tree
from psm_ros.core.episode import Episode
from psm_ros.numerics.units import to_signals
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import WINDOW
from psm_ros.training.timeline import Timeline

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:A PSRNN ignores")]


@pytest.fixture(params=kinds.CASES)
def case(request):
    return request.param


@pytest.fixture
def model(case):
    return kinds.fitted(case)


@pytest.fixture
def data(case):
    return kinds.data(case, 400, 1)


@pytest.fixture
def plan(data):
    return data[1][60:70]


@pytest.fixture
def live(model, data):
    return run(model.filter(), data[0][:60], data[1][:60])


def reloaded(model, folder):
    model.save(folder / "m.psm")
    return psm_ros.load(folder / "m.psm", kind=kinds.Leaky)


def test_the_stream_equals_the_scan_of_training(model, data):
    signals = to_signals(model.weights.units, Episode(*data).cut(0, 50))
    timeline = Timeline([signals], 10, torch.device("cpu"))
    scanned = all_beliefs(tree.apply(torch.tensor, model.weights.filter), timeline)[WINDOW:]
    live = model.filter()
    for t, belief in enumerate(scanned):
        np.testing.assert_allclose(live.belief, belief, atol=3e-3)
        live.update(data[1][t], data[0][t])


def test_later_data_cannot_change_earlier_beliefs(model, data):
    weights, signals = tree.apply(torch.tensor, model.weights.filter), []
    for later in (slice(30, 60), slice(130, 160)):
        episode = Episode(*(np.vstack([x[:30], x[later]]) for x in data))
        signals.append(to_signals(model.weights.units, episode))
    first, second = (
        all_beliefs(weights, Timeline([s], 10, torch.device("cpu")))[WINDOW:] for s in signals
    )
    assert torch.equal(first[:31], second[:31]) and not torch.equal(first, second)


def test_a_batch_equals_its_streams_one_by_one(model, data):
    observations, actions = (x[:120].reshape(3, 40, -1).swapaxes(0, 1).copy() for x in data)
    observations[[5, 25, 26], [0, 1, 1], [0, 0, 1]] = np.nan
    many = run(model.filters(3), observations[:30], actions[:30])
    together = many.predict(actions[30:].swapaxes(0, 1))
    for k in range(3):
        one = run(model.filter(), observations[:30, k], actions[:30, k])
        np.testing.assert_allclose(many.belief[k], one.belief, atol=3e-3)
        np.testing.assert_allclose(
            np.array(together)[:, k], one.predict(actions[30:, k]), atol=0.01
        )
        np.testing.assert_allclose(np.array(many.estimate())[:, k], one.estimate(), atol=0.02)


def torch_filter(model):
    return LiveFilter(model, "cpu", (), "torch")


def test_torch_and_compiled_filters_agree(model, data):
    gappy = data[0][:60].copy()
    gappy[[40, 50, 51, 52], 0] += 50
    gappy[[0, 30, 31, 58], [0, 1, 1, 0]] = np.nan
    ours, theirs = (run(f, gappy, data[1][:60]) for f in (model.filter(), torch_filter(model)))
    np.testing.assert_allclose(ours.belief, theirs.belief, atol=2e-3)
    np.testing.assert_allclose(ours.estimate(), theirs.estimate(), atol=2e-2)
    np.testing.assert_allclose(ours.surprise, theirs.surprise, atol=2e-2)
    np.testing.assert_allclose(ours.predict(data[1][:25]), theirs.predict(data[1][:25]), atol=5e-3)


def test_later_actions_cannot_change_earlier_predictions(case, live, data):
    plan = data[1][60:85]
    for k in (1, 4, 10, 17):
        other = np.concatenate([plan[:k], 1 - plan[k:]])
        np.testing.assert_array_equal(live.predict(other).mean[:k], live.predict(plan).mean[:k])
        np.testing.assert_allclose(live.predict(plan[:k]).mean, live.predict(plan).mean[:k])
        assert np.allclose(live.predict(other).mean[k], live.predict(plan).mean[k]) == (
            "psrnn" in case
        )


def test_a_filter_outlives_its_model(model, live, tmp_path, data, plan):
    """The compiled engine only borrows its arrays."""
    orphan = reloaded(model, tmp_path).filter()
    gc.collect()
    litter = [np.full(size, np.nan) for size in range(1, 3000)]
    run(orphan, data[0][:60], data[1][:60])
    np.testing.assert_array_equal(orphan.predict(plan), live.predict(plan))
    del litter


def test_predicting_leaves_the_belief_alone(live, data, plan):
    belief, before = live.belief, live.predict(plan)
    assert live.predict(data[1][:95]).mean.shape == (95, 2)
    np.testing.assert_array_equal(live.belief, belief)
    np.testing.assert_array_equal(live.predict(plan), before)


def test_reset_equals_a_new_filter(model, live, data, plan):
    before = live.predict(plan)
    live.reset()
    np.testing.assert_array_equal(live.belief, model.filter().belief)
    np.testing.assert_array_equal(run(live, data[0][:60], data[1][:60]).predict(plan), before)


def test_a_saved_model_gives_the_same_output(model, live, tmp_path, data, plan):
    loaded = run(reloaded(model, tmp_path).filter(), data[0][:60], data[1][:60])
    np.testing.assert_array_equal(loaded.predict(plan), live.predict(plan))
    np.testing.assert_array_equal(loaded.estimate(), live.estimate())
    assert loaded.surprise == live.surprise


@pytest.mark.parametrize("case", [case for case in kinds.CASES if case != "own"])
def test_a_cpu_filter_does_not_import_torch(model, tmp_path):
    model.save(tmp_path / "m.psm")
    code = (
        "import sys, psm_ros; live = psm_ros.load(sys.argv[1]).filter(); live.update([0], [0, 0]);"
        "live.predict([[0]]); print('torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.psm"], text=True)
    assert output.strip() == "False"


def test_the_standard_deviation_matches_the_errors(model, data):
    errors, stds = residuals(model, data[0], data[1])
    assert 0.5 < np.sqrt(np.mean((errors / stds) ** 2)) < 2


def test_missing_readings_widen_the_prediction(live, plan):
    before = live.predict(plan).std
    run(live, np.full((8, 2), np.nan), plan[:8])
    assert (live.predict(plan).std[0] > before[0]).all()


@pytest.mark.parametrize("junk", [np.nan, np.inf, -1e300, 1e4])
def test_the_filter_recovers_from_junk(case, model, junk, data, plan):
    steps = 300 if case == "kalman" else 100  # which is linear, and so forgets a large value later
    spoiled, commands = data[0][:steps].copy(), data[1][:steps].copy()
    spoiled[30:40], commands[33] = junk, junk
    live = model.filter()
    for observation, action in zip(spoiled, commands, strict=True):
        live.update(action, observation)
        assert np.isfinite(live.predict(plan)).all()
    clean = run(model.filter(), data[0][:steps], data[1][:steps])
    np.testing.assert_allclose(live.predict(plan).mean, clean.predict(plan).mean, atol=0.05)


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
