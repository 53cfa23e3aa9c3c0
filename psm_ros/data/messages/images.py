"""Shrinks Image and CompressedImage messages, in any common encoding, to thumbnails."""

import struct
import warnings
from io import BytesIO
from types import SimpleNamespace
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
_TO_RGB = {
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_COLOUR = {
    f"{name}{8 * size}": (f"u{size}", *how) for name, how in _TO_RGB.items() for size in (1, 2)
}
_COLOUR |= {"8uc1": _COLOUR["mono8"], "8uc3": _COLOUR["bgr8"], "8uc4": _COLOUR["bgra8"]}
# Of packed YUV, the places of Y, U and V among the four bytes of two pixels.
_PACKED = {"yuv422": (1, 0, 2), "uyvy": (1, 0, 2), "yuv422_yuy2": (0, 1, 3), "yuyv": (0, 1, 3)}
# Of planar YUV, the pixels across and down that share a pair, and the places of U and V in it.
_PLANAR = {"nv12": (2, 0, 1), "nv21": (2, 1, 0), "nv24": (1, 0, 1)}
# ITU-R BT.601, in which luma runs from 16 to 235.
_FROM_YUV = np.array([[1.164, 1.164, 1.164], [0, -0.392, 2.017], [1.596, -0.813, 0]])
_DEPTH = {"16uc1": ("u2", 1.0), "32fc1": ("f4", MILLIMETRES), "64fc1": ("f8", MILLIMETRES)}
_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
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
    if encoding in _PACKED or encoding in _PLANAR:
        yuv = np.dstack([_shrunk(plane, size) for plane in _yuv_planes(message, encoding)])
        colours = ((yuv - [16, 128, 128]) @ _FROM_YUV).round().clip(0, 255)
        return Thumbnail(colours.astype(np.uint8), False, aspect)
    if encoding not in _COLOUR:
        known = [*_COLOUR, *_PACKED, *_PLANAR, *_DEPTH]
        raise InputError(unknown("encoding", message.encoding, known, 40))
    kind, channels, code = _COLOUR[encoding]
    pixels = _rows(message, kind, channels)
    if encoding.startswith("bayer") and code:
        pixels, code = cv2.cvtColor(pixels, code), None
    small = _shrunk(pixels, size)
    return Thumbnail(small if code is None else cv2.cvtColor(small, code), False, aspect)


def _yuv_planes(message: Any, encoding: str) -> list[Pixels]:
    if min(message.width, message.height) < 2:
        raise InputError(f"a {encoding} image needs two pixels or more each way")
    if encoding in _PACKED:
        y, u, v = _PACKED[encoding]
        rows = _rows(message, "u1", 2).reshape(message.height, -1)
        return [rows[:, y::2], rows[:, u::4], rows[:, v::4]]
    shared, u, v = _PLANAR[encoding]
    luma = _rows(message, "u1", 1)
    chroma = SimpleNamespace(
        data=np.frombuffer(message.data, np.uint8)[message.height * message.step :],
        height=message.height // shared,
        width=message.width // shared,
        step=2 * message.step // shared,
        encoding=f"{encoding} chroma",
        is_bigendian=False,
    )
    pairs = _rows(chroma, "u1", 2)
    return [luma, pairs[..., u], pairs[..., v]]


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
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    if codec == "JPEG":  # which can skip the detail that a thumbnail would lose anyway
        spare = min(width // size[0], height // size[1])
        flags = next((flag for factor, flag in _REDUCED.items() if factor <= spare), flags)
    pixels = cv2.imdecode(body, flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise InputError(f"a {codec} image is damaged")
    if pixels.ndim == 3:
        return Thumbnail(cv2.cvtColor(_shrunk(pixels, size), cv2.COLOR_BGR2RGB), False, aspect)
    if headed and form.startswith("32f"):
        _, a, b = DEPTH_HEADER.unpack_from(data.data)
        with np.errstate(all="ignore"):
            metres = np.where(pixels, a / (pixels - np.float32(b)), 0)
            return _depth(metres, MILLIMETRES, aspect, size)
    if pixels.dtype == np.uint16 and (headed or "16uc1" in form or "depth" in form):
        return _depth(pixels, 1.0, aspect, size)
    return Thumbnail(cv2.cvtColor(_shrunk(pixels, size), cv2.COLOR_GRAY2RGB), False, aspect)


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
