"""Random features in place of the Gram form's exact kernel."""

from typing import NamedTuple

import torch

from psm_ros.core.episode import Episode
from psm_ros.learning.kinds import hse_psr
from psm_ros.learning.random_features import Draws
from psm_ros.learning.settings import Settings
from psm_ros.learning.stages import Stages
from psm_ros.learning.timeline import Timeline
from psm_ros.learning.units import standardise


class RandomKernel(NamedTuple):
    centres: torch.Tensor
    gain: torch.Tensor
    frequencies: torch.Tensor

    @classmethod
    def maker(cls, count, seed):
        draws = Draws(seed, torch.device("cpu"))
        return lambda x: cls(*hse_psr.gaussian(x), draws.normal(x.shape[1], count // 2))

    def features(self, scaled):
        angles = scaled @ self.frequencies
        return torch.cat([angles.cos(), angles.sin()], -1) / angles.shape[-1] ** 0.5

    def at(self, x):
        return self.features(x * self.gain) @ self.features(self.centres).mT


def gram_stages(episodes, samples):
    signals = standardise([Episode(*pair) for pair in episodes], ())[1]
    [fold] = Timeline(signals, 10, torch.device("cpu")).folds(1)
    return Stages(fold, Settings(), Draws(0, fold.device), hse_psr.HISTORY, hse_psr.FUTURE, samples)
