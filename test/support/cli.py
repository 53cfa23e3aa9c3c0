"""Runs the `psm` command as a user would."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "psm_ros"]


def psm(*words, status=0):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
