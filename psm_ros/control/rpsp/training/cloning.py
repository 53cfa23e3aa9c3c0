"""Behaviour cloning: fits the reactive policy to recorded commands."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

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

# How many it reads of the reading, its change, the change before and the belief; and over how many
# coming steps it imitates the mean command. Whatever tells it its own last command invites it to
# copy that, but a copy is no guess at later ones. The earlier sorts are the safer bets.
SORTS = ((2, 1), (1, 8), (1, 1), (2, 8), (3, 1), (4, 1))
MIXING = 0.5  # the greatest share of the second example, in the half of a batch that is blended
STEPS = 3000
MINIBATCH = 256
LEARNING_RATE = 2e-3
VALIDATE_EVERY = 100
BLOCK_STEPS = 50
FOLDS = 7  # every seventh block is for validation


def clones(
    episodes: list[Episode], unbounded: Sequence[int], seed: int, progress: Progress
) -> Iterator[Network]:
    """One for each of `SORTS`."""
    actions = np.concatenate([episode.actions for episode in episodes])
    if not np.ptp(actions, axis=0).any():
        raise InputError("no command ever changes, so there is nothing to clone")
    rng = Rng(seed, torch.device("cpu"))
    bounds = actions.min(0), actions.max(0)
    with one_thread():
        network = first_network(episodes, bounds, unbounded, PolicySettings(), rng)
    features, worst_error = _examples(network, episodes)
    changes = np.concatenate([np.diff(episode.actions, axis=0) for episode in episodes])
    network = with_scales(network, features.mean(0), features.var(0))
    network = network._replace(fastest=np.abs(changes).max(0), worst=np.array([worst_error]))
    # The belief comes first among the features, and last here.
    size, readings = len(network.filter.initial), network.widths[0]
    rank = np.append(np.full(size, 3), np.arange(features.shape[1] - size) // readings)
    for index, (reads, ahead) in enumerate(SORTS):
        blinkered = network._replace(feature_gain=network.feature_gain * (rank < reads))
        yield _fitted(blinkered, features, _coming(network, episodes, ahead), rng)
        progress("Cloning", (index + 1) / len(SORTS))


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
        # Blends of two examples (mixup) say what to do between the few ways that were shown.
        share = (MIXING * rng.uniform(MINIBATCH, 1)).float() * (rng.uniform(MINIBATCH, 1) < 0.5)
        inputs, wanted = (one[rows].lerp(one[rows.roll(1)], share) for one in (x, y))
        (feed_forward(actor.at(actor.move), inputs) - wanted).square().mean().backward()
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


def _examples(network: Network, episodes: list[Episode]) -> tuple[Floats, float]:
    """The features after each step but the last, and the predictor's worst error."""
    features, worst_error = features_of(network, episodes)
    return np.concatenate([rows[:-1] for rows in features]), worst_error


def _coming(network: Network, episodes: list[Episode], steps: int) -> Floats:
    """The mean of the actions that follow each example."""
    tables = (np.pad(e.actions[1:], ((0, steps - 1), (0, 0)), "edge") for e in episodes)
    means = [sliding_window_view(table, steps, 0).mean(-1) for table in tables]
    return to_unit(network, np.concatenate(means))


def cloning_error(network: Network, episodes: list[Episode]) -> Floats:
    """Each command's squared error over its variance, once the filter has seen a window."""
    features, _ = _examples(network, episodes)
    targets = _coming(network, episodes, 1)
    scored = np.concatenate([np.arange(1, episode.steps) >= WINDOW for episode in episodes])
    network = tree.apply(torch.from_numpy, network)
    inputs = standardised(network, torch.tensor(features).float())
    actions = feed_forward(network.actor, inputs).numpy().clip(-1, 1)
    return np.square(actions - targets)[scored].mean(0) / (targets.var(0) + 1e-12)
