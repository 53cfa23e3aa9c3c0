"""Model files of every released format keep working. Never write these files anew."""

from pathlib import Path

import numpy as np
import pytest
from support import bags, images, kinds, stored
from support.systems import run

import psm_ros
from psm_ros.workflows.evaluate import evaluate

STORED = Path(__file__).with_name("stored")


def test_format_1(tmp_path):
    """It follows the simulated rover's turning, and estimates that of its odometry."""
    model = psm_ros.load(STORED / "format-1.psm")
    scores, _ = evaluate(model, [bags.write(tmp_path / "bag", bags.rover(200, 7))])
    assert scores.error == pytest.approx({"model": 3.71e-4, "hold": 0.252, "linear": 8.37e-3}, 0.02)
    assert scores.coverage == pytest.approx(0.93, abs=0.02)
    assert scores.by_target()[0] == pytest.approx([7.04e-3], 0.02)


def test_format_2(tmp_path):
    """It follows the rover's turning and a camera, and estimates the speed from the camera."""
    model = psm_ros.load(STORED / "format-2.psm")
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(200, 7)))
    scores, _ = evaluate(model, [bag])
    assert scores.by_channel("model") == pytest.approx([4.90e-4, 0.215], 0.02)
    assert scores.by_target()[0] == pytest.approx([2.25e-3], 0.02)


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


def released(name):
    """A file that 0.3.0 wrote, the inputs that it was given there, and the outputs that it gave."""
    expected = dict(np.load(STORED / "0.3.0" / f"{name}.npz"))
    inputs = expected.pop("observations"), expected.pop("actions")
    return STORED / "0.3.0" / f"{name}.psm", inputs, expected


def assert_same(found, expected):
    """To the precision of float32, whose sums depend on the processor's vector width."""
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=2e-3, atol=2e-4, err_msg=name)


@pytest.mark.parametrize(
    "name", [*(case.replace(" ", "-") for case in kinds.CASES), "targets", "camera"]
)
def test_a_model_of_0_3_0_gives_the_outputs_that_it_gave(name):
    path, inputs, expected = released(name)
    model = psm_ros.load(path, kind=kinds.Leaky if name == "own" else None)
    sorts = "estimate_mean" in expected, "probabilities" in expected
    assert_same(stored.model_outputs(model, *inputs, *sorts), expected)


def test_a_camera_model_of_0_3_0_gives_the_scores_that_it_gave(tmp_path):
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(200, 7)))
    scores, _ = evaluate(psm_ros.load(released("camera")[0]), [bag])
    assert scores.by_channel("model") == pytest.approx([2.7915e-4, 0.223901], 1e-3)
    assert scores.by_channel("linear") == pytest.approx([9.0373e-3, 0.228156], 1e-3)


def test_a_policy_of_0_3_0_gives_the_outputs_that_it_gave():
    path, inputs, expected = released("policy")
    assert_same(stored.policy_outputs(psm_ros.load_policy(path), *inputs), expected)
