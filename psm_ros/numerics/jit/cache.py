"""Keeps machine code on disk. It is only ever a speed-up: any fault just costs a compilation."""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from llvmlite import binding

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import write_atomically

# One of these is in every source file that compiled code can be made from.
MARKS = b"from psm_ros.numerics.ops", b"numerics.jit", b"numba", b"@equation", b"class Op("
DIGEST = 32  # bytes


def read(key: str) -> bytes | None:
    for path in _paths(key):
        with suppress(OSError):
            content = path.read_bytes()
            if hashlib.sha256(content[DIGEST:]).digest() == content[:DIGEST]:
                return content[DIGEST:]
    return None


def write(key: str, code: bytes) -> None:
    for path in _paths(key):
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(code).digest() + code)
            return


def _paths(key: str) -> list[Path]:
    name = hashlib.sha256(f"{_circumstances()} {key}".encode()).hexdigest()[:32] + ".nbo"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, name)]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [Path(__file__).with_name("__pycache__") / name, Path(home, "psm_ros", name)]


@cache
def _circumstances() -> str:
    """The sources, the compiler, its settings and the processor."""
    sources = (file.read_bytes() for file in sorted(Path(__file__).parents[2].rglob("*.py")))
    revision = zlib.crc32(b"".join(text for text in sources if any(mark in text for mark in MARKS)))
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    settings = [os.environ.get(f"NUMBA_CPU_{name}") for name in ("NAME", "FEATURES")]
    return repr((revision, version("numba"), version("llvmlite"), processor, settings))
