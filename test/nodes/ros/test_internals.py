"""The direct executor, and what a node does on an rclpy that lacks one of its private names."""

import sys
import time

import pytest
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import Int32
from support.rover import Rover
from support.trainer import Trainer

from psm_ros.nodes.ros.internals import FULL, DirectExecutor, choose_spin
from psm_ros.runtime.tracking.load_shedding import LoadShedder

ABSENT_NAME = "EXECUTOR_NAMES.append('rclpy.timer:Timer.absent')"


def altered(change, node_path, **parameters):
    """The command for a node whose list of rclpy's names has been changed."""
    code = (
        "from psm_ros.nodes.ros import internals, process; "
        f"internals.{change}; process.run('psm_ros.nodes.{node_path}')"
    )
    return [sys.executable, "-c", code, *node_command("", **parameters)[2:]]


def test_this_rclpy_has_every_name(node):
    node.shedder = LoadShedder()
    spin_once = choose_spin(node, SingleThreadedExecutor(), node.create_guard_condition(None))
    assert isinstance(spin_once.__self__, DirectExecutor)


def test_messages_that_wait_for_the_next_round_count_towards_a_full_queue(node):
    node.shedder = LoadShedder()
    heard = []
    subscription = node.create_subscription(Int32, "count", lambda m: heard.append(m.data), FULL)
    publisher = node.create_publisher(Int32, "count", FULL)
    wake = node.create_guard_condition(None)
    executor = DirectExecutor(node, SingleThreadedExecutor(), wake, lambda: None)
    for count in range(FULL):
        if count == FULL // 2:
            time.sleep(0.2)
            cut_ns = time.time_ns()
        publisher.publish(Int32(data=count))
    time.sleep(0.2)
    executor.serve([subscription], cut_ns)
    assert heard == list(range(FULL // 2))
    assert "a queue was full" in node.shedder.warning(time.monotonic())
    executor.spin_once()
    assert heard == list(range(FULL))


@pytest.mark.parametrize("change", [ABSENT_NAME, "SUBSCRIPTION_FIELDS.append('absent')"])
def test_the_filter_falls_back_on_the_public_executor(start, probe, rover_model, change):
    node = start(altered(change, "filter:FilterNode", model=rover_model))
    rover = Rover(probe)
    rover.drive(20)
    assert [belief.step for belief in rover.beliefs] == list(range(1, 21))
    assert node.stop() == 0
    assert node.output.count(".absent, so the node runs on rclpy's own executor") == 1


def test_the_trainer_records_on_the_public_executor(start, probe, rover_model, tmp_path):
    start(altered(ABSENT_NAME, "trainer:TrainerNode", model=rover_model, folder=tmp_path))
    trainer = Trainer(probe)
    rover = Rover(probe)
    rover.drive(1)
    probe.pause(0.3)
    trainer.call("start")
    rover.drive(5)
    assert "20 messages" in trainer.call("stop")


@pytest.mark.parametrize(
    ("change", "node_path", "cause"),
    [
        (ABSENT_NAME, "policy:PolicyNode", "lacks rclpy.timer:Timer.absent"),
        ("OVERRIDES = '_absent'", "filter:FilterNode", "lacks Node._absent"),
    ],
)
def test_a_node_that_cannot_do_without_a_name_exits(start, change, node_path, cause):
    node = start(altered(change, node_path, autostart="false"))
    assert node.wait() == 1
    assert node.output.count(cause) == 1
    assert "Traceback" not in node.output
