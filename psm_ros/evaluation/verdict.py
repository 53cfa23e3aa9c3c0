"""Says in plain words what a model's scores mean."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from psm_ros.evaluation.channels import POOR
from psm_ros.evaluation.scores import Scores
from psm_ros.models.model import Model

TIE = 0.05  # errors within this share of each other count as the same
FAR_WORSE = 1.5  # times a baseline's error, for one channel
UNLIKE_MOTION = 2.0  # times more or less than in training
STILL = 0.3  # of a channel's motion in training
FEW_ORIGINS = 100
MOST_NAMED = 6
RIVALS = {"linear": "a linear model", "hold": "holding the last value"}


class Finding(NamedTuple):
    good: bool
    text: str


def verdict(model: Model, scores: Scores) -> list[Finding]:
    columns = model.columns
    found = list(_readings(model, scores)) if columns.plain_columns else []
    for index, topic in enumerate(columns.cameras, len(columns.plain_columns)):
        errors = {name: float(scores.by_channel(name)[index]) + 1e-30 for name in scores.squares}
        if not math.isnan(errors["model"]):
            ratios = {name: errors["model"] / errors[name] for name in RIVALS}
            good, text = _accuracy(f"The model predicts {topic}", ratios)
            poor = " Yet most of the variation is left unexplained." * (errors["model"] > POOR)
            found.append(Finding(good and not poor, text + poor))
    found.append(_calibration("readings", scores.coverage))
    found += _targets(model, scores)
    cautions = list(model.cautions)
    if not 1 / UNLIKE_MOTION < scores.motion < UNLIKE_MOTION:
        cautions.append(
            f"The scored data does not have the motion of the training data: the robot moves "
            f"{scores.motion:.2g} times as much. Score it on a recording like those it will meet."
        )
    elif still := scores.stiller_than(STILL):
        names = _listed([columns.observation_names[index] for index in still])
        cautions.append(f"The scored data lacks the motion that training has in {names}.")
    if not len(model.weights.units.action_mean):
        cautions.append("The model knows no commands, so it cannot say what they would do.")
    if scores.origins < FEW_ORIGINS:
        cautions.append(f"With only {scores.origins} starting points, these scores are rough.")
    return found + [Finding(False, caution) for caution in cautions]


def _readings(model: Model, scores: Scores) -> Iterator[Finding]:
    """Each predictable channel counts alike, whatever its scale and however small its errors."""
    errors = scores.channels
    names = np.array(model.columns.channel_names[: len(errors.predictable)])
    if not errors.predictable.any():
        yield Finding(False, "No reading can be predicted here: each is still, or mostly noise.")
        return
    each = {name: errors.against(name) for name in RIVALS}
    ratios = {name: float(np.exp(np.log(found).mean())) for name, found in each.items()}
    yield _accuracy("The model predicts", ratios)
    worse = names[errors.predictable][np.maximum(*each.values()) > FAR_WORSE]
    if 0 < len(worse) < errors.predictable.sum():
        yield Finding(False, f"A baseline is much better for {_listed(worse.tolist())}.")
    if errors.unpredictable.any():
        noisy = _listed(names[errors.unpredictable].tolist())
        text = f"The verdict leaves out what neither the model nor a baseline can predict: {noisy}."
        yield Finding(True, text)


def _targets(model: Model, scores: Scores) -> Iterator[Finding]:
    errors = scores.targets
    for index, name in enumerate(model.columns.target_names):
        rivals = {"a linear estimate": errors.linear_rms[index], "its mean": errors.spread[index]}
        if sensor := errors.sensor(index):
            rivals[f"the sensor {sensor[0]}"] = sensor[1]
        ratios = {rival: errors.rms[index] / rms for rival, rms in rivals.items() if rms > 0}
        if not ratios:
            continue
        if ratios.get("its mean", 0) ** 2 > POOR:
            yield Finding(False, f"The readings say little of {name}: its mean does about as well.")
            continue
        if len(ratios) > 1:
            del ratios["its mean"]
        parts = (f"{ratio:.2g} times that of {rival}" for rival, ratio in ratios.items())
        text = f"The estimate of {name} has an RMS error {', and '.join(parts)}."
        yield Finding(bool(max(ratios.values()) < 1 + TIE), text)
        if not (intervals := _calibration(f"values of {name}", errors.coverage[index])).good:
            yield intervals


def _accuracy(subject: str, ratios: dict[str, float]) -> Finding:
    """`ratios` are the model's squared error over each baseline's."""
    best = max(ratios, key=ratios.__getitem__)
    rival = RIVALS[best]
    ratio = ratios[best]
    if ratio > 1 + TIE:
        text = f"{subject} worse than {rival}, with {ratio:.3g} times the squared error."
        return Finding(False, f"{text} Fit it on more data like this.")
    if ratio > 1 - TIE:
        return Finding(True, f"{subject} about as well as {rival}.")
    return Finding(
        True, f"{subject} better than {rival}, with {ratio:.2g} times the squared error."
    )


def _calibration(what: str, coverage: float) -> Finding:
    held = f"The 90% intervals hold {coverage:.0%} of the {what}"
    if coverage < 0.85:
        return Finding(False, f"{held}, so the model is too sure of itself here.")
    if coverage > 0.95:
        return Finding(True, f"{held}, so they are wider than needed.")
    return Finding(True, f"{held}.")


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more
