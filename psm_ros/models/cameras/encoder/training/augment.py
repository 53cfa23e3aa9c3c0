"""Varies frames as a room and a camera do, so that the encoder learns to ignore that."""

import torch
from torch import Tensor
from torch.nn import functional

from psm_ros.models.cameras.encoder.layers import log_light, places
from psm_ros.training.random_features import Rng

SHIFT = 0.05  # of the frame's width, at most
SLOPE = 0.3  # of the light, from the centre to an edge
SHADOW = 0.6  # the share of the light that it takes
EXPOSURE = 1.6  # times more or less
NOISE = 0.04  # of the mean brightness
NOISE_SAMPLES = 2**20  # drawn once, as that is slow


class Augmenter:
    def __init__(self, frames: Tensor, rng: Rng) -> None:
        self._frames = frames
        self._rng = rng
        like = frames[:0].float()
        self._x = places(frames.shape[3], like)
        self._y = places(frames.shape[2], like)[:, None]
        self._noise = rng.normal(NOISE_SAMPLES).float()

    def images(self, rows: Tensor, moved: float = 0.0, covered: float = 0.0) -> Tensor:
        """The log light of these frames. `moved` and `covered` are shares of them."""
        frames = self.moved(self._frames[rows].float(), moved)
        return log_light(self.relit(self.covered(frames, covered)))

    def moved(self, frames: Tensor, share: float) -> Tensor:
        """The first of the frames are shifted, as by a knock on the camera."""
        count, _, height, width = frames.shape
        if not (count := round(share * count)):
            return frames
        right, down = 2 * SHIFT * self._signed(2, count, 1, 1)
        grid = torch.broadcast_tensors(self._x + right, self._y + down * width / height)
        options = {"padding_mode": "border", "align_corners": False}
        shifted = functional.grid_sample(frames[:count], torch.stack(grid, -1), **options)  # type: ignore[arg-type]
        return torch.cat([shifted, frames[count:]])

    def covered(self, frames: Tensor, share: float) -> Tensor:
        """Some get an ellipse in front, of any colour or else of one from another frame."""
        if not share:
            return frames
        count, colours, *_ = frames.shape
        paint = self._uniform(count, colours, 1, 1)
        greyness, borrowed, used = self._uniform(3, count, 1, 1, 1)
        paint = paint.lerp(paint.mean(1, True), greyness**2) * frames.amax((1, 2, 3), True)
        spot = (self._uniform(1) * frames[0, 0].numel()).long()
        paint = torch.where(borrowed < 0.3, frames.roll(1, 0).flatten(2)[..., spot, None], paint)
        cover = (4 - 4 * self._ellipses(count, 0.04, 0.7)).clamp(0, 1) * (used < share)
        return frames.lerp(paint, cover)

    def relit(self, frames: Tensor) -> Tensor:
        count, colours, *_ = frames.shape
        right, down, shadow, exposure, noise = self._signed(5, count, 1, 1, 1)
        start = int(self._rng.uniform(1) * (NOISE_SAMPLES - min(frames.numel(), NOISE_SAMPLES)))
        grain = self._noise[start:].repeat(frames.numel() // NOISE_SAMPLES + 1)[: frames.numel()]
        grain = grain.view(frames.shape) * (NOISE * noise.relu() * frames.mean((1, 2, 3), True))
        if colours == 1:  # depth
            return (frames + grain / 4).relu()
        light = (1 + SLOPE * right * self._x) * (1 + SLOPE * down * self._y)
        light = light * (1 - SHADOW * shadow.relu() * (-self._ellipses(count, 0.2, 0.7)).exp())
        return (frames * (light * EXPOSURE**exposure) + grain).clamp(0, 1)

    def _ellipses(self, count: int, least: float, most: float) -> Tensor:
        """Squared distances from their centres, in radii."""
        x, y, stretch = self._signed(3, count, 1, 1, 1)
        radius = least * (most / least) ** self._uniform(count, 1, 1, 1)
        across = (self._x - x) / (radius * 2**stretch)
        return across**2 + ((self._y - y) * 2**stretch / radius) ** 2

    def _uniform(self, *shape: int) -> Tensor:
        return self._rng.uniform(*shape).float()

    def _signed(self, *shape: int) -> Tensor:
        return 2 * self._uniform(*shape) - 1
