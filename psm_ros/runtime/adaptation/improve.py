"""Fine-tunes a running model's head on its last minutes of data, if that predicts better.

Every candidate starts from the user's model, so errors cannot pile up from round to round. Old
data is forgotten as it leaves the window, and at once if the robot has changed since.
"""

from contextlib import suppress
from dataclasses import replace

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
from psm_ros.models.protocols import Head
from psm_ros.numerics.threads import one_thread
from psm_ros.numerics.units import to_signals
from psm_ros.training.cleaning import clean_signals
from psm_ros.training.random_features import Rng
from psm_ros.training.result import predict_mean
from psm_ros.training.scan import Filtered, all_beliefs
from psm_ros.training.timeline import Timeline, subsample, to_numpy

MOST_ERROR_RATIO = 0.9  # to the running model's error, both in the mean and in the geometric mean
LEAST_ORIGINS = 20  # horizons of them, to tune on
MOST_SCORED = 3000  # origins
LEAST_MOTION = 0.1  # of that in training; a robot at rest teaches nothing
SIMULATED_STEPS = 600
MOST_DRIFT = 30.0  # times the error that has been seen, by which other predictions may change
CPU = torch.device("cpu")


def adapted_model(
    original: Model, running: Model, recent: list[Episode], held_out: int
) -> Model | None:
    """A model that predicts the newest `held_out` steps better, without having seen them."""
    model = running
    with one_thread(), suppress(torch.linalg.LinAlgError):  # wild data costs only this round
        if head := _better_head(original, running, recent, held_out):
            model = replace(running, weights=running.weights._replace(head=head))
    if original.blind and running.blind:
        balance = running.blind[1]
        plain = [e._replace(observations=e.observations[:, balance.columns]) for e in recent]
        if blind := adapted_model(original.blind[0], running.blind[0], plain, held_out):
            model = replace(model, blind=(blind, balance))
    return None if model is running else model


def _better_head(
    original: Model, running: Model, recent: list[Episode], held_out: int
) -> Head | None:
    horizon = original.horizon
    signals = clean_signals(original.weights.units, recent)
    weights = tree.apply(torch.tensor, original.weights.filter)
    original_head = tree.apply(torch.tensor, original.weights.head)
    running_head = tree.apply(torch.tensor, running.weights.head)
    assert isinstance(original_head, Ensemble), "only the default kind adapts"
    whole = Timeline(signals, horizon, CPU, window=original.window)
    beliefs = all_beliefs(weights, whole)
    origins = whole.origins()
    cut = len(whole.position) - held_out
    newest = subsample(origins[origins >= cut], MOST_SCORED)
    earlier = origins[origins <= cut - horizon]
    if 2 * len(newest) < min(held_out, MOST_SCORED) or len(earlier) < LEAST_ORIGINS * horizon:
        return None

    def errors(head: Head, at: Tensor) -> Tensor:
        residuals = whole.residuals(predict_mean(head, whole, beliefs[at], at), at)
        return residuals.square().mean((1, 2)).nan_to_num(torch.inf) + 1e-30

    # Recent data may hold only some of the robot's motions, so drift is measured on others.
    simulated = _simulate(original)
    probes = simulated.origins()
    probe_beliefs = all_beliefs(weights, simulated)[probes]
    reference = predict_mean(original_head, simulated, probe_beliefs, probes)
    earlier = subsample(earlier, MOST_SCORED)
    change = int(earlier[_change_point(errors(running_head, earlier).log())])
    heads = [original_head]
    for start in {0, change}:
        window = _between(signals, start, cut, whole.window)
        if sum(max(e.steps - whole.window - horizon, 0) for e in window) < LEAST_ORIGINS * horizon:
            continue
        [fold] = Timeline(window, horizon, CPU, window=whole.window).folds(1)
        moving = fold.observations.var(0).mean().sqrt() > LEAST_MOTION
        if moving and len(fold.validation) and len(fold.origins()) > 5 * horizon:
            filtered = Filtered(weights, all_beliefs(weights, fold))
            tuned = tune_ensemble(original_head, filtered, fold, Rng(0, CPU))
            drift = reference - predict_mean(tuned, simulated, probe_beliefs, probes)
            seen_error = errors(original_head, earlier[earlier >= start]).median()
            if drift.square().mean(1).median() < MOST_DRIFT * seen_error:
                heads.append(tuned)
    baseline = errors(running_head, newest)
    ratios = [
        max(float(error.mean() / baseline.mean()), float((error / baseline).log().mean().exp()))
        for error in (errors(head, newest) for head in heads)
    ]
    best = min(ratios)
    return tree.apply(to_numpy, heads[ratios.index(best)]) if best < MOST_ERROR_RATIO else None


def _simulate(model: Model) -> Timeline:
    """The motion that the model predicts under random commands."""
    units = model.weights.units
    explorer = Explorer(Limits.within(*model.action_range))
    actions = [units.action_mean]
    while len(actions) < SIMULATED_STEPS:
        actions.append(explorer.act(actions[-1]))
    plan = (np.array(actions) + units.action_mean) / 2
    signals = to_signals(units, Episode(model.filter().predict(plan).mean, plan))
    return Timeline([signals], model.horizon, CPU, window=model.window)


def _change_point(values: Tensor) -> int:
    """The index that best splits the values into two runs of constant mean."""
    before = torch.arange(1, len(values))
    sums = (values - values.mean()).cumsum(0)[:-1]
    return int((sums**2 / (before * (len(values) - before))).argmax()) + 1


def _between(episodes: list[Episode], start: int, stop: int, window: int) -> list[Episode]:
    """The parts of the episodes that lie between two rows of their timeline."""
    parts = []
    offset = 0
    for episode in episodes:
        offset += window
        parts.append(episode.cut(max(start - offset, 0), max(stop - offset, 0)))
        offset += episode.steps
    return [part for part in parts if part.steps]
