"""The files that 0.3.0 wrote, and what a model or a policy gives through its documented names."""

from pathlib import Path

import numpy as np

import psm_ros

FOLDER = Path(__file__).parents[1] / "models" / "stored" / "0.3.0"
WARM_STEPS = 60


def released(name):
    """The file, the inputs that 0.3.0 gave it, and the outputs that it gave then."""
    expected = dict(np.load(FOLDER / f"{name}.npz"))
    inputs = expected.pop("observations"), expected.pop("actions")
    return FOLDER / f"{name}.psm", inputs, expected


def assert_same(found, expected):
    """To the precision of float32, whose sums depend on the processor's vector width."""
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=2e-3, atol=2e-4, err_msg=name)


def assert_runs_as_released(name, own=None):
    path, inputs, expected = released(name)
    if name == "policy":
        found = policy_outputs(psm_ros.load_policy(path), *inputs)
    else:
        extras = "estimate_mean" in expected, "probabilities" in expected
        found = model_outputs(psm_ros.load(path, kind=own), *inputs, *extras)
    assert_same(found, expected)


def model_outputs(model, observations, actions, with_targets=False, discrete=False):
    live = model.filter()
    found = {"early_mean": [], "early_std": [], "beliefs": [], "surprises": []}
    for t in range(WARM_STEPS):
        live.update(actions[t], observations[t])
        mean, std = live.predict(actions[t + 1 : t + 3])
        found["early_mean"].append(mean)
        found["early_std"].append(std)
        found["beliefs"].append(live.belief)
        found["surprises"].append(live.surprise.score)
    # The plan reaches past the horizon.
    found["mean"], found["std"] = live.predict(actions[WARM_STEPS:])
    if with_targets:
        found["estimate_mean"], found["estimate_std"] = live.estimate()
    if discrete:
        found["probabilities"] = live.probabilities(actions[WARM_STEPS : WARM_STEPS + 3])
    return {name: np.array(values) for name, values in found.items()}


def policy_outputs(policy, observations, actions):
    live = policy.filter()
    found = {"chosen": [], "beliefs": [], "surprises": []}
    for action, observation in zip(actions, observations, strict=True):
        live.update(action, observation)
        found["chosen"].append(live.act())
        found["beliefs"].append(live.belief)
        found["surprises"].append(live.surprise.score)
    return {name: np.array(values) for name, values in found.items()}
