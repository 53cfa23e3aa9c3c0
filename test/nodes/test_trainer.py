"""The trainer node as a process, over DDS."""

import json
import os
import resource
import shutil
import signal

import numpy as np
import pytest
from support import bags
from support.cli import psm
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from psm_ros.msg import Belief, Prediction
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, Imu, JointState
from support.rover import Rover
from support.trainer import Trainer

from psm_ros.data.bags.bag import Bag
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.nodes.ros.interfaces import time_message
from psm_ros.sim.arm import JOINTS, random_setpoints

pytestmark = pytest.mark.slow

ROVER = "observations: [imu, joint_states, odom]\nactions: cmd_vel"


def start_trainer(start, folder, spec, **parameters):
    (folder / "spec.yaml").write_text(spec)
    settings = {"spec": folder / "spec.yaml", "folder": folder / "out", "quick": "true"}
    return start(node_command("trainer_node", **settings | parameters))


def counts(path):
    with Bag(path) as bag:
        return {name: topic.messages for name, topic in bag.topics.items()}


def test_simulate_record_fit_swap_and_predict(start, probe, tmp_path):
    spec = "observations: [imu, joint_states, camera/image/compressed]\nactions: joint_commands"
    node = start_trainer(start, tmp_path, spec, use_sim_time="true")
    start(node_command("filter_node", wait_for_model="true", use_sim_time="true"))
    start(node_command("simulator_node"))
    commands, setpoints = (
        probe.node.create_publisher(JointState, "/joint_commands", 10),
        random_setpoints(10**5, 0),
    )
    probe.node.create_subscription(
        Imu,
        "/imu",
        lambda imu: commands.publish(
            JointState(
                header=imu.header, name=JOINTS, position=setpoints[stamp_ns(imu) // 20_000_000]
            )
        ),
        10,
    )
    beliefs = probe.collect(Belief, "/psm_filter/belief")
    images = probe.collect(Image, "/psm_filter/prediction/camera/image")
    trainer = Trainer(probe)
    assert "record an episode first" in trainer.call("fit", success=False)
    trainer.call("start")
    probe.until(lambda: min(trainer.status.recorded[:3]) > 300)
    assert "Wrote" in trainer.fit()
    probe.until(lambda: beliefs)

    # The filter and the recorder both go on during the second fit, and across the swap.
    probe.until(lambda: trainer.status.recorded[1] > 1200)
    assert "model_0002.psm, with a held-out error" in trainer.fit()
    assert any(s.fitting and s.recording and s.progress > 0 for s in trainer.statuses)
    probe.until(lambda: "The filter now runs it" in node.output)
    probe.pause(0.5)
    assert set(np.diff([stamp_ns(belief) for belief in beliefs])) == {20_000_000}
    assert set(np.diff([belief.step for belief in beliefs])) == {1}
    assert (images[-1].encoding, images[-1].header.frame_id) == ("mono8", "camera")
    made = probe.collect(Prediction, "/psm_filter/prediction")
    joints = probe.collect(JointState, "/joint_states")
    probe.until(lambda: len(made) > 150)
    angles = {stamp_ns(message): message.position[0] for message in joints}
    column = made[0].names.index("/joint_states/position.shoulder") + 4 * len(made[0].names)
    rows = [
        (p.mean[column], angles.get(stamp_ns(p)), angles.get(stamp_ns(p) + 10**8)) for p in made
    ]
    predicted, held, actual = np.array([row for row in rows if None not in row]).T
    assert np.mean((predicted - actual) ** 2) < 0.25 * np.mean((held - actual) ** 2)

    assert node.stop() == 0
    episodes = sorted((tmp_path / "out").glob("episode_*"))
    stamps = [stamp_ns(imu) for episode in episodes for imu in bags.read(episode, "/imu")]
    assert (len(episodes), set(np.diff(stamps))) == (3, {20_000_000})


def test_a_model_that_is_no_better_is_not_taken(start, probe, tmp_path, rover_bag):
    psm("fit", rover_bag, "-o", model := tmp_path / "mine.psm")
    before = model.read_bytes()
    start(node_command("trainer_node", model=model, folder=tmp_path / "out", quick="true"))
    trainer, rover = Trainer(probe), Rover(probe)
    rover.drive(1)
    assert "not recording" in trainer.call("stop", success=False)
    trainer.call("start")
    assert "already recording" in trainer.call("start", success=False)
    rover.drive(5)
    assert "discarded/episode_0001" in trainer.call("discard")
    trainer.call("start")
    assert "Nothing came on /imu" in trainer.call("stop")
    assert "no episode can be used" in trainer.fit()
    trainer.call("start")
    rover.drive(260)
    assert "1040 messages, 0 lost" in trainer.call("stop")
    message = trainer.fit()
    assert message.startswith("Kept the running model")
    assert "episode_0002 is left out" in message
    assert (trainer.status.model, model.read_bytes()) == (str(model), before)
    assert not list((tmp_path / "out").glob("*.psm"))
    assert counts(tmp_path / "out" / "discarded" / "episode_0001")["/imu"] == 5


def test_a_latest_model_that_was_given_as_the_input_is_kept(start, probe, tmp_path, rover_bag):
    poor = bags.write(tmp_path / "poor", bags.rover(260, 5))
    psm("fit", poor, "--quick", "-o", latest := tmp_path / "latest.psm")
    shutil.copy(latest, tmp_path / "model_0001.psm")
    shutil.copytree(rover_bag, tmp_path / "episode_0001")
    before = latest.read_bytes()
    start(node_command("trainer_node", model=latest, folder=tmp_path, quick="true"))
    message = Trainer(probe).fit()
    assert "model_0002.psm" in message and "is left as it was" in message
    assert latest.read_bytes() == before


@pytest.mark.parametrize("fate", ["killed", "full disk"])
def test_what_a_stricken_recorder_wrote_fits(start, probe, tmp_path, fate):
    node = start_trainer(start, tmp_path, ROVER)
    trainer, rover = Trainer(probe), Rover(probe)
    rover.drive(1)
    trainer.call("start")
    rover.drive(300)
    probe.pause(0.7)
    file = tmp_path / "out" / "episode_0001" / "episode_0001_0.mcap"
    if fate == "killed":
        node.stop(signal.SIGKILL)
    else:
        resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (file.stat().st_size + 3000,) * 2)
        rover.drive(30)
        probe.until(lambda: not trainer.status.recording)
        assert "Recording has stopped: cannot write" in trainer.status.message
        assert node.stop() == 0
    assert min(counts(file.parent).values()) >= 300
    done = psm("fit", file.parent, "-o", tmp_path / "m.psm", "--quick", "--json")
    assert "cut short" in done.stderr
    assert json.loads(done.stdout)["error"]["model"] < 0.1


@pytest.mark.parametrize("publishers", [1, 2])
def test_messages_lost_on_the_way_are_counted_or_said_to_be_unknown(
    start, probe, tmp_path, publishers
):
    node = start_trainer(start, tmp_path, "observations: imu")
    outputs = [
        probe.node.create_publisher(Imu, "/imu", qos_profile_sensor_data) for _ in range(publishers)
    ]
    trainer, details = Trainer(probe), []
    probe.node.create_subscription(
        Imu, "/imu", lambda _, info: details.append(info), qos_profile_sensor_data
    )
    probe.until(lambda: all(output.get_subscription_count() == 2 for output in outputs))
    trainer.call("start")

    def send(count):
        for index in range(count):
            outputs[index % publishers].publish(Imu())
        probe.pause(1.0)

    send(10)
    os.kill(node.pid, signal.SIGSTOP)
    send(30_000)  # more than its socket and its queue hold together
    os.kill(node.pid, signal.SIGCONT)
    probe.pause(2.0)
    send(10)
    # Cyclone DDS numbers no messages, and Jazzy does not say whose a number is.
    numbered = details[0].get("publication_sequence_number")
    if numbered and (publishers == 1 or details[0].get("publisher_gid")):
        probe.until(lambda: trainer.status.recorded[0] + trainer.status.lost[0] == 30_020, 20)
        assert trainer.status.lost_known == [True] and trainer.status.lost[0] >= 2000
    else:
        assert trainer.status.lost_known == [False]
        assert "unknown losses on /imu" in trainer.call("stop")


def test_an_episode_has_the_command_in_force_and_ends_where_the_clock_starts_over(
    start, probe, tmp_path
):
    start_trainer(start, tmp_path, "observations: imu\nactions: goal", use_sim_time="true")
    clock, imu, goal = (
        probe.node.create_publisher(*pair, 10)
        for pair in ((Clock, "/clock"), (Imu, "/imu"), (JointState, "/goal"))
    )
    trainer = Trainer(probe)
    probe.until(lambda: all(output.get_subscription_count() for output in (clock, imu, goal)))
    probe.pause(0.5)
    goal.publish(JointState(name=["a"], position=[1.0]))
    probe.pause(0.2)
    trainer.call("start")
    for seconds in (5, 6, 7, 1, 2):
        clock.publish(Clock(clock=time_message(seconds * 10**9)))
        probe.pause(0.2)
        imu.publish(Imu())
        probe.pause(0.1)
    trainer.call("stop")
    found = [counts(path) for path in sorted((tmp_path / "out").iterdir())]
    assert found == [{"/goal": 1, "/imu": 3}, {"/imu": 2}]


def test_it_needs_topics(start, tmp_path):
    node = start(node_command("trainer_node", folder=tmp_path))
    assert node.wait() == 2
    assert "'spec' or 'model'" in node.output
