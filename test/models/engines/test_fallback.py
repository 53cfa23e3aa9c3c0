"""Where numba cannot compile, the same equations run under NumPy."""

import os
import subprocess
import sys

import pytest
from support.ros import ROOT

PROGRAM = """
import sys, warnings
from support import stored
warnings.simplefilter("always")
for name in ("rff-psr", "rff-psr-thesis", "hmm", "psrnn", "targets", "camera", "policy"):
    stored.assert_runs_as_released(name)
assert "torch" not in sys.modules
"""


@pytest.mark.parametrize(
    "damage",
    [
        "import numba.core.codegen; del numba.core.codegen.JITCodeLibrary",
        "import numba.core.cgutils; del numba.core.cgutils.create_struct_proxy",
        "import os; os.environ['NUMBA_DISABLE_JIT'] = '1'",
    ],
    ids=["on import", "while compiling", "turned off"],
)
def test_filters_run_uncompiled_and_say_so_once(damage, tmp_path):
    command = [sys.executable, "-c", damage + PROGRAM]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        command, cwd=ROOT / "test", env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("run uncompiled") == 1
