"""SOAP (Vyas et al. 2024): Adam along the principal axes of each matrix's gradients.

A filter's parameters are few and strongly coupled, and there it needs far fewer steps than Adam.
"""

import torch
from torch import Tensor

MOMENTUM = 0.1  # the rates of the running means of the gradient,
SQUARES = 0.05  # and of its squares
REFRESH = 10  # steps between two choices of the axes
LARGEST_STEP = 3.0  # along an axis, in learning rates
LARGEST_GRADIENT = 1.5  # times the recent norm


class Soap:
    def __init__(self, matrices: list[Tensor]) -> None:
        self._matrices = matrices
        self._moments = [_Moments(matrix) for matrix in matrices]
        self._count = 0
        self._usual_norm = 0.0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Descend along the matrices' gradients, and clear them. A broken gradient is skipped."""
        gradients = [matrix.grad for matrix in self._matrices if matrix.grad is not None]
        for matrix in self._matrices:
            matrix.grad = None
        norm = float(torch.nn.utils.get_total_norm(gradients))
        if not 0 < norm < 1e30:
            return
        allowed = min(norm, LARGEST_GRADIENT * self._usual_norm or norm)
        self._usual_norm += (SQUARES if self._count else 1) * (allowed - self._usual_norm)
        self._count += 1
        for matrix, moments, gradient in zip(self._matrices, self._moments, gradients, strict=True):
            matrix.sub_(moments.direction(gradient * (allowed / norm), self._count), alpha=rate)


class _Moments:
    def __init__(self, matrix: Tensor) -> None:
        self._mean = torch.zeros_like(matrix, requires_grad=False)
        self._square = torch.zeros_like(self._mean)  # along the axes
        self._products = [matrix.new_zeros(size, size) for size in matrix.shape]
        self._axes = self._products

    def direction(self, gradient: Tensor, count: int) -> Tensor:
        self._products[0].lerp_(gradient @ gradient.mT, SQUARES)
        self._products[1].lerp_(gradient.mT @ gradient, SQUARES)
        if count % REFRESH == 1:
            self._axes = [torch.linalg.eigh(product)[1] for product in self._products]
        left, right = self._axes
        self._mean.lerp_(gradient, MOMENTUM)
        self._square.lerp_((left.mT @ gradient @ right).square(), SQUARES)
        mean = left.mT @ self._mean @ right / (1 - (1 - MOMENTUM) ** count)
        size = (self._square / (1 - (1 - SQUARES) ** count)).sqrt() + 1e-10
        return left @ (mean / size).clamp(-LARGEST_STEP, LARGEST_STEP) @ right.mT
