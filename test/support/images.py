"""Image messages in every encoding, and a camera for the simulated rover."""

import cv2
import numpy as np

from psm_ros.data.messages.defaults import COMPRESSED_IMAGE, IMAGE
from support.bags import Messages

MAKE = Messages()


def raw(pixels, encoding, stamp_ns=1, padding=0, big=False, size=None):
    pixels = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"))
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), "maximum")
    size = size or pixels.shape[:2]
    return MAKE.make(
        IMAGE, MAKE.header(stamp_ns), *size, encoding, big, rows.shape[1], rows.ravel()
    )


def compressed(pixels, form, stamp_ns=1, prefix=b""):
    data = prefix + cv2.imencode(".jpg" if "jp" in form else ".png", pixels)[1].tobytes()
    return MAKE.make(COMPRESSED_IMAGE, MAKE.header(stamp_ns), form, np.frombuffer(data, np.uint8))


def spot(x, y, width=80):
    """A soft spot at (x, y), each from -1 to 1, as brightness from 0 to 1."""
    across, down = np.meshgrid(
        np.linspace(-1.5, 1.5, width), np.linspace(-1.5, 1.5, width * 3 // 4)
    )
    return np.exp(-((across - x) ** 2 + (down - y) ** 2) / 0.3)


def with_cameras(rows, every=1, depth_every=0):
    """Adds a camera that shows the rover's speeds as a spot, and perhaps a depth camera."""
    found = []
    for step, (_, now, odometry) in enumerate(row for row in rows if row[0] == "/odom"):
        stamp = odometry.header.stamp.sec * 10**9 + odometry.header.stamp.nanosec
        view = spot(2 * odometry.twist.twist.linear.x, odometry.twist.twist.angular.z)
        if step % every == 0:
            message = compressed((255 * view).astype(np.uint8), "png", stamp)
            found.append(("/camera/image/compressed", now + 1, message))
        if depth_every and step % depth_every == 0:
            found.append(("/depth", now + 2, raw((3 - view).astype("f4"), "32FC1", stamp)))
    return sorted(rows + found, key=lambda row: row[1])
