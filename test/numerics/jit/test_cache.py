"""numba's cache is only ever a speed-up."""

import os
import pickle
import subprocess
import sys

import pytest

PROGRAM = """from psm_ros.numerics.jit.cache import cached_njit
double = cached_njit(lambda x: 2 * x)
print(double(21), len(double.stats.cache_hits))"""


def run(folder, **environment):
    command, variables = [sys.executable, folder / "program.py"], os.environ | environment
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda _: b""),
        ("nbi", lambda data: pickle.dumps(pickle.loads(data)) + b"crenamed_module\nname\n."),
        ("nbc", lambda data: data[: len(data) // 2]),
    ],
)
def test_a_damaged_cache_is_made_anew(tmp_path, suffix, damage):
    (tmp_path / "program.py").write_text(PROGRAM)
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(tmp_path, **cache) == "42 0\n"
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(tmp_path, **cache) for _ in range(2)] == ["42 0\n", "42 1\n"]


def test_it_runs_where_no_folder_is_writable(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (blocked := tmp_path / "__pycache__").touch()  # a file, which stops even root
    names = "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"
    assert run(tmp_path, **dict.fromkeys(names, str(blocked))) == "42 0\n"


def test_two_processes_never_give_different_functions_one_symbol(tmp_path):
    """Their cached code may be loaded together, and would then call the wrong function."""
    (tmp_path / "program.py").write_text("""import os, numba, psm_ros.numerics.jit.cache

def entry(factor):
    helper = numba.njit(lambda x: factor * x)
    helper.compile("(int64,)")
    return helper

def symbol(helper):
    return helper.overloads[helper.signatures[0]].fndesc.mangled_name

print(symbol(entry(int(os.environ["FACTOR"]))))""")
    assert run(tmp_path, FACTOR="2") != run(tmp_path, FACTOR="3")
