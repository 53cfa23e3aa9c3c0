"""Says what to record next: whether more data would help, and which ranges are thin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.evaluation.scores import Scores
from psm_ros.models.model import Model
from psm_ros.models.reference.stored import BINS
from psm_ros.numerics.wild import run_lengths

WORTH_MORE = 1.1  # times the error with half the data
THIN = 0.25  # of the share that an even spread would give
LEAST_BINS = 3
OFTEN = 0.02  # the share of steps outside the trained range that is worth a word
MOST_NAMED = 4


class Range(NamedTuple):
    """Of one reading or command in training."""

    name: str
    unit: str
    is_command: bool
    edges: Floats  # of the bins
    trained: Floats  # the share of the steps in each bin
    scored: Floats  # likewise, with those below and above at its ends

    @property
    def thin(self) -> NDArray[np.bool_]:
        sparse = self.trained < THIN / BINS
        return sparse & (run_lengths(sparse) >= LEAST_BINS)

    @property
    def outside(self) -> float:
        return float(self.scored[0] + self.scored[-1])

    def span(self, first: int, stop: int) -> str:
        return f"{self.edges[first]:.3g} to {self.edges[stop]:.3g} {self.unit}".strip()


def ranges(model: Model, scores: Scores) -> list[Range]:
    """The commands and then the readings, less those that never changed."""
    if not model.reference:
        return []
    columns = model.columns
    units = model.weights.units
    d_o = len(units.gain)
    names = [
        f"the change in {name}" if relative else name
        for name, relative in zip(columns.observation_names, units.unbounded, strict=True)
    ]
    labels = names + columns.action_names, columns.observation_units + columns.action_units
    edges = np.linspace(*model.weights.trained_range(), BINS + 1, axis=1)
    scored = scores.histograms / scores.histograms.sum(1, keepdims=True).clip(1)
    moves = np.append(units.gain, units.action_gain) > 0
    return [
        Range(labels[0][k], labels[1][k], k >= d_o, edges[k], model.reference.shares[k], scored[k])
        for k in (*range(d_o, len(moves)), *columns.plain_columns)
        if moves[k]
    ]


def advice(model: Model, scores: Scores) -> list[str]:
    if not model.reference:
        return ["This model is from before 0.4. Fit it again to learn what to record next."]
    found = ranges(model, scores)
    thin = sorted((r for r in found if r.is_command and r.thin.any()), key=lambda r: -r.thin.sum())
    beyond = sorted((r for r in found if r.outside > OFTEN), key=lambda r: -r.outside)
    sentences = [_more_data(float(model.reference.half_data_error[0]))]
    if thin:
        sentences.append(f"Record more of these commands: {_some(list(map(_thin_spans, thin)))}.")
    if beyond:
        parts = [f"{r.name} ({r.span(0, BINS)}) in {r.outside:.0%} of the steps" for r in beyond]
        sentences.append(
            f"Record wider motion. This data is outside the trained range of {_some(parts)}."
        )
    return sentences


def _more_data(ratio: float) -> str:
    if ratio > WORTH_MORE:
        return (
            "More data of the same kind would probably help: with half of it, a small trial "
            f"model has {ratio - 1:.0%} more error."
        )
    return (
        "More data of the same kind would help little: a small trial model does about as well "
        "with half of it."
    )


def _thin_spans(found: Range) -> str:
    ends = np.flatnonzero(np.diff(found.thin, prepend=False, append=False)).reshape(-1, 2)
    spans = " and ".join(found.span(*pair) for pair in ends)
    return f"{found.name} from {spans} ({found.trained[found.thin].sum():.1%} of training)"


def _some(parts: list[str]) -> str:
    more = [f"and {len(parts) - MOST_NAMED} more"] if parts[MOST_NAMED:] else []
    return "; ".join(parts[:MOST_NAMED] + more)
