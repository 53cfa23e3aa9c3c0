"""One self-contained page about a model's performance."""

import base64
from collections.abc import Iterable, Iterator
from importlib.resources import files
from io import BytesIO

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from psm_ros.evaluation.charts import plot_beliefs, plot_calibration, plot_errors
from psm_ros.evaluation.frames import plot_frames
from psm_ros.evaluation.runs import Block
from psm_ros.evaluation.scores import Scores, score
from psm_ros.evaluation.summary import summary
from psm_ros.evaluation.traces import plot_traces, with_units
from psm_ros.evaluation.verdict import verdict
from psm_ros.models.model import Model

SHOWN_STEPS = 400
SHOWN_CHANNELS = 16
SHOWN_CODES = 4  # where there are only cameras


def report(model: Model, blocks: Iterable[Block], title: str) -> tuple[Scores, str]:
    """The scores, and the page as HTML."""
    spec, liveliest = model.require_spec(), _Liveliest(model)
    scores = score(model, liveliest.watch(blocks))
    block, rows = liveliest.found
    times_s = (block.start + np.arange(1, len(block.actual) + 1, dtype=float)[rows]) * spec.period_s
    plain = spec.plain_columns
    ranked = _spread_over(scores.by_channel("model")[: len(plain)])
    shown = [plain[i] for i in ranked] or list(range(min(len(block.std[0, 0]), SHOWN_CODES)))
    labels = with_units(spec.observation_names, spec.observation_units)
    actual, mean, std = (
        x[rows, -1][:, shown] for x in (block.actual, block.predicted["model"], block.std)
    )
    ahead_s = model.horizon * spec.period_s
    figures = {
        "errors": plot_errors(scores, spec.period_s),
        "traces": plot_traces(
            [labels[i] for i in shown], times_s + ahead_s - spec.period_s, actual, mean, std
        ),
        "calibration": plot_calibration(scores, spec.period_s),
        "beliefs": plot_beliefs(times_s, block.beliefs[rows]),
    }
    if spec.targets:
        names = with_units(spec.target_names, spec.target_units)[:SHOWN_CHANNELS]
        actual, mean, std = (x[rows] for x in (block.truth, block.estimated, block.estimated_std))
        figures["targets"] = plot_traces(names, times_s, actual, mean, std, "estimated")
    frames = {topic: plot_frames(model, topic, block, rows) for topic in spec.cameras}
    template = files("psm_ros.evaluation").joinpath("report.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    return scores, page.render(
        title=title,
        kind=model.kind,
        ahead_s=ahead_s,
        shown=len(shown),
        scored=int(np.isfinite(scores.by_channel("model")[: len(plain)]).sum()),
        frames={topic: _embedded(figure) for topic, figure in frames.items() if figure},
        findings=verdict(model, scores),
        images={name: _embedded(figure) for name, figure in figures.items()},
        **summary(scores, spec),
    )


class _Liveliest:
    """Keeps the stretch in which the readings move most, as a robot at rest shows nothing."""

    found: tuple[Block, slice]

    def __init__(self, model: Model) -> None:
        self._gain, self._most = model.weights.units.gain, -1.0

    def watch(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            changes = np.abs(block.actual[:, -1] - block.predicted["hold"][:, -1]) * self._gain
            motion = np.nansum(changes.clip(max=3), 1)
            sums = np.convolve(motion, np.ones(min(SHOWN_STEPS, len(motion))), "valid")
            if sums.max() > self._most:
                start, self._most = int(sums.argmax()), sums.max()
                self.found = block, slice(start, start + SHOWN_STEPS)
            yield block


def _spread_over(errors: np.ndarray) -> list[int]:
    """Scored channels in their own order; if too many, an even choice from best to worst."""
    ranked = np.argsort(errors)[: np.isfinite(errors).sum()]
    picks = np.linspace(0, len(ranked) - 1, min(len(ranked), SHOWN_CHANNELS)).round().astype(int)
    return sorted(ranked[picks].tolist())


def _embedded(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
