import re

import pytest
from support.ros import ROOT

pytestmark = pytest.mark.slow


def test_the_demo_predicts_the_live_simulator(start, tmp_path):
    demo = start([ROOT / "tools" / "demo.sh", tmp_path, "--quick"])
    assert demo.wait(400) == 0
    assert float(re.search(r"([\d.]+)% of the variance", demo.output)[1]) > 90
    assert (tmp_path / "prediction.png").read_bytes().startswith(b"\x89PNG")
    assert "Traceback" not in demo.output
