"""`psm fit` with no options on the public bags: its held-out error, and its time."""

import json
import subprocess
import sys
import tempfile

from harness import DATA, header, row, timed

BAGS = "turtlebot3", "gazebo-rover", "clearpath-ros1/husky.bag", "clearpath-ros1/jackal.bag"


def main() -> None:
    header("Bag", "psm_ros", "Linear", "Hold last value", "Inside the 90% interval (%)", "Time (s)")
    for bag in BAGS:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "psm_ros", "fit", DATA / bag, "--json"]
            output, seconds = timed(
                subprocess.check_output, command, cwd=folder, stderr=subprocess.DEVNULL
            )
        found = json.loads(output)
        errors = (found["error"][name] for name in ("model", "linear", "hold"))
        row(bag, *errors, round(100 * found["coverage"]), seconds)


if __name__ == "__main__":
    main()
