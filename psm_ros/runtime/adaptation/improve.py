"""Fine-tunes a running model on its last minutes of data, if that predicts better.

Every candidate starts from the user's model, so errors cannot pile up from round to round. Old
data is forgotten as it leaves the window, and at once if the robot has changed since.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.explorer import Explorer
from psm_ros.control.limits import Limits
from psm_ros.core import tree
from psm_ros.core.episode import Episode
from psm_ros.models.filters.rff_psr.refine import refine_filter
from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.models.heads.blend.step import Blend
from psm_ros.models.heads.blend.tuning import tune_blend
from psm_ros.models.model import Model
from psm_ros.numerics.threads import one_thread
from psm_ros.numerics.units import to_signals
from psm_ros.training.cleaning import clean_signals
from psm_ros.training.random_features import Rng
from psm_ros.training.result import predict_mean
from psm_ros.training.scan import all_beliefs
from psm_ros.training.timeline import Timeline, subsample, to_numpy

MOST_ERROR_RATIO = 0.9  # to the running model's error, both in the mean and in the geometric mean
LEAST_ORIGINS = 20  # horizons of them, to tune on
MOST_SCORED = 3000  # origins
LEAST_MOTION = 0.1  # of that in training; a robot at rest teaches nothing
SIMULATED_STEPS = 600
MOST_DRIFT = 30.0  # times the error that has been seen, by which other predictions may change
FILTER_STEPS = 100  # of refinement in each round, which goes on from the running filter
CPU = torch.device("cpu")


class Parts(NamedTuple):
    """What adaptation changes."""

    filter: ExtendedKalman
    head: Blend

    @classmethod
    def of(cls, model: Model) -> "Parts":
        parts: Any = model.weights.filter, model.weights.head
        return tree.apply(torch.tensor, cls(*parts))

    def predict(self, timeline: Timeline, origins: Tensor) -> Tensor:
        beliefs = all_beliefs(self.filter, timeline, origins)
        return predict_mean(self.head, timeline, beliefs[origins], origins)

    def tuned(self, fold: Timeline) -> "Parts":
        weights = refine_filter(self.filter, fold, FILTER_STEPS, Rng(0, CPU), lambda _: None)
        head = self.head._replace(transition=weights.transition)
        return Parts(weights, tune_blend(head, fold, all_beliefs(weights, fold)))


def adapted_model(
    original: Model, running: Model, recent: list[Episode], held_out: int
) -> Model | None:
    """A model that predicts the newest `held_out` steps better, without having seen them."""
    model = running
    with one_thread(), suppress(torch.linalg.LinAlgError):  # wild data costs only this round
        if better := _better_parts(original, running, recent, held_out):
            weights = running.weights._replace(filter=better.filter, head=better.head)
            model = replace(running, weights=weights, scores=None)
    if original.blind and running.blind:
        balance = running.blind[1]
        plain = [e._replace(observations=e.observations[:, balance.columns]) for e in recent]
        if blind := adapted_model(original.blind[0], running.blind[0], plain, held_out):
            model = replace(model, blind=(blind, balance))
    return None if model is running else model


def _better_parts(
    original: Model, running: Model, recent: list[Episode], held_out: int
) -> Parts | None:
    horizon = original.horizon
    signals = clean_signals(original.weights.units, recent)
    first = Parts.of(original)
    present = Parts.of(running)
    whole = Timeline(signals, horizon, CPU, window=original.window)
    origins = whole.origins()
    cut = len(whole.position) - held_out
    newest = subsample(origins[origins >= cut], MOST_SCORED)
    earlier = origins[origins <= cut - horizon]
    if 2 * len(newest) < min(held_out, MOST_SCORED) or len(earlier) < LEAST_ORIGINS * horizon:
        return None

    def errors(parts: Parts, at: Tensor) -> Tensor:
        residuals = whole.residuals(parts.predict(whole, at), at)
        return residuals.square().mean((1, 2)).nan_to_num(torch.inf) + 1e-30

    # Recent data may hold only some of the robot's motions, so drift is measured on others.
    simulated = _simulate(original)
    probes = simulated.origins()
    reference = first.predict(simulated, probes)
    earlier = subsample(earlier, MOST_SCORED)
    change = int(earlier[_change_point(errors(present, earlier).log())])
    tried = [first]
    for start in {0, change}:
        window = _between(signals, start, cut, whole.window)
        if sum(max(e.steps - whole.window - horizon, 0) for e in window) < LEAST_ORIGINS * horizon:
            continue
        [fold] = Timeline(window, horizon, CPU, window=whole.window).folds(1)
        moving = fold.observations.var(0).mean().sqrt() > LEAST_MOTION
        if moving and len(fold.validation) and len(fold.origins()) > 5 * horizon:
            tuned = first._replace(filter=present.filter).tuned(fold)
            drift = reference - tuned.predict(simulated, probes)
            seen_error = errors(first, earlier[earlier >= start]).median()
            if drift.square().mean(1).median() < MOST_DRIFT * seen_error:
                tried.append(tuned)
    baseline = errors(present, newest)
    ratios = []
    for parts in tried:
        error = errors(parts, newest)
        typical = float((error / baseline).log().mean().exp())
        # The user's own model is safe to go back to, even if a few violent swings spoil its mean.
        overall = 0 if parts is first else float(error.mean() / baseline.mean())
        ratios.append(max(typical, overall))
    best = min(ratios)
    return tree.apply(to_numpy, tried[ratios.index(best)]) if best < MOST_ERROR_RATIO else None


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
