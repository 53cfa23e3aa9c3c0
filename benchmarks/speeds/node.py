"""The filter node beside an empty one, its start, and its behaviour under load."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from psm_ros.msg import Belief, Prediction
from streams import SCRIPTS, usage
from support import bags, joints, robots

import psm_ros
from psm_ros.data.messages.defaults import stamp_ns
from speeds.table import Row

FIGURES = "CPU (%)", "median latency (µs)", "p99 latency (µs)"


class Bench:
    """Arrivals are timed by DDS, so that this process's own delays do not count."""

    def __init__(self, recording: list[Any] | None = None) -> None:
        rclpy.ok() or rclpy.init()
        self.node = rclpy.create_node("robot")
        self.stream = joints.Stream(self.node, recording)
        self._beliefs = self.node.create_subscription(Belief, "/psm_filter/belief", id, 1000)
        self._reports = self.node.create_subscription(DiagnosticArray, "/diagnostics", id, 1000)
        self.delays: list[float] = []

    def collect(self) -> None:
        while found := self._beliefs.handle.take_message(Belief, False):
            if sent_ns := self.stream.sent.pop(stamp_ns(found[0]), None):
                self.delays.append((found[1]["received_timestamp"] - sent_ns) / 1e9)

    def statuses(self) -> list[str]:
        found = iter(lambda: self._reports.handle.take_message(DiagnosticArray, False), None)
        return [report.status[0].message for report, _ in found]

    @contextmanager
    def running(self, model: Path | None, *settings: str) -> Iterator[tuple[int, float]]:
        """The process, and the seconds until its first belief."""
        words = [word for setting in (f"model:={model}", *settings) for word in ("-p", setting)]
        script = SCRIPTS / "filter_node" if model else Path(__file__).with_name("empty_node.py")
        self.delays.clear()
        start_s = time.monotonic()
        command = [sys.executable, script, "--ros-args", "--log-level", "error", *words]
        with subprocess.Popen(command) as process:
            try:
                while not self.delays:
                    self.stream.run(0.02, between=self.collect)
                yield process.pid, time.monotonic() - start_s
            finally:
                process.send_signal(signal.SIGINT)
        self.collect()

    def load(self, pid: int, seconds: float) -> tuple[float, Any, float]:
        """The share of a core, the delays in seconds, and the share of readings answered."""
        self.stream.run(1.5, between=self.collect)
        self.statuses()
        self.delays.clear()
        before = usage(pid)[0]
        self.stream.run(seconds, between=self.collect)
        cpu = (usage(pid)[0] - before) / seconds
        return cpu, np.array(self.delays), len(self.delays) / (1000 * seconds)


def node(model: Path) -> Iterator[Row]:
    bench = Bench()
    found = {}
    for path in (model, None, model, None, model, None):
        with bench.running(path) as (pid, start_s):
            cpu, delays, _ = bench.load(pid, 6)
            figures = 100 * cpu, *1e6 * np.quantile(delays, [0.5, 0.99]), start_s, usage(pid)[1]
            found.setdefault(path, []).append(figures)
    ours, empty = (np.median(figures, 0) for figures in found.values())
    for k, name in enumerate(FIGURES):
        yield Row(f"Node at 1 kHz: {name}", ours[k], "an empty node", empty[k])
    yield Row("Node: start to first belief (s)", ours[3])
    yield Row("Node: memory (MB)", ours[4])
    empty_cache = patch.dict(os.environ, NUMBA_CACHE_DIR=str(model.with_name("empty")))
    with empty_cache, bench.running(model) as (pid, start_s):
        answered = bench.load(pid, 6)[2]
    yield Row(f"Node: first start, uncompiled, which keeps {answered:.0%} of steps (s)", start_s)
    for name, steps in (("with predictions", 0), ("overloaded by 1000-step predictions", 1000)):
        listener = bench.node.create_subscription(Prediction, "/psm_filter/prediction", id, 1)
        with bench.running(model, f"prediction_steps:={steps}") as (pid, _):
            cpu, delays, answered = bench.load(pid, 6)
            warned = any("overloaded" in status for status in bench.statuses())
        bench.node.destroy_subscription(listener)
        remark = f"{cpu:.0%} CPU, {answered:.1%} of steps, " + (
            "warned" if warned else "no warning"
        )
        yield Row(f"Node {name} ({remark}): longest delay (ms)", 1e3 * delays.max())
    bench.node.destroy_node()


def odometry(beside: Path) -> Iterator[Row]:
    """Two models of one base. One reads its speeds from fields that are no twist."""
    rows = robots.base_rows(steps=4000)
    for _, _, message in rows[1::2]:
        twist, position = message.twist.twist, message.pose.pose.position
        position.x, position.y = twist.linear.x, twist.angular.z
    dataset = psm_ros.read(bags.write(beside.with_name("base"), rows))
    models = []
    for fields in (["linear.x", "angular.z"], ["pose.pose.position.x", "pose.pose.position.y"]):
        sensors = [{"topic": "/odom", "fields": fields, "rate_hz": 1000}]
        commands = [{"topic": "/cmd_vel", "fields": ["linear.x", "angular.z"]}]
        spec = {"period_s": 0.001, "observations": sensors, "actions": commands}
        models.append(beside.with_name(f"base_{len(models)}.psm"))
        psm_ros.fit(dataset.observations, dataset.actions, spec=spec).save(models[-1])
    bench = Bench(rows)
    found = {}
    for path in models * 3:
        with bench.running(path) as (pid, _):
            cpu, delays, _ = bench.load(pid, 6)
            found.setdefault(path, []).append([100 * cpu, *1e6 * np.quantile(delays, [0.5, 0.99])])
    ours, plain = (np.median(figures, 0) for figures in found.values())
    for k, name in enumerate(FIGURES):
        yield Row(f"Node with unheard odometry: {name}", ours[k], "without odometry", plain[k])
    bench.node.destroy_node()


def endurance(model: Path) -> Iterator[Row]:
    bench = Bench()
    sizes = []
    with bench.running(model) as (pid, _):
        bench.load(pid, 1)
        bench.delays.clear()

        def between() -> None:
            bench.collect()
            if len(bench.delays) >= 60_000 * len(sizes) + 1000:
                sizes.append(usage(pid)[1])

        bench.stream.run(600, between=between)
        time.sleep(0.2)
        bench.collect()
        sizes.append(usage(pid)[1])
    yield Row("Ten minutes at 1 kHz: beliefs", len(bench.delays), "readings sent", 600_000)
    yield Row("Ten minutes at 1 kHz: last memory (MB)", sizes[-1], "the first", sizes[0])
    yield Row("Ten minutes at 1 kHz: longest delay (ms)", 1e3 * max(bench.delays))
    bench.node.destroy_node()
