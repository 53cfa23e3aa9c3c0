import json
import os

import numpy as np
import pytest
import safetensors.numpy

from psm_ros import InputError
from psm_ros.core.files.model_file import read_model_file, write_model_file

ARRAYS = {"x": np.arange(500.0), "empty": np.zeros((0, 3), np.float32)}


@pytest.fixture
def path(tmp_path):
    write_model_file(tmp_path / "m.psm", ARRAYS, {"kind": "test"})
    return tmp_path / "m.psm"


def test_round_trip(path):
    arrays, description = read_model_file(path)
    assert description == {"kind": "test"}
    np.testing.assert_equal(arrays, ARRAYS)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"not a model", "corrupt"),
        (lambda data: data[:-100], "corrupt"),
        (lambda data: data[:-100] + b"\x01" + data[-99:], "checksum"),
        (lambda data: data.replace(b"test", b"best"), "checksum"),
        (lambda data: (2**60).to_bytes(8, "little") + data[8:], "corrupt"),
        (lambda data: safetensors.numpy.save(ARRAYS), "not a psm_ros model"),
    ],
)
def test_damage_is_named(path, damage, cause):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        read_model_file(path)


@pytest.mark.parametrize("offsets", [[0, 8], [0, 2**43]])
def test_the_size_that_a_header_claims_is_not_allocated(path, offsets):
    entry = {"dtype": "F64", "shape": [2**40], "data_offsets": offsets}
    header = json.dumps({"x": entry, "__metadata__": {"psm_ros": "{}"}}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + bytes(8))
    with pytest.raises(InputError, match="corrupt"):
        read_model_file(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    safetensors.numpy.save_file(ARRAYS, path, {"psm_ros": json.dumps({"format_version": 99})})
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        read_model_file(path)


def test_an_interrupted_write_leaves_the_old_file(path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_model_file(path, {"y": np.ones(3)}, {})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
