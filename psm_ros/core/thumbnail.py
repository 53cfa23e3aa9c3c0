"""A camera frame, made small enough to keep and to learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.errors import InputError

WIDTH = 80  # these two are the default for new models. A stored model has its size in its spec
HEIGHT = 60
MILLIMETRES = 1000.0
LUMA = 0.299, 0.587, 0.114

Singles = NDArray[np.float32]


@dataclass(frozen=True, slots=True, eq=False)
class Thumbnail:
    """The whole frame, stretched to a set size whatever its own shape."""

    pixels: NDArray[Any]  # (height, width, 3) of RGB, or (height, width) of millimetres or 0
    is_depth: bool
    aspect: float  # of the frame: its width over its height

    @classmethod
    def blank(cls, size: tuple[int, int], is_depth: bool) -> Self:
        shape = size[::-1] if is_depth else (*size[::-1], 3)
        return cls(np.ones(shape, np.uint16), is_depth, 1.0)

    @property
    def shape(self) -> tuple[int, ...]:
        """Its height and width."""
        return self.pixels.shape[:2]

    def require_like(self, is_depth: bool, aspect: float) -> None:
        """Any size and encoding will do, as long as the frame can show the same view."""
        if self.is_depth != is_depth:
            sorts = "brightness", "depth"
            raise InputError(f"an image holds {sorts[self.is_depth]}, not {sorts[is_depth]}")
        if abs(self.aspect / aspect - 1) > 0.02:
            raise InputError(f"an image's width is {self.aspect:.3g} heights, not {aspect:.3g}")

    def planes(self) -> Singles:
        """(3, height, width) from 0 to 1, or (1, height, width) in metres with 0 where unknown."""
        if self.is_depth:
            return self.pixels[None].astype(np.float32) / np.float32(MILLIMETRES)
        planes = self.pixels.transpose(2, 0, 1).astype(np.float32, order="C")
        return planes / np.float32(256**self.pixels.itemsize - 1)

    def values(self) -> Singles:
        """Flat: grey from 0 to 1, or metres with NaN where unknown."""
        planes = self.planes()
        if self.is_depth:
            return np.where(planes > 0, planes, np.float32(np.nan)).ravel()
        return np.array(LUMA, np.float32) @ planes.reshape(3, -1)

    def changed_share(self, before: "Thumbnail") -> float:
        """Of its values, since that frame."""
        return np.count_nonzero(self.pixels != before.pixels) / self.pixels.size
