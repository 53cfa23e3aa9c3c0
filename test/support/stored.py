"""What a stored model or policy gives on fixed inputs, through the documented names alone."""

import numpy as np

WARM_STEPS = 60


def model_outputs(model, observations, actions, with_targets, discrete):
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
