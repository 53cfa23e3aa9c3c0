"""Every encoding of one scene gives the same thumbnail."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from support.images import compressed, raw, spot

from psm_ros import InputError
from psm_ros.data.messages.images import thumbnail

RGB = (255 * np.dstack([spot(x, x / 2, 320) for x in (-0.8, 0.1, 0.9)])).astype(np.uint8)
GREY = RGB @ [0.299, 0.587, 0.114]
METRES = (4 - 2 * spot(0.3, -0.2, 320)).astype(np.float32)


def shrunk(pixels):
    return pixels.reshape(60, 4, 80, 4, -1).mean((1, 3)).transpose(2, 0, 1)


def mosaic(pattern):
    out = np.empty(RGB.shape[:2], np.uint8)
    for index, colour in enumerate(pattern):
        out[index // 2 :: 2, index % 2 :: 2] = RGB[
            index // 2 :: 2, index % 2 :: 2, "rgb".index(colour)
        ]
    return out


def planar(first, second, fineness):
    """The luma, and then pairs of chroma."""
    luma, chroma = np.split(cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420), [len(RGB)])
    pairs = np.dstack(chroma.reshape(2, len(RGB) // 2, -1)[[first, second]])
    return luma, pairs.repeat(fineness, 0).repeat(fineness, 1).reshape(len(pairs) * fineness, -1)


ALPHA = np.full_like(RGB[..., 0], 77)
EIGHT_BITS = {
    "mono": GREY.round().astype(np.uint8),
    "rgb": RGB,
    "bgr": RGB[..., ::-1],
    "rgba": np.dstack([RGB, ALPHA]),
    "bgra": np.dstack([RGB[..., ::-1], ALPHA]),
    **{f"bayer_{pattern}": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
}
UYVY, YUYV = (cv2.cvtColor(RGB, code) for code in (cv2.COLOR_RGB2YUV_UYVY, cv2.COLOR_RGB2YUV_YUY2))
COLOUR = {
    **{f"{name}8": pixels for name, pixels in EIGHT_BITS.items()},
    **{f"{name}16": pixels.astype(np.uint16) * 256 + 9 for name, pixels in EIGHT_BITS.items()},
    **{"yuv422": UYVY, "uyvy": UYVY, "yuv422_yuy2": YUYV, "yuyv": YUYV, "8UC3": RGB[..., ::-1]},
    "nv12": planar(0, 1, 1),
    "nv21": planar(1, 0, 1),
    "nv24": planar(0, 1, 2),
}


@pytest.mark.parametrize(("padding", "big"), [(0, False), (7, True)])
@pytest.mark.parametrize("encoding", COLOUR)
def test_raw_encodings(encoding, padding, big):
    pixels, *chroma = COLOUR[encoding] if encoding.startswith("nv") else [COLOUR[encoding]]
    message = raw(pixels, encoding, 1, padding, big, RGB.shape[:2])
    for rows in chroma:
        padded = raw(rows, encoding, 1, padding * rows.shape[1] // pixels.shape[1])
        message.data = np.append(message.data, padded.data)
    found = thumbnail(message)
    colours = np.dstack([GREY] * 3) if encoding.startswith("mono") else RGB
    np.testing.assert_allclose(found.planes(), shrunk(colours) / 255, atol=0.025)
    np.testing.assert_allclose(found.values(), shrunk(GREY).ravel() / 255, atol=0.012)
    assert (found.is_depth, found.aspect) == (False, 4 / 3)


@pytest.mark.parametrize("form", ["jpeg", "png", "rgb8; jpeg compressed bgr8"])
def test_compressed(form):
    found = thumbnail(compressed(RGB[..., ::-1], form))
    np.testing.assert_allclose(found.planes(), shrunk(RGB) / 255, atol=0.03)
    np.testing.assert_allclose(found.values(), shrunk(GREY).ravel() / 255, atol=0.02)


def holed(pixels, hole):
    pixels = pixels.copy()
    pixels[::2, ::2], pixels[:4, :4] = hole, hole
    return pixels


MILLIMETRES = (1000 * METRES).round().astype(np.uint16)
A, B = 10100.0, -1009.0  # compressed_depth_image_transport's constants for a range of 10 m
INVERSE = (A / METRES + B).round().astype(np.uint16)
HEADER = struct.pack("<iff", 0, A, B)


@pytest.mark.parametrize(
    "message",
    [
        raw(holed(MILLIMETRES, 0), "16UC1", padding=3, big=True),
        *(raw(holed(METRES, hole), "32FC1") for hole in (np.nan, np.inf, -np.inf, 0)),
        compressed(holed(MILLIMETRES, 0), "16UC1; compressedDepth png", prefix=HEADER),
        compressed(holed(INVERSE, 0), "32FC1; compressedDepth", prefix=HEADER),
    ],
)
def test_depth_is_in_metres_and_holes_do_not_bleed(message):
    found = thumbnail(message)
    assert found.is_depth
    assert np.isnan(found.values()[0])
    np.testing.assert_allclose(found.values()[1:], shrunk(METRES).ravel()[1:], atol=0.012)


def changed(message, **fields):
    vars(message).update(fields)
    return message


def claiming(width, height):
    message = compressed(RGB, "png")
    body = b"IHDR" + struct.pack(">II", width, height) + message.data[24:29].tobytes()
    start = message.data[:12].tobytes() + body + struct.pack(">I", zlib.crc32(body))
    return changed(message, data=np.frombuffer(start + message.data[33:].tobytes(), np.uint8))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (changed(raw(RGB, "rgb8"), data=RGB.ravel()[:-1]), "needs 240 rows of 960 bytes"),
        (changed(raw(RGB, "rgb8"), step=256), "a step of 256"),
        (changed(raw(RGB, "rgb8"), width=0), "no pixels"),
        (changed(raw(RGB, "rgb8"), width=10**5, height=10**5), "past the limit"),
        (raw(RGB, "rbg8"), "Did you mean 'rgb8'"),
        (compressed(MILLIMETRES, "16UC1; compressedDepth rvl"), "RVL"),
        (changed(compressed(RGB, "jpeg"), data=np.zeros(99, np.uint8)), "not a whole JPEG"),
        (claiming(9000, 9000), "past the limit"),
        (claiming(10**6, 10**6), "past the limit"),
    ],
)
def test_a_bad_image_names_its_fault(message, cause):
    with pytest.raises(InputError, match=cause):
        thumbnail(message)
