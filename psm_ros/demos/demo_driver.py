"""Drives the demo arm, tells the filter the plan, and plots what it predicted."""

import math
from functools import partial

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Imu, JointState

from psm_ros.core.files.atomic import staged
from psm_ros.core.files.outputs import PICTURE, choose_output
from psm_ros.data.messages.defaults import IMU, JOINT_STATE, READERS, stamp_ns
from psm_ros.evaluation.traces import plot_traces, with_units
from psm_ros.msg import Plan, Prediction
from psm_ros.nodes.ros.interfaces import stamped
from psm_ros.nodes.ros.parameters import declare, declare_path
from psm_ros.sim import arm

LEAD_IN_STEPS = 50


class DemoDriver(Node):
    """Holds the arm still until the filter answers, runs through the plan once, and exits."""

    def __init__(self) -> None:
        super().__init__("psm_demo_driver", namespace="demo")
        plot = declare_path(self, "plot", "The picture to write; by default a new demo.png.")
        self._plot = choose_output(plot, "demo.png", PICTURE)
        duration_s = declare(self, "duration_s", 10.0, "How long the arm moves.")
        seed = declare(self, "seed", 1, "Seed of the motion; the recording uses 0.")
        steps = max(round(duration_s / arm.PERIOD_S), LEAD_IN_STEPS)
        self._setpoints = arm.random_setpoints(steps, seed)
        self._start_ns: int | None = None
        self._actual: dict[int, dict[str, float]] = {}
        self._predicted: dict[int, Prediction] = {}
        self._commands = self.create_publisher(JointState, arm.COMMANDS_TOPIC, 10)
        self._plans = self.create_publisher(Plan, "psm_filter/plan", 10)
        self.create_subscription(JointState, arm.JOINTS_TOPIC, self._on_joints, 100)
        self.create_subscription(Imu, arm.IMU_TOPIC, partial(self._keep, arm.IMU_TOPIC, IMU), 100)
        self.create_subscription(Prediction, "psm_filter/prediction", self._on_prediction, 100)

    def _on_joints(self, message: JointState) -> None:
        self._keep(arm.JOINTS_TOPIC, JOINT_STATE, message)
        now_ns = stamp_ns(message)
        step = 0 if self._start_ns is None else max(0, (now_ns - self._start_ns) // arm.PERIOD_NS)
        if step >= len(self._setpoints):
            self._finish()
        command = {"name": arm.JOINTS, "position": self._setpoints[step]}
        self._commands.publish(stamped(JointState, now_ns, command))

    def _on_prediction(self, prediction: Prediction) -> None:
        if self._start_ns is None and self._plans.get_subscription_count():
            self._start_ns = stamp_ns(prediction) + LEAD_IN_STEPS * arm.PERIOD_NS
            names = [f"/{arm.COMMANDS_TOPIC}/position.{joint}" for joint in arm.JOINTS]
            plan = {"names": names, "actions": self._setpoints.ravel()}
            self._plans.publish(stamped(Plan, self._start_ns, plan))
            self.get_logger().info("the filter is running; moving the arm")
        self._predicted[stamp_ns(prediction) + prediction.steps * arm.PERIOD_NS] = prediction

    def _keep(self, topic: str, kind: str, message: Imu | JointState) -> None:
        if self._start_ns is not None and stamp_ns(message) > self._start_ns:
            values = {f"/{topic}/{name}": x for name, x in READERS[kind].read(message).items()}
            self._actual.setdefault(stamp_ns(message), {}).update(values)

    def _finish(self) -> None:
        stamps = sorted(self._actual.keys() & self._predicted.keys())
        if not stamps:
            raise SystemExit("error: the filter stopped before the arm moved")
        made = [self._predicted[stamp] for stamp in stamps]
        # A camera's code is predicted too, but only readings can be set beside the messages.
        heard = {name for values in self._actual.values() for name in values}
        columns = [i for i, name in enumerate(made[0].names) if name in heard]
        names = [made[0].names[i] for i in columns]
        units = [made[0].units[i].partition(" or ")[0] for i in columns]
        actual = np.array([[self._actual[s].get(name, math.nan) for name in names] for s in stamps])
        mean = np.array([p.mean[-len(p.names) :] for p in made])[:, columns]
        std = np.array([p.std[-len(p.names) :] for p in made])[:, columns]
        explained = 1 - np.mean(np.nanmean((mean - actual) ** 2, 0) / np.nanvar(actual, 0))
        ahead_s = made[0].steps * arm.PERIOD_S
        title = f"Predicted live, {ahead_s:g} s ahead: {explained:.1%} of the variance explained"
        times_s = (np.array(stamps) - stamps[0]) / 1e9
        figure = plot_traces(with_units(names, units), times_s, actual, mean, std)
        figure.suptitle(title)
        path = self._plot.destination()
        with staged(path) as scratch:
            figure.savefig(scratch, dpi=90)
        self.get_logger().info(f"{title}. Wrote {path}")
        raise SystemExit(0)
