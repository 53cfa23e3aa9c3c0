"""Shrinks Image and CompressedImage messages, in any common encoding, to grey thumbnails."""

import struct
import warnings
from io import BytesIO
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import FrameSize
from psm_ros.core.thumbnail import HEIGHT, MILLIMETRES, WIDTH, Thumbnail

MAX_PIXELS = 2**25  # an 8K frame
DEPTH_HEADER = struct.Struct("<iff")  # of compressedDepth: a format, and the two constants

Pixels = NDArray[Any]

# OpenCV names a Bayer pattern by the second row's second and third pixels, ROS by the first four.
_TO_GREY = {
    "mono": (1, None),
    "rgb": (3, cv2.COLOR_RGB2GRAY),
    "bgr": (3, cv2.COLOR_BGR2GRAY),
    "rgba": (4, cv2.COLOR_RGBA2GRAY),
    "bgra": (4, cv2.COLOR_BGRA2GRAY),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2GRAY),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2GRAY),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2GRAY),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2GRAY),
}
_COLOUR = {
    f"{name}{8 * size}": (f"u{size}", *how) for name, how in _TO_GREY.items() for size in (1, 2)
}
_COLOUR |= {"8uc1": _COLOUR["mono8"], "8uc3": _COLOUR["bgr8"], "8uc4": _COLOUR["bgra8"]}
# Bytes for each pixel in the rows that hold the luma, and which of them it is.
_YUV = {"yuv422": (2, 1), "uyvy": (2, 1), "yuv422_yuy2": (2, 0), "yuyv": (2, 0)}
_YUV |= dict.fromkeys(("nv12", "nv21", "nv24"), (1, 0))
_DEPTH = {"16uc1": ("u2", 1.0), "32fc1": ("f4", MILLIMETRES), "64fc1": ("f8", MILLIMETRES)}
_REDUCED = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}


def thumbnail(message: Any, size: FrameSize | None = None) -> Thumbnail:
    """The frame shrunk to `size`, or else to the default size for new models."""
    read = _compressed if hasattr(message, "format") else _raw
    return read(message, size or (WIDTH, HEIGHT))


def _raw(message: Any, size: FrameSize) -> Thumbnail:
    encoding = message.encoding.lower()
    aspect = _aspect(message.width, message.height)
    if encoding in _DEPTH:
        kind, gain = _DEPTH[encoding]
        return _depth(_rows(message, kind, 1), gain, aspect, size)
    if encoding in _YUV:
        channels, channel = _YUV[encoding]
        luma = _shrunk(cv2.extractChannel(_rows(message, "u1", channels), channel), size)
        # Video's luma runs from 16 to 235.
        grey = ((luma - 16.0) * (255 / 219)).round().clip(0, 255)
        return Thumbnail(grey.astype(np.uint8), False, aspect)
    if encoding not in _COLOUR:
        raise InputError(unknown("encoding", message.encoding, [*_COLOUR, *_YUV, *_DEPTH], 40))
    kind, channels, code = _COLOUR[encoding]
    pixels = _rows(message, kind, channels)
    grey = pixels if code is None else cv2.cvtColor(pixels, code)
    return Thumbnail(_shrunk(grey, size), False, aspect)


def _rows(message: Any, kind: str, channels: int) -> Pixels:
    """(height, width, channels) in this machine's byte order, without the rows' padding."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    data = np.frombuffer(message.data, np.uint8)
    height = message.height
    step = message.step
    row = message.width * channels * dtype.itemsize
    if step < row or len(data) < height * step:
        raise InputError(
            f"a {message.width}x{height} {message.encoding} image needs {height} rows of {row} "
            f"bytes or more, but has a step of {step} and {len(data)} bytes"
        )
    rows = np.ascontiguousarray(data[: height * step].reshape(height, step)[:, :row])
    return rows.view(dtype).astype(kind, copy=False).reshape(height, -1, channels)


def _compressed(message: Any, size: FrameSize) -> Thumbnail:
    data = np.frombuffer(message.data, np.uint8)
    form = message.format.lower()
    if "rvl" in form:
        raise InputError("RVL-compressed depth cannot be read; have the camera send PNG")
    # Some drivers name compressedDepth but send a bare PNG, and some do the reverse.
    headed = data[DEPTH_HEADER.size : DEPTH_HEADER.size + 4].tobytes() == b"\x89PNG"
    body = data[DEPTH_HEADER.size :] if headed else data
    codec, width, height = _read_header(body, message.format)
    aspect = _aspect(width, height)
    flags = cv2.IMREAD_ANYDEPTH
    if codec == "JPEG":  # which can skip the detail that a thumbnail would lose anyway
        spare = min(width // size[0], height // size[1])
        flags = next((flag for factor, flag in _REDUCED.items() if factor <= spare), flags)
    pixels = cv2.imdecode(body, flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise InputError(f"a {codec} image is damaged")
    if headed and form.startswith("32f"):
        _, a, b = DEPTH_HEADER.unpack_from(data.data)
        with np.errstate(all="ignore"):
            metres = np.where(pixels, a / (pixels - np.float32(b)), 0)
            return _depth(metres, MILLIMETRES, aspect, size)
    if pixels.dtype == np.uint16 and (headed or "16uc1" in form or "depth" in form):
        return _depth(pixels, 1.0, aspect, size)
    return Thumbnail(_shrunk(pixels, size), False, aspect)


def _read_header(data: Pixels, form: str) -> tuple[str, int, int]:
    """The codec and the size, before any memory is spent on what the header claims."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = PIL.Image.open(BytesIO(data.data), formats=("JPEG", "PNG"))
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"an image is past the limit of {MAX_PIXELS} pixels") from error
    except (OSError, ValueError) as error:
        raise InputError(f"an image of format '{form}' is not a whole JPEG or PNG") from error
    return "PNG" if image.format == "PNG" else "JPEG", *image.size


def _aspect(width: int, height: int) -> float:
    if width * height > MAX_PIXELS:
        raise InputError(f"a {width}x{height} image is past the limit of {MAX_PIXELS} pixels")
    if not width * height:
        raise InputError("an image has no pixels")
    return width / height


def _depth(pixels: Pixels, to_millimetres: float, aspect: float, size: FrameSize) -> Thumbnail:
    """Each cell is the mean of its known pixels. NaN, infinity and zero are not known."""
    known = (pixels > 0) & (pixels < 2**16 / to_millimetres)
    total = _shrunk(np.where(known, pixels, 0).astype(np.float32, copy=False), size)
    mean = total * to_millimetres / np.maximum(_shrunk(known.astype(np.float32), size), 1e-9)
    return Thumbnail(mean.round().clip(0, 2**16 - 1).astype(np.uint16), True, aspect)


def _shrunk(pixels: Pixels, size: FrameSize) -> Pixels:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
