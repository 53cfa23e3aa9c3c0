"""Fits the reactive policy to recorded commands."""

from collections.abc import Sequence

import numpy as np
import torch

from psm_ros.control.rpsp.network import Network, feed_forward, standardised, to_unit
from psm_ros.control.rpsp.training import start
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core import tree
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.numerics.threads import one_thread
from psm_ros.training.parameters import Plain
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import Progress

STEPS, BATCH, RATE, CHECK_EVERY = 6000, 256, 2e-3, 100
BLOCK, FOLDS = 50, 7  # every seventh block of steps is for validation


def clone(
    episodes: list[Episode], unbounded: Sequence[int], seed: int, progress: Progress
) -> Network:
    actions = np.concatenate([episode.actions for episode in episodes])
    if not np.ptp(actions, axis=0).any():
        raise InputError("no command ever changes, so there is nothing to clone")
    rng, bounds = Rng(seed, torch.device("cpu")), (actions.min(0), actions.max(0))
    with one_thread():
        network = start.first_network(episodes, bounds, unbounded, PolicySettings(), rng)
        features, wanted, worst = choices(network, episodes)
        network = start.with_scales(network, features.mean(0), features.var(0))
        tensors = tree.apply(torch.from_numpy, network)
        x, y = standardised(tensors, torch.tensor(features).float()), torch.tensor(wanted).float()
        blocks = torch.arange(len(x)) // min(BLOCK, len(x) // FOLDS)
        training, checks = ((blocks % FOLDS == FOLDS // 2) == flag for flag in (False, True))
        actor, rows = Plain(tensors.actor, tensors.actor._fields), training.nonzero()[:, 0]
        adam = torch.optim.Adam([actor.move], RATE, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, STEPS)
        best = np.inf, torch.ones(y.shape[1]), actor.move.detach().clone()
        for step in range(1, STEPS + 1):
            batch = rng.choice(rows, BATCH)
            adam.zero_grad()
            (feed_forward(actor.at(actor.move), x[batch]) - y[batch]).square().mean().backward()
            adam.step()
            schedule.step()
            if step % CHECK_EVERY == 0:
                move = actor.move.detach().clone()
                errors = (feed_forward(actor.at(move), x[checks]) - y[checks]).square().mean(0)
                best = min(best, (float(errors.mean()), errors, move), key=lambda found: found[0])
                progress("Cloning", step / STEPS)
    changes = np.concatenate([np.diff(episode.actions, axis=0) for episode in episodes])
    return start.as_arrays(
        network._replace(
            actor=actor.at(best[2]),
            log_std=best[1].sqrt().clamp(0.1, 0.5).log(),  # for exploring, should it be improved
            fastest=np.abs(changes).max(0),
            worst=np.array([worst]),
        )
    )


def choices(network: Network, episodes: list[Episode]) -> tuple[Floats, Floats, float]:
    """The features after each step, the action that came next, and the predictor's worst error."""
    features, worst = start.features_of(network, episodes)
    wanted = np.concatenate([to_unit(network, episode.actions[1:]) for episode in episodes])
    return np.concatenate([rows[:-1] for rows in features]), wanted, worst


def cloning_error(network: Network, episodes: list[Episode], skipped: int) -> Floats:
    """Each command's squared error over its variance, after `skipped` steps of each episode."""
    features, wanted, _ = choices(network, episodes)
    scored = np.concatenate([np.arange(1, episode.steps) >= skipped for episode in episodes])
    tensors = tree.apply(torch.from_numpy, network)
    made = feed_forward(
        tensors.actor, standardised(tensors, torch.tensor(features).float())
    ).numpy()
    return np.square(made.clip(-1, 1) - wanted)[scored].mean(0) / (wanted.var(0) + 1e-12)
