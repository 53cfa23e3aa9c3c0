"""The shipped world in real, headless Gazebo. Run it with `make test-gazebo`."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from support.ros import ROOT, node_command

if "PSM_GAZEBO" not in os.environ:
    pytest.skip("Gazebo is a large install: run 'make test-gazebo'", allow_module_level=True)

from nav_msgs.msg import Odometry
from psm_ros.msg import Belief, Goal
from psm_ros.srv import Load
from support.policy import Policy
from support.trainer import Trainer

from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.nodes.ros.interfaces import stamped

FOLDER, RELAY = ROOT / "gazebo", Path(__file__).with_name("relay.py")


@pytest.fixture(autouse=True)
def gazebo_on_this_machine_only(tmp_path, monkeypatch):
    """Gazebo gets a wrapper on the path, as the ROS wheels' libraries clash with its own."""
    prefix = Path(os.environ["PSM_GAZEBO"]).resolve()
    (folder := tmp_path / "bin").mkdir()
    (folder / "gz").write_text(
        f"#!/bin/bash\nunset LD_LIBRARY_PATH\n"
        f'export CONDA_PREFIX="{prefix}" PATH="{prefix}/bin:$PATH"\n'
        'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do source "$script"; done\n'
        'exec gz "$@"\n'
    )
    (folder / "gz").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("GZ_IP", "127.0.0.1")
    monkeypatch.setenv("GZ_PARTITION", f"psm_{os.getpid()}_{tmp_path.name}")


def test_record_fit_filter_and_follow_a_velocity(start, probe, tmp_path):
    start(["gz", "sim", "-s", "-r", FOLDER / "rover.sdf"])
    start([sys.executable, RELAY, "--ros-args", "-p", f"config_file:={FOLDER / 'bridge.yaml'}"])
    odometry, beliefs = (
        probe.collect(Odometry, "/odom"),
        probe.collect(Belief, "/psm_filter/belief"),
    )
    probe.until(lambda: odometry)
    common = {"spec": FOLDER / "rover.yaml", "use_sim_time": "true"}
    start(node_command("trainer_node", folder=tmp_path / "out", **common))
    start(node_command("guard_node", use_sim_time="true"))
    start(
        node_command("policy_node", command_min="[-0.5, -1.5]", command_max="[0.5, 1.5]", **common)
    )
    trainer, policy = Trainer(probe), Policy(probe)

    def drive(seconds):
        end_ns = stamp_ns(odometry[-1]) + seconds * 10**9
        policy.arm()
        policy.stays_armed_until(lambda: stamp_ns(odometry[-1]) > end_ns)
        policy.call("disarm")

    trainer.call("start")
    drive(75)
    trainer.call("stop")
    assert "Wrote" in trainer.fit()
    follower = start(node_command("filter_node", model=trainer.status.model, use_sim_time="true"))
    probe.until(lambda: len(beliefs) > 50)
    follower.stop()

    assert probe.call(Load, "/psm_policy/load", model=trainer.status.model).success
    goals = probe.node.create_publisher(Goal, "/psm_policy/goal", 1)
    probe.pause(2.0)
    times_s = 0.02 * np.arange(1, 1501)
    path = np.column_stack([0.3 * np.sin(1.5 * times_s), np.sin(2.2 * times_s)])
    start_ns, names = stamp_ns(odometry[-1]), ["/odom/linear.x", "/odom/angular.z"]
    goals.publish(
        stamped(Goal, start_ns, {"names": names, "values": path.ravel(), "weights": [10.0, 1.0]})
    )
    drive(14)
    rows = [
        (stamp_ns(m) - start_ns, m.twist.twist.linear.x, m.twist.twist.angular.z) for m in odometry
    ]
    times, *speeds = np.array([row for row in rows if 4e9 < row[0] < 14e9]).T
    errors = [
        np.sqrt(np.mean((np.interp(times / 1e9, times_s, p) - s) ** 2))
        for p, s in zip(path.T, speeds, strict=True)
    ]
    print(f"RMS errors: {errors[0]:.4f} m/s and {errors[1]:.4f} rad/s")
    assert errors[0] < 0.04
    assert errors[1] < 0.12
    probe.until(lambda: abs(odometry[-1].twist.twist.linear.x) < 1e-3, 5)


def test_the_launch_file(start, probe, tmp_path, monkeypatch):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    script = f'#!/bin/sh\nexec "{sys.executable}" "{RELAY}" "$@"\n'
    for name, text in {
        "share/ament_index/resource_index/packages/ros_gz_bridge": "",
        "lib/ros_gz_bridge/parameter_bridge": script,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    odometry = probe.collect(Odometry, "/r1/odom")
    launch = start(["ros2", "launch", "psm_ros", "gazebo.launch.py", "gui:=false", "namespace:=r1"])
    probe.until(lambda: len(odometry) > 50, 60)
    assert launch.stop() == 0
