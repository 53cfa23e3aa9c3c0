"""Fits what turns each camera's frames into readings."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.models.cameras.encoder.training.fit import fit_encoder
from psm_ros.models.cameras.encoder.training.footage import footage_of
from psm_ros.models.cameras.fit_projection import fit_projection
from psm_ros.models.cameras.pictures import detail_of
from psm_ros.models.cameras.stream import Camera, Pictures, first_seen
from psm_ros.models.job import Job
from psm_ros.numerics.threads import one_thread
from psm_ros.training.random_features import Rng
from psm_ros.training.settings import Progress
from psm_ros.training.timeline import Timeline, subsample

QUICK_EFFORT = 0.25
LEAST_FRAMES = 20  # of training and of validation, for a learned encoder
LEAST_PIXELS = 12  # across and down, likewise
MOST_PAIRS = 300


@one_thread()
def fit_cameras(
    episodes: list[Episode], spec: Spec | None, job: Job, device: torch.device, progress: Progress
) -> dict[str, Camera]:
    if not (spec and spec.cameras):
        return {}
    [fold] = Timeline(episodes, job.horizon, torch.device("cpu")).folds(1)
    validation = fold.is_validation[fold.position >= 0].numpy()
    cameras = {}
    for topic in spec.cameras:
        report = partial(progress, f"Learning to read {topic}")
        report(0.0)
        camera = _fit_camera(episodes, spec, topic, validation, job, device, report)
        runs = [episode.pictures[topic] for episode in episodes]
        cameras[topic] = camera._replace(persistence=_persistence(camera, runs, job.horizon))
        report(1.0)
    return cameras


def _fit_camera(
    episodes: list[Episode],
    spec: Spec,
    topic: str,
    validation: np.ndarray,
    job: Job,
    device: torch.device,
    progress: Callable[[float], None],
) -> Camera:
    """The thesis's projection stands in where there is too little to train an encoder on."""
    every = np.concatenate([episode.pictures[topic] for episode in episodes])
    steps = first_seen(every)
    if len(steps) < 2:
        raise InputError(
            f"{topic}: too little data: it has no frames beside those of the other sensors"
        )
    pictures = every[steps].tolist()
    components = spec.cameras[topic].stop - spec.cameras[topic].start
    frames = np.bincount(validation[steps], minlength=2).min()
    is_enough = frames >= LEAST_FRAMES and min(pictures[0].shape) >= LEAST_PIXELS
    if is_enough and job.kind != "rff-psr-thesis":
        footage = footage_of(episodes, spec, topic, validation, device)
        effort = QUICK_EFFORT if job.quick else 1.0
        rng = Rng(int(job.seed), device)
        if encoder := fit_encoder(footage, pictures, components, effort, rng, progress):
            return encoder
    targets = np.vstack([e.actions[:, :0] if e.targets is None else e.targets for e in episodes])
    return fit_projection(pictures, components, targets[steps], validation[steps])


def _persistence(camera: Camera, runs: list[Pictures], horizon: int) -> np.ndarray:
    """For each step ahead, the least-squares share of a frame's detail that is still there."""
    stretches = [run[t : t + horizon + 1] for run in runs for t in range(len(run) - horizon)]
    products = np.zeros(horizon + 1)
    for index in subsample(torch.arange(len(stretches)), MOST_PAIRS // horizon + 30).tolist():
        pictures = stretches[index].tolist()
        if all(pictures):
            codes = camera.encode(pictures)[0]
            details = detail_of(camera, codes, np.array([one.values() for one in pictures]))
            products += details @ details[0] * np.isfinite(codes).all()
    return (products[1:] / (products[0] + 1e-12)).clip(0, 1)
