"""The learner's task, against a simulator that the same node plays."""

import time

import numpy as np
import pytest

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from psm_ros.control.limits import Limits
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE
from psm_ros.data.messages.readers import reader
from psm_ros.nodes.driving.topic_task import TopicTask
from psm_ros.nodes.ros.interfaces import message_class, stamped
from psm_ros.runtime.tracking.unfitted import Unfitted


def first_command(node, **command):
    """What the simulator gets for an action of 0.5. Its joints a and b stand at 0.3 and -0.2."""
    commands = []
    joints = node.create_publisher(JointState, "joints", 10)
    rewards = node.create_publisher(Float64, "reward", 10)

    def publish():
        fields = {"name": ["a", "b"], "position": [0.3, -0.2]}
        joints.publish(stamped(JointState, time.time_ns(), fields))
        if commands:
            rewards.publish(Float64(data=1.0))

    node.create_timer(0.02, publish)
    node.create_service(Trigger, "reset", lambda _, response: response)
    node.create_subscription(message_class(command["type"]), "cmd", commands.append, 10)
    spec = Spec(
        period_s=0.02,
        observations={
            "topic": "joints",
            "type": JOINT_STATE,
            "fields": "position.a",
            "rate_hz": 50,
        },
        actions={"topic": "cmd", **command},
    )
    task = TopicTask(node, Unfitted(spec), Limits.within(-np.ones(1), np.ones(1)), 10)
    task.reset()
    task.step(np.array([0.5]))
    return reader(command["type"])(commands[0])


@pytest.mark.parametrize(
    ("kind", "field", "held", "expected"),
    [
        (ARRAY, "data.0", {"data.1": None}, {"data.1": 0.0}),
        (ARRAY, "data.1", {"data.0": None, "data.2": 7.0}, {"data.0": 0.0, "data.2": 7.0}),
        (JOINT_STATE, "position.a", {"position.b": None}, {"position.b": -0.2}),
    ],
)
def test_commands_are_sent_whole(node, kind, field, held, expected):
    assert first_command(node, type=kind, fields=field, held=held) == expected | {field: 0.5}


def test_a_joint_with_no_known_position_is_refused(node):
    with pytest.raises(InputError, match=r"no value to hold is known for /cmd/position\.c"):
        first_command(node, type=JOINT_STATE, fields="position.a", held="position.c")
