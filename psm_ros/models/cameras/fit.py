"""Fits a projection for each camera, and finds which readings the cameras help to predict.

A projection is principal components, after any directions that show a target. Principal components
of a sharp, moving shape are wavy functions of its pose, from which a velocity is hard to learn. A
regression from the pixels to the pose gives a direction that is linear in it.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter

from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.models.cameras.balance import Balance
from psm_ros.models.cameras.step import Projection, Singles
from psm_ros.models.model import Model
from psm_ros.numerics.threads import one_thread
from psm_ros.training.settings import Progress
from psm_ros.training.timeline import Timeline

CLEARLY = 0.75  # of the blind model's squared error; two fits of one model differ by less
MOST_FRAMES = 2000
MOST_PAIRS = 500
RIDGES = 10.0 ** np.arange(-3, 3)  # in units of the frames' variance
BLUR = 2.0  # pixels; a smooth regression carries further, to poses that training lacks
SHOWN = 0.5  # a direction is kept if it leaves at most this share of its target's variance

type Pictures = NDArray[np.object_]  # a thumbnail or None for each step of an episode
type Mask = NDArray[np.bool_]


@one_thread()
def fit_cameras(
    episodes: list[Episode], spec: Spec | None, horizon: int, progress: Progress
) -> dict[str, Projection]:
    if not (spec and spec.cameras):
        return {}
    cameras = {}
    [fold] = Timeline(episodes, horizon, torch.device("cpu")).folds(1)
    validation = fold.is_validation[fold.position >= 0].numpy()
    targets = np.vstack([e.actions[:, :0] if e.targets is None else e.targets for e in episodes])
    for index, (topic, columns) in enumerate(spec.cameras.items()):
        progress("Projecting frames", index / len(spec.cameras))
        runs = [episode.pictures[topic] for episode in episodes]
        components = columns.stop - columns.start
        try:
            cameras[topic] = _fit_projection(runs, components, horizon, targets, validation)
        except InputError as error:
            raise InputError(f"{topic}: {error}") from error
        progress("Projecting frames", (index + 1) / len(spec.cameras))
    return cameras


def without_cameras(corpus: Corpus, spec: Spec) -> tuple[Corpus, Spec]:
    plain = spec.plain_columns
    sensors = [sensor for sensor in spec.observations if not sensor.components]
    corpus = corpus.then(lambda one: one._replace(observations=one.observations[:, plain]))
    return corpus, spec.model_copy(update={"observations": sensors})


def balanced(model: Model, errors: Floats, blind: Model, blind_errors: Floats) -> Model:
    """Join a model and the one fitted without cameras, given each one's validation errors."""
    plain = model.require_spec().plain_columns
    balance = Balance(
        np.array(plain),
        errors[plain] < CLEARLY * blind_errors,
        model.weights.estimator.std**2 < CLEARLY * blind.weights.estimator.std**2,
    )
    coverage = model.coverage._replace(learned=blind.coverage.learned)
    return replace(model, coverage=coverage, cautions=blind.cautions, blind=(blind, balance))


def _fit_projection(
    runs: list[Pictures], components: int, horizon: int, targets: Floats, validation: Mask
) -> Projection:
    """`targets` has a row for each step of all runs; `validation` marks those not to learn from."""
    steps: dict[Thumbnail, int] = {}  # at which each frame is first seen
    for step, picture in reversed([*enumerate(np.concatenate(runs))]):
        if picture:
            steps[picture] = step
    if len(steps) < 2:
        raise InputError("too little data: it has no frames beside those of the other sensors")
    pictures = _thin(list(steps), MOST_FRAMES)
    rows = [steps[p] for p in pictures]
    values = np.array([p.values() for p in pictures])
    mean = np.divide(np.nansum(values, 0), np.isfinite(values).sum(0).clip(1), dtype=np.float32)
    centred = np.nan_to_num(values - mean, copy=False)
    variance = np.array([np.square(centred).sum(dtype=float) / len(centred) + 1e-12])
    first = pictures[0]
    shown = _target_axes(centred, targets[rows], validation[rows], variance[0], first.pixels.shape)
    shown = shown[: components // 2]
    rest = _principal_axes(centred - centred @ shown.T @ shown, components - len(shown))
    form = [np.array([first.is_depth]), np.array([first.aspect])]
    projection = Projection(mean, np.vstack([shown, rest]), np.ones(horizon), variance, *form)
    shares = [_persistence(projection, runs, lag) for lag in range(1, horizon + 1)]
    return projection._replace(persistence=np.array(shares))


def _principal_axes(centred: Singles, count: int) -> Singles:
    """There are fewer frames than pixels, so the eigenvectors are found among the frames."""
    gram = (centred @ centred.T).astype(np.float64)
    sizes, vectors = eigh(gram, subset_by_index=(max(len(gram) - count, 0), len(gram) - 1))
    kept = sizes > 1e-6 * sizes[-1] + 1e-12
    axes = np.zeros((count, centred.shape[1]), np.float32)
    axes[: kept.sum()] = (vectors[:, kept] / np.sqrt(sizes[kept])).T[::-1] @ centred
    return axes


def _target_axes(
    centred: Singles, targets: Floats, validation: Mask, variance: float, shape: tuple[int, ...]
) -> Singles:
    """Orthonormal, and spanning the ridge regressions of the targets that one frame shows."""
    known = ~np.isnan(targets).any(1)
    learn = known & ~validation
    check = known & validation
    if not (targets.size and learn.any() and check.any()):
        return centred[:0]
    frames = _blurred(centred[learn], shape).astype(np.float64)
    y = targets - targets[learn].mean(0)
    sizes, vectors = eigh(frames @ frames.T)
    duals = (vectors @ (vectors.T @ y[learn] / (sizes[:, None] + r * variance)) for r in RIDGES)
    weights = np.array([frames.T @ dual for dual in duals])
    weights = _blurred(weights.swapaxes(1, 2), shape).swapaxes(1, 2)
    left = np.square(centred[check] @ weights - y[check]).mean(1) / (y[known].var(0) + 1e-30)
    shown = [t for t in left.min(0).argsort() if 0 < left[:, t].min() < SHOWN]
    return np.linalg.qr(weights[left.argmin(0)[shown], :, shown].T)[0].T.astype(np.float32)


def _blurred(frames: Singles | Floats, shape: tuple[int, ...]) -> Floats:
    """A symmetric linear map, so blurring the weights has the effect of blurring the frames."""
    images = frames.reshape(-1, *shape)
    return gaussian_filter(images, (0, BLUR, BLUR), mode="constant").reshape(frames.shape)


def _persistence(projection: Projection, runs: list[Pictures], lag: int) -> float:
    """The least-squares share of a frame's detail that is there `lag` steps later."""
    pairs = [(a, b) for run in runs for a, b in zip(run, run[lag:], strict=False) if a and b]
    if not pairs:
        return 0.0
    sides = zip(*_thin(pairs, MOST_PAIRS), strict=True)
    before, after = (projection.split(side)[1] for side in sides)
    return float(np.clip(np.vdot(before, after) / (np.vdot(before, before) + 1e-12), 0, 1))


def _thin[T](items: list[T], most: int) -> list[T]:
    return items if len(items) <= most else [items[k * len(items) // most] for k in range(most)]
