"""Labels what moves in some frames: the pixels that differ from the background, by colour."""

import torch
from torch import Tensor
from torch.nn import functional

from psm_ros.models.cameras.encoder.layers import log_light, places
from psm_ros.training.timeline import subsample

MOST_COLOURS = 6
NEAR = 0.15  # the distance, in log light, within which colours are alike
BRIGHTNESS = 0.3  # its weight in that distance, as shading changes it and not the hue
CHANGE = 0.2, 0.6  # the least and the most, in log light, that a pixel must differ by to count
EDGE = 0.15, 0.7  # a pixel that holds less of a colour is outside its mask, and more, inside


def moving_masks(frames: Tensor) -> Tensor:
    """(count, masks, height, width), from 0 to 1. There is one mask for each colour that moves."""
    count, colours, height, width = frames.shape
    images = log_light(frames).flatten(2).mT
    background = subsample(images, 100).quantile(0.5, 0)
    images = images - _lighting(images - background, height, width)
    change = (images - background).norm(dim=-1)
    moves = change > (4 * change[:, ::7].quantile(0.5, 1, True)).clamp(*CHANGE)
    weights = torch.eye(colours).to(frames) - (1 - BRIGHTNESS) / 3 * (colours > 1)
    inside = moves & _is_inside(change.view(count, 1, height, width)).flatten(1)
    usual = _usual_colours(subsample(images[inside], 3000), weights)
    masks = frames.new_zeros(count, max(len(usual), 1), height * width)
    if len(usual):
        for frame, pixel in (part.mT for part in moves.nonzero().split(2**16)):
            mask, share = _unmixed(images[frame, pixel], background[pixel], usual, weights)
            masks[frame, mask, pixel] = ((share - EDGE[0]) / (EDGE[1] - EDGE[0])).clamp(0, 1)
    return masks.unflatten(2, (height, width))


def _lighting(changes: Tensor, height: int, width: int) -> Tensor:
    """The quadratic surface that most of each frame's changes lie on."""
    x, y = torch.meshgrid(places(width, changes), places(height, changes), indexing="xy")
    basis = torch.stack([torch.ones_like(x), x, y, x * x, y * y, x * y], -1).flatten(0, 1)
    few, changes = basis[::7], changes[:, ::7]
    trust = torch.ones_like(changes[..., :1])
    for _ in range(3):
        weighted = (few * trust).mT
        surface = torch.linalg.solve(weighted @ few, weighted @ changes)
        errors = (changes - few @ surface).norm(dim=-1, keepdim=True)
        trust = (1 + (errors / (2 * errors.quantile(0.5, 1, True) + 0.02)) ** 2) ** -2
    return basis @ surface


def _is_inside(change: Tensor) -> Tensor:
    """False at the edge of a thing, where its colour is mixed with the background's."""
    change = change.contiguous(memory_format=torch.channels_last)
    nearby = functional.max_pool2d(change, 3, 1, 1)
    is_level = functional.avg_pool2d(change, 3, 1, 1) > 0.7 * nearby
    return is_level & (change > 0.8 * functional.max_pool2d(nearby, 3, 1, 1))


def _usual_colours(pixels: Tensor, weights: Tensor) -> Tensor:
    """The peaks of their density, the highest first."""
    distances = torch.cdist(pixels @ weights, pixels @ weights)
    closeness = (-((2 * distances / NEAR) ** 2).clamp(max=50)).exp()
    free = torch.ones_like(pixels[:, 0])
    peaks: list[int] = []
    while len(peaks) < MOST_COLOURS and len(pixels):
        density, peak = (closeness @ free * free).max(0)
        if density < 4:
            break
        peaks.append(int(peak))
        free *= distances[peak] > 2 * NEAR
    return pixels[peaks]


def _unmixed(
    pixels: Tensor, background: Tensor, colours: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """For each pixel, the colour that best makes it with the background, and its share."""
    behind = background.exp()[:, None]
    ways = colours.exp() - behind
    shares = (ways * (pixels.exp()[:, None] - behind)).sum(-1) / (ways.square().sum(-1) + 1e-9)
    mixed = (behind + shares.clamp(0, 1)[..., None] * ways).log()
    best = ((pixels[:, None] - mixed) @ weights).square().sum(-1).argmin(1)
    return best, shares.gather(1, best[:, None])[:, 0]
