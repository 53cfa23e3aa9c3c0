"""A disc that is pushed about a table, under a camera. A beam hides it at times."""

import cv2
import numpy as np
from scipy.signal import lfilter

from psm_ros.core.dataset import Dataset
from psm_ros.core.episode import Episode
from psm_ros.core.spec import Spec
from psm_ros.core.thumbnail import Thumbnail

CAMERA = "/camera"
PERIOD_S = 0.05
FINE = 3  # drawn pixels across one of the thumbnail's
SIZE = 48, 36
OUTPUTS = 4


def wandering(random, steps, width, rate):
    noise = random.normal(size=(steps + 200, width))
    found = lfilter([1], np.convolve([1, rate - 1], [1, rate - 1]), noise, axis=0)[200:]
    return found / found.std(0)


def motion(steps, seed):
    """The commands, the disc's place from -1 to 1, and that of a ball that rolls by itself."""
    random = np.random.default_rng(seed)
    commands = np.tanh(wandering(random, steps, 2, 0.25))
    pushes = commands + 0.1 * wandering(random, steps, 2, 0.1)
    places = lfilter([0.009], [1, -1.85, 0.86], pushes, axis=0)
    return commands, 0.9 * np.tanh(places / 0.9), 0.8 * np.tanh(wandering(random, steps, 2, 0.08))


def drawn(place, ball, colour, room):
    """An RGB picture in floats."""
    size = np.multiply(SIZE, FINE)
    tiles = np.random.default_rng(room).uniform(90, 150, (9, 12, 1)) * [0.9, 1, 0.8]
    image = cv2.resize(tiles, size.tolist(), interpolation=cv2.INTER_NEAREST).astype(np.uint8)
    for at, radius, paint in ((ball, 12, (40, 40, 45)), (place, 7, colour)):
        centre = (8 * (at + 1) * size).round().astype(int)
        cv2.circle(image, centre.tolist(), 16 * radius, paint, -1, cv2.LINE_AA, 4)
    image[64:84] = 200
    return cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA).astype(float)


def thumbnail(image):
    return Thumbnail(image.round().clip(0, 255).astype(np.uint8), False, 4 / 3)


def recording(steps, seed, colour=(230, 120, 20), light=1.0, room=0, targets=True, sensor=False):
    """The data set, and the disc's true places. `sensor` adds a noisy reading of them."""
    commands, places, balls = motion(steps, seed)
    random = np.random.default_rng(seed)
    images = (drawn(*pair, colour, room) for pair in zip(places, balls, strict=True))
    frames = (thumbnail(light * image + random.normal(0, 1.5, image.shape)) for image in images)
    fields = [f"code.{index}" for index in range(OUTPUTS)]
    common = {"rate_hz": 1 / PERIOD_S, "type": "geometry_msgs/msg/Point", "fields": ["x", "y"]}
    camera = {"fields": fields, "components": OUTPUTS, "frame_size": SIZE}
    spec = Spec(
        period_s=PERIOD_S,
        observations=[{"topic": CAMERA, **common, **camera, "type": "sensor_msgs/msg/Image"}]
        + [{"topic": "/sonar", **common}] * sensor,
        actions=[{"topic": "/push", **common}],
        targets=[{"topic": "/disc", **common}] * targets,
    )
    readings = [np.full((steps, OUTPUTS), np.nan)]
    readings += [places + random.normal(0, 0.1, places.shape)] * sensor
    pictures = {CAMERA: np.fromiter(frames, object)}
    episode = Episode(np.hstack(readings), commands, places if targets else None, pictures)
    return Dataset([episode], spec, [], {}), places
