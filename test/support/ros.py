"""Real nodes in their own processes, and a node of the test's own to talk to them."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
START_S = 180  # long enough to compile the filter on a slow machine


class Process:
    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self._process = subprocess.Popen(
                list(map(str, command)),
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def pid(self):
        return self._process.pid

    def poll(self):
        return self._process.poll()

    def wait(self, timeout_s=START_S):
        return self._process.wait(timeout_s)

    def stop(self, number=signal.SIGINT):
        """Signals the whole group, as Ctrl-C does."""
        os.killpg(self._process.pid, number)
        return self.wait(20)

    def kill(self):
        """With its whole group. A guard that has left the group ends by itself."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait(20)


def node_command(name, *ros_arguments, **parameters):
    settings = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
    return [sys.executable, ROOT / "scripts" / name, "--ros-args", *ros_arguments, *settings]


def in_one_group(*commands):
    """As a launch in a terminal starts them."""
    line = " & ".join(shlex.join(map(str, command)) for command in commands)
    return ["env", "--default-signal", "bash", "-c", f"{line} & wait"]


class Probe:
    def __init__(self, node, executor):
        self.node = node
        self._executor = executor

    def until(self, condition, timeout_s=START_S):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            self._executor.spin_once(timeout_sec=0.02)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def collect(self, kind, topic):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, 2000)
        return messages

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        self.pause(0.2)  # the server may not have discovered this client yet
        future = client.call_async(kind.Request(**fields))
        self.until(future.done, 60)
        self.node.destroy_client(client)
        return future.result()
