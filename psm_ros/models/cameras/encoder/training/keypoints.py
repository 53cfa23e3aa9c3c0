"""Trains the keypoints and their perceptron together, on the teachers."""

from collections.abc import Callable

import torch
from torch import Tensor

from psm_ros.models.cameras.encoder.keypoints import CONVOLUTIONS, KeypointReader
from psm_ros.models.cameras.encoder.layers import CUES
from psm_ros.models.cameras.encoder.training import learning
from psm_ros.models.cameras.encoder.training.augment import Augmenter
from psm_ros.models.cameras.encoder.training.footage import Footage
from psm_ros.training.random_features import Rng

CHANNELS = (12, 24, 24)
KEYPOINTS = 12
WIDTH = 64  # of the perceptron
STEPS = 800
MOVED = 0.125  # shares of the frames
COVERED = 0.4
PATIENCE = 0.4  # the share of the steps within which it must become sure of something,
HOPEFUL = 0.5  # to this share of its spread


def fit_reader(
    teachers: Tensor,
    footage: Footage,
    augmenter: Augmenter,
    effort: float,
    rng: Rng,
    progress: Callable[[float], None],
) -> KeypointReader | None:
    """None if no frame shows these teachers, as one shows no speed."""
    reader = new_reader(footage.frames.shape[1], teachers.shape[1], rng)
    steps = round(STEPS * effort)
    rows = learning.draw(footage.rows(False), teachers, steps * learning.BATCH, rng)
    batches = iter(rows.split(learning.BATCH))
    seen = []

    def loss() -> Tensor:
        batch = next(batches)
        points = reader.points(augmenter.images(batch, MOVED, COVERED))
        mean, log_std = reader.read(points)
        seen.append((mean.detach() - teachers[batch]).abs() / teachers[batch].abs().nanmean(0))
        return learning.log_loss(mean, log_std, teachers[batch])

    for done in learning.descend(reader, loss, steps, 0.01):
        progress(0.4 + done / 2)
        if len(seen) == round(PATIENCE * steps):
            errors = torch.cat(seen[-20:]).nanquantile(0.5, 0)
            if not (errors < HOPEFUL).any():
                return None
    return reader


def new_reader(colours: int, outputs: int, rng: Rng) -> KeypointReader:
    shapes = zip(CONVOLUTIONS, (colours, *CHANNELS), CHANNELS, strict=False)
    first, second, third = (learning.new_layer(s * s * i, o, rng, 1.4) for (s, _), i, o in shapes)
    maps = learning.new_layer(CHANNELS[-1], 3 * KEYPOINTS, rng)
    head = learning.new_perceptron(CUES * KEYPOINTS, WIDTH, 2 * outputs, rng)
    return KeypointReader(first, second, third, maps, head)
