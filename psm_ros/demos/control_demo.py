"""Explores a MuJoCo servo, fits it and makes it follow a path, all through topics and services."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from matplotlib.figure import Figure
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import staged, write_atomically
from psm_ros.core.files.outputs import free_name
from psm_ros.core.processes.identity import LAUNCHER, own_identity
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.msg import Goal, Heartbeat, TrainerStatus
from psm_ros.nodes.ros.interfaces import declare, refuse_misspelt, stamped
from psm_ros.srv import Load

SPEC = b"""period_s: 0.02
observations: /joint_states
actions: {topic: /joint_commands, fields: velocity.motor}
"""
PERIOD_S, MOTION_S, PATIENCE_S = 0.02, 12.0, 300.0
START = "import sys, psm_ros.nodes.ros.process as process; process.run(sys.argv[1])"


class ControlDemo(Node):
    """Its namespace keeps its commands away from a real robot."""

    def __init__(self) -> None:
        super().__init__("psm_control_demo", namespace="demo")
        folder = Path(
            declare(self, "folder", "demo/control", "For the bag, model and plot.")
        ).expanduser()
        explore_s = declare(self, "explore_s", 120.0, "Simulated seconds of exploration.")
        quick = declare(self, "quick", False, "Stop the fit at the closed form.")
        refuse_misspelt(self)
        folder.mkdir(parents=True, exist_ok=True)
        spec = folder / "servo.yaml"
        if not (spec.is_file() and spec.read_bytes() == SPEC):
            write_atomically(spec := free_name(spec), SPEC)
        self._latest: dict[Any, Any] = {}
        self._angles: dict[int, float] = {}
        self._processes: list[subprocess.Popen[bytes]] = []
        self._goals = self.create_publisher(Goal, "psm_policy/goal", 1)
        self.create_subscription(JointState, "joint_states", self._on_joints, 1000)
        for kind, topic in (
            (TrainerStatus, "psm_trainer/status"),
            (Heartbeat, "psm_policy/heartbeat"),
        ):
            self.create_subscription(kind, topic, lambda m: self._latest.update({type(m): m}), 1)
        with ExitStack() as self._stack:
            self._start("simulator:SimulatorNode", robot="servo", lock_step=True)
            self._start("guard:GuardNode")
            self._start("trainer:TrainerNode", spec=spec, folder=folder, quick=quick)
            self._start("policy:PolicyNode", spec=spec, command_min=-4, command_max=4, max_rate=80)
            self._explore(explore_s)
            self._fit()
            self._follow(free_name(folder / "tracking.png"))
        raise SystemExit(0)

    def _explore(self, seconds: float) -> None:
        self._call("psm_trainer/start")
        self._drive(seconds)
        self._call("psm_trainer/stop")

    def _fit(self) -> None:
        self._call("psm_trainer/fit")
        self._until(lambda: TrainerStatus in self._latest and self._latest[TrainerStatus].fits)
        if not (model := self._latest[TrainerStatus].model):
            raise InputError(self._latest[TrainerStatus].message)
        self._call("psm_policy/load", Load, model=model)

    def _follow(self, plot: Path) -> None:
        self._call("psm_simulator/reset")
        self._pause(1.0)
        start_ns, times_s = max(self._angles), PERIOD_S * np.arange(1, MOTION_S / PERIOD_S + 1)
        path = 0.5 * np.sin(1.1 * times_s) * np.sin(2.9 * times_s)
        self._goals.publish(
            stamped(Goal, start_ns, {"names": ["/joint_states/position.arm"], "values": path})
        )
        self._pause(0.5)
        self._drive(MOTION_S)
        stamps = sorted(self._angles)
        angles = np.interp(
            times_s, (np.array(stamps) - start_ns) / 1e9, [self._angles[s] for s in stamps]
        )
        error = np.sqrt(np.mean((angles - path) ** 2))
        title = f"A servo with lag and backlash follows a path with an RMS error of {error:.4f} rad"
        figure = Figure(figsize=(10, 3.6), layout="constrained")
        axes = figure.subplots()
        axes.plot(times_s, path, color="black", linewidth=2.2, label="goal")
        axes.plot(times_s, angles, color="tab:orange", linewidth=1.1, label="arm")
        axes.set(title=title, xlabel="time (s)", ylabel="angle (rad)")
        figure.legend(loc="outside right upper")
        with staged(plot) as scratch:
            figure.savefig(scratch, dpi=90)
        self.get_logger().info(f"{title}. Wrote {plot}")

    def _drive(self, seconds: float) -> None:
        self._until(lambda: self._angles)
        end_ns = max(self._angles) + seconds * 1e9
        self._until(lambda: self._call("psm_policy/arm", needed=False))  # once its guard is ready
        self._until(lambda: self._armed or self._latest[JointState] >= end_ns)
        self._until(lambda: not self._armed or self._latest[JointState] >= end_ns)
        if self._latest[JointState] < end_ns:
            raise InputError(f"the policy node disarmed, as {self._latest[Heartbeat].reason}")
        self._call("psm_policy/disarm")

    @property
    def _armed(self) -> bool:
        return Heartbeat in self._latest and self._latest[Heartbeat].armed

    def _on_joints(self, message: JointState) -> None:
        self._latest[JointState] = stamp_ns(message)
        self._angles[stamp_ns(message)] = message.position[message.name.index("arm")]

    def _start(self, node: str, **parameters: Any) -> None:
        settings = [
            f"{name}:={value}" for name, value in (parameters | {"use_sim_time": True}).items()
        ]
        words = [
            "--ros-args",
            "-r",
            f"__ns:={self.get_namespace()}",
            *(w for s in settings for w in ("-p", s)),
        ]
        command = [sys.executable, "-c", START, f"psm_ros.nodes.{node}", *words]
        process = subprocess.Popen(command, env=os.environ | {LAUNCHER: own_identity()})
        self._processes.append(self._stack.enter_context(process))
        self._stack.callback(process.terminate)

    def _call(self, name: str, kind: Any = Trigger, needed: bool = True, **fields: Any) -> bool:
        client = self.create_client(kind, name)
        self._until(client.service_is_ready)
        self._pause(0.3)  # for the server to find this client
        self._until((answer := client.call_async(kind.Request(**fields))).done)
        self.destroy_client(client)
        if needed and not answer.result().success:
            raise InputError(f"{name}: {answer.result().message}")
        return bool(answer.result().success)

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._until(lambda: time.monotonic() > end)

    def _until(self, found: Callable[[], Any]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not found():
            if time.monotonic() > deadline or any(p.poll() is not None for p in self._processes):
                raise InputError("a node of the demo has stopped or does not answer")
            rclpy.spin_once(self, timeout_sec=0.05)
