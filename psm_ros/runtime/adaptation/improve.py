"""Decides whether a running model should change, from the last minutes of its data.

Every candidate starts from the user's model, so errors cannot pile up from round to round. Old
data is forgotten as it leaves the window, and at once if the robot has changed since.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.explorer import Explorer
from psm_ros.control.limits import Limits
from psm_ros.core import tree
from psm_ros.core.episode import Episode
from psm_ros.models.heads.ensemble.step import Ensemble
from psm_ros.models.heads.ensemble.tuning import tune_ensemble
from psm_ros.models.model import Model
from psm_ros.numerics.threads import one_thread
from psm_ros.numerics.units import to_signals
from psm_ros.training.cleaning import clean_signals
from psm_ros.training.random_features import Rng
from psm_ros.training.result import predict_mean
from psm_ros.training.scan import Filtered, all_beliefs
from psm_ros.training.timeline import Timeline, thin, to_numpy

BETTER = 0.9  # of the running model's error, both in the mean and in the geometric mean
LEAST_ORIGINS = 20  # horizons of them, to tune on
MOST_JUDGED = 3000
LEAST_MOTION = 0.1  # of that in training; a robot at rest teaches nothing
IMAGINED = 600  # steps
BOLDEST = 30.0  # times the error that has been seen, by which other predictions may change
CPU = torch.device("cpu")


def improved(original: Model, running: Model, recent: list[Episode], held_out: int) -> Model | None:
    """One that predicts the newest `held_out` steps better, without having seen them."""
    head = None
    with one_thread(), suppress(torch.linalg.LinAlgError):  # wild data costs only this round
        head = _better_head(original, running, recent, held_out)
    found = (
        running if head is None else replace(running, weights=running.weights._replace(head=head))
    )
    if original.blind and running.blind:
        balance = running.blind[1]
        plain = [e._replace(observations=e.observations[:, balance.columns]) for e in recent]
        if blind := improved(original.blind[0], running.blind[0], plain, held_out):
            found = replace(found, blind=(blind, balance))
    return None if found is running else found


def _better_head(original: Model, running: Model, recent: list[Episode], held_out: int) -> Any:
    units, horizon = original.weights.units, original.horizon
    signals = clean_signals(units, recent)
    weights = tree.apply(torch.tensor, original.weights.filter)
    first = tree.apply(torch.tensor, original.weights.head)
    now = tree.apply(torch.tensor, running.weights.head)
    assert isinstance(first, Ensemble), "only the default kind adapts"
    whole = Timeline(signals, horizon, CPU, window=original.window)
    beliefs, origins = all_beliefs(weights, whole), whole.origins()
    cut = len(whole.position) - held_out
    checks, earlier = thin(origins[origins >= cut], MOST_JUDGED), origins[origins <= cut - horizon]
    if 2 * len(checks) < min(held_out, MOST_JUDGED) or len(earlier) < LEAST_ORIGINS * horizon:
        return None

    def errors(head: Any, at: Tensor) -> Tensor:
        misses = whole.residuals(predict_mean(head, whole, beliefs[at], at), at)
        return misses.square().mean((1, 2)).nan_to_num(torch.inf) + 1e-30

    heads, judged, departure = [first], thin(earlier, MOST_JUDGED), _departure(original, weights)
    change = int(judged[_change_point(errors(now, judged).log())])
    for start in {0, change}:
        window = _between(signals, start, cut, whole.window)
        if sum(max(e.steps - whole.window - horizon, 0) for e in window) >= LEAST_ORIGINS * horizon:
            [fold] = Timeline(window, horizon, CPU, window=whole.window).folds(1)
            moving = fold.observations.var(0).mean().sqrt() > LEAST_MOTION
            if moving and len(fold.validation) and len(fold.origins()) > 5 * horizon:
                filtered = Filtered(weights, all_beliefs(weights, fold))
                tuned = tune_ensemble(first, filtered, fold, Rng(0, CPU))
                wrong = errors(first, judged[judged >= start]).median()
                heads += [tuned] * bool(departure(first, tuned) < BOLDEST * wrong)
    usual, found = errors(now, checks), [errors(head, checks) for head in heads]
    ratios = [
        max(float(ours.mean() / usual.mean()), float((ours / usual).log().mean().exp()))
        for ours in found
    ]
    return tree.apply(to_numpy, heads[ratios.index(min(ratios))]) if min(ratios) < BETTER else None


def _departure(model: Model, weights: Any) -> Callable[[Any, Any], Tensor]:
    """How far two heads are apart on motion that the model imagines under random commands.

    Recent data may hold only some of the robot's motions, and says nothing of the others.
    """
    (low, high), units = model.action_range, model.weights.units
    explorer, actions = Explorer(Limits.within(low, high)), [units.action_mean]
    while len(actions) < IMAGINED:
        actions.append(explorer.act(actions[-1]))
    plan = (np.array(actions) + units.action_mean) / 2
    imagined = to_signals(units, Episode(model.filter().predict(plan).mean, plan))
    timeline = Timeline([imagined], model.horizon, CPU, window=model.window)
    at = timeline.origins()
    beliefs = all_beliefs(weights, timeline)[at]

    def departure(one: Any, other: Any) -> Tensor:
        gap = predict_mean(one, timeline, beliefs, at) - predict_mean(other, timeline, beliefs, at)
        return gap.square().mean(1).median()

    return departure


def _change_point(values: Tensor) -> int:
    """Where two levels fit best."""
    before = torch.arange(1, len(values))
    sums = (values - values.mean()).cumsum(0)[:-1]
    return int((sums**2 / (before * (len(values) - before))).argmax()) + 1


def _between(episodes: list[Episode], start: int, stop: int, window: int) -> list[Episode]:
    """By the rows of their timeline."""
    found, offset = [], 0
    for episode in episodes:
        offset += window
        found.append(episode.cut(max(start - offset, 0), max(stop - offset, 0)))
        offset += episode.steps
    return [episode for episode in found if episode.steps]
