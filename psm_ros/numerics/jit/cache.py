"""Compiles entry points with a disk cache that is only ever a speed-up.

numba's own cache raises if no folder is writable, or if a file in it is damaged or names a module
that has since been renamed. Here each of those only costs a compilation.
"""

import itertools
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache

# numba tells functions of one name apart by a serial number, which starts at 1 in every process.
# Code that two processes have cached could then call each other's functions once both are loaded.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


class _OptionalCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()  # an empty index, so that the new code can be saved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit` with NumPy's rules for division by zero, cached where that is possible."""
    dispatcher = njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # there is no folder to keep it in
        dispatcher._cache = _OptionalCache(function)
    return dispatcher
