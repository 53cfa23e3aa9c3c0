"""Planners and policies driving simulators over DDS."""

import re

import numpy as np
import pytest
from support.cli import psm
from support.ros import ROOT, node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from geometry_msgs.msg import Twist
from psm_ros.msg import Goal, Reward
from sensor_msgs.msg import CompressedImage, Imu, JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from support.policy import Policy

import psm_ros
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.sim.tasks import make_task
from psm_ros.workflows.train_policy import episode_return

pytestmark = pytest.mark.slow


def test_one_command_explores_fits_and_controls(start, tmp_path):
    words = node_command("control_demo", folder=tmp_path, explore_s=60, quick="true")
    demo = start(words)
    assert demo.wait(400) == 0
    assert float(re.search(r"RMS error of ([\d.]+)", demo.output)[1]) < 0.03
    assert (tmp_path / "tracking.png").exists()
    assert "Traceback" not in demo.output


def test_a_policy_earns_over_topics_what_it_does_in_process(start, probe, tmp_path):
    psm("train-policy", "hopper", "--steps", 15_000, "-o", path := tmp_path / "p.psm")
    start(node_command("simulator_node", robot="hopper", lock_step="true", seed=70))
    start(node_command("guard_node", use_sim_time="true"))
    start(node_command("policy_node", model=path, safe_effort=0, use_sim_time="true"))
    rewards, policy, returns = probe.collect(Reward, "/reward"), Policy(probe), {}
    for seed in range(71, 74):
        probe.pause(0.6)
        assert probe.call(Trigger, "/psm_simulator/reset").message.endswith(str(seed))
        rewards.clear()
        policy.arm()
        probe.until(lambda: rewards)
        assert "stamps do not advance" in policy.disarmed_because()
        assert rewards[-1].terminated or rewards[-1].truncated
        returns[seed] = sum(reward.reward for reward in rewards)
    direct = [episode_return(psm_ros.load_policy(path), make_task("hopper"), s) for s in returns]
    np.testing.assert_allclose(list(returns.values()), direct, rtol=0.05)


@pytest.fixture(scope="module")
def joints_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joints")
    psm("record-demo", folder / "bag", "--seconds", 60)
    (spec := folder / "spec.yaml").write_text("observations: joint_states\nactions: joint_commands")
    psm("fit", folder / "bag", "--spec", spec, "-o", folder / "m.psm", "--quick")
    return folder / "m.psm"


def start_planner(start, model):
    start(node_command("policy_node", model=model, use_sim_time="true", require_guard="false"))


def test_goals_and_a_bad_goal(start, probe, joints_model):
    start(node_command("simulator_node"))
    start_planner(start, joints_model)
    joints, commands = (
        probe.collect(JointState, "/joint_states"),
        probe.collect(JointState, "/joint_commands"),
    )
    goals, policy = probe.node.create_publisher(Goal, "/psm_policy/goal", 1), Policy(probe)
    policy.arm()
    policy.stays_armed_for(0.6)
    assert not commands  # with no goal, the joints keep the setpoints that they have

    goal = Goal(
        names=["joint_states/position.shoulder", "joint_states/position.elbow"], values=[0.5, -0.4]
    )
    goals.publish(goal)
    count = len(commands)
    policy.stays_armed_until(lambda: len(commands) > count + 125)
    assert abs(stamp_ns(commands[-1]) - stamp_ns(joints[-1])) < 10**9
    np.testing.assert_allclose(joints[-1].position, [0.5, -0.4], atol=0.05)
    goal.command_max = [0.2, 2.0]
    goals.publish(goal)
    policy.stays_armed_until(lambda: len(commands) > count + 160)
    assert commands[-1].position[0] <= 0.2
    goals.publish(Goal(names=goal.names, values=[float("nan"), 0.0]))
    assert "a goal was refused" in policy.disarmed_because()


def test_sustained_surprise_disarms(start, probe, joints_model, tmp_path):
    """A jammed arm is like any other until it is told to move, however long arming takes."""
    jammed = re.sub(
        r'frictionloss=".*?"', 'stiffness="50"', (ROOT / "psm_ros/sim/arm.xml").read_text()
    )
    (tmp_path / "jammed.xml").write_text(jammed)
    start(node_command("simulator_node", robot=tmp_path / "jammed.xml"))
    start_planner(start, joints_model)
    policy = Policy(probe)
    policy.arm()
    policy.stays_armed_for(1.5)
    policy.goal({"joint_states/position.shoulder": 0.5, "joint_states/position.elbow": -0.4})
    assert "not behaving as in training" in policy.disarmed_because()


def test_a_model_of_twist_stamped_writes_the_twist_that_the_driver_takes(start, probe, rover_model):
    probe.collect(Twist, "/cmd_vel")
    start(node_command("policy_node", model=rover_model))
    assert Policy(probe).beats[-1].safe[0].type == "geometry_msgs/msg/Twist"


def test_the_bridge_runs_any_mjcf_in_lock_step(start, probe, tmp_path):
    (tmp_path / "robot.xml").write_text(
        """<mujoco><option gravity="0 0 0"/><worldbody><camera name="1st eye" pos="0 0 2"/>
        <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.2" mass="2"/><site name="s"/>
        </body></worldbody><actuator><motor joint="x"/></actuator>
        <sensor><accelerometer site="s"/></sensor></mujoco>"""
    )
    start(
        node_command("simulator_node", robot=tmp_path / "robot.xml", lock_step="true", period_s=0.1)
    )
    joints, imus = probe.collect(JointState, "/joint_states"), probe.collect(Imu, "/imu")
    images = probe.collect(CompressedImage, "/_1st_eye/image/compressed")
    arrays = probe.node.create_publisher(Float64MultiArray, "/commands", 1)
    named = probe.node.create_publisher(JointState, "/joint_commands", 1)
    probe.until(lambda: joints and images and arrays.get_subscription_count())
    probe.pause(0.5)
    assert len({stamp_ns(message) for message in joints}) == 1
    arrays.publish(Float64MultiArray(data=[4.0]))
    probe.pause(0.3)
    named.publish(JointState(name=["x"], effort=[6.0]))
    probe.pause(0.3)
    assert stamp_ns(joints[-1]) - stamp_ns(joints[0]) == 200_000_000
    assert (joints[-1].velocity[0], imus[-1].linear_acceleration.x) == pytest.approx((0.5, 3.0))
    assert imus[-1].angular_velocity_covariance[0] == -1
    probe.call(Trigger, "/psm_simulator/reset")
    probe.until(lambda: joints[-1].velocity[0] == 0, 5)


def test_a_policy_is_trained_and_then_improved_over_topics(start, tmp_path):
    (spec := tmp_path / "spec.yaml").write_text(
        "period_s: 0.04\nobservations: joint_states\n"
        "actions: {topic: joint_commands, fields: effort.slider}"
    )
    start(node_command("simulator_node", robot="cartpole", lock_step="true"))
    first, second = tmp_path / "first.psm", tmp_path / "second.psm"
    common = {"use_sim_time": "true", "episode_steps": 60}
    for settings in (
        {"spec": spec, "command_min": -3, "command_max": 3, "steps": 2000, "output": first},
        {"policy": first, "steps": 7000, "output": second},
    ):
        rule = "-r", "reset:=psm_simulator/reset"
        assert start(node_command("learner_node", *rule, **common | settings)).wait(400) == 0
    before, after = (
        np.mean(
            [episode_return(psm_ros.load_policy(p), make_task("cartpole"), s) for s in range(10)]
        )
        for p in (first, second)
    )
    assert after > max(1.5 * before, 40)
