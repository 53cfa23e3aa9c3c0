"""The MuJoCo bridge's sensors and tasks, and what learns and drives through it."""

import numpy as np
import pytest
from support.cli import psm
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from geometry_msgs.msg import PointStamped, PoseStamped, TwistStamped, Vector3Stamped, WrenchStamped
from psm_ros.action import Reach
from psm_ros.msg import Goal, Reward
from psm_ros.srv import Load
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState, MagneticField, Range
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from support.policy import Policy
from support.trainer import Trainer

import psm_ros
from psm_ros.sim.tasks import make_task
from psm_ros.workflows.train_policy import episode_return

pytestmark = pytest.mark.slow

SENSING = """<mujoco><option magnetic="0 -0.5 0"/><worldbody><geom type="plane" size="9 9 1"/>
  <body pos="1 2 3" euler="180 0 0"><joint name="x" type="slide" axis="1 0 0"/>
    <geom size="0.2" mass="2"/><site name="s"/></body></worldbody>
  <actuator><motor name="push" joint="x"/></actuator>
  <sensor>
    <framequat objtype="site" objname="s"/><framepos name="hand pose" objtype="site" objname="s"/>
    <force name="wrist" site="s"/><torque site="s"/>
    <gyro site="s"/><velocimeter name="log" site="s"/>
    <rangefinder name="height" site="s"/><magnetometer name="compass" site="s"/>
    <subtreecom name="centre" body="world"/><actuatorfrc actuator="push"/>
  </sensor></mujoco>"""


def test_the_bridge_publishes_the_sensors_of_the_file(start, probe, tmp_path):
    (path := tmp_path / "robot.xml").write_text(SENSING)
    start(node_command("simulator_node", robot=path))
    kinds = {"hand_pose": PoseStamped, "wrist": WrenchStamped, "log": TwistStamped, "height": Range}
    kinds |= {
        "compass": MagneticField,
        "centre": Vector3Stamped,
        "actuatorfrc_9": Float64MultiArray,
    }
    found = [probe.collect(kind, f"/sensors/{name}") for name, kind in kinds.items()]
    probe.until(lambda: all(found), 60)
    hand, wrist, log, height, compass, centre, force = (messages[-1] for messages in found)
    assert (hand.header.frame_id, wrist.header.frame_id) == ("world", "s")
    assert (hand.pose.position.y, abs(hand.pose.orientation.x)) == pytest.approx((2, 1))
    assert (abs(wrist.wrench.force.z), height.range) == pytest.approx((2 * 9.81, 3))
    assert (compass.magnetic_field.y, centre.vector.z) == pytest.approx((0.5, 3))
    assert (log.twist.linear.x, *force.data) == (0, 0)


def test_the_manuals_arm_from_exploring_to_reaching_a_point(start, probe, tmp_path):
    (spec := tmp_path / "arm.yaml").write_text(
        "observations: joint_states\n"
        "actions: {topic: joint_commands, fields: [position.shoulder, position.elbow]}\n"
        "targets: sensors/tip\n"
    )
    common = {"use_sim_time": "true"}
    start(node_command("simulator_node", robot="arm_with_tip"))
    start(node_command("guard_node", **common))
    start(node_command("trainer_node", spec=spec, folder=tmp_path, quick="true", **common))
    limits = {"command_min": -1.2, "command_max": 1.2, "max_rate": 3}
    start(node_command("policy_node", spec=spec, **limits, **common))
    trainer, policy = Trainer(probe), Policy(probe)
    trainer.call("start")
    policy.arm()
    policy.stays_armed_for(60)
    assert policy.call("disarm").success
    trainer.fit()
    assert probe.call(Load, "/psm_policy/load", model=str(tmp_path / "latest.psm")).success
    tips = probe.collect(PointStamped, "/sensors/tip")
    client = ActionClient(probe.node, Reach, "/psm_policy/reach")
    probe.pause(1)
    policy.arm()
    probe.until(client.server_is_ready)
    goal = Goal(names=["/sensors/tip/point.x", "/sensors/tip/point.y"], values=[-0.25, 0.05])
    probe.until((sent := client.send_goal_async(Reach.Goal(goal=goal))).done, 10)
    probe.until((ended := sent.result().get_result_async()).done, 90)
    client.destroy()
    assert (ended.result().result.outcome, ended.result().result.message) == (
        Reach.Result.REACHED,
        "",
    )
    assert (tips[-1].point.x, tips[-1].point.y) == pytest.approx((-0.25, 0.05), abs=0.012)


def test_a_pendulum_is_learned_through_the_model_over_topics(start, probe, tmp_path):
    (spec := tmp_path / "spec.yaml").write_text(
        "period_s: 0.05\nobservations: joint_states\n"
        "actions: {topic: joint_commands, fields: effort.action_0}"
    )
    start(node_command("simulator_node", robot="Pendulum-v1", lock_step="true"))
    settings = {"spec": spec, "command_min": -2, "command_max": 2, "use_sim_time": "true"}
    settings |= {"optimiser": "model", "steps": 1000, "output": (path := tmp_path / "p.psm")}
    rule = "-r", "reset:=psm_simulator/reset"
    assert start(node_command("learner_node", *rule, **settings)).wait(400) == 0
    policy = psm_ros.load_policy(path)
    assert np.mean([episode_return(policy, make_task("Pendulum-v1"), s) for s in range(3)]) > -400

    start(
        node_command(
            "policy_node", model=path, safe_effort=0, use_sim_time="true", require_guard="false"
        )
    )
    rewards, node = probe.collect(Reward, "/reward"), Policy(probe)
    probe.call(Trigger, "/psm_simulator/reset")
    node.arm()
    probe.until(lambda: len(rewards) >= 190 or not node.armed)
    assert len(rewards) >= 190 and rewards[189].reward > -0.5, node.beats[-1].reason


def test_a_policy_of_any_task_is_given_topics(start, probe, tmp_path):
    psm("train-policy", "Pendulum-v1", "--steps", 2000, "-o", path := tmp_path / "p.psm")
    (spec := tmp_path / "spec.yaml").write_text(
        "observations: encoder\nactions: {topic: motor, fields: effort.axle}"
    )
    renamed = "-r", "joint_states:=encoder"
    start(node_command("simulator_node", *renamed, robot="Pendulum-v1"))
    commands = probe.collect(JointState, "/motor")
    settings = {"safe_effort": 0, "use_sim_time": "true", "require_guard": "false"}
    start(node_command("policy_node", model=path, spec=spec, **settings))
    policy = Policy(probe)
    probe.call(Trigger, "/psm_simulator/reset")
    policy.arm()
    probe.until(lambda: len(commands) > 5, 10)
    assert commands[0].name == ["axle"] and 0 < abs(commands[0].effort[0]) <= 2
