"""What the filter node makes of the messages that robots send, over DDS."""

import sys
from array import array
from pathlib import Path

import numpy as np
import pytest
from support import bags, images
from support.bags import Messages
from support.cli import psm
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray
from psm_ros.srv import Load
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
from support.rover import Rover

import psm_ros
from psm_ros.data.bags.definitions import types_for
from psm_ros.data.messages.defaults import TWIST, stamp_ns
from psm_ros.data.messages.readers import reader
from psm_ros.nodes.ros.interfaces import message_class
from psm_ros.runtime.tracking.tracker import Tracker


def test_twist_serves_for_twist_stamped(start, probe, rover_model):
    start(node_command("filter_node", model=rover_model))
    rover = Rover(probe, rows=bags.rover(40, command=TWIST))
    rover.drive(30)
    command = rover.last["/cmd_vel"]
    assert list(rover.predictions[-1].actions[:2]) == [command.linear.x, command.angular.z]


def test_a_loop_a_stale_burst_and_zero_stamps(start, probe, rover_model):
    start(node_command("filter_node", model=rover_model))
    lap = bags.rover(60, ahead_s=0.8)
    rover = Rover(probe, rows=lap[:160] + lap[:16] + lap[160:] + lap)
    rover.drive(124)
    assert [belief.step for belief in rover.beliefs] == [*range(1, 61)] * 2
    rover.rows = bags.rover(500)
    for _, _, message in rover.rows:
        message.header = Messages().header(0)
    rover.drive(200, connect=False)
    assert stamp_ns(rover.beliefs[-1]) > stamp_ns(rover.beliefs[119]) + 10**9


def test_cameras_give_the_images_of_replay_without_torch(start, probe, camera_model, tmp_path):
    rows = images.with_cameras(bags.rover(60, 3, ahead_s=0.8), 2, 5)
    damaged = [message for topic, _, message in rows if "camera" in topic][-3]
    damaged.data = damaged.data[:40]
    psm("replay", camera_model, bags.write(tmp_path / "bag", rows), "-o", tmp_path / "out")
    node = start(node_command("filter_node", model=camera_model))
    live = probe.collect(Image, "/psm_filter/prediction/camera/image")
    tracked = probe.collect(Image, "/psm_filter/tracking/camera/image")
    rover = Rover(probe, rows=rows)
    rover.drive(60, in_step=True)
    outputs = tracked, rover.predictions
    probe.until(lambda: all(o and stamp_ns(o[-1]) == stamp_ns(rover.beliefs[-1]) for o in outputs))
    assert (tracked[-1].width, tracked[-1].height, tracked[-1].encoding) == (320, 240, "rgb8")
    replayed = bags.read(tmp_path / "out", "/psm_filter/prediction/camera/image")
    assert len(live) > 50
    assert [(stamp_ns(m), bytes(m.data)) for m in live] == [(stamp_ns(m), m.data) for m in replayed]
    last = bags.read(tmp_path / "out", "/psm_filter/prediction")[-1]
    assert list(rover.predictions[-1].mean) == list(last.mean)
    assert stamp_ns(live[-1]) == stamp_ns(rover.beliefs[-1]) + 500_000_000
    probe.until(lambda: "unusable messages on /camera/image/compressed" in node.output, 5)
    assert "libtorch" not in Path(f"/proc/{node.pid}/maps").read_text()


def test_full_size_raw_frames_arrive_from_a_reliable_camera(start, probe, camera_model):
    start(node_command("filter_node", model=camera_model))
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    camera = probe.node.create_publisher(Image, "/camera/image/compressed", 10)  # raw, all the same
    frame = Image(height=480, width=640, encoding="rgb8", step=1920, data=array("B", bytes(921600)))
    probe.node.create_timer(0.1, lambda: camera.publish(frame))

    def rate_hz():
        values = {value.key: value.value for r in reports[-1:] for value in r.status[0].values}
        return float(values.get("/camera/image/compressed rate (Hz)", 0))

    probe.until(lambda: rate_hz() > 8)
    [subscription] = probe.node.get_subscriptions_info_by_topic("/camera/image/compressed")
    assert subscription.qos_profile.reliability.name == "RELIABLE"


def test_a_node_has_one_thread_for_its_arithmetic(start, tmp_path):
    (tmp_path / "peek.py").write_text(
        "import cv2, numpy, threadpoolctl\n"
        "pools = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()]\n"
        "print('threads', {cv2.getNumThreads(), *pools})\n"
        "raise SystemExit\n"
    )
    code = f"import sys; sys.path.append({str(tmp_path)!r}); import psm_ros.nodes.ros.process as p"
    many = ["env", "OMP_NUM_THREADS=8", "OPENBLAS_NUM_THREADS=8"]
    node = start([*many, sys.executable, "-c", f"{code}; p.run('peek:Node')"])
    node.wait()
    assert "threads {1}" in node.output


def test_a_missing_library_names_the_interpreter(start):
    node = start(
        [sys.executable, "-c", "import psm_ros.nodes.ros.process as p; p.run('absent:Node')"]
    )
    assert node.wait() == 1
    assert f"{sys.executable} cannot import absent" in node.output


def test_a_swapped_model_starts_warm_and_a_bad_one_changes_nothing(
    start, probe, rover_model, target_model
):
    start(node_command("filter_node", model=rover_model))
    rover = Rover(probe)
    rover.drive(40)
    assert "does not exist" in probe.call(Load, "/psm_filter/load", model="absent.psm").message
    rover.drive(1)
    assert probe.call(Load, "/psm_filter/load", model=str(target_model)).success
    rover.drive(1, connect=False)
    assert [belief.step for belief in rover.beliefs] == [*range(1, 43)]

    model = psm_ros.load(target_model)
    tracker = Tracker(model)
    for topic, now, message in bags.rover(42, 3, ahead_s=0.8):
        if topic != "/odom":
            list(tracker.take(topic, stamp_ns(message), now, reader(message.__msgtype__)(message)))
    np.testing.assert_allclose(rover.beliefs[-1].state, tracker.filter.belief, atol=1e-6)


def test_a_waiting_filter_loads_its_first_model_once(start, probe, rover_model):
    node = start(node_command("filter_node", wait_for_model="true"))
    assert "does not exist" in probe.call(Load, "/psm_filter/load", model="absent.psm").message
    assert probe.call(Load, "/psm_filter/load", model=str(rover_model)).success
    Rover(probe).drive(3)
    assert node.output.count(f"loading {rover_model}") == 1


def test_a_model_from_a_log_reads_any_type_by_path(start, probe, tmp_path):
    rows = bags.rover(400)
    speeds = [m.twist.twist.linear.x for topic, _, m in rows if topic == "/odom"]
    table = np.column_stack([0.05 * np.arange(400), speeds])
    np.savetxt(tmp_path / "log.csv", table, delimiter=",", header="time,/v/vector.x", comments="")
    psm("fit", tmp_path / "log.csv", "-o", tmp_path / "m.psm", "--quick")
    start(node_command("filter_node", model=tmp_path / "m.psm"))
    rows = [
        ("/v", now, Messages().make("Vector3Stamped", m.header, m.twist.twist.linear))
        for topic, now, m in rows
        if topic == "/odom"
    ]
    rover = Rover(probe, rows=rows)
    rover.drive(30)
    assert len(rover.beliefs) == 30
    assert rover.predictions[-1].mean[0] == pytest.approx(speeds[29], abs=0.15)


@pytest.mark.parametrize(
    "kind",
    [
        "sensor_msgs/msg/BatteryState",
        "sensor_msgs/msg/NavSatFix",
        "diagnostic_msgs/msg/DiagnosticStatus",
        "nav_msgs/msg/Odometry",
        "psm_ros/msg/Surprise",
    ],
)
def test_rclpy_and_rosbags_messages_read_alike(start, kind):
    live, read = message_class(kind)(), reader(kind, ["*"])
    stored = types_for(kind).deserialize_cdr(serialize_message(live), kind)
    assert read(live) == read(stored)
    assert read(live)
