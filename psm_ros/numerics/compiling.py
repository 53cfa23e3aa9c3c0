"""Runs equations compiled where that works, and under NumPy where it does not."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.numerics.tracing.tape import Tape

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
        _scans[type(owner)] = if_it_compiles(partial(_compiled, "scan", *arguments)) or _plain_scan
    _scans[type(owner)](*arguments)
    return out


def _compiled(name: str, *examples: Any) -> Callable[..., Any]:
    from psm_ros.numerics.jit.native import Entry

    return Entry(name, (), examples).bound()


def _plain_scan(owner: Any, rows: Floats, out: Floats) -> None:
    with np.errstate(all="ignore"):  # NaN marks what is missing
        for k, row in enumerate(rows):
            out[k + 1] = owner.scan_step(out[k], row)


@cache
def tape_player() -> Callable[[Tape, Floats, Floats, int], NDArray[np.float32]] | None:
    """Takes a tape, one state or a row for each run, a row of inputs for each, and the rounds.

    It gives (rounds, outputs, runs). It is None if it does not compile.
    """
    return if_it_compiles(_compiled_player)


def _compiled_player() -> Callable[..., Any]:
    from psm_ros.numerics.jit.native import LANES

    none = np.zeros(0, np.int32)
    table = np.zeros((1, 1), np.float32)
    example = Tape(none, table[0], none, none, none, 0, 0)
    compiled = _compiled("play", example, table, table, table, 0, 0)

    def player(tape: Tape, states: Floats, inputs: Floats, rounds: int) -> NDArray[np.float32]:
        count = len(inputs)

        def table_of(rows: int) -> NDArray[np.float32]:
            room = np.zeros(rows * count + LANES, np.float32)
            return room[: rows * count].reshape(rows, count)

        def by_lane(rows: Floats) -> NDArray[np.float32]:
            found = table_of(rows.shape[1])
            found[:] = rows.T
            return found

        first = by_lane(states) if states.ndim > 1 else states.astype(np.float32)[:, None]
        out = table_of(rounds * len(tape.outputs))
        compiled(tape, first, by_lane(inputs), out, rounds, count)
        return out.reshape(rounds, -1, count)

    return player
