"""A camera's frames as their principal components, and back (thesis 6.5.2)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes
from psm_ros.core.spec import Sensor
from psm_ros.core.thumbnail import LUMA, Singles, Thumbnail
from psm_ros.models.cameras.encoder.layers import fetched, sent
from psm_ros.numerics.ops import Array, vec, where


class Projection(NamedTuple):
    """grey frame = mean + code · axes + detail. The filter predicts the code."""

    mean: Singles  # (pixels,)
    axes: Singles  # (components, pixels), orthonormal or zero
    persistence: Floats  # the share of the detail that is left after each step, (horizon,)
    variance: Floats  # of training frames, summed over pixels, (1,)
    is_depth: NDArray[np.bool_]  # (1,)
    aspect: Floats  # (1,)

    def encode(self, pictures: Sequence[Thumbnail]) -> tuple[Floats, list[str]]:
        """A row for each, and no faults. A pixel of unknown depth counts as its mean."""
        planes = np.array([picture.planes() for picture in pictures])
        codes, _ = self.codes(sent(planes, self.axes))
        return fetched(codes, planes).astype(np.float64), [""] * len(pictures)

    def codes(self, planes: Array) -> tuple[Array, dict[str, Array]]:
        """`encode`, for the planes of thumbnails, and under torch too."""
        pixels = vec(planes)
        if pixels.shape[1] == 1:
            return where(pixels[:, 0] > 0, pixels[:, 0] - self.mean, 0) @ self.axes.T, {}
        red, green, blue = LUMA
        grey = red * pixels[:, 0] + green * pixels[:, 1] + blue * pixels[:, 2]
        return (grey - self.mean) @ self.axes.T, {}

    def decode(self, codes: Floats, seen: Singles) -> Singles:
        return self.mean + codes.astype(np.float32) @ self.axes

    def check_shapes(self, shapes: Shapes, sensor: Sensor) -> None:
        pixels = math.prod(sensor.frame_size or (0,))
        shapes.require(mean=(pixels,), axes=(sensor.components, pixels), persistence=("horizon",))
        shapes.vectors(1, "variance", "is_depth", "aspect")
