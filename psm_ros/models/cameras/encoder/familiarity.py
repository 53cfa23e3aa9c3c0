"""Tells frames like those of training from frames that show nothing which the encoder knows."""

from typing import NamedTuple

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles
from psm_ros.models.cameras.encoder.patterns import patterns
from psm_ros.numerics.ops import Array, double, library_of, where

CELLS = 15, 20  # of a pattern, down and across
WHITE = 0.97
RARE_POSE = 0.5
DARK = "too dark"
GLARE = "glare"
STRANGE = "covered, or not the scene of training"
FROZEN = "frozen"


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
        self, frames: Array, images: Array, is_elsewhere: Array, is_known: Array
    ) -> dict[str, Array]:
        """For each reason not to use a frame, those that it holds for. `images` are log light.

        A frame whose masks are known may be less like the others, as it is in a rare pose.
        """
        light = frames.mean((1, 2, 3))
        least_likeness = where(is_known, RARE_POSE * self.least_likeness, self.least_likeness)
        return {
            DARK: light < self.least_light,
            GLARE: (light > self.most_light) | (white_share(frames) > self.most_white),
            STRANGE: is_elsewhere | (self.likeness(coarse_patterns(images)) < least_likeness),
        }

    def likeness(self, found: Array) -> Array:
        """The share of each pattern that the usual ones explain."""
        energy = library_of(found).maximum(double((found**2).sum(1)), double(self.least_energy))
        return ((found @ self.axes.T) ** 2).sum(1) / energy


def white_share(frames: Array) -> Array:
    return double(library_of(frames).amax(frames, 1) > WHITE).mean((1, 2))


def coarse_patterns(images: Array) -> Array:
    return patterns(images, CELLS).reshape(len(images), -1)
