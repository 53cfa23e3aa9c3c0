"""Explores a MuJoCo servo, fits it and makes it follow a path, all through topics and services."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import staged, write_atomically
from psm_ros.core.files.outputs import free_name
from psm_ros.core.processes.identity import LAUNCHER, own_identity
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.msg import Goal, Heartbeat, TrainerStatus
from psm_ros.nodes.ros.interfaces import spin_until, stamped
from psm_ros.nodes.ros.parameters import declare, refuse_misspelt
from psm_ros.srv import Load

SPEC = b"""period_s: 0.02
observations: /joint_states
actions: {topic: /joint_commands, fields: velocity.motor}
"""
PERIOD_S = 0.02
MOTION_S = 12.0
TIMEOUT_S = 300.0
START = "import sys, psm_ros.nodes.ros.process as process; process.run(sys.argv[1])"


class ControlDemo(Node):
    """Its namespace keeps its commands away from a real robot."""

    def __init__(self) -> None:
        super().__init__("psm_control_demo", namespace="demo")
        name = declare(self, "folder", "demo/control", "For the bag, model and plot.")
        folder = Path(name).expanduser()
        explore_s = declare(self, "explore_s", 120.0, "Simulated seconds of exploration.")
        quick = declare(self, "quick", False, "Stop the fit at the closed form.")
        refuse_misspelt(self)
        folder.mkdir(parents=True, exist_ok=True)
        spec = folder / "servo.yaml"
        if not (spec.is_file() and spec.read_bytes() == SPEC):
            spec = free_name(spec)
            write_atomically(spec, SPEC)
        self._trainer = TrainerStatus()
        self._policy = Heartbeat()
        self._now_ns = 0
        self._angles: dict[int, float] = {}
        self._processes: list[subprocess.Popen[bytes]] = []
        self._goals = self.create_publisher(Goal, "psm_policy/goal", 1)
        self.create_subscription(JointState, "joint_states", self._on_joints, 1000)
        self.create_subscription(TrainerStatus, "psm_trainer/status", self._on_trainer, 1)
        self.create_subscription(Heartbeat, "psm_policy/heartbeat", self._on_policy, 1)
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)
        with ExitStack() as self._stack:
            self._start("simulator:SimulatorNode", robot="servo", lock_step=True)
            self._start("guard:GuardNode")
            self._start("trainer:TrainerNode", spec=spec, folder=folder, quick=quick)
            self._start("policy:PolicyNode", spec=spec, command_min=-4, command_max=4, max_rate=80)
            self._call("psm_trainer/start")
            self._drive(explore_s)
            self._call("psm_trainer/stop")
            self._fit()
            self._follow(free_name(folder / "tracking.png"))
        raise SystemExit(0)

    def _fit(self) -> None:
        self._call("psm_trainer/fit")
        self._until(lambda: self._trainer.fits)
        if not self._trainer.model:
            raise InputError(self._trainer.message)
        self._call("psm_policy/load", Load, model=self._trainer.model)

    def _follow(self, plot: Path) -> None:
        self._call("psm_simulator/reset")
        spin_until(self._own_executor, 1.0)
        start_ns = max(self._angles)
        times_s = PERIOD_S * np.arange(1, MOTION_S / PERIOD_S + 1)
        path = 0.5 * np.sin(1.1 * times_s) * np.sin(2.9 * times_s)
        goal = {"names": ["/joint_states/position.arm"], "values": path}
        self._goals.publish(stamped(Goal, start_ns, goal))
        spin_until(self._own_executor, 0.5)
        self._drive(MOTION_S)
        stamps, measured = zip(*sorted(self._angles.items()), strict=True)
        angles = np.interp(times_s, (np.array(stamps) - start_ns) / 1e9, measured)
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
        self._until(lambda: self._policy.armed or self._now_ns >= end_ns)
        self._until(lambda: not self._policy.armed or self._now_ns >= end_ns)
        if self._now_ns < end_ns:
            raise InputError(f"the policy node disarmed, as {self._policy.reason}")
        self._call("psm_policy/disarm")

    def _on_trainer(self, status: TrainerStatus) -> None:
        self._trainer = status

    def _on_policy(self, heartbeat: Heartbeat) -> None:
        self._policy = heartbeat

    def _on_joints(self, message: JointState) -> None:
        self._now_ns = stamp_ns(message)
        self._angles[self._now_ns] = message.position[message.name.index("arm")]

    def _start(self, node: str, **parameters: object) -> None:
        command = [sys.executable, "-c", START, f"psm_ros.nodes.{node}", "--ros-args"]
        command += ["-r", f"__ns:={self.get_namespace()}", "-p", "use_sim_time:=true"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        process = subprocess.Popen(command, env=os.environ | {LAUNCHER: own_identity()})
        self._processes.append(self._stack.enter_context(process))
        self._stack.callback(process.terminate)

    def _call(self, name: str, kind: Any = Trigger, needed: bool = True, **fields: str) -> bool:
        client = self.create_client(kind, name)
        self._until(client.service_is_ready)
        spin_until(self._own_executor, 0.3)  # for the server to find this client
        answer = client.call_async(kind.Request(**fields))
        self._until(answer.done)
        self.destroy_client(client)
        if needed and not answer.result().success:
            raise InputError(f"{name}: {answer.result().message}")
        return bool(answer.result().success)

    def _until(self, done: Callable[[], object]) -> None:
        def stopped() -> bool:
            return any(process.poll() is not None for process in self._processes)

        if not spin_until(self._own_executor, TIMEOUT_S, lambda: stopped() or done()) or stopped():
            raise InputError("a node of the demo has stopped or does not answer")
