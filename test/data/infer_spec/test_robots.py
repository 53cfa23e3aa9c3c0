"""The commands and sensors of different robots, found in bags without a spec."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import IndexType, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import bags
from support.logs import motor, read

from psm_ros import InputError
from psm_ros.data.messages.defaults import TWIST

MAKE = bags.Messages()
COMMAND, SPEED = motor()
OTHER, OTHER_SPEED = motor(1)
TYPES = get_typestore(Stores.ROS2_JAZZY)
DEFINITIONS = {
    "ackermann_msgs/msg/AckermannDrive": "float32 steering_angle\nfloat32 speed\nfloat32 jerk",
    "control_msgs/msg/JointTrajectoryControllerState": "string[] joint_names\n"
    "trajectory_msgs/JointTrajectoryPoint reference\ntrajectory_msgs/JointTrajectoryPoint feedback",
    "legs/msg/Motor": "float32 q\nfloat32 temperature",
    "legs/msg/LowState": "Motor[2] motor_state\nuint32 tick",
    "legs/msg/LowCmd": "Motor[2] motor_cmd\nuint32 crc",
    "px4_msgs/msg/SensorCombined": "uint64 timestamp\nfloat32[2] gyro_rad\nuint32 gyro_integral_dt",
    "px4_msgs/msg/ActuatorMotors": "uint64 timestamp\nfloat32[2] control",
    "boat/msg/DVL": "float32 surge\nfloat32 sway\nuint8 status",
}
for kind, text in DEFINITIONS.items():
    TYPES.register(get_types_from_msg(text, kind))


def new(name, *fields):
    return next(cls for kind, cls in TYPES.types.items() if kind.endswith(f"/{name}"))(*fields)


def point(*positions):
    return new(
        "JointTrajectoryPoint", np.array(positions), *[np.zeros(0)] * 3, new("Duration", 0, 0)
    )


def motors(*angles):
    return [new("Motor", angle, 40 + angle) for angle in angles]


def odometry(k, speed=SPEED):
    return MAKE.odometry(
        bags.START_NS + k * bags.PERIOD_NS, 0, (0, 0, 0, 1), speed[k], OTHER_SPEED[k]
    )


def record(path, sensors, commands):
    """Each is a function from the step to its message, or to None, by topic."""
    rows = [
        (topic, bags.START_NS + k * bags.PERIOD_NS + late_ns, message)
        for k in range(len(SPEED))
        for late_ns, group in ((0, sensors), (10**6, commands))
        for topic, make in group.items()
        if (message := make(k))
    ]
    return read(bags.write(path / "bag", rows, types=TYPES))


ROBOTS = {
    "car": (
        {"/odom": odometry},
        {
            "/drive": lambda k: new("AckermannDrive", OTHER[k], COMMAND[k], k % 3),
            "/commands/motor/speed": lambda k: new("Float64", 4000 * COMMAND[k]),
        },
        ["/odom/linear.x", "/odom/angular.z", "/drive/steering_angle", "/drive/speed"],
    ),
    "arm": (
        {"/joint_states": lambda k: MAKE.joints(0, ["wrist"], [SPEED[k]])},
        {
            "/arm/controller_state": lambda k: new(
                "JointTrajectoryControllerState", ["wrist"], point(COMMAND[k]), point(SPEED[k])
            )
        },
        ["/joint_states/position.wrist", "/arm/controller_state/reference.positions.wrist"],
    ),
    "legs": (
        {"/lowstate": lambda k: new("LowState", motors(SPEED[k], 0), k * k)},
        {"/lowcmd": lambda k: new("LowCmd", motors(COMMAND[k], 0), k * 7919 % 1000)},
        ["/lowstate/motor_state.0.q", "/lowcmd/motor_cmd.0.q"],
    ),
    "drone": (
        {"/fmu/out/imu": lambda k: new("SensorCombined", k, np.float32([SPEED[k], 0]), k % 5)},
        {"/fmu/in/motors": lambda k: new("ActuatorMotors", k, np.float32([COMMAND[k], 0]))},
        ["/fmu/out/imu/gyro_rad.0", "/fmu/in/motors/control.0"],
    ),
    "boat": (
        {"/dvl": lambda k: new("DVL", SPEED[k], OTHER_SPEED[k], k % 2)},
        {
            "/thrusters/left": lambda k: new("Float64", COMMAND[k]),
            "/rudderSetPoint": lambda k: new("Float32", OTHER[k]),
        },
        ["/dvl/surge", "/dvl/sway", "/rudderSetPoint/data", "/thrusters/left/data"],
    ),
}


@pytest.mark.parametrize("robot", ROBOTS)
def test_its_sensors_and_commands_are_found(tmp_path, robot):
    sensors, commands, names = ROBOTS[robot]
    found, [episode] = record(tmp_path, sensors, commands)
    assert found.spec.observation_names + found.spec.action_names == names
    np.testing.assert_allclose(episode.actions[-500:, -1], COMMAND[-501:-1], atol=1e-6)
    told = " ".join([*names, *found.choices.left_out, *found.choices.notes])
    assert all(topic in told for topic in sensors | commands)


@pytest.mark.parametrize("timeout_s", [None, 0.5])
def test_the_readings_show_how_long_a_twist_holds(tmp_path, timeout_s):
    keys = motor(2, hold=30)[0]
    pressed = np.diff(keys, prepend=0) != 0
    age = np.arange(len(keys)) - np.flatnonzero(pressed)[pressed.cumsum() - 1]
    obeyed = keys * (age < 20 * (timeout_s or np.inf))
    speed = np.convolve(obeyed, 0.25 * np.r_[0, 0.75 ** np.arange(40)])
    found, _ = record(
        tmp_path,
        {"/odom": lambda k: odometry(k, speed)},
        {"/cmd_vel": lambda k: MAKE.command(TWIST, 0, keys[k], 0) if pressed[k] else None},
    )
    assert found.spec.actions[0].timeout_s == timeout_s
    assert not found.choices.notes


def test_of_two_twists_the_one_that_the_robot_obeys_is_taken(tmp_path):
    commands = {
        "/cmd_vel": lambda k: MAKE.twist(np.sin(k), 0),
        "/safe/teleop": lambda k: MAKE.twist(COMMAND[k], OTHER[k]),
    }
    found, _ = record(tmp_path, {"/odom": odometry}, commands)
    assert [command.topic for command in found.spec.actions] == ["/safe/teleop"]


@pytest.mark.parametrize(
    ("encoding", "index"),
    [("jsonschema", IndexType.ALL), ("unknown", IndexType.ALL), ("ros2msg", IndexType.CHUNK)],
)
def test_an_unusual_schema_or_index_does_not_spoil_an_mcap_file(tmp_path, encoding, index):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file, index_types=index)
        writer.start("ros2")
        kind = "nav_msgs/msg/Odometry"
        channel = writer.register_channel(
            "/odom", "cdr", writer.register_schema(kind, "ros2msg", b"")
        )
        other = writer.register_channel(
            "/wheel_speed", "json", writer.register_schema("N", encoding, b"{}")
        )
        for k in range(100):
            now = bags.START_NS + k * bags.PERIOD_NS
            writer.add_message(channel, now, bytes(TYPES.serialize_cdr(odometry(k), kind)), now)
            writer.add_message(other, now, b"{}", now)
        writer.finish()
    found, [episode] = read(tmp_path / "a.mcap")
    np.testing.assert_allclose(episode.observations[:, 0], SPEED[:100])
    [note] = found.choices.notes
    assert "/wheel_speed is left out" in note


def test_an_unknown_definition_does_not_spoil_an_sqlite_file(tmp_path):
    bag = bags.write(tmp_path / "bag", bags.rover(100), "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown'")
    assert read(bag)[1][0].steps == 100


def test_a_ros1_bag_without_its_index_names_the_cure(tmp_path):
    bag = bags.write(tmp_path / "a.bag", bags.rover(100, ros1=True), "ros1")
    start, mark, rest = bag.read_bytes().partition(b"index_pos=")
    (tmp_path / "a.bag.active").write_bytes(start + mark + bytes(8) + rest[8:])
    with pytest.raises(InputError, match="rosbag reindex"):
        read(tmp_path / "a.bag.active")
