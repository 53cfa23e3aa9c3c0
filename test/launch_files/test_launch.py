"""Each launch file, under the real `ros2 launch`."""

import pytest
from support import bags
from support.cli import psm

pytest.importorskip("launch_ros", reason="launch_ros is not installed")

from psm_ros.msg import Belief
from sensor_msgs.msg import JointState
from support.policy import Policy
from support.rover import Rover
from support.trainer import Trainer

LAUNCH = ["ros2", "launch", "psm_ros"]


def test_filter(start, probe, rover_model):
    arguments = f"model:={rover_model}", "namespace:=r1", "remap:=imu:=imu/data,odom:=/o"
    launch = start([*LAUNCH, "filter.launch.py", *arguments])
    probe.until(lambda: "listening to /r1/imu/data, /r1/joint_states, /o," in launch.output)
    assert launch.stop() == 0
    assert "process has finished cleanly" in launch.output


def test_playback_of_a_ros1_bag(start, probe, rover_model, tmp_path):
    bag = bags.write(tmp_path / "old.bag", bags.rover(100, ros1=True), "ros1")
    beliefs = probe.collect(Belief, "/playback/psm_filter/belief")
    launch = start(
        [*LAUNCH, "playback.launch.py", f"model:={rover_model}", f"bag:={bag}", "rate:=2"]
    )
    probe.until(lambda: launch.poll() is not None)
    assert launch.poll() == 0
    assert beliefs[-1].step == 100


def test_train(start, probe, tmp_path):
    (tmp_path / "spec.yaml").write_text("observations: [imu, odom]\nactions: cmd_vel")
    words = (
        f"spec:={tmp_path}/spec.yaml",
        f"folder:={tmp_path}/2025",
        "quick:=true",
        "namespace:=r1",
    )
    command = [*LAUNCH, "train.launch.py", *words, "remap:=imu:=/imu/data"]
    launch, trainer = start(command), Trainer(probe, "/r1")
    rover = Rover(probe, "/r1", {"/imu": "/imu/data"}, without="/joint_states")
    trainer.call("start")
    rover.drive(300)
    trainer.fit()
    probe.until(lambda: "listening to /imu/data, /r1/odom" in launch.output)
    rover.drive(10)
    assert rover.beliefs
    assert launch.stop() == 0
    assert launch.output.count("process has finished cleanly") == 2
    again = start(command)
    probe.until(lambda: "listening to /imu/data" in again.output)


def test_policy_and_mujoco(start, probe, tmp_path):
    (tmp_path / "spec.yaml").write_text(
        "observations: joint_states\nactions: {topic: joint_commands, fields: velocity.motor}"
    )
    commands = probe.collect(JointState, "/r1/joint_commands")
    start([*LAUNCH, "mujoco.launch.py", "robot:=servo", "namespace:=r1"])
    words = f"spec:={tmp_path}/spec.yaml", "command_min:=0.5", "command_max:=1", "max_rate:=[5]"
    launch = start([*LAUNCH, "policy.launch.py", *words, "namespace:=r1", "use_sim_time:=true"])
    Policy(probe, "/r1").keep_armed_until(lambda: len(commands) > 30)
    assert commands[-1].velocity[0] >= 0.5
    assert launch.stop() == 0
    probe.pause(0.3)
    assert commands[-1].velocity[0] == 0
    assert launch.output.count("process has finished cleanly") == 2


def test_demo(start, tmp_path):
    psm("record-demo", tmp_path / "bag", "--seconds", 20)
    launch = start([*LAUNCH, "demo.launch.py", f"folder:={tmp_path}", "duration_s:=2"])
    assert launch.wait(400) == 0
    assert (tmp_path / "prediction.png").exists()
    assert "ERROR" not in launch.output
