"""Prediction error beside hold-last-value and a linear model.

The error is the mean square over the next `horizon` observations, from every step that has a full
window before it, each channel divided by its standard deviation in training. Channels that never
moved in training, and readings that are missing, are left out. A camera is one channel, after the
others: the squared error of its pixels, over their variance in training.
"""

from collections.abc import Iterable

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.evaluation.channels import ChannelErrors, TargetErrors, ratio
from psm_ros.evaluation.drift import Drift
from psm_ros.evaluation.runs import PREDICTORS, Block
from psm_ros.models.cameras.pictures import detail_of
from psm_ros.models.cameras.stream import Camera
from psm_ros.models.model import Model
from psm_ros.models.monitor.intervals import NINETY_PERCENT
from psm_ros.models.reference.stored import BINS, histograms
from psm_ros.numerics.motion import LAG, motion

WIDTHS = NINETY_PERCENT * np.arange(33) / 16  # of intervals, in standard deviations
FRAMES_AT_ONCE = 64


class Scores:
    """Sums over origins."""

    def __init__(self, model: Model) -> None:
        spec = model.columns
        self.origins = 0
        self.counts = np.zeros((model.horizon, len(spec.channel_names)))
        self.squares = {name: self.counts.copy() for name in PREDICTORS}
        self.covered = np.zeros((len(WIDTHS), model.horizon))  # readings inside each interval
        self.judged = np.zeros(model.horizon)  # readings, inside or not
        self.channels = ChannelErrors(model)
        self.targets = TargetErrors(model)
        self.histograms = np.zeros((sum(model.weights.widths), BINS + 2))
        self.moving_steps = 0
        self.motion_sums = np.zeros(model.weights.widths[0])
        self._usual_motion = model.reference.usual_motion if model.reference else self.motion_sums
        self.wild_values = 0
        self.drift: Drift | None = None  # if there is a true pose
        self.main = slice(len(spec.plain_columns) or None)  # totals omit cameras, if there is more

    @property
    def error(self) -> dict[str, float]:
        count = self.counts[:, self.main].sum()
        return {name: float(x[:, self.main].sum() / count) for name, x in self.squares.items()}

    @property
    def coverage(self) -> float:
        """The share of readings inside their 90% interval."""
        return float(self.covered[len(WIDTHS) // 2].sum() / self.judged.sum())

    @property
    def motion(self) -> float:
        """How much the robot moves, as a share of how much it did in training; 1 if unknown."""
        usual = self.moving_steps * self._usual_motion.sum()
        return float(self.motion_sums.sum() / usual) if usual else 1.0

    def stiller_than(self, share: float) -> list[int]:
        """The channels that show motion well in training, and here move less than this share."""
        telling = self._usual_motion > 0.5 * self._usual_motion.max()
        still = self.motion_sums < share * self.moving_steps * self._usual_motion
        return np.flatnonzero(telling & still).tolist()

    def by_channel(self, predictor: str) -> Floats:
        """NaN for a channel that is left out."""
        return ratio(self.squares[predictor].sum(0), self.counts.sum(0))

    def by_step(self, predictor: str) -> Floats:
        """For a chart: of the predictable readings, or else of the cameras."""
        if len(self.channels.predictable):
            return self.channels.by_step(predictor)
        squares = self.squares[predictor][:, self.main]
        return ratio(squares.sum(1), self.counts[:, self.main].sum(1))


def score(model: Model, blocks: Iterable[Block]) -> Scores:
    assert model.baseline is not None, "only a model with a baseline is scored"
    spec = model.columns
    plain = spec.plain_columns
    spread = np.where(model.baseline.spread > 0, model.baseline.spread, np.nan)
    scores = Scores(model)
    for block in blocks:
        scores.origins += len(block.actual)
        cameras = [
            _pixel_errors(model.cameras[topic], block, topic, columns)
            for topic, columns in spec.cameras.items()
        ]
        for name, predicted in block.predicted.items():
            readings = ((predicted - block.actual) / spread)[..., plain] ** 2
            squares = np.dstack([readings, *(camera[name] for camera in cameras)])
            scores.squares[name] += np.nansum(squares, 0)
        scores.counts += np.isfinite(squares).sum(0)
        misses = np.abs(block.predicted["model"] - block.actual) / block.std
        misses = np.where(np.isnan(spread), np.nan, misses)[..., plain or slice(None)]
        scores.covered += [(misses <= width).sum((0, 2)) for width in WIDTHS]
        scores.judged += (~np.isnan(misses)).sum((0, 2))
        scores.channels.add(block)
        scores.targets.add(block)
        _add_data(scores, model, block)
    if not scores.counts[:, scores.main].any():
        raise InputError("too little data: none of the readings to be scored are there")
    return scores


def _add_data(scores: Scores, model: Model, block: Block) -> None:
    """What the data is like, whatever was predicted."""
    scores.histograms += histograms(model.weights.monitor.intervals, block.signals)
    readings = block.actual[:, 0]
    # An unbounded channel has no signal after a missing reading either.
    expected = ~np.isnan(readings) & ~np.isnan(np.roll(readings, 1, 0))
    wild = np.isnan(block.signals[:, : readings.shape[1]]) & expected
    scores.wild_values += int(wild[:, model.columns.plain_columns].sum())
    if model.reference:
        moving = motion(np.where(wild, np.nan, readings), model.reference.motion_gain)[LAG:]
        scores.moving_steps += len(moving)
        scores.motion_sums += moving.sum(0)


def _pixel_errors(camera: Camera, block: Block, topic: str, columns: slice) -> dict[str, Floats]:
    """By predictor, (origins, horizon) squared errors over the variance; NaN without a frame.

    The linear model's detail fades as the model's does. A pixel of unknown depth is left out.
    """
    pictures = block.pictures[topic]
    origins, horizon, _ = block.actual.shape
    errors = {name: np.full((origins, horizon), np.nan) for name in block.predicted}
    is_seen = pictures.astype(bool)
    if not is_seen.any():
        return errors
    frames = np.array([picture.values() for picture in pictures[is_seen]])
    rows = np.maximum(is_seen.cumsum() - 1, 0)
    latest = {name: block.latest(name)[:, columns] for name in ("model", "linear")}
    for at in np.array_split(np.arange(origins), origins // FRAMES_AT_ONCE + 1):
        last = frames[rows[at]]
        details = {name: detail_of(camera, now[at], last) for name, now in latest.items()}
        for step, kept in enumerate(camera.persistence.tolist()):
            later = at + step + 1
            for name, predicted in block.predicted.items():
                frame = last
                if name in details:
                    frame = camera.decode(predicted[at, step, columns], last) + kept * details[name]
                missed = frame - frames[rows[later]]
                missed = np.nan_to_num(missed) if camera.is_depth[0] else missed
                found = np.einsum("ij,ij->i", missed, missed) / camera.variance
                errors[name][at, step] = np.where(is_seen[at] & is_seen[later], found, np.nan)
    return errors
