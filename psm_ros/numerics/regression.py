"""Ridge regression and uncentred principal components, on torch tensors."""

import torch
from torch import Tensor


def gram_of(x: Tensor) -> Tensor:
    """xᵀx. On a CPU NumPy is asked, as it computes only half of a symmetric product."""
    if x.device.type != "cpu":
        return x.mT @ x
    return torch.from_numpy(x.numpy().T @ x.numpy())


def principal_axes(samples: Tensor, count: int) -> Tensor:
    """Up to `count` leading right singular vectors, as rows.

    They are neither centred nor whitened: the first serves as the constant feature, which
    conditioning needs. Axes along which the samples do not vary are left out.
    """
    values, vectors = torch.linalg.eigh(gram_of(samples))
    count = max(1, min(count, int((values > 1e-10 * values[-1]).sum())))
    return vectors[:, -count:].flip(1).mT.contiguous()


def factor(gram: Tensor, penalty: float | Tensor) -> Tensor:
    """The lower Cholesky factor of G + λI. λ may differ by column."""
    regular = gram.clone()
    regular.diagonal().add_(penalty)
    return torch.linalg.cholesky(regular)


def ridge(inputs: Tensor, targets: Tensor, penalty: float) -> Tensor:
    """The W, of shape (inputs, targets), that minimises mean |xW - y|² + λ|W|²."""
    count = len(inputs)
    lower = factor(gram_of(inputs) / count, penalty)
    return torch.cholesky_solve(inputs.mT @ targets / count, lower)


def nested_ridge(gram: Tensor, moment: Tensor, penalty: float, widths: Tensor) -> Tensor:
    """Ridge weights where target j may use only the first `widths[j]` inputs.

    The leading block of a Cholesky factor is the factor of the leading block, so one
    factorisation serves every target.
    """
    lower = factor(gram, penalty)
    allowed = torch.arange(len(gram), device=gram.device)[:, None] < widths
    half = torch.linalg.solve_triangular(lower, moment, upper=False) * allowed
    return torch.linalg.solve_triangular(lower.mT, half, upper=True)
