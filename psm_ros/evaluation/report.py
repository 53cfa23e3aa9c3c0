"""Writes one self-contained HTML page about a model's performance."""

import base64
from collections.abc import Iterable, Iterator
from importlib.resources import files
from io import BytesIO

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from psm_ros.core.episode import Floats
from psm_ros.evaluation.advice import ranges
from psm_ros.evaluation.charts import (
    TimeAxis,
    plot_beliefs,
    plot_calibration,
    plot_coverage,
    plot_errors,
    plot_paths,
)
from psm_ros.evaluation.drift import Drift
from psm_ros.evaluation.frames import plot_frames
from psm_ros.evaluation.runs import Block
from psm_ros.evaluation.scores import Scores, score
from psm_ros.evaluation.summary import summary
from psm_ros.evaluation.traces import plot_traces, with_units
from psm_ros.models.model import Model

SHOWN_STEPS = 400
SHOWN_CHANNELS = 16
SHOWN_RANGES = 12
SHOWN_CODES = 4  # where there are only cameras


def report(
    model: Model, blocks: Iterable[Block], title: str, drift: Drift | None
) -> tuple[Scores, str]:
    """The scores, and the page as HTML."""
    spec = model.columns
    time = TimeAxis.of(spec.period_s)
    busiest = _BusiestStretch()
    scores = score(model, busiest.watch(blocks, model.weights.units.gain))
    scores.drift = drift
    block, rows = busiest.found
    times = (block.start + np.arange(1, len(block.actual) + 1, dtype=float)[rows]) * time.step
    ahead = model.horizon * time.step
    errors = scores.by_channel("model")[: len(spec.plain_columns)]
    shown = [spec.plain_columns[i] for i in _representative(errors)]
    shown = shown or np.flatnonzero(model.weights.units.scale)[:SHOWN_CODES].tolist()
    labels = with_units(spec.observation_names, spec.observation_units)
    labels = [labels[i] for i in shown]
    tables = block.actual, block.predicted["model"], block.std
    actual, mean, std = (table[rows, -1][:, shown] for table in tables)
    figures = {
        "errors": plot_errors(scores, time),
        "traces": plot_traces(
            labels, times + ahead - time.step, actual, mean, std, time_unit=time.unit
        ),
        "calibration": plot_calibration(scores, time),
        "beliefs": plot_beliefs(times, block.beliefs[rows], time.unit),
    }
    if spec.target_names:
        labels = with_units(spec.target_names, spec.target_units)[:SHOWN_CHANNELS]
        actual, mean, std = (x[rows] for x in (block.truth, block.estimated, block.estimated_std))
        figures["targets"] = plot_traces(labels, times, actual, mean, std, "estimated", time.unit)
    if found := ranges(model, scores):
        chosen = sorted(found, key=lambda r: (not r.is_command, -r.outside, -r.thin.sum()))
        figures["coverage"] = plot_coverage(chosen[:SHOWN_RANGES])
    if drift:
        figures["paths"] = plot_paths(drift.paths)
    frames = {topic: plot_frames(model, topic, block, rows) for topic in spec.cameras}
    template = files("psm_ros.evaluation").joinpath("report.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    return scores, page.render(
        title=title,
        kind=model.kind,
        ahead=f"{ahead:.3g} {time.unit}",
        cameras=spec.cameras,
        shown=len(shown),
        scored=int(np.isfinite(errors).sum()),
        frames={topic: _data_url(figure) for topic, figure in frames.items() if figure},
        images={name: _data_url(figure) for name, figure in figures.items()},
        **summary(model, scores),
    )


class _BusiestStretch:
    """Keeps the stretch in which the readings move most, as a robot at rest shows nothing."""

    found: tuple[Block, slice]

    def watch(self, blocks: Iterable[Block], gain: Floats) -> Iterator[Block]:
        most = -1.0
        for block in blocks:
            changes = np.abs(block.actual[:, -1] - block.predicted["hold"][:, -1]) * gain
            motion = np.nansum(changes.clip(max=3), 1)
            sums = np.convolve(motion, np.ones(min(SHOWN_STEPS, len(motion))), "valid")
            if sums.max() > most:
                most = sums.max()
                self.found = block, slice(sums.argmax(), sums.argmax() + SHOWN_STEPS)
            yield block


def _representative(errors: Floats) -> list[int]:
    """Scored channels in their own order; if too many, an even choice from best to worst."""
    ranked = np.argsort(errors)[: np.isfinite(errors).sum()]
    picks = np.linspace(0, len(ranked) - 1, min(len(ranked), SHOWN_CHANNELS)).round().astype(int)
    return sorted(ranked[picks].tolist())


def _data_url(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
