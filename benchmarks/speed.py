"""The speed table. Usage: python benchmarks/speed.py [SECTION...]

`scale`, `workers` and `endurance` take about ten minutes each, and run only when named.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from harness import header
from speeds.commands import psm
from support import bags, joints

MODULES = {
    "python": "python",
    "reading": "commands",
    "commands": "commands",
    "node": "node",
    "odometry": "node",
    "scale": "scale",
    "workers": "scale",
    "endurance": "node",
}


def main(names: list[str]) -> None:
    if unknown := set(names) - MODULES.keys():
        sys.exit(f"no section {min(unknown)}; choose from {', '.join(MODULES)}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bag, spec = bags.write(folder / "bag", joints.rows(4000)), folder / "spec.yaml"
        psm("fit", bag, "--spec", joints.write_spec(spec), "-o", model := folder / "model.psm")
        header("What", "psm_ros", "Beside", "Its figure", "Ratio")
        for section in names or list(MODULES)[:5]:
            for found in getattr(import_module(f"speeds.{MODULES[section]}"), section)(model):
                found.show()


if __name__ == "__main__":
    main(sys.argv[1:])
