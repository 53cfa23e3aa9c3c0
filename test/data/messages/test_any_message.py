"""Fields by path, vendor types, and the defaults of less common types."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags, vendor
from support.bags import Messages, frames_of

from psm_ros import InputError
from psm_ros.data.bags.definitions import types_for
from psm_ros.data.messages import defaults as messages
from psm_ros.data.messages.readers import reader
from psm_ros.workflows.survey import survey

MAKE = Messages()


def spec_file(folder, topic, fields):
    (folder / "spec.yaml").write_text(f"observations: [{{topic: {topic}, fields: {fields}}}]")
    return folder / "spec.yaml"


@pytest.fixture
def speeds(tmp_path):
    bag = bags.write(tmp_path / "plain", bags.rover(100))
    return frames_of(bag, spec_file(tmp_path, "odom", "[linear.x, angular.z]"))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize(
    "fields", ["[motors.0.q, motors.1.q]", "['motors[0].q', 'speed[1]']", "motors.*.q", "speed"]
)
def test_a_vendor_type_by_the_bags_definition(tmp_path, speeds, storage, fields):
    bag = bags.write(tmp_path / "bag", vendor.rows(), storage, vendor.TYPES)
    np.testing.assert_allclose(frames_of(bag, spec_file(tmp_path, "state", fields)), speeds, 1e-6)


def test_without_fields_all_that_move_are_taken(tmp_path):
    bag = bags.write(tmp_path / "bag", vendor.rows(), types=vendor.TYPES)
    [sensor] = survey([bag], spec_file(tmp_path, "state", "[]")).spec.observations
    assert list(sensor.fields) == ["motors.0.q", "motors.1.q", "speed.0", "speed.1"]
    with pytest.raises(InputError, match=r"unknown field 'motor.0.q'. Did you mean 'motors.0.q'"):
        survey([bag], spec_file(tmp_path, "state", "motor.0.q"))


def test_a_bag_without_definitions_needs_only_the_selected_package(tmp_path, speeds, monkeypatch):
    bag = bags.write(tmp_path / "bag", vendor.rows(), "sqlite3", vendor.TYPES)
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        database.execute("DELETE FROM message_definitions")
    assert len(survey([bag]).spec.observations) == 3
    spec = spec_file(tmp_path, "state", "speed")
    with pytest.raises(InputError, match=r"/state .* source the workspace .* acme_msgs"):
        survey([bag], spec)
    (folder := tmp_path / "share" / "acme_msgs" / "msg").mkdir(parents=True)
    for name, text in vendor.DEFINITIONS.items():
        (folder / f"{name}.msg").write_text(text)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    np.testing.assert_array_equal(frames_of(bag, spec), speeds)
    types_for.cache_clear()


def test_a_ros1_bag_by_path(tmp_path, speeds):
    rows = bags.rover(100, ros1=True)
    rows += [("/v", t, m.twist.twist.linear) for topic, t, m in rows if topic == "/odom"]
    bag = bags.write(tmp_path / "old.bag", sorted(rows, key=lambda row: row[1]), "ros1")
    np.testing.assert_array_equal(frames_of(bag, spec_file(tmp_path, "v", "x")), speeds[:, :1])


def test_a_heading_is_unwound_and_a_place_is_unbounded(tmp_path):
    bag = bags.write(tmp_path / "bag", bags.rover(200, away=3.0))
    spec = spec_file(tmp_path, "odom", "[pose.pose.orientation.yaw, pose.pose.position.x]")
    assert survey([bag], spec).spec.unbounded_columns == [0, 1]
    yaw = frames_of(bag, spec)[:, 0]
    assert yaw.max() > np.pi
    assert np.abs(np.diff(yaw)).max() < 0.06


def test_a_quaternion_reads_the_same_with_either_sign():
    read, turn = reader(messages.IMU, ["orientation.*", "orientation.x"]), [0.3, -0.8, 2.5]
    angles = reader(messages.IMU, [f"orientation.{name}" for name in ("roll", "pitch", "yaw")])
    plus, minus = (
        MAKE.imu(1, quaternion=s * Rotation.from_euler("xyz", turn).as_quat()) for s in (1, -1)
    )
    assert read(plus) == read(minus)
    assert list(angles(minus).values())[:3] == pytest.approx(turn)
    assert "orientation.x" not in read(MAKE.imu(1, orientation_known=False))


def scan(stamp_ns, ranges):
    fields = 0, 6.28, 0.1, 0, 0, 0.1, 10.0, np.array(ranges, "f4"), np.empty(0, "f4")
    return MAKE.make(messages.LASER_SCAN, MAKE.header(stamp_ns), *fields)


def test_a_scan_gives_each_sectors_nearest_return():
    ranges = [3, 2, np.inf, np.inf, np.nan, 4, 0, np.nan, -np.inf, 5] + [1] * 22
    found = list(reader(messages.LASER_SCAN)(scan(1, ranges)).values())
    np.testing.assert_allclose(found, [2, 10, 4, 0.1] + [1] * 11)


def test_wrenches_are_readings_and_scans_and_poses_only_a_last_resort(tmp_path):
    rows = []
    for _, now, odometry in (row for row in bags.rover(100) if row[0] == "/odom"):
        twist, header = odometry.twist.twist, odometry.header
        wrench = MAKE.make("Wrench", twist.linear, twist.angular)
        rows += [
            ("/ft", now, MAKE.make("WrenchStamped", header, wrench)),
            ("/scan", now, scan(now, [2 + twist.linear.x] * 32)),
            ("/pose", now, MAKE.make("PoseStamped", header, odometry.pose.pose)),
        ]
    spec = survey([bags.write(tmp_path / "all", rows)]).spec
    assert spec.observations[0].fields == {"force.x": "N", "torque.z": "N m"}
    assert len(spec.observations) == 1
    spec = survey([bags.write(tmp_path / "rest", [row for row in rows if row[0] != "/ft"])]).spec
    assert [len(sensor.fields) for sensor in spec.observations] == [1, 16]


def trajectory(names, *points):
    made = [
        MAKE.make(
            "trajectory_msgs/msg/JointTrajectoryPoint",
            np.array(positions, float),
            *[np.empty(0)] * 3,
            MAKE.make("builtin_interfaces/msg/Duration", *divmod(round(time_s * 1e9), 10**9)),
        )
        for time_s, *positions in points
    ]
    return MAKE.make(messages.JOINT_TRAJECTORY, MAKE.header(0), names, made)


def test_a_trajectory_commands_the_setpoint_that_it_has_reached(tmp_path):
    sent = {
        0.05: trajectory(["a", "b"], (0, 0, 0), (1, 2, -1)),
        2.0: trajectory(["b", "a"], (2, 1, 0)),
        2.4: trajectory([]),  # the controller rejects these three, and goes on
        2.5: trajectory(["a", "b"], (1, 9, 9), (1, 9, 9)),
        2.6: trajectory(["a", "b"], (1, 9)),
        3.0: trajectory(["b"], (1, 2)),  # it holds the joint that is left out
    }
    rows = [row for row in bags.rover(100) if row[0] == "/odom"]
    rows += [("/arm/joint_trajectory", bags.START_NS + round(t * 1e9), m) for t, m in sent.items()]
    actions = frames_of(bags.write(tmp_path / "bag", sorted(rows, key=lambda row: row[1])))[:, 2:]
    middles, knots = 0.075 + 0.05 * np.arange(99), [0.05, 1.05, 2, 3, 4]
    expected = [np.interp(middles, knots, path) for path in ([0, 2, 2, 1, 1], [0, -1, -1, 0, 2])]
    np.testing.assert_allclose(actions.T, expected, atol=1e-3)
