import numpy as np
import pytest

import psm_ros


def record(controller, steps=600):
    """A noisy first-order system under `controller(step, reading, random)`."""
    random, state, rows = np.random.default_rng(0), 0.0, []
    for step in range(steps):
        action = np.atleast_1d(controller(step, state, random))
        state = 0.9 * state + 0.3 * action.sum() + random.normal(0, 0.1)
        rows.append(([state], action))
    return map(np.array, zip(*rows, strict=True))


@pytest.mark.parametrize(
    ("controller", "caution"),
    [
        (lambda *_: 1.0, "varied too little.*action 0"),
        (lambda step, *_: float(step > 300), "varied too little"),
        (lambda _, x, random: random.normal() * np.array([1, -2]), "too little on their own"),
        (lambda _, x, random: -0.8 * x, "followed the readings"),
        (lambda _, x, random: -np.tanh(2 * x) + random.normal(0, 0.01), "followed the readings"),
    ],
)
def test_poor_commands_are_named_and_the_caution_is_stored(controller, caution, tmp_path):
    with pytest.warns(UserWarning, match=caution):
        model = psm_ros.fit(*record(controller), quick=True)
    model.save(tmp_path / "m.psm")
    assert psm_ros.load(tmp_path / "m.psm").cautions == model.cautions
    assert len(model.cautions) == 1


@pytest.mark.parametrize(
    "controller",
    [
        lambda _, x, random: random.normal(size=2),
        lambda _, x, random: -0.8 * x + random.normal(0, 0.3),
        lambda step, *_: np.sin(0.1 * step) + np.sin(0.37 * step) + np.sin(0.71 * step),
    ],
)
def test_rich_commands_pass(controller):
    assert psm_ros.fit(*record(controller), quick=True).cautions == ()
