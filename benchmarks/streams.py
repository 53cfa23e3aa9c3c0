"""Nodes under a 640x480 camera at 30 Hz: `streams.py filter`, or `streams.py trainer [SECONDS]`."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from harness import header, row
from psm_ros.msg import Belief, Prediction, TrainerStatus
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image, Imu
from std_srvs.srv import Trigger

from psm_ros.data.bags.bag import Bag
from psm_ros.nodes.ros.interfaces import time_message

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "88"}
SCRIPTS = Path(__file__).parents[1] / "scripts"


def frames(jpeg: bool) -> list[Any]:
    """A second of a textured scene that sways."""
    noise = np.random.default_rng(0).integers(0, 256, (60, 90, 3), np.uint8)
    scene = cv2.resize(noise, (720, 480), interpolation=cv2.INTER_CUBIC)
    made = []
    for shift in (40 + 39 * np.sin(np.arange(30) * np.pi / 15)).astype(int):
        pixels = np.ascontiguousarray(scene[:, shift : shift + 640])
        if jpeg:
            data = array("B", cv2.imencode(".jpg", pixels)[1].tobytes())
            made.append(CompressedImage(format="jpeg", data=data))
        else:
            data = array("B", pixels.tobytes())
            made.append(Image(height=480, width=640, encoding="rgb8", step=1920, data=data))
    return made


class Robot:
    def __init__(self, jpeg: bool, imu_hz: int) -> None:
        self.node = rclpy.create_node("robot")
        self.sent = Counter[str]()
        self._frames = frames(jpeg)
        self._imu_hz = imu_hz
        self._camera = self.node.create_publisher(type(self._frames[0]), "/camera", 10)
        self._imu = self.node.create_publisher(Imu, "/imu", 100)

    def stream(self, seconds: float) -> None:
        start_ns = time.time_ns()
        imu = Imu()
        times = [(k * 10**9 // 30, "/camera") for k in range(round(30 * seconds))]
        times += [(k * 10**9 // self._imu_hz, "/imu") for k in range(round(self._imu_hz * seconds))]
        for time_ns, topic in sorted(times):
            time.sleep(max(start_ns + time_ns - time.time_ns(), 0) / 1e9)
            imu.angular_velocity.z = float(np.sin(time_ns / 2e8) + np.random.normal(0, 0.01))
            message = imu if topic == "/imu" else self._frames[self.sent[topic] % 30]
            message.header.stamp = time_message(start_ns + time_ns)
            (self._imu if topic == "/imu" else self._camera).publish(serialize_message(message))
            self.sent[topic] += 1

    def call(self, name: str) -> str:
        client = self.node.create_client(Trigger, f"/psm_trainer/{name}")
        client.wait_for_service()
        time.sleep(1)
        rclpy.spin_until_future_complete(self.node, answer := client.call_async(Trigger.Request()))
        return answer.result().message

    def latest(self, kind: Any, topic: str) -> Any:
        found: list[Any] = []
        subscription = self.node.create_subscription(kind, topic, found.append, 1)
        while not found:
            rclpy.spin_once(self.node)
        self.node.destroy_subscription(subscription)
        return found[-1]


@contextmanager
def running(name: str, **parameters: Any) -> Iterator[int]:
    words = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
    command = [sys.executable, SCRIPTS / name, "--ros-args", "--log-level", "error", *words]
    with subprocess.Popen(command) as process:
        try:
            yield process.pid
        finally:
            process.send_signal(signal.SIGINT)


def usage(pid: int) -> tuple[float, float]:
    """Seconds of CPU, and megabytes of memory."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def recording(robot: Robot, folder: Path) -> Iterator[int]:
    (folder / "spec.yaml").write_text("observations: [/imu, /camera]")
    with running("trainer_node", spec=folder / "spec.yaml", folder=folder) as pid:
        robot.call("start")
        time.sleep(1)
        yield pid
        robot.call("stop")


def filter_load(folder: Path, jpeg: bool) -> None:
    robot = Robot(jpeg, 30)
    with recording(robot, folder):
        robot.stream(20)
    words = "fit", folder / "episode_0001", "-o", folder / "m.psm"
    subprocess.run([sys.executable, "-m", "psm_ros", *words], capture_output=True, check=True)
    with running("filter_node", model=folder / "m.psm") as pid:
        while not robot.node.count_subscribers("/camera"):
            time.sleep(0.1)
        loads = []
        reports = []
        robot.node.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 100)
        for outputs in (
            ((Belief, "belief"),),
            ((Prediction, "prediction"), (Image, "prediction/camera"), (Image, "tracking/camera")),
        ):
            for kind, name in outputs:
                robot.node.create_subscription(kind, f"/psm_filter/{name}", lambda _: None, 1)
            robot.stream(2)
            before = usage(pid)[0]
            robot.stream(15)
            loads.append(100 * (usage(pid)[0] - before) / 15)
        for _ in range(500):
            rclpy.spin_once(robot.node, timeout_sec=0)
        values = [value for report in reports for value in report.status[0].values]
        rate = np.median([float(v.value) for v in values if v.key == "/camera rate (Hz)"])
        row("JPEG" if jpeg else "rgb8", rate, *loads, round(usage(pid)[1]))
    robot.node.destroy_node()


def trainer_load(folder: Path, seconds: float) -> None:
    robot = Robot(False, 1000)
    sizes = []
    with recording(robot, folder) as pid:
        before = usage(pid)[0]
        for _ in range(5):
            robot.stream(seconds / 5)
            sizes.append(round(usage(pid)[1]))
        load = 100 * (usage(pid)[0] - before) / seconds
        status = robot.latest(TrainerStatus, "/psm_trainer/status")
        lost = list(status.lost) if all(status.lost_known) else "unknown"
    with Bag(folder / "episode_0001") as bag:
        stored = sum(topic.messages for topic in bag.topics.values())
    header(
        "Sent",
        "In the bag",
        "Lost: IMU, frames",
        "CPU (% of a core)",
        "MB after each fifth",
    )
    row(robot.sent.total(), stored, lost, load, sizes)


def main(which: str, seconds: str = "600") -> None:
    rclpy.init()
    with tempfile.TemporaryDirectory() as folder:
        if which == "trainer":
            return trainer_load(Path(folder), float(seconds))
        header("Stream", "Frames taken (Hz)", "CPU (%)", "With predictions and images", "MB")
        for jpeg in (False, True):
            filter_load(Path(tempfile.mkdtemp(dir=folder)), jpeg)


if __name__ == "__main__":
    main(*sys.argv[1:])
