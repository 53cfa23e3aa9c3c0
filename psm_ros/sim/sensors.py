"""Groups a MuJoCo model's other sensors into the ROS messages that suit them."""

import re
from typing import Any, NamedTuple

IN_OTHER_TOPICS = ("jointpos", "jointvel")
# A message that takes two sensors of one object, or the first alone if that is listed too.
MESSAGES = {
    ("framepos", "framequat"): (
        "geometry_msgs/msg/PoseStamped",
        "pose.position",
        "pose.orientation",
    ),
    ("force", "torque"): ("geometry_msgs/msg/WrenchStamped", "wrench.force", "wrench.torque"),
    ("velocimeter", "gyro"): ("geometry_msgs/msg/TwistStamped", "twist.linear", "twist.angular"),
    ("framepos",): ("geometry_msgs/msg/PointStamped", "point"),
    ("framequat",): ("geometry_msgs/msg/QuaternionStamped", "quaternion"),
    ("magnetometer",): ("sensor_msgs/msg/MagneticField", "magnetic_field"),
    ("rangefinder",): ("sensor_msgs/msg/Range", "range"),
}
VECTOR = "geometry_msgs/msg/Vector3Stamped", "vector"
ARRAY = "std_msgs/msg/Float64MultiArray", "data"


class Output(NamedTuple):
    topic: str
    type: str
    frame_id: str
    sensors: dict[str, Any]  # by the field that each fills


def topic_name(name: str) -> str:
    return re.sub(r"^(?=\d)|[^A-Za-z0-9]+", "_", name)


def outputs_of(mujoco: Any, model: Any, in_imu: list[int]) -> list[Output]:
    """Each is named after its first sensor. `in_imu` are the ids of those that the IMU has."""

    def kind(sensor: Any) -> str:
        return mujoco.mjtSensor(sensor.type[0]).name.removeprefix("mjSENS_").lower()

    def place(sensor: Any) -> tuple[int, ...]:
        return tuple(
            int(getattr(model, f"sensor_{key}")[sensor.id])
            for key in ("objtype", "objid", "reftype", "refid")
        )

    sensors = list(map(model.sensor, range(model.nsensor)))
    by_place = {(kind(sensor), place(sensor)): sensor for sensor in reversed(sensors)}
    groups = [
        [sensor, by_place[pair[1], place(sensor)]]
        for sensor in sensors
        for pair in MESSAGES
        if pair[0] == kind(sensor) and pair[1:] and (pair[1], place(sensor)) in by_place
    ]
    taken = {*in_imu, *(sensor.id for group in groups for sensor in group)}
    groups += [[s] for s in sensors if s.id not in taken and kind(s) not in IN_OTHER_TOPICS]
    found = []
    for group in groups:
        first = group[0]
        kinds = tuple(map(kind, group))
        is_usual = first.dim[0] == 1 or kinds != ("rangefinder",)
        message, *fields = (is_usual and MESSAGES.get(kinds)) or (
            VECTOR if first.dim[0] == 3 else ARRAY
        )
        # A frame's pose is in its reference's frame, and what a site senses is in its own.
        frame = place(first)[2:] if kinds[0].startswith("frame") else place(first)[:2]
        frame_id = "world" if frame[1] < 0 else mujoco.mj_id2name(model, *frame) or ""
        topic = "sensors/" + topic_name(first.name or f"{kinds[0]}_{first.id}")
        found.append(Output(topic, message, frame_id, dict(zip(fields, group, strict=True))))
    return found
