"""Fits a factored PSRNN from a sketch of its tensor, which is never built (thesis 5.2.4)."""

import torch
from torch import Tensor

from psm_ros.models.filters.factored_psrnn.step import FactoredPsrnn
from psm_ros.models.filters.psrnn.fit import two_stages, with_head
from psm_ros.numerics.regression import gram_of
from psm_ros.numerics.sketch import TensorSketch, cp_als, cp_deflation
from psm_ros.training.random_features import Rng
from psm_ros.training.result import KindFit
from psm_ros.training.settings import Progress, Settings
from psm_ros.training.timeline import Timeline

STATE_SIZE = 40
FACTORS = 60
SKETCHES = 7
BUCKETS = 64  # for each entry of the state
WEIGHTING = 0.25


def fit(timeline: Timeline, settings: Settings, rng: Rng, progress: Progress) -> KindFit:
    stages, terms = two_stages(timeline, settings, rng, STATE_SIZE, progress)
    # Errors count by how much they change the updates that really occur.
    to_q, from_q = _metric(terms.states)
    to_o, from_o = _metric(terms.b)
    rows = [x.float() for x in (terms.a @ to_q, terms.b @ to_o, terms.c)]
    buckets = 2 ** (BUCKETS * max(x.shape[1] for x in rows)).bit_length()
    sketch = TensorSketch([x.shape[1] for x in rows], SKETCHES, buckets, rng.uniform)
    sketch.add(*rows)
    progress("Two-stage regression", 0.5)
    decompose = cp_deflation if settings.decomposition == "deflation" else cp_als
    a, b, c = (x.double() for x in decompose(sketch, settings.factors or FACTORS, rng.normal))
    return with_head(stages, terms, FactoredPsrnn, [from_q @ a.mT, from_o @ b.mT, c], progress)


def _metric(samples: Tensor) -> tuple[Tensor, Tensor]:
    """A power of their second moment, and its inverse."""
    values, axes = torch.linalg.eigh(gram_of(samples))
    sizes = (values / values[-1] + 1e-4) ** WEIGHTING
    return axes * sizes, axes / sizes
