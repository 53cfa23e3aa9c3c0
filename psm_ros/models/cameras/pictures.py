"""Pictures of what a model expects: predicted frames, and frames marked with what it tracks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.thumbnail import Singles, Thumbnail
from psm_ros.models.cameras.encoder.step import Encoder
from psm_ros.models.cameras.stream import Camera

MARKED_HEIGHT = 240  # pixels
MAX_WIDTH = 4096
SEEN, BELIEVED, PATH = (0, 255, 0), (255, 0, 255), (255, 255, 0)
SUBPIXEL = 4  # bits


def detail_of(camera: Camera, codes: Floats, seen: Singles) -> Singles:
    """What the codes of these flat grey frames miss. It is zero where the depth is unknown."""
    return np.nan_to_num(seen - camera.decode(codes, seen), copy=False)


def imagine(camera: Camera, last: Thumbnail, now: Floats, then: Floats, steps: int) -> Singles:
    """The grey frame `steps` after `last`, given the codes of both. Its detail fades."""
    horizon = len(camera.persistence)
    left = camera.persistence[min(steps, horizon) - 1] ** max(steps / horizon, 1)
    seen = last.values()
    pixels = camera.decode(then, seen) + left * detail_of(camera, now, seen)
    return pixels.clip(0, None if last.is_depth else 1).astype("f4").reshape(last.shape)


def unstretched(pixels: NDArray[Any], height: int, aspect: float) -> NDArray[Any]:
    """In the camera's own proportions."""
    import cv2

    width = int(np.clip(round(height * aspect), 1, MAX_WIDTH))
    return cv2.resize(pixels, (width, height))


def marked(encoder: Encoder, picture: Thumbnail, is_seen: bool, path: Floats) -> NDArray[np.uint8]:
    """An RGB picture with a ring at each tracked point, and a line to where it is predicted to go.

    `path` has the code that is believed now, and then the predicted ones.
    """
    import cv2

    planes = encoder.frames([picture])[0]
    planes = 1.3 - 0.8 * planes if picture.is_depth else planes
    colours = np.broadcast_to(planes.clip(0, 1), (3, *picture.shape)).transpose(1, 2, 0)
    small = np.ascontiguousarray(255 * colours + 0.5, np.uint8)
    image = unstretched(small, MARKED_HEIGHT, picture.aspect)
    places = encoder.points_at(path)
    if is_seen:
        places += encoder.points_in(picture) - places[0]
    pixels = (places.clip(-3, 3) + 1) / 2 * image.shape[1::-1] - 0.5
    style = cv2.LINE_AA, SUBPIXEL
    for line in (pixels * 2**SUBPIXEL).round().astype(np.int32).swapaxes(0, 1):
        cv2.polylines(image, [np.ascontiguousarray(line)], False, PATH, 1, *style)
        cv2.circle(image, line[-1].tolist(), 3 << SUBPIXEL, PATH, -1, *style)
        cv2.circle(image, line[0].tolist(), 6 << SUBPIXEL, SEEN if is_seen else BELIEVED, 2, *style)
    return image
