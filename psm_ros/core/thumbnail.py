"""A camera frame, made small enough to keep and to learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.errors import InputError

WIDTH = 64  # these two are the default for new models. A stored model has its size in its spec
HEIGHT = 48
MILLIMETRES = 1000.0


@dataclass(frozen=True, slots=True, eq=False)
class Thumbnail:
    """The whole frame in grey, stretched to a set size whatever its own shape."""

    pixels: NDArray[Any]  # (height, width), uint8 or uint16. Depth is in millimetres; 0 is unknown
    is_depth: bool
    aspect: float  # of the frame: its width over its height

    def require_like(self, is_depth: bool, aspect: float) -> None:
        """Any size and encoding will do, as long as the frame can show the same view."""
        if self.is_depth != is_depth:
            sorts = "brightness", "depth"
            raise InputError(f"an image holds {sorts[self.is_depth]}, not {sorts[is_depth]}")
        if abs(self.aspect / aspect - 1) > 0.02:
            raise InputError(f"an image's width is {self.aspect:.3g} heights, not {aspect:.3g}")

    def values(self) -> NDArray[np.float32]:
        """Flat: brightness from 0 to 1, or metres with NaN where unknown."""
        flat = self.pixels.ravel().astype(np.float32)
        if self.is_depth:
            return np.where(flat > 0, flat / np.float32(MILLIMETRES), np.float32(np.nan))
        return flat / np.float32(256**self.pixels.itemsize - 1)
