"""Says in plain words what a model's scores mean."""

import math
from typing import NamedTuple

from psm_ros.evaluation.scores import Scores
from psm_ros.models.model import Model

TIE = 0.05  # errors within this share of each other count as the same
POOR = 0.8  # an error that leaves this much of the variance
FEW_ORIGINS = 100


class Finding(NamedTuple):
    good: bool
    text: str


def verdict(model: Model, scores: Scores) -> list[Finding]:
    found = [_accuracy(scores.error), _calibration(scores.coverage)]
    spec = model.require_spec()
    for index, topic in enumerate(spec.cameras if model.blind else (), len(spec.plain_columns)):
        errors = {name: float(scores.by_channel(name)[index]) for name in scores.squares}
        if not math.isnan(errors["model"]):
            found.append(_accuracy(errors, f"The model predicts {topic}"))
    cautions = list(model.cautions)
    if not len(model.weights.units.action_mean):
        cautions.append("The model knows no commands, so it cannot say what they would do.")
    if scores.origins < FEW_ORIGINS:
        cautions.append(f"With only {scores.origins} starting points, these scores are rough.")
    return found + [Finding(False, caution) for caution in cautions]


def _accuracy(error: dict[str, float], subject: str = "The model predicts") -> Finding:
    best = min(("linear", "hold"), key=error.__getitem__)
    rival = {"linear": "a linear model", "hold": "holding the last value"}[best]
    ratio = (error["model"] + 1e-30) / (error[best] + 1e-30)
    if ratio > 1 + TIE:
        text = f"{subject} worse than {rival}, with {ratio:.3g} times the error."
        return Finding(False, f"{text} Fit it on more data like this.")
    if ratio > 1 - TIE:
        text = f"{subject} about as well as {rival}."
    else:
        text = f"{subject} better than {rival}, with {ratio:.2g} times the error."
    if error["model"] > POOR:
        return Finding(False, f"{text} Yet most of the variation is left unexplained.")
    return Finding(True, text)


def _calibration(coverage: float) -> Finding:
    held = f"The 90% intervals hold {coverage:.0%} of the readings"
    if coverage < 0.85:
        return Finding(False, f"{held}, so the model is too sure of itself here.")
    if coverage > 0.95:
        return Finding(True, f"{held}, so they are wider than needed.")
    return Finding(True, f"{held}.")
