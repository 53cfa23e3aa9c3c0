"""Loads and calls the machine code of `entry_points.py`.

Only making that code needs numba, which takes more memory than all the rest of a node. Arguments
are nested tuples of contiguous arrays and whole numbers. They are passed as a row of words: for an
array its address and its shape, and for a number itself.
"""

import ctypes
import mmap
from collections.abc import Callable, Iterator
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from numpy.typing import NDArray

from psm_ros.core.processes.child import Child
from psm_ros.numerics.jit import cache as disk

LANES = 32  # see `lanes.py`
LINE = 64  # bytes; a vector that straddles two cache lines loads at half the speed
NICENESS = 10  # of a compilation in the background
# See `scratch.py`. Only pages that are written take memory.
SCRATCH = "psm_ros_scratch"
SCRATCH_SIZE = 2**28
_scratch = mmap.mmap(-1, SCRATCH_SIZE, mmap.MAP_PRIVATE)
binding.add_symbol(SCRATCH, ctypes.addressof(ctypes.c_char.from_buffer(_scratch)))

# numba's own convention: room for a result and for an exception come first. It keeps the GIL.
_Function = ctypes.PYFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 4)
_room = (ctypes.c_int64 * 2)()
_codes: dict[str, bytes] = {}
_children: dict[str, Child] = {}


class Entry(NamedTuple):
    """An entry point, with the arguments that stay the same and examples of those that follow."""

    name: str
    fixed: tuple[Any, ...]
    varying: tuple[Any, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.name} {_described(self.fixed)} {_described(self.varying)}"

    def bound(self) -> Callable[..., None]:
        """A function of the varying arguments. It is compiled now, if that has not been done."""
        function, _ = _loaded(self._code() or self._compiled())
        fixed = _packed(self.fixed)
        room, start = ctypes.addressof(_room), ctypes.addressof(fixed)

        def call(*varying: Any, _alive: object = (self.fixed, fixed)) -> None:
            if function(room, room + 8, start, _packed(varying) if varying else start):
                raise MemoryError("the model is too large")

        return call

    def is_ready(self) -> bool:
        """Whether `bound` would be quick. If not, another process is compiling it."""
        key = self.key
        if key not in _children and not self._code():
            _children[key] = Child(f"{__name__}:serve", NICENESS)
            _children[key].send(self)
        if child := _children.get(key):
            _codes.update((key, code) for code in child.poll())
            if child.status is not None and key not in _codes:
                raise RuntimeError(f"the compiler ended with status {child.status}")
        return key in _codes

    def _code(self) -> bytes | None:
        key = self.key
        if key not in _codes and (stored := disk.read(key)):
            _codes[key] = stored
        return _codes.get(key)

    def _compiled(self) -> bytes:
        from psm_ros.numerics.jit.entry_points import machine_code

        _codes[self.key] = code = machine_code(*self)
        disk.write(self.key, code)
        return code


def serve(parent: Connection) -> None:
    parent.send(parent.recv()._compiled())


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous copy that starts on a cache line."""
    room = np.empty(array.nbytes + LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % LINE)
    copy[...] = array
    return copy


@cache
def _loaded(code: bytes) -> tuple[Any, Any]:
    """The function, and what holds it in memory. `code` is its name, a line break and an object."""
    name, _, content = code.partition(b"\n")
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine()
    linker = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    linker.add_object_file(binding.ObjectFileRef.from_data(content))
    linker.finalize_object()
    return _Function(linker.get_function_address(name.decode())), linker


def _described(value: Any) -> str:
    if isinstance(value, tuple):
        parts = ",".join(map(_described, value))
        return f"{type(value).__module__}.{type(value).__qualname__}({parts})"
    return f"{value.dtype.char}{value.ndim}" if isinstance(value, np.ndarray) else "int"


def _packed(arguments: tuple[Any, ...]) -> Any:
    words = list(_words(arguments))
    return (ctypes.c_int64 * len(words))(*words)


def _words(values: tuple[Any, ...]) -> Iterator[int]:
    for value in values:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous, "compiled code knows no strides"
            yield value.ctypes.data
            yield from value.shape
        elif isinstance(value, tuple):
            yield from _words(value)
        else:
            yield value
