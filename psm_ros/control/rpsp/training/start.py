"""The first network: a filter from two-stage regression, under a random reactive policy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from psm_ros.control.rpsp.network import Network, Perceptron, to_unit
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core import tree
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.models.engines.choice import make_engine
from psm_ros.models.filters.rff_psr.two_stage import Recipe, two_stage_regression
from psm_ros.numerics.features import embed
from psm_ros.numerics.ops import outer
from psm_ros.numerics.regression import ridge
from psm_ros.numerics.units import fill_forward
from psm_ros.training.cleaning import centre
from psm_ros.training.random_features import Rng
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Settings
from psm_ros.training.timeline import Timeline, thin, to_numpy

# Short windows, since a robot that is driven at random may fall within a few steps.
RECIPE = Recipe(2, 2, bandwidth=2.0, linear_features=True, fixed_norm=True, filter_ridge=0.3)
LEAST_WINDOWS = 100
HIDDEN = 64
FIRST_STD = 0.7


def windows_in(episodes: list[Episode]) -> int:
    return sum(max(e.steps - RECIPE.history - RECIPE.future, 0) for e in episodes)


def first_network(
    episodes: list[Episode],
    bounds: tuple[Floats, Floats],
    unbounded: Sequence[int],
    settings: PolicySettings,
    rng: Rng,
) -> Network:
    if windows_in(episodes) < LEAST_WINDOWS:
        raise InputError(
            f"too little data: a policy needs {LEAST_WINDOWS} steps in runs of five or more"
        )
    (low, high), d_o = bounds, episodes[0].observations.shape[1]
    relative = np.isin(np.arange(d_o), unbounded)
    signals = [_unscaled_signals(episode.observations, relative) for episode in episodes]
    mean, gain, _ = centre(np.concatenate(signals), "observation")
    blank = Network(relative, mean, gain, *[None] * 6, low, high, high - low, np.ones(1))  # type: ignore[arg-type, call-arg]
    timeline = Timeline(
        [
            Episode((s - mean) * gain, to_unit(blank, e.actions))
            for s, e in zip(signals, episodes, strict=True)
        ],
        1,
        rng.device,
    )
    start: Literal["random", "two-stage"] = "random" if settings.random_start else "two-stage"
    sizes = Settings(state_size=settings.state_size, random_features=64, start=start)
    weights = two_stage_regression(timeline, RECIPE, sizes, rng)
    at = thin(timeline.origins(1, 1), 5000)
    signal, action, _ = timeline.future(at, 1)
    inputs = outer(
        all_beliefs(weights, timeline, at)[at], embed(weights.action_features, action.float())
    )
    width = len(weights.initial) + settings.recent * d_o
    network = blank._replace(
        filter=weights,
        predictor=ridge(inputs.double(), signal, 1e-5).float(),
        feature_mean=torch.zeros(width),
        feature_gain=torch.ones(width),
        actor=perceptron(width, len(low), 0.01, rng),
        log_std=torch.full((len(low),), float(np.log(FIRST_STD))),
    )
    return as_arrays(network)


def _unscaled_signals(observations: Floats, relative: ArrayLike) -> Floats:
    readings = np.where(relative, np.diff(observations, axis=0, prepend=np.nan), observations)
    readings = fill_forward(readings, np.nan)
    return np.hstack([readings, np.diff(readings, axis=0, prepend=readings[:1])])


def perceptron(inputs: int, outputs: int, last_gain: float, rng: Rng) -> Perceptron:
    parts: list[Tensor] = []
    for (rows, columns), gain in zip(
        pairwise((inputs, HIDDEN, HIDDEN, outputs)), (1, 1, last_gain), strict=True
    ):
        parts += [
            (gain * rng.normal(rows, columns) / rows**0.5).float(),
            torch.zeros(columns, device=rng.device),
        ]
    return Perceptron(*parts)


def as_arrays(network: Network) -> Network:
    return tree.apply(to_numpy, network)


def features_of(network: Network, episodes: list[Episode]) -> tuple[list[Floats], float]:
    """Those after each step of each episode, and the predictor's worst smoothed error."""
    engine = make_engine(network)
    worst = 0.0
    found = [np.empty((episode.steps, len(network.feature_mean))) for episode in episodes]
    for episode, rows in zip(episodes, found, strict=True):
        engine.state = network.initial_state()
        for step, action in enumerate(to_unit(network, episode.actions)):
            engine.update(np.array(action), np.array(episode.observations[step]))
            rows[step] = engine.state.features
            worst = max(worst, engine.state.errors.mean())
    return found, worst


def with_scales(network: Network, mean: Floats, variance: Floats) -> Network:
    """A feature that has not moved yet may do so later, so its gain is large but finite."""
    gain = 1 / np.sqrt(variance + 1e-12 + 1e-10 * mean**2)
    return network._replace(feature_mean=mean.astype("f4"), feature_gain=gain.astype("f4"))
