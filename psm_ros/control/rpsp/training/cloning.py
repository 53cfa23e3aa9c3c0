"""Behaviour cloning: fits the reactive policy to recorded commands."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from psm_ros.control.rpsp.network import Network, feed_forward, standardised, to_unit
from psm_ros.control.rpsp.training.initialisation import features_of, first_network, with_scales
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core import tree
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.numerics.threads import one_thread
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import WINDOW, Progress
from psm_ros.training.timeline import to_numpy

SORTS = 4
STEPS = 3000
MINIBATCH = 256
LEARNING_RATE = 2e-3
VALIDATE_EVERY = 100
BLOCK_STEPS = 50
FOLDS = 7  # every seventh block is for validation


def clones(
    episodes: list[Episode], unbounded: Sequence[int], seed: int, progress: Progress
) -> Iterator[Network]:
    """Each reads more than the one before: the reading, its change, one more, and the belief.

    The more it reads, the more it can tell of its own last command, and copy that.
    """
    actions = np.concatenate([episode.actions for episode in episodes])
    if not np.ptp(actions, axis=0).any():
        raise InputError("no command ever changes, so there is nothing to clone")
    rng = Rng(seed, torch.device("cpu"))
    bounds = actions.min(0), actions.max(0)
    with one_thread():
        network = first_network(episodes, bounds, unbounded, PolicySettings(), rng)
    features, targets, worst_error = _examples(network, episodes)
    changes = np.concatenate([np.diff(episode.actions, axis=0) for episode in episodes])
    network = with_scales(network, features.mean(0), features.var(0))
    network = network._replace(fastest=np.abs(changes).max(0), worst=np.array([worst_error]))
    # The belief comes first among the features, and last here.
    size, readings = len(network.filter.initial), network.widths[0]
    rank = np.append(np.full(size, SORTS - 1), np.arange(features.shape[1] - size) // readings)
    for sort in range(SORTS):
        blinkered = network._replace(feature_gain=network.feature_gain * (rank <= sort))
        yield _fitted(blinkered, features, targets, rng)
        progress("Cloning", (sort + 1) / SORTS)


@one_thread()
def _fitted(network: Network, features: Floats, targets: Floats, rng: Rng) -> Network:
    network = tree.apply(torch.from_numpy, network)
    x = standardised(network, torch.tensor(features).float())
    y = torch.tensor(targets).float()
    blocks = torch.arange(len(x)) // min(BLOCK_STEPS, len(x) // FOLDS)
    validation = blocks % FOLDS == FOLDS // 2
    training_rows = (~validation).nonzero()[:, 0]
    actor = Parameterisation(network.actor, network.actor._fields)
    adam = torch.optim.Adam([actor.move], LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, STEPS)
    best_errors = torch.full((y.shape[1],), torch.inf)
    for step in range(1, STEPS + 1):
        rows = rng.choice(training_rows, MINIBATCH)
        adam.zero_grad()
        (feed_forward(actor.at(actor.move), x[rows]) - y[rows]).square().mean().backward()
        adam.step()
        schedule.step()
        if step % VALIDATE_EVERY == 0:
            candidate = actor.at(actor.move.detach())
            errors = (feed_forward(candidate, x[validation]) - y[validation]).square().mean(0)
            if errors.mean() < best_errors.mean():
                best_errors = errors
                network = network._replace(actor=candidate)
    log_std = best_errors.sqrt().clamp(0.1, 0.5).log()  # for exploring, should it be improved
    return tree.apply(to_numpy, network._replace(log_std=log_std))


def _examples(network: Network, episodes: list[Episode]) -> tuple[Floats, Floats, float]:
    """The features after each step, the action that came next, and the predictor's worst error."""
    features, worst_error = features_of(network, episodes)
    targets = np.concatenate([to_unit(network, episode.actions[1:]) for episode in episodes])
    return np.concatenate([rows[:-1] for rows in features]), targets, worst_error


def cloning_error(network: Network, episodes: list[Episode]) -> Floats:
    """Each command's squared error over its variance, once the filter has seen a window."""
    features, targets, _ = _examples(network, episodes)
    scored = np.concatenate([np.arange(1, episode.steps) >= WINDOW for episode in episodes])
    network = tree.apply(torch.from_numpy, network)
    inputs = standardised(network, torch.tensor(features).float())
    actions = feed_forward(network.actor, inputs).numpy().clip(-1, 1)
    return np.square(actions - targets)[scored].mean(0) / (targets.var(0) + 1e-12)
