"""The role and the useful fields of common messages that have no reader of their own."""

import re
from typing import NamedTuple

from psm_ros.data.messages.names import words


class Preset(NamedTuple):
    command: bool
    fields: str  # a pattern for the start of their names

    def takes(self, field: str) -> bool:
        return bool(re.match(rf"({self.fields})(?![a-z_])", field))


CONTROLLER_STATE = "joint trajectory controller state"
# By the words that a message's type, or a PX4 log's topic, ends with. Of commands that say the
# same, the first is preferred.
PRESETS = {
    "ackermann drive stamped": Preset(True, r"drive\.(speed|steering_angle)"),
    "ackermann drive": Preset(True, "speed|steering_angle"),
    CONTROLLER_STATE: Preset(True, r"(reference|desired)\.positions"),
    # Unitree
    "low cmd": Preset(True, r"motor_cmd\.\d+\.(q|dq|tau|kp|kd)"),
    "low state": Preset(
        False,
        r"motor_state\.\d+\.(q|dq)|imu(_state)?\.(gyroscope|accelerometer|rpy\.[01])|foot_force",
    ),
    "sport mode state": Preset(False, "velocity|yaw_speed|body_height"),
}
PX4 = {
    "actuator motors": Preset(True, "control"),
    "actuator servos": Preset(True, "control"),
    "actuator controls 0": Preset(True, "control"),
    "vehicle torque setpoint": Preset(True, "xyz"),
    "vehicle thrust setpoint": Preset(True, "xyz"),
    "vehicle rates setpoint": Preset(True, "roll|pitch|yaw|thrust|thrust_body"),
    "actuator outputs": Preset(True, "output"),
    "sensor combined": Preset(False, "gyro_rad|accelerometer_m_s2"),
    "vehicle angular velocity": Preset(False, "xyz"),
    "vehicle attitude": Preset(False, r"q\.up"),
    "vehicle local position": Preset(False, "vx|vy|vz"),
    "vehicle odometry": Preset(False, "velocity|angular_velocity"),
}
PRESETS |= PX4


def preset_name(name: str) -> str:
    """The key in `PRESETS` for a type or a log's topic, or else ""."""
    return next((key for key in PRESETS if f" {words(name)}".endswith(f" {key}")), "")
