"""The model file: safetensors, with one JSON document as metadata. See docs/model.md."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import write_atomically
from psm_ros.core.files.migrations import Arrays, migrated
from psm_ros.core.files.outputs import FileType

FORMAT_VERSION = 3
POLICY = "policy"  # the kind of a file that holds one
CHECKPOINT = "checkpoint"  # of a policy's training


def _file_type(path: Path) -> str | None:
    """Read from the header alone, so that a model with damaged arrays may still be replaced."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            kind = json.loads((file.metadata() or {})["psm_ros"])["model"]["kind"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        return None
    return kind if kind in (POLICY, CHECKPOINT) else "model"


MODEL_FILE = FileType("model file", lambda path: _file_type(path) == "model")
POLICY_FILE = FileType("policy file", lambda path: _file_type(path) == POLICY)


def write_model_file(path: Path, arrays: Arrays, description: dict[str, Any]) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    document = {
        "format_version": FORMAT_VERSION,
        "checksum": _checksum(arrays, description),
        "model": description,
    }
    write_atomically(path, safetensors.numpy.save(arrays, {"psm_ros": json.dumps(document)}))


def read_model_file(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and their description, in the present format whatever the file's."""
    if not path.exists():
        raise InputError(f"model file {path} does not exist")
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a model file")
    if path.stat().st_size == 0:
        raise InputError(f"model file {path} is empty")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            document = json.loads((file.metadata() or {})["psm_ros"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = int(document["format_version"])
        if version <= FORMAT_VERSION:
            description = document["model"]
            if document["checksum"] == _checksum(arrays, description):
                return migrated(arrays, description, version)
    except OSError as error:
        raise InputError(f"cannot read model file {path}: {error}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is corrupt or not a psm_ros model file ({error})") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"model file {path} has format version {version}, and this psm_ros reads up to "
            f"{FORMAT_VERSION}; upgrade psm_ros"
        )
    raise InputError(f"model file {path} is corrupt: its checksum does not match")


def _checksum(arrays: Arrays, description: dict[str, Any]) -> int:
    checksum = zlib.crc32(json.dumps(description).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum
