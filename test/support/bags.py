"""Writes small bags of a simulated rover, in every storage format."""

import numpy as np
from rosbags import rosbag1, rosbag2

from psm_ros.data.bags.definitions import standard_types
from psm_ros.data.frames import episodes_of
from psm_ros.data.messages.defaults import ARRAY, IMU, JOINT_STATE, ODOMETRY, TWIST, TWIST_STAMPED
from psm_ros.workflows.survey import survey

START_NS = 1_700_000_000 * 10**9
PERIOD_NS = 50_000_000


class Messages:
    def __init__(self, ros1=False):
        self.ros1 = ros1
        self._types = standard_types(ros1).types

    def make(self, kind, *fields):
        return self._types[kind if "/" in kind else f"geometry_msgs/msg/{kind}"](*fields)

    def header(self, stamp_ns):
        stamp = self.make("builtin_interfaces/msg/Time", *divmod(stamp_ns, 10**9))
        return self.make("std_msgs/msg/Header", *[0] * self.ros1, stamp, "")

    def twist(self, forward, turn):
        return self.make(
            TWIST, self.make("Vector3", forward, 0, 0), self.make("Vector3", 0, 0, turn)
        )

    def imu(self, stamp_ns, turn=0.0, push=0.0, quaternion=(0, 0, 0, 1), orientation_known=True):
        known = np.zeros(9)
        return self.make(
            IMU,
            self.header(stamp_ns),
            self.make("Quaternion", *quaternion),
            known if orientation_known else known - 1,
            self.make("Vector3", 0, 0, turn),
            known,
            self.make("Vector3", push, 0, 9.81),
            known,
        )

    def joints(self, stamp_ns, names, position=(), velocity=(), effort=()):
        numbers = (np.array(x, float) for x in (position, velocity, effort))
        return self.make(JOINT_STATE, self.header(stamp_ns), names, *numbers)

    def odometry(self, stamp_ns, x, quaternion, forward, turn):
        pose = self.make("Pose", self.make("Point", x, 0, 0), self.make("Quaternion", *quaternion))
        return self.make(
            ODOMETRY,
            self.header(stamp_ns),
            "base_link",
            self.make("PoseWithCovariance", pose, np.zeros(36)),
            self.make("TwistWithCovariance", self.twist(forward, turn), np.zeros(36)),
        )

    def command(self, kind, stamp_ns, forward, turn):
        if kind == TWIST:
            return self.twist(forward, turn)
        if kind == TWIST_STAMPED:
            return self.make(kind, self.header(stamp_ns), self.twist(forward, turn))
        if kind == ARRAY:
            layout = self.make("std_msgs/msg/MultiArrayLayout", [], 0)
            return self.make(kind, layout, np.array([forward, turn]))
        return self.joints(stamp_ns, ["forward", "turn"], velocity=[forward, turn])


def rover(
    steps=700,
    seed=0,
    command=TWIST_STAMPED,
    topics=("/cmd_vel",),
    ros1=False,
    away=0.0,
    ahead_s=0.0,
):
    """(topic, receive time, message) rows. `away` is added to wheel angles and the pose."""
    random, make, rows = np.random.default_rng(seed), Messages(ros1), []
    speed, goal, wheels, yaw = np.zeros(2), np.zeros(2), np.full(2, away), away
    for step in range(steps):
        now = START_NS + step * PERIOD_NS
        if step % 7 == 0:
            goal = random.uniform([-0.2, -1], [0.5, 1])
        rows += [
            (t, now + 2_000_000, make.command(command, now + 2_000_000, *goal)) for t in topics
        ]
        change = 0.15 * np.tanh(2 * (goal - speed))
        speed = speed + change
        wheels = wheels + 0.05 * (speed[0] + np.array([-0.1, 0.1]) * speed[1]) / 0.03
        yaw += 0.05 * speed[1]
        heading, noise = (0, 0, np.sin(yaw / 2), np.cos(yaw / 2)), random.normal(0, 0.005, 4)
        now += PERIOD_NS
        stamp = now + round(ahead_s * 1e9)
        rows += [
            ("/imu", now, make.imu(stamp, speed[1] + noise[0], 20 * change[0] + noise[1], heading)),
            ("/joint_states", now + 1, make.joints(stamp, ["left_wheel", "right_wheel"], wheels)),
            ("/odom", now + 2, make.odometry(stamp, wheels[0], heading, *(speed + noise[2:]))),
        ]
    return rows


def gait(steps=1500, seed=0):
    """A mode that mostly follows its command, and a contact that shows it."""
    random, make, rows, mode, wanted = np.random.default_rng(seed), Messages(), [], 0, 0
    for step in range(steps):
        now = START_NS + step * PERIOD_NS
        wanted = int(random.integers(3)) if random.random() < 0.15 else wanted
        mode = wanted if random.random() < 0.8 else mode
        text, touching = ("idle", "walk", "run fast")[mode], random.random() > 0.45 * mode
        rows += [
            ("/mode_cmd", now + 2_000_000, make.make("std_msgs/msg/Int32", wanted)),
            ("/contact", now + PERIOD_NS, make.make("std_msgs/msg/Bool", bool(touching))),
            ("/mode", now + PERIOD_NS + 1, make.make("std_msgs/msg/String", text)),
            ("/imu", now + PERIOD_NS + 2, make.imu(now + PERIOD_NS, random.normal())),
        ]
    return rows


def write(path, rows, storage="mcap", types=None, compression=None):
    types = types or standard_types(storage == "ros1")
    if storage == "ros1":
        writer, serialise = rosbag1.Writer(path), types.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer, serialise = (
            rosbag2.Writer(path, version=9, storage_plugin=plugin),
            types.serialize_cdr,
        )
    if compression:
        writer.set_compression(compression, rosbag2.CompressionFormat.ZSTD)
    links = {}
    with writer:
        for topic, receive_ns, message in rows:
            if topic not in links:
                links[topic] = writer.add_connection(topic, message.__msgtype__, typestore=types)
            writer.write(links[topic], receive_ns, serialise(message, message.__msgtype__))
    return path


def frames_of(path, spec=None):
    """Observations beside actions."""
    found = survey([path], spec)
    [episode] = episodes_of(found.recordings[0], found.spec)
    return np.hstack(episode[:2])


def read(path, topic):
    """Decoded by the MCAP project's reader from the definitions inside the bag."""
    from mcap.reader import make_reader
    from mcap_ros2.decoder import DecoderFactory

    with next(path.glob("*.mcap")).open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        return [row.decoded_message for row in reader.iter_decoded_messages(topics=[topic])]
