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
        self._prior = prior
        self._count = count
        self._std = prior.sqrt()[:, None]
        values, self._vectors = torch.linalg.eigh(self._std * gram * self._std.mT)
        self._values = values.clamp(min=0)[:, None]
        self._moment = self._vectors.mT @ (self._std * moment)

        grid = torch.logspace(-13, 3, 65, dtype=gram.dtype, device=gram.device)
        explained = (1 / (self._values + grid)).mT @ self._moment.square()
        noise = (power - explained).clamp(min=1e-13 * power + 1e-30)
        cost = count * noise.log() + (self._values / grid).log1p().sum(0)[:, None]
        best = cost.argmin(0)
        self.penalty = grid[best]
        self._noise = noise.gather(0, best[None])[0]

    def weights(self, ridge_factor: float = 1.0) -> Tensor:
        """Of shape (features, targets), under `ridge_factor` times the penalties."""
        rotated = self._moment / (self._values + ridge_factor * self.penalty)
        return self._std * (self._vectors @ rotated)

    def update(self) -> tuple[Tensor, Tensor]:
        """Half a step of MacKay's update of the prior, and how much each feature is used."""
        determined = self._vectors.square() @ (self._values / (self._values + self.penalty))
        size = (self.weights() / self._std).square() * self._count * self.penalty / self._noise
        determined = determined.sum(1) + 1e-12
        size = size.sum(1) + 1e-12
        prior = self._prior * (size / determined).sqrt()
        return prior / prior.max(), torch.minimum(determined, size)
