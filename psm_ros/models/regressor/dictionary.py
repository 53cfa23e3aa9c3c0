"""The nonlinear features of the one-step map: drawn at random, then bred by how much they are used.

A robot's nonlinearities mostly involve few variables at a time, which a Gaussian kernel on all of
them can only learn from far more data. So each feature reads a few inputs, at a scale of its own.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.training.random_features import Rng

MOST_READ = 8  # inputs, by one feature
FREQUENCY = 0.3  # typical, in radians for a standard deviation of the input
STEEPNESS = 3.0  # of the steps, against the waves
MUTATION = 0.3
DROP = 0.3  # the chance that a variant stops reading an input


class Dictionary(NamedTuple):
    """On standardised inputs. The first half are waves (cos), the second steps (tanh)."""

    frequencies: Tensor  # (inputs, D)
    phases: Tensor


def draw(samples: Tensor, interest: Tensor, count: int, rng: Rng) -> Dictionary:
    """Inputs are picked in proportion to `interest` squared. Each step lies near some sample."""
    half, interest = count // 2, interest[:, None]
    rank = (rng.uniform(len(interest), count) / interest**2).argsort(0).argsort(0)
    chosen = rank < (MOST_READ ** rng.uniform(count)).round()
    directions = rng.normal(len(interest), count) * chosen * interest.sqrt()
    frequencies = directions / directions.norm(dim=0) * FREQUENCY * (0.8 * rng.normal(count)).exp()
    frequencies[:, half:] *= STEEPNESS
    centres = (rng.choice(samples, half) * frequencies[:, half:].mT).sum(1)
    phases = torch.cat([math.tau * rng.uniform(half), 0.5 * rng.normal(half) - centres])
    return Dictionary(frequencies, phases)


def breed(
    old: Dictionary, use: Tensor, prior: Tensor, samples: Tensor, interest: Tensor, rng: Rng
) -> tuple[Dictionary, Tensor]:
    """Keep the more used half of each sort. Fill up with their variants and with fresh draws.

    Returns the prior variances of the new dictionary too.
    """
    count = len(use)
    read = (old.frequencies.square() / old.frequencies.square().sum(0)) @ use
    fresh = draw(samples, (read / read.max() + 0.02 * interest**2).sqrt(), count, rng)
    (frequencies, phases), prior = fresh, prior.clone()
    for start in (0, count // 2):
        order = start + use[start : start + count // 2].argsort(descending=True, stable=True)
        kept, replaced = order.chunk(2)
        frequencies[:, kept], phases[kept] = old.frequencies[:, kept], old.phases[kept]
        prior[replaced] = prior[kept].median()

        children, odds = replaced[::2], use[kept].cumsum(0)
        parents = kept[torch.searchsorted(odds, rng.uniform(len(children)) * odds[-1])]
        inherited = old.frequencies[:, parents]
        # Losing a minor input leads towards the simplest law that fits, which extrapolates best.
        stays = (rng.uniform(*inherited.shape) > DROP) | (
            inherited.abs() == inherited.abs().amax(0)
        )
        growth = (2 * MUTATION * rng.normal(len(children))).exp()
        frequencies[:, children] = (
            inherited * stays * growth * (MUTATION * rng.normal(*inherited.shape)).exp()
        )
        phases[children] = old.phases[parents] * growth + 2 * MUTATION * rng.normal(len(children))
    return Dictionary(frequencies, phases), prior
