"""Each launch file, under the real `ros2 launch`."""

import os
import signal

import pytest
from support import bags
from support.cli import psm

pytest.importorskip("launch_ros", reason="launch_ros is not installed")

from nav_msgs.msg import Path
from psm_ros.msg import Belief
from sensor_msgs.msg import JointState
from support.controllers import DiffDrive
from support.policy import Policy
from support.rover import Rover
from support.trainer import Trainer

from psm_ros.core.processes.identity import Life, life_of

pytestmark = pytest.mark.slow

LAUNCH = ["ros2", "launch", "psm_ros"]


def test_filter(start, probe, rover_model):
    arguments = f"model:={rover_model}", "namespace:=r1", "remap:=imu:=imu/data,odom:=/o"
    launch = start([*LAUNCH, "filter.launch.py", *arguments])
    probe.until(lambda: "listening to /r1/imu/data, /r1/joint_states, /o," in launch.output)
    assert launch.stop() == 0
    assert "process has finished cleanly" in launch.output


@pytest.mark.parametrize("node", ["/**", "psm_filter"])
def test_an_argument_overrides_a_files_whole_number(start, probe, rover_model, tmp_path, node):
    settings = tmp_path / "filter.yaml"
    settings.write_text(f"{node}:\n  ros__parameters:\n    prediction_steps: 3\n")
    words = f"model:={rover_model}", f"params_file:={settings}", "prediction_steps:=7"
    start([*LAUNCH, "filter.launch.py", *words])
    rover = Rover(probe)
    rover.drive(5)
    assert rover.predictions[-1].steps == 7


def test_playback_of_a_ros1_bag(start, probe, rover_model, tmp_path):
    bag = bags.write(tmp_path / "old.bag", bags.rover(100, ros1=True), "ros1")
    beliefs = probe.collect(Belief, "/playback/psm_filter/belief")
    paths = probe.collect(Path, "/playback/psm_filter/path")
    words = f"model:={rover_model}", f"bag:={bag}", "rate:=2", "prediction_steps:=17"
    launch = start([*LAUNCH, "playback.launch.py", *words])
    probe.until(lambda: launch.poll() is not None)
    assert launch.poll() == 0
    # This subscriber can miss the first few while DDS discovers it; the filter must miss none.
    assert [belief.step for belief in beliefs] == [*range(beliefs[0].step, 101)]
    assert len(paths[-1].poses) == 18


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
    (policy := Policy(probe, "/r1")).arm()
    policy.stays_armed_until(lambda: len(commands) > 30)
    assert commands[-1].velocity[0] >= 0.5
    assert launch.stop() == 0
    probe.pause(0.3)
    assert commands[-1].velocity[0] == 0
    assert launch.output.count("process has finished cleanly") == 2


@pytest.mark.parametrize(
    ("send", "number"),
    [
        *((os.killpg, number) for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)),
        *((os.kill, number) for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP)),
    ],
)
def test_a_signal_to_a_launch_stops_its_robot(start, probe, base_model, send, number):
    rover, launch = DiffDrive(probe), start([*LAUNCH, "policy.launch.py", f"model:={base_model}"])
    (policy := Policy(probe)).arm()
    policy.goal({"/odom/linear.x": 0.2}, duration_s=600.0)
    policy.stays_armed_until(lambda: rover.speed[0] > 0.15)
    beat = policy.beats[-1]
    send(launch.pid, number)
    probe.until(lambda: not rover.command.any(), 5)
    probe.pause(0.5)
    assert not rover.command.any()
    if number in (signal.SIGTSTP, signal.SIGSTOP):
        launch.kill()
    probe.until(lambda: life_of(beat.node) is life_of(beat.guard) is Life.ENDED, 20)


def test_a_launch_ends_with_the_status_of_a_node_that_refuses(start, probe, base_model, tmp_path):
    for name in ("policy", "filter"):
        launch = start([*LAUNCH, f"{name}.launch.py", f"model:={tmp_path}/absent.psm"])
        assert launch.wait() == 2 and "does not exist" in launch.output
    DiffDrive(probe)
    command = [*LAUNCH, "policy.launch.py", f"model:={base_model}"]
    start(command)
    (policy := Policy(probe)).arm()
    second = start(command)
    probe.until(lambda: second.poll() is not None)
    assert second.poll() == 2 and "is running already" in second.output
    probe.pause(0.2)
    policy.stays_armed_for(0.5)


def test_demo(start, tmp_path):
    psm("record-demo", tmp_path / "bag", "--seconds", 20)
    launch = start([*LAUNCH, "demo.launch.py", f"folder:={tmp_path}", "duration_s:=2"])
    assert launch.wait(400) == 0
    assert (tmp_path / "prediction.png").exists()
    assert "ERROR" not in launch.output
