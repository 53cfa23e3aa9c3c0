"""The learned encoder: from frames to outputs, and from outputs back to pictures."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.core.shapes import Shapes
from psm_ros.core.spec import Sensor
from psm_ros.core.thumbnail import Singles, Thumbnail
from psm_ros.models.cameras.encoder.background import Background
from psm_ros.models.cameras.encoder.familiarity import Familiarity
from psm_ros.models.cameras.encoder.keypoints import KeypointReader
from psm_ros.models.cameras.encoder.layers import (
    KernelMap,
    fetched,
    frame_of,
    framed,
    log_light,
    sent,
)
from psm_ros.models.cameras.encoder.masks import MaskReader
from psm_ros.numerics.ops import Array, double, join, library_of, where


class Readers(NamedTuple):
    """A reader that is not used has empty arrays."""

    masks: MaskReader
    keypoints: KeypointReader

    def __call__(self, images: Array) -> tuple[Array, Array, Array]:
        """The outputs of both, their standard deviations, and the places of their points."""
        xp = library_of(images)
        found = []
        for reader, like in (
            (self.masks, self.masks.scaling),
            (self.keypoints, self.keypoints.first),
        ):
            if len(like):
                points = reader.points(sent(images, like))
                found.append([fetched(x, images) for x in (*reader.read(points), points[..., :2])])
        means, logs, places = [xp.concatenate(parts, 1) for parts in zip(*found, strict=True)]
        return means, xp.exp(logs), places


class Encoder(NamedTuple):
    """Outputs are standardised. Those past `chosen` were not needed, and are always zero."""

    readers: Readers
    chosen: Integers  # among the readers' outputs
    most_std: Floats  # of each output, past which it counts as missing, (components,)
    familiarity: Familiarity
    background: Background
    unit: Floats  # frames are divided by it: 1 for colour, or the usual depth, (1,)
    picture: KernelMap  # from the chosen outputs to a grey frame of mean 1, or to depth
    marked: Integers  # the readers' points that are drawn,
    marks: KernelMap  # and their places, from the chosen outputs
    persistence: Floats  # these four are as in a projection
    variance: Floats
    is_depth: NDArray[np.bool_]
    aspect: Floats

    def encode(self, pictures: Sequence[Thumbnail]) -> tuple[Floats, list[str]]:
        """A row for each, with NaN where it is unsure, and why any frame cannot be used at all."""
        codes, faults = self.codes(np.array([picture.planes() for picture in pictures]))
        return codes, [
            next(compress(faults, row), "") for row in zip(*faults.values(), strict=True)
        ]

    def codes(self, planes: Array) -> tuple[Array, dict[str, Array]]:
        """`encode`, for the planes of thumbnails, and under torch too."""
        xp = library_of(planes)
        frames = framed(planes, self.unit)
        images = log_light(frames)
        matches, shifts = self.background.find(images)
        means, stds, _ = self.readers(self.background.steadied(images, shifts))
        used = len(self.chosen)
        sure = stds[:, self.chosen] <= self.most_std[:used]
        is_known = sure.all(1) & (len(self.readers.keypoints.first) == 0)
        is_elsewhere = matches < self.background.least_match
        faults = self.familiarity.faults(frames, images, is_elsewhere, is_known)
        unused = xp.tile(xp.zeros_like(self.most_std[None, used:]), (len(planes), 1))
        codes = join(where(sure, double(means[:, self.chosen]), math.nan), double(unused))
        is_faulty = xp.stack(list(faults.values()), 1).any(1)
        return where(~is_faulty[:, None], codes, math.nan), faults

    def frames(self, pictures: Sequence[Thumbnail]) -> Singles:
        return np.array([frame_of(picture, self.unit[0]) for picture in pictures])

    def decode(self, codes: Floats, seen: Singles) -> Singles:
        """Flat grey frames, in the light of those that were `seen`."""
        light = 1 if self.is_depth[0] else seen.mean(-1, keepdims=True)
        return light * self.picture(codes[..., : len(self.chosen)])

    def points_in(self, picture: Thumbnail) -> Floats:
        """Where the marked points are, from -1 to 1 across and down, (points, 2)."""
        return self.readers(log_light(self.frames([picture])))[2][0, self.marked]

    def points_at(self, codes: Floats) -> Floats:
        """Where they would be with each of these rows of outputs."""
        return self.marks(codes[:, : len(self.chosen)]).reshape(len(codes), -1, 2)

    def check_shapes(self, shapes: Shapes, sensor: Sensor) -> None:
        """NumPy checks its own indices, so a blank frame shows whether the arrays fit together."""
        shapes.require(most_std=(sensor.components,), persistence=("horizon",))
        shapes.vectors(1, "unit", "variance", "is_depth", "aspect")
        blank = Thumbnail.blank(sensor.frame_size or (0, 0), bool(self.is_depth[0]))
        try:
            codes = np.nan_to_num(self.encode([blank])[0])
            self.decode(codes, blank.values()).reshape(blank.values().shape)
            self.points_at(codes).reshape(self.points_in(blank).shape)
        except (IndexError, ValueError) as error:
            raise InputError(f"the arrays of '{shapes.own('')}' do not fit together") from error
