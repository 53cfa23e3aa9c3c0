"""Stands in for ros_gz_bridge's parameter_bridge, by the same configuration file."""

import json
import os
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException
from ruamel.yaml import YAML

from psm_ros.nodes.ros.interfaces import message_class


def copy(source, target, axes="xyz"):
    for axis in axes:
        setattr(target, axis, float(source.get(axis, 0)))


def set_time(source, target):
    target.sec, target.nanosec = int(source.get("sec", 0)), int(source.get("nsec", 0))


def to_ros(kind, found, message):
    if kind == "gz.msgs.Clock":
        set_time(found.get("sim", {}), message.clock)
        return message
    set_time(found["header"].get("stamp", {}), message.header.stamp)
    if kind == "gz.msgs.IMU":
        copy(found["orientation"], message.orientation, "xyzw")
        for name in ("angular_velocity", "linear_acceleration"):
            copy(found[name], getattr(message, name))
    elif kind == "gz.msgs.Odometry":
        for name in ("linear", "angular"):
            copy(found["twist"].get(name, {}), getattr(message.twist.twist, name))
    else:
        assert kind == "gz.msgs.Model"
        message.name = [joint["name"] for joint in found["joint"]]
        for name in ("position", "velocity"):
            setattr(message, name, [float(j["axis1"].get(name, 0)) for j in found["joint"]])
    return message


def main():
    rclpy.init()
    node = rclpy.create_node("ros_gz_bridge")
    entries = YAML(typ="safe").load(Path(node.declare_parameter("config_file", "").value))
    python = Path(os.environ["PSM_GAZEBO"], "bin", "python")
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    command = [python, Path(__file__).with_name("gz_side.py"), json.dumps(entries)]
    gazebo = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=clean
    )

    def sender(topic):
        def send(twist):
            parts = {
                n: {a: getattr(getattr(twist, n), a) for a in "xyz"} for n in ("linear", "angular")
            }
            print(json.dumps([topic, parts]), file=gazebo.stdin, flush=True)

        return send

    outputs = {}
    for entry in entries:
        kind, name, topic = (
            message_class(entry["ros_type_name"]),
            entry["ros_topic_name"],
            entry["gz_topic_name"],
        )
        if entry["direction"] == "GZ_TO_ROS":
            outputs[topic] = node.create_publisher(kind, name, 10), entry["gz_type_name"], kind
        else:
            node.create_subscription(kind, name, sender(topic), 10)

    def forward():
        for line in gazebo.stdout:
            topic, found = json.loads(line)
            publisher, gz_kind, kind = outputs[topic]
            if rclpy.ok():
                publisher.publish(to_ros(gz_kind, found, kind()))

    threading.Thread(target=forward, daemon=True).start()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
    gazebo.kill()


if __name__ == "__main__":
    main()
