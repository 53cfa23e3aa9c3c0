"""The MuJoCo bridge: commands in; joints, sensors, cameras, rewards and /clock out."""

import math
import re
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Vector3
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Imu, JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError, unknown
from psm_ros.data.messages.defaults import JOINT_STATE, READERS
from psm_ros.msg import Reward
from psm_ros.nodes.ros.interfaces import message_class, serve, stamped, steady_timer, time_message
from psm_ros.nodes.ros.parameters import declare, refuse_misspelt
from psm_ros.sim.arm import CAMERA_STEPS, COMMANDS_TOPIC, IMU_TOPIC, JOINTS_TOPIC, PERIOD_S
from psm_ros.sim.camera import jpeg
from psm_ros.sim.mjcf import Mjcf
from psm_ros.sim.sensors import Output, topic_name
from psm_ros.sim.task_robot import TaskRobot
from psm_ros.sim.tasks import PRESETS

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parents[1] / "sim").glob("*.xml"))}
REPEAT_S = 0.02  # while it waits, so that a late subscriber learns the state
# A reset leaves a gap in time, which is how a filter and a recording know of it.
RESET_GAP_NS = 2 * 10**9
RESET_GAP_STEPS = 20


def make_robot(name: str, period_s: float) -> Any:
    if name in PRESETS or re.search(r"-v\d+$", name):
        return TaskRobot(name)
    path = BUILT_IN.get(name, Path(name).expanduser())
    if not path.is_file():
        raise InputError(
            f"{unknown('robot', name, [*BUILT_IN, *PRESETS])} Or give an MJCF file or a task."
        )
    if not 1e-4 <= period_s <= 10:
        raise InputError(f"period_s must be from 0.0001 to 10, not {period_s}")
    return Mjcf(path, period_s)


class SimulatorNode(Node):
    def __init__(self) -> None:
        super().__init__("psm_simulator")
        name = declare(self, "robot", "arm", "An MJCF file, arm, arm_with_tip, servo or a task.")
        period_s = declare(self, "period_s", PERIOD_S, "Of one step; a preset has its own.")
        self._lock_step = declare(self, "lock_step", False, "Take one step for each command.")
        self._seed = abs(declare(self, "seed", 1, "Of the first episode; each reset adds 1."))
        refuse_misspelt(self)
        self._robot = robot = make_robot(name, period_s)
        self._clock_out = self.create_publisher(Clock, "/clock", 10)
        self._joints_out = self.create_publisher(JointState, JOINTS_TOPIC, 10)
        self._cameras = {}
        for camera in robot.cameras:
            topic = topic_name(camera) + "/image/compressed"
            self._cameras[camera] = self.create_publisher(CompressedImage, topic, 10)
        self._sensors = [
            (output, self.create_publisher(message_class(output.type), output.topic, 10))
            for output in robot.outputs
        ]
        self._time_ns = robot.period_ns
        self._begin_episode()
        has_imu = len(self._readings.angular_velocity) + len(self._readings.linear_acceleration)
        self._imu_out = has_imu and self.create_publisher(Imu, IMU_TOPIC, 10)
        self._reward_out = robot.reward is not None and self.create_publisher(Reward, "reward", 10)
        qos = qos_profile_sensor_data
        self.create_subscription(JointState, COMMANDS_TOPIC, self._on_joints, qos)
        self.create_subscription(Float64MultiArray, "commands", self._on_array, qos)
        self.create_service(Trigger, "~/reset", partial(serve, self._reset))
        # This node makes the simulated time, so it cannot run on it.
        if self._lock_step:
            self._timer = steady_timer(self, REPEAT_S, self._publish)
        else:
            self._timer = steady_timer(self, robot.period_ns / 1e9, self._step)

    def _on_joints(self, message: JointState) -> None:
        values = READERS[JOINT_STATE].read(message)
        fields = [f"{quantity}.{name}" for name, quantity in self._robot.actuators]
        self._take([values.get(field, math.nan) for field in fields])

    def _on_array(self, message: Float64MultiArray) -> None:
        if len(message.data) == len(self._commands):
            self._take(message.data)
        else:
            text = f"a command needs {len(self._commands)} values, not {len(message.data)}"
            self.get_logger().error(text, throttle_duration_sec=1.0)

    def _take(self, values: list[float]) -> None:
        for index, value in enumerate(values):
            if math.isfinite(value):
                self._commands[index] = value
        if self._lock_step:
            self._step()
            self._timer.reset()

    def _begin_episode(self) -> None:
        self._readings = self._robot.reset(self._seed)
        self._commands = self._robot.rest.copy()
        self._steps = 0

    def _reset(self) -> str:
        self._seed += 1
        self._begin_episode()
        self._time_ns += max(RESET_GAP_NS, RESET_GAP_STEPS * self._robot.period_ns)
        self._publish()
        return f"reset with seed {self._seed}"

    def _step(self) -> None:
        """An episode that has ended stands still until a reset."""
        robot = self._robot
        if not (robot.terminated or robot.truncated):
            self._readings = robot.step(self._commands)
            self._time_ns += robot.period_ns
            self._steps += 1
            if self._reward_out:
                fields = {key: getattr(robot, key) for key in ("reward", "terminated", "truncated")}
                self._reward_out.publish(stamped(Reward, self._time_ns, fields))
        self._publish()

    def _publish(self) -> None:
        readings = self._readings
        now_ns = self._time_ns
        self._clock_out.publish(Clock(clock=time_message(now_ns)))
        motion = {"position": readings.position, "velocity": readings.velocity}
        self._joints_out.publish(stamped(JointState, now_ns, {"name": self._robot.joints} | motion))
        if self._imu_out:
            imu = stamped(Imu, now_ns, {})
            imu.header.frame_id = "imu"
            imu.orientation_covariance[0] = -1
            for name in ("angular_velocity", "linear_acceleration"):
                if vector := getattr(readings, name).tolist():
                    setattr(imu, name, Vector3(**dict(zip("xyz", vector, strict=True))))
                else:
                    getattr(imu, f"{name}_covariance")[0] = -1
            self._imu_out.publish(imu)
        for sensors, publisher in self._sensors:
            if publisher.get_subscription_count():
                publisher.publish(self._sensor_message(sensors))
        for camera, output in self._cameras.items():
            if not self._steps % CAMERA_STEPS and output.get_subscription_count():
                fields = {"format": "jpeg", "data": jpeg(self._robot.picture(camera))}
                image = stamped(CompressedImage, now_ns, fields)
                image.header.frame_id = camera
                output.publish(image)

    def _sensor_message(self, output: Output) -> Any:
        message = message_class(output.type)()
        if hasattr(message, "header"):
            message.header.stamp = time_message(self._time_ns)
            message.header.frame_id = output.frame_id
        for field, sensor in output.sensors.items():
            values = self._robot.sensed(sensor).tolist()
            if field == "data":
                message.data = values
            elif field == "range":  # MuJoCo gives -1 if the ray meets nothing
                message.range = values[0] if values[0] > -0.5 else math.inf
                message.max_range = float(sensor.cutoff[0]) or math.inf
            else:
                for axis, value in zip("wxyz"[-len(values) :], values, strict=True):
                    setattr(attrgetter(field)(message), axis, value)
        return message
