"""The first network: a filter from two-stage regression, under a random reactive policy."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from psm_ros.control.rpsp.network import Network, Perceptron, to_unit
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core import tree
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.models.engines.choice import make_engine
from psm_ros.models.filters.kalman import fit as kalman
from psm_ros.models.filters.kalman.step import Kalman
from psm_ros.models.filters.rff_psr_thesis.step import RffPsr
from psm_ros.models.filters.rff_psr_thesis.two_stage import LEARNED, Recipe, two_stage_regression
from psm_ros.numerics.regression import ridge
from psm_ros.numerics.units import fill_forward
from psm_ros.training.cleaning import centre
from psm_ros.training.random_features import Rng, randomised
from psm_ros.training.scan import all_beliefs
from psm_ros.training.settings import Settings
from psm_ros.training.stages import Stages
from psm_ros.training.timeline import Timeline, subsample, to_numpy

# Short windows, since a robot that is driven at random may fall within a few steps.
RECIPE = Recipe(2, 2, bandwidth=2.0, linear_features=True, fixed_norm=True, filter_ridge=0.3)
KALMAN_RIDGE = 1e-3  # keeps the gains small, so that a gradient step cannot wreck the filter
# Without it the filter may sum a reading's changes in place of reading it, and then drifts.
STATE_RIDGE = 0.1
LEAST_WINDOWS = 100
HIDDEN = 64
INITIAL_STD = 0.7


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
    low, high = bounds
    d_o = episodes[0].observations.shape[1]
    relative = np.isin(np.arange(d_o), unbounded)
    signals = [_unscaled_signals(episode.observations, relative) for episode in episodes]
    mean, gain, _ = centre(np.concatenate(signals), "observation")
    blank = Network(relative, mean, gain, *[None] * 6, low, high, high - low, np.ones(1))  # type: ignore[arg-type, call-arg]
    actions = [to_unit(blank, episode.actions) for episode in episodes]
    scaled = [Episode((s - mean) * gain, a) for s, a in zip(signals, actions, strict=True)]
    timeline = Timeline(scaled, 1, rng.device)
    weights = _first_filter(timeline, settings, rng)
    origins = subsample(timeline.origins(1, 1), 5000)
    signal, action, _ = timeline.future(origins, 1)
    beliefs = all_beliefs(weights, timeline, origins)[origins]
    inputs = weights.predictor_inputs(beliefs, action.float())
    width = len(weights.initial) + settings.recent * d_o
    network = blank._replace(
        filter=weights,
        predictor=ridge(inputs.double(), signal, 1e-5).float(),
        feature_mean=torch.zeros(width),
        feature_gain=torch.ones(width),
        actor=perceptron(width, len(low), 0.01, rng),
        log_std=torch.full((len(low),), float(np.log(INITIAL_STD))),
    )
    return tree.apply(to_numpy, network)


def _first_filter(timeline: Timeline, settings: PolicySettings, rng: Rng) -> RffPsr | Kalman:
    """A policy that reads no observations gets a Kalman filter, whose belief keeps them.

    Kernel Bayes' rule on so few dimensions blurs them by a third of their spread.
    """
    sizes = Settings(state_size=settings.state_size, random_features=64)
    weights: RffPsr | Kalman
    if settings.recent:
        weights = two_stage_regression(timeline, RECIPE, sizes, rng)
    else:
        stages = Stages(
            timeline, Settings(), rng, RECIPE.history, RECIPE.future, kalman.MOST_SAMPLES
        )
        weights, _ = kalman.identify(stages, KALMAN_RIDGE, STATE_RIDGE)
    return randomised(weights, learned_names(weights), rng) if settings.random_start else weights


def learned_names(weights: RffPsr | Kalman) -> tuple[str, ...]:
    return kalman.LEARNED if isinstance(weights, Kalman) else LEARNED


def _unscaled_signals(observations: Floats, relative: ArrayLike) -> Floats:
    readings = np.where(relative, np.diff(observations, axis=0, prepend=np.nan), observations)
    readings = fill_forward(readings, np.nan)
    return np.hstack([readings, np.diff(readings, axis=0, prepend=readings[:1])])


def perceptron(inputs: int, outputs: int, last_gain: float, rng: Rng) -> Perceptron:
    shapes = (inputs, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, outputs)
    layers = []
    for (rows, columns), gain in zip(shapes, (1, 1, last_gain), strict=True):
        weights = gain * rng.normal(rows, columns) / rows**0.5
        layers += [weights.float(), torch.zeros(columns, device=rng.device)]
    return Perceptron(*layers)


def features_of(network: Network, episodes: list[Episode]) -> tuple[list[Floats], float]:
    """The features after each step of each episode, and the predictor's worst smoothed error."""
    engine = make_engine(network)
    worst = 0.0
    features = [np.empty((episode.steps, len(network.feature_mean))) for episode in episodes]
    for episode, rows in zip(episodes, features, strict=True):
        engine.state = network.initial_state()
        for step, action in enumerate(to_unit(network, episode.actions)):
            engine.update(np.array(action), np.array(episode.observations[step]))
            rows[step] = engine.state.features
            worst = max(worst, engine.state.errors.mean())
    return features, worst


def with_scales(network: Network, mean: Floats, variance: Floats) -> Network:
    """Standardise the features. One that is constant so far may yet move, so its gain is finite."""
    gain = 1 / np.sqrt(variance + 1e-12 + 1e-10 * mean**2)
    return network._replace(feature_mean=mean.astype("f4"), feature_gain=gain.astype("f4"))
