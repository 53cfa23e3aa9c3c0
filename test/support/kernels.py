"""Random features in place of the Gram form's exact kernel."""

from typing import NamedTuple

import torch

from psm_ros.core.episode import Episode
from psm_ros.models.filters.hse_psr import fit as hse_psr
from psm_ros.training.cleaning import standardise
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import Settings
from psm_ros.training.stages import Stages
from psm_ros.training.timeline import Timeline


class RandomKernel(NamedTuple):
    centres: torch.Tensor
    gain: torch.Tensor
    frequencies: torch.Tensor

    @classmethod
    def maker(cls, count, seed):
        rng = Rng(seed, torch.device("cpu"))
        return lambda x: cls(*hse_psr.gaussian(x), rng.normal(x.shape[1], count // 2))

    def features(self, scaled):
        angles = scaled @ self.frequencies
        return torch.cat([angles.cos(), angles.sin()], -1) / angles.shape[-1] ** 0.5

    def at(self, x):
        return self.features(x * self.gain) @ self.features(self.centres).mT


def gram_stages(episodes, samples):
    signals = standardise([Episode(*pair) for pair in episodes], ())[1]
    [fold] = Timeline(signals, 10, torch.device("cpu")).folds(1)
    return Stages(fold, Settings(), Rng(0, fold.device), hse_psr.HISTORY, hse_psr.FUTURE, samples)
