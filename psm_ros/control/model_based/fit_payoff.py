"""Fits a payoff to the rewards and the terminations that were seen."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit

from psm_ros.control.model_based.payoff import Payoff, hazard_terms
from psm_ros.control.rpsp.training.initialisation import perceptron
from psm_ros.core import tree
from psm_ros.core.episode import Episode, Floats
from psm_ros.numerics.threads import one_thread
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import to_numpy

STEPS = 2000
MINIBATCH = 128
LEARNING_RATE = 0.01
SPARSITY = 2e-4  # on each feature's weights together, as a reward reads few of them
BOWL = 0.3  # the prior weight of a square in the hazard: episodes end where a reading is extreme
PRECISION = 2.0  # of that prior
NEWTON_STEPS = 30


@one_thread()
def fit_payoff(episodes: Sequence[Episode], seed: int) -> Payoff:
    """The episodes' targets are the reward, and 1 at a termination."""
    tables = [
        np.hstack([e.observations[1:], np.diff(e.observations, axis=0), e.actions[1:]])
        for e in episodes
    ]
    rows = np.concatenate(tables)
    rewards, ended = np.concatenate([np.asarray(e.targets)[1:] for e in episodes]).T
    known = np.isfinite(rows).all(1) & np.isfinite(rewards)
    mean = rows[known].mean(0)
    gain = 1 / (rows[known].std(0) + 1e-9)
    features = (rows[known] - mean) * gain
    start = (np.nanmean([table[0] for table in tables], 0) - mean) * gain
    seen = np.array([rewards[known].min(), rewards[known].max()])
    rng = Rng(seed, torch.device("cpu"))
    hazard = _fit_hazard(features, ended[known]) if ended[known].any() else np.zeros(0)
    blank = perceptron(len(mean), 1, 0.1, rng), torch.zeros(len(mean), 1)
    payoff = Payoff(mean, gain, *blank, seen, hazard, start)  # type: ignore[arg-type]
    scaled = (2 * rewards[known] - seen.sum()) / (np.ptp(seen) + 1e-300)
    _fit_reward(payoff, torch.tensor(features).float(), torch.tensor(scaled).float(), rng)
    return tree.apply(to_numpy, payoff)


def _fit_reward(payoff: Payoff, x: torch.Tensor, y: torch.Tensor, rng: Rng) -> None:
    """In place. The loss is the absolute error, so very bad steps do not blur good ones."""
    weights: list[torch.Tensor] = [*payoff.network, payoff.squares]  # type: ignore[list-item]
    adam = torch.optim.Adam([one.requires_grad_() for one in weights], LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, STEPS)
    for rows in (rng.uniform(STEPS, MINIBATCH) * len(x)).long():
        adam.zero_grad()
        penalty = weights[0].norm(dim=1).sum() + weights[-1].abs().sum()
        ((payoff.reward(x[rows]) - y[rows]).abs().mean() + SPARSITY * penalty).backward()
        adam.step()
        schedule.step()


def _fit_hazard(features: Floats, ended: Floats) -> Floats:
    """Logistic regression by Newton's method, with each step cut to length 1."""
    x = hazard_terms(features)
    count = features.shape[1]
    prior = np.repeat([0, BOWL, 0], [count, count, 1])
    precision = np.repeat([PRECISION, 1e-3], [2 * count, 1])
    weights = np.zeros(len(prior))
    for _ in range(NEWTON_STEPS):
        chance = expit(x @ weights)
        gradient = x.T @ (chance - ended) + precision * (weights - prior)
        step = np.linalg.solve((x.T * chance * (1 - chance)) @ x + np.diag(precision), gradient)
        weights -= step / max(1, abs(step).max())
    weights[count:-1] = weights[count:-1].clip(0)
    return weights
