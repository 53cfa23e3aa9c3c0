"""Ridge regression that learns how far to trust each feature (Tipping's relevance vectors)."""

import torch
from torch import Tensor


class RelevanceRidge:
    """Bayesian regression in which weight j has a prior variance proportional to `prior[j]`.

    It is given the means of zzᵀ, zyᵀ and y² over `count` centred samples. Each target gets the
    penalty that maximises its own evidence.
    """

    def __init__(
        self, gram: Tensor, moment: Tensor, power: Tensor, count: int, prior: Tensor
    ) -> None:
        self._prior, self._root, self._count = prior, prior.sqrt()[:, None], count
        values, self._vectors = torch.linalg.eigh(self._root * gram * self._root.mT)
        self._values = values.clamp(min=0)[:, None]
        self._moment = self._vectors.mT @ (self._root * moment)

        grid = torch.logspace(-13, 3, 65, dtype=gram.dtype, device=gram.device)
        explained = (1 / (self._values + grid)).mT @ self._moment.square()
        noise = (power - explained).clamp(min=1e-13 * power + 1e-30)
        cost = count * noise.log() + (self._values / grid).log1p().sum(0)[:, None]
        best = cost.argmin(0)
        self.penalty, self._noise = grid[best], noise.gather(0, best[None])[0]

    def weights(self, ridge_factor: float = 1.0) -> Tensor:
        """(features, targets), under `ridge_factor` times the penalties."""
        return self._root * (
            self._vectors @ (self._moment / (self._values + ridge_factor * self.penalty))
        )

    def update(self) -> tuple[Tensor, Tensor]:
        """Half a step of MacKay's update of the prior, and how much each feature is used."""
        determined = self._vectors.square() @ (self._values / (self._values + self.penalty))
        size = (self.weights() / self._root).square() * self._count * self.penalty / self._noise
        determined, size = determined.sum(1) + 1e-12, size.sum(1) + 1e-12
        prior = self._prior * (size / determined).sqrt()
        return prior / prior.max(), torch.minimum(determined, size)
