"""How soon the safe command arrives, and whether it ever does so needlessly.

Usage: python benchmarks/guard.py [TRIALS], or python benchmarks/guard.py endurance [SECONDS]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from harness import header, row
from rclpy.executors import SingleThreadedExecutor
from streams import usage
from support import robots
from support.controllers import ControlledArm, DiffDrive
from support.policy import Policy
from support.ros import Probe, Process, in_one_group, node_command

from psm_ros.data.messages.defaults import JOINT_STATE

SPEED = {"/odom/linear.x": 0.2}


@contextmanager
def driven(model: Path, make_robot: Callable) -> Iterator[tuple]:
    """A robot of its own, and a policy node and its guard in one process group."""
    node = rclpy.create_node("robot")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    robot = make_robot(probe := Probe(node, executor))
    nodes = node_command("guard_node"), node_command("policy_node", model=model)
    group = Process(in_one_group(*nodes), model.with_suffix(".log"))
    try:
        yield probe, robot, Policy(probe), group
    finally:
        group.kill()
        probe.pause(0.5)
        executor.shutdown()
        node.destroy_node()


def delay_ms(model: Path, cause: str) -> float:
    with driven(model, DiffDrive) as (probe, rover, policy, group):
        person = probe.node.create_publisher(TwistStamped, "/cmd_vel", 1)
        policy.arm()
        guard = policy.pid("guard")
        policy.goal(SPEED, duration_s=60.0)
        policy.stays_armed_for(np.random.uniform(0.5, 0.6))
        start_s = time.monotonic()
        action, _, whom = cause.partition(" to the ")
        if cause == "A goal expires":
            policy.goal(SPEED)
            start_s += 0.5
        elif cause == "Another sender":
            (theirs := TwistStamped()).twist.linear.x = 0.1
            person.publish(theirs)
        else:
            os.kill(-group.pid if whom == "group" else guard, signal.Signals[action])
        probe.until(lambda: not rover.command.any(), 5)
        if cause == "SIGSTOP to the guard":  # or it would never end
            os.kill(guard, signal.SIGKILL)
        return 1e3 * (rover.received[-1][0] - start_s)


def delays(folder: Path, trials: int) -> None:
    model = robots.fitted(folder, robots.base_rows())
    header("Cause", "Median (ms)", "Longest (ms)")
    for cause in (
        "A goal expires",
        "Another sender",
        *(f"{name} to the group" for name in ("SIGHUP", "SIGTSTP", "SIGSTOP", "SIGKILL")),
        *(f"{name} to the guard" for name in ("SIGSTOP", "SIGKILL")),
    ):
        found = [delay_ms(model, cause) for _ in range(trials)]
        row(cause, np.median(found), max(found))


def endurance(folder: Path, seconds: float) -> None:
    """The arm goes from goal to goal, while other processes want both cores."""
    model = robots.fitted(folder, robots.arm_rows(), quick=False)
    names = [f"/joint_states/position.{joint}" for joint in ("shoulder", "elbow")]
    random = np.random.default_rng(0)
    reasons = []
    load = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        with driven(model, lambda probe: ControlledArm(probe, JOINT_STATE)) as found:
            probe, arm, policy, _ = found
            policy.arm()
            pids = policy.pid("node"), policy.pid("guard")
            before = [usage(pid)[0] for pid in pids]
            start_s = time.monotonic()
            while time.monotonic() < start_s + seconds:
                policy.goal({random.choice(names): random.uniform(-0.85, 0.85)})
                probe.pause(2.0)
                del policy.beats[:-1], arm.received[:], arm.path[:]
                if not policy.armed:
                    reasons.append(policy.beats[-1].reason)
                    policy.arm()
            loads = 100 * np.subtract([usage(pid)[0] for pid in pids], before) / seconds
    finally:
        for process in load:
            process.kill()
    header("Seconds", "Needless stops", "CPU of the node and the guard (%)")
    row(round(seconds), ", ".join([str(len(reasons)), *reasons]), loads)


if __name__ == "__main__":
    rclpy.init()
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:2] == ["endurance"]:
            endurance(Path(scratch), float((sys.argv[2:] or [600])[0]))
        else:
            delays(Path(scratch), int((sys.argv[1:] or [10])[0]))
