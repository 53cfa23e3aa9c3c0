"""Tells frames like those of training from frames that show nothing which the encoder knows."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles
from psm_ros.models.cameras.encoder.patterns import patterns

CELLS = 15, 20  # of a pattern, down and across
WHITE = 0.97
RARE_POSE = 0.5
DARK = "too dark"
GLARE = "glare"
STRANGE = "covered, or not the scene of training"
FROZEN = "frozen"

type Flags = NDArray[np.bool_]


class Familiarity(NamedTuple):
    """Its limits are each of shape (1,)."""

    axes: Singles  # orthonormal, and spanning the usual patterns
    least_energy: Floats  # a pattern counts as having at least this
    least_likeness: Floats
    least_light: Floats
    most_light: Floats
    most_white: Floats  # share of the pixels
    most_repeats: Floats  # of a frame, if the picture was changing
    settling: Floats  # the share of pixels that may last have changed in a picture now at rest

    def faults(
        self, frames: Singles, images: Singles, is_elsewhere: Flags, is_known: Flags
    ) -> list[str]:
        """For each frame, why it cannot be used, or "". `images` are its log light.

        A frame whose masks are known may be less like the others, as it is in a rare pose.
        """
        light = frames.mean((1, 2, 3))
        least_likeness = self.least_likeness * np.where(is_known, RARE_POSE, 1)
        tests = {
            DARK: light < self.least_light,
            GLARE: (light > self.most_light) | (white_share(frames) > self.most_white),
            STRANGE: is_elsewhere | (self.likeness(coarse_patterns(images)) < least_likeness),
        }
        rows = zip(*tests.values(), strict=True)
        return [next(compress(tests, row), "") for row in rows]

    def likeness(self, found: Singles) -> Floats:
        """The share of each pattern that the usual ones explain."""
        energy = np.maximum(np.square(found).sum(1), self.least_energy)
        return np.square(found @ self.axes.T).sum(1) / energy


def white_share(frames: Singles) -> Floats:
    return (frames.max(1) > WHITE).mean((1, 2))


def coarse_patterns(images: Singles) -> Singles:
    return patterns(images, CELLS).reshape(len(images), -1)
