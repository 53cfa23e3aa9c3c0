"""Runs the trainer's fit in a process of its own, and never waits for it."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any


class FitProcess:
    def __init__(self, **job: Any) -> None:
        """`job` holds the arguments of `workflows.retrain_process.main`."""
        self.news: dict[str, Any] = {"stage": "Starting", "progress": 0.0}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "psm_ros.workflows.retrain_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdin and self._process.stdout
        with self._process.stdin as request:
            request.write(json.dumps(job).encode())
        self._output, self._unread = self._process.stdout, b""
        os.set_blocking(self._output.fileno(), False)

    def poll(self) -> bool:
        """Bring `news` up to date. Once the fit has ended it has a `model` and a `message`."""
        status = self._process.poll()
        *lines, self._unread = (self._unread + (self._output.read() or b"")).split(b"\n")
        for line in lines:
            self.news |= json.loads(line) if line.startswith(b"{") else {}
        if status is None:
            return False
        failure = f"The fit failed: its process ended with status {status}."
        self.news = {"model": "", "message": failure} | self.news
        self._output.close()
        return True

    def kill(self) -> None:
        """It gets a moment to remove its scratch files."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1.0)
        self._process.kill()
        self._process.wait()
