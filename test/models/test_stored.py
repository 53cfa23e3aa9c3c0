"""Model files of every released format keep working. Never write these files anew."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import bags, images, kinds, stored
from support.systems import run

import psm_ros
from psm_ros.workflows.evaluate import evaluate

STORED = Path(__file__).with_name("stored")
CAMERA_SCORES = [2.7915e-4, 0.223901]  # that 0.3.0 gave its camera model


def test_format_1(tmp_path):
    """It follows the simulated rover's turning, and estimates that of its odometry."""
    model = psm_ros.load(STORED / "format-1.psm")
    scores, _ = evaluate(model, [bags.write(tmp_path / "bag", bags.rover(200, 7))])
    assert scores.error == pytest.approx({"model": 3.71e-4, "hold": 0.252, "linear": 8.37e-3}, 0.02)
    assert scores.coverage == pytest.approx(0.93, abs=0.02)
    assert scores.targets.rms == pytest.approx([7.04e-3], 0.02)


def test_format_2(tmp_path):
    """It follows the rover's turning and a camera, and estimates the speed from the camera."""
    model = psm_ros.load(STORED / "format-2.psm")
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(200, 7)))
    scores, _ = evaluate(model, [bag])
    assert scores.by_channel("model") == pytest.approx([4.90e-4, 0.215], 0.02)
    assert scores.targets.rms == pytest.approx([2.25e-3], 0.02)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kalman", [-0.2316, 0.4834, 0.0082, 0.0321]),
        ("hmm", [0.2288, 0.4441, 0.4336, 0.4969]),
        ("hse-psr", [-0.3149, 0.687, 0.0991, 0.2038]),
        ("psrnn", [-0.3458, 0.0268, 0.1348, 0.5921]),
        ("discrete-psrnn", [0.3008, 0.4565, 0.4586, 0.4981]),
        ("factored-psrnn", [-0.3402, 0.0376, 0.1029, 0.5991]),
    ],
)
def test_format_2_of_the_other_kinds(name, expected):
    """The means and standard deviations three steps ahead."""
    model = psm_ros.load(STORED / f"format-2-{name}.psm")
    observations, actions = (
        x[:, None] for x in kinds.data(name.replace("discrete-", "discrete "), 33, 1)
    )
    found = run(model.filters(1), observations[:30], actions[:30]).predict(actions[30:, 0][None])
    assert np.array(found)[:, 0, -1].ravel() == pytest.approx(expected, abs=2e-3)


OTHER_KINDS = (
    "rff-psr-thesis",
    "kalman",
    "hmm",
    "hse-psr",
    "psrnn",
    "factored-psrnn",
    "discrete-psrnn",
)


@pytest.mark.parametrize(
    "name",
    [
        *("rff-psr", "camera", "policy", "own"),
        # Each of these needs a compilation of its own.
        *(pytest.param(name, marks=pytest.mark.slow) for name in (*OTHER_KINDS, "targets")),
    ],
)
def test_a_file_of_0_3_0_gives_the_outputs_that_it_gave(name):
    stored.assert_runs_as_released(name, kinds.Leaky)


def test_a_camera_model_of_0_3_0_gives_the_scores_that_it_gave(tmp_path):
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(200, 7)))
    scores, _ = evaluate(psm_ros.load(stored.released("camera")[0]), [bag])
    assert scores.by_channel("model") == pytest.approx(CAMERA_SCORES, 1e-3)
    assert scores.by_channel("linear") == pytest.approx([9.0373e-3, 0.228156], 1e-3)


OTHER_DEFAULTS = """
import numpy as np
from psm_ros.core import thumbnail
from psm_ros.training import settings

settings.WINDOW, settings.GLITCH_STEPS, thumbnail.WIDTH, thumbnail.HEIGHT = 12, 3, 32, 24
from psm_ros.models.regressor import fit_context

fit_context.INPUT_BUDGET = 12
import psm_ros
from psm_ros.workflows.evaluate import evaluate
from support import bags, images, kinds, stored

for name in ("rff-psr", "camera"):
    stored.assert_runs_as_released(name)
bag = bags.write(folder / "bag", images.with_cameras(bags.rover(200, 7)))
scores, _ = evaluate(psm_ros.load(stored.released("camera")[0]), [bag])
np.testing.assert_allclose(scores.by_channel("model"), CAMERA_SCORES, 1e-3)

observations, actions = kinds.data("rff-psr", 600, 0)
model = psm_ros.fit(observations, actions, quick=True, targets=observations[:, :1] ** 2)
model.save(folder / "m.psm")
np.savez(folder / "m.npz", **stored.model_outputs(model, *stored.released("rff-psr")[1], True))
"""


def test_changing_the_defaults_changes_no_stored_model(tmp_path):
    """Another release reads the files of 0.3.0, and this one reads what that release writes."""
    start = f"import pathlib; folder = pathlib.Path({str(tmp_path)!r}); {CAMERA_SCORES = }"
    subprocess.run(
        [sys.executable, "-c", start + OTHER_DEFAULTS], cwd=STORED.parents[1], check=True
    )
    model = psm_ros.load(tmp_path / "m.psm")
    weights = model.weights
    assert (weights.window, weights.units.glitch_steps, weights.head.narx.lags) == (12, 3, 4)
    found = stored.model_outputs(model, *stored.released("rff-psr")[1], True)
    stored.assert_same(found, np.load(tmp_path / "m.npz"))
