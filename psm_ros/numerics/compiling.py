"""Runs equations compiled where that works, and under NumPy where it does not."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from psm_ros.core.episode import Floats

_failed = False  # then compiling is not tried again, as a failure can take half a minute


def if_it_compiles[Result](make: Callable[[], Result]) -> Result | None:
    """The result of `make`, which compiles something; or else None, with one warning."""
    global _failed
    if not _failed:
        try:
            return make()
        except Exception as error:  # another release of the compiler can fail in any way
            _failed = True
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            warnings.warn(
                f"compiling failed, so filters run uncompiled and far slower. {cause}", stacklevel=3
            )
    return None


_scans: dict[type, Callable[..., Any]] = {}


def scan_rows(owner: Any, first: Floats, rows: Floats) -> Floats:
    """`first`, and then for each row `owner.scan_step(the last result, that row)`.

    `owner` is a named tuple of contiguous float64 arrays.
    """
    out = np.empty((len(rows) + 1, len(first)))
    out[0] = first
    arguments = owner, np.ascontiguousarray(rows), out
    if type(owner) not in _scans:
        _scans[type(owner)] = if_it_compiles(partial(_compiled_scan, arguments)) or _plain_scan
    _scans[type(owner)](*arguments)
    return out


def _compiled_scan(arguments: tuple[Any, ...]) -> Callable[..., Any]:
    from psm_ros.numerics.jit.entry_points import compiled_for, scan

    return compiled_for(scan, *arguments)


def _plain_scan(owner: Any, rows: Floats, out: Floats) -> None:
    with np.errstate(all="ignore"):  # NaN marks what is missing
        for k, row in enumerate(rows):
            out[k + 1] = owner.scan_step(out[k], row)
