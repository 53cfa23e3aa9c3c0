"""Carries a filter's slow states, such as a load, from one run of a node to the next.

The rest of the state describes the last second or so, and would be out of date. The file is JSON:
a checksum of the filter's parameters, and the slow states' mean and covariance.
"""

import json
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from psm_ros.core import tree
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import write_atomically
from psm_ros.core.files.outputs import check_replaceable, marked
from psm_ros.models.filters.rff_psr.step import ExtendedKalman
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model

MARK = "psm_ros_slow_states"
STATE_FILE = marked("state file of psm_ros", f'{{"{MARK}"'.encode())


class SlowStates:
    def __init__(self, path: Path, model: Model) -> None:
        """`remark` says what became of the file's contents."""
        models = [model, model.blind[0]] if model.blind else [model]
        filters = [one.weights.filter for one in models]
        self._entries = [one.slow_entries for one in filters if isinstance(one, ExtendedKalman)]
        if not self._entries:
            raise InputError(f"state_file needs slow states, which this {model.kind} model lacks")
        check_replaceable(path, STATE_FILE)
        self._path = path
        arrays = (array for one in filters for array in tree.flat(one, "").values())
        self._checksum = zlib.crc32(b"".join(np.asarray(array).tobytes() for array in arrays))
        self._values: list[Floats] = []
        self._writer = ThreadPoolExecutor(1)
        self._write: Future[None] | None = None
        self.remark = self._read() if path.exists() else f"{path} is new"

    def give(self, live: LiveFilter) -> None:
        """To a filter that has just been reset."""
        states = live.snapshot()
        for state, entries, values in zip(states, self._entries, self._values, strict=False):
            state.belief[entries] = values
        live.restore(states)

    def save(self, live: LiveFilter, wait: bool = True) -> None:
        """A disk can take longer than many steps. Without waiting, the next call raises a fault."""
        pairs = zip(live.snapshot(), self._entries, strict=True)
        self._values = [state.belief[entries] for state, entries in pairs]
        document = {MARK: [one.tolist() for one in self._values], "model": self._checksum}
        last = self._write
        self._write = self._writer.submit(
            write_atomically, self._path, json.dumps(document).encode()
        )
        if wait:
            self._write.result()
        elif last and last.done():
            last.result()

    def forget(self) -> None:
        self._values = []

    def _read(self) -> str:
        try:
            document = json.loads(self._path.read_bytes())
            if document["model"] != self._checksum:
                return f"{self._path} is of another model, so the slow states start afresh"
            pairs = zip(document[MARK], self._entries, strict=True)
            values = [np.array(one, float).reshape(entries.shape) for one, entries in pairs]
            self._values = list(map(np.asarray_chkfinite, values))
        except (KeyError, TypeError, ValueError, RecursionError):
            return f"{self._path} is damaged, so the slow states start afresh"
        return f"the slow states go on from {self._path}"
