"""The time from killing or freezing an armed policy node to the safe command's arrival."""

import os
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from harness import header, row
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from streams import running

SPEC = "observations: joint_states\nactions: {topic: joint_commands, fields: velocity.motor}"
TRIALS = {signal.SIGSTOP: 130, signal.SIGKILL: 8}


def main(spec: Path) -> None:
    rclpy.init()
    node, commands = rclpy.create_node("stopwatch"), []
    node.create_subscription(
        JointState, "joint_commands", lambda m: commands.append(m.velocity[0]), 10
    )
    arm = node.create_client(Trigger, "psm_policy/arm")

    def spin(seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            rclpy.spin_once(node, timeout_sec=left)

    def trial(pid: int, number: int) -> float:
        commands.clear()
        while not (commands and commands[-1]):
            arm.call_async(Trigger.Request())
            spin(np.random.uniform(0.3, 0.32))
        start = time.monotonic()
        os.kill(pid, number)
        while commands[-1]:
            rclpy.spin_once(node)
        delay_ms = 1e3 * (time.monotonic() - start)
        os.kill(pid, signal.SIGCONT)
        spin(0.3)
        return delay_ms

    header("Signal", "Trials", "Median (ms)", "Longest (ms)")
    with running("simulator_node", robot="servo"), running("guard_node", use_sim_time=True):
        for number, count in TRIALS.items():
            delays: list[float] = []
            while len(delays) < count:
                with running(
                    "policy_node", spec=spec, command_min=1, command_max=2, use_sim_time=True
                ) as pid:
                    delays += [
                        trial(pid, number) for _ in range(1 if number == signal.SIGKILL else count)
                    ]
            row(number.name, count, np.median(delays), max(delays))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.yaml").write_text(SPEC)
        main(Path(folder, "spec.yaml"))
