"""The child process behind the trainer's fits and the filter's adaptation."""

import os
import signal
import subprocess
import sys
import time

import pytest

from psm_ros.core.processes.child import GRACE_S, Child
from psm_ros.core.processes.identity import Life, life_of

JOBS = """
import os, signal, time
from psm_ros.core.files.atomic import staged
from psm_ros.core.processes.identity import own_identity

print("{ noise on import")

def echo(parent):
    request = parent.recv()
    os.write(1, b"\\x80 noise\\n")
    parent.send(os.nice(0))
    parent.send(request)
    os._exit(3)

def write(parent):
    with staged(parent.recv()):
        parent.send(own_identity())
        time.sleep(60)

def hang(parent):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    parent.send(own_identity())
    time.sleep(60)
"""


@pytest.fixture(autouse=True)
def jobs(tmp_path, monkeypatch):
    (tmp_path / "jobs.py").write_text(JOBS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


def test_replies_survive_stray_prints_and_come_before_the_status():
    child = Child("jobs:echo", 5)
    child.send(request := bytes(10**7))
    replies = []
    until(lambda: replies.extend(child.poll()) or child.status is not None)
    assert replies == [min(os.nice(0) + 5, 19), request]
    assert child.status == 3


def test_closing_lets_it_remove_its_scratch_files(tmp_path):
    child = Child("jobs:write", 0)
    child.send(tmp_path / "model.psm")
    until(child.poll)
    assert list(tmp_path.glob(".psm-*"))
    child.close()
    until(lambda: child.poll() or child.status is not None)
    assert not list(tmp_path.glob(".psm-*"))


def test_one_that_hangs_never_blocks_us_and_is_killed():
    child = Child("jobs:hang", 0)
    until(child.poll)
    start_s = time.monotonic()
    child.send(bytes(10**7))
    child.close()
    assert time.monotonic() - start_s < GRACE_S / 2
    until(lambda: child.poll() or child.status is not None)
    assert child.status == -signal.SIGKILL


def test_it_ends_with_a_parent_that_is_killed(tmp_path):
    code = (
        "import os, pathlib, time; from psm_ros.core.processes.child import Child\n"
        "child = Child('jobs:write', 0); child.send(pathlib.Path('model.psm'))\n"
        "while not (replies := child.poll()): time.sleep(0.01)\n"
        "pathlib.Path('identity').write_text(replies[0]); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, timeout=60)
    start_s = time.monotonic()
    until(lambda: life_of((tmp_path / "identity").read_text()) is Life.ENDED)
    assert time.monotonic() - start_s < 30
    assert not list(tmp_path.glob(".psm-*"))
