"""Runs a function in a low-priority child process, which a node never has to wait for.

The two exchange pickles on a socket of their own, so nothing that the child prints can corrupt one.
"""

import os
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from threading import Thread

from psm_ros.core.processes.signals import end_with_parent, unwind_on_signals

GRACE_S = 1.0  # for a child that is told to end to remove its scratch files


class Child:
    """Start it from the main thread: it ends when the thread that started it does."""

    def __init__(self, function: str, niceness: int) -> None:
        """Only the child imports `function`, a `module:name` that takes a `Connection` to us."""
        self.status: int | None = None  # its exit status, once `poll` has given its last reply
        self._connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-m", __name__, function, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + niceness)
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, request: object) -> None:
        """It is pickled later, on another thread, so it must not be changed."""
        self._writer.submit(self._connection.send, request)

    def poll(self) -> list:
        """The replies since the last call."""
        if not self._reader.is_alive():
            self.status = self._process.returncode
        return [self._replies.get() for _ in range(self._replies.qsize())]

    def close(self) -> None:
        """Tell it to end, and kill it if it takes too long. Only our own exit waits for that."""
        self._process.terminate()
        Thread(target=self._reap).start()

    def _read(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._replies.put(self._connection.recv())
        self._process.wait()

    def _reap(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_S)
        self._process.kill()
        self._process.wait()


if __name__ == "__main__":
    end_with_parent()
    unwind_on_signals()
    pkgutil.resolve_name(sys.argv[1])(Connection(int(sys.argv[2])))
