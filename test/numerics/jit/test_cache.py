"""The cache of machine code is only ever a speed-up."""

import os
import subprocess
import sys

import pytest

PROGRAM = """import sys, warnings
from typing import NamedTuple
import numpy as np
from psm_ros.numerics.compiling import scan_rows

class Sum(NamedTuple):
    gain: np.ndarray

    def scan_step(self, total, row):
        return total + self.gain * row

warnings.simplefilter("error")
print(scan_rows(Sum(np.full(1, 2.0)), np.zeros(1), np.ones((21, 1)))[-1], "numba" in sys.modules)"""
COMPILED, LOADED = "[42.] True\n", "[42.] False\n"


def run(folder):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-1] + b"\x7f"])
def test_a_damaged_cache_is_made_anew_and_a_sound_one_needs_no_numba(tmp_path, damage):
    assert run(tmp_path) == COMPILED
    [file] = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [run(tmp_path) for _ in range(2)] == [COMPILED, LOADED]


def test_it_runs_where_the_folder_is_not_writable(tmp_path):
    (blocked := tmp_path / "cache").touch()  # a file, which stops even root
    assert run(blocked) == COMPILED
