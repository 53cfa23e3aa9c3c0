"""The filter node as a process, over DDS."""

import json
import signal

import numpy as np
import pytest
from support import bags
from support.cli import psm
from support.ros import node_command

pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from psm_ros.msg import Belief, Plan
from psm_ros.srv import Predict
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Imu
from std_srvs.srv import Trigger
from support.rover import Rover

from psm_ros.data.messages.defaults import stamp_ns

pytestmark = pytest.mark.slow


def wait_for_status(probe, text):
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    probe.until(lambda: reports and text in reports[-1].status[0].message)
    return reports[-1].status[0]


def assert_live_equals_replay(start, probe, model, bag, folder, rate):
    psm("replay", model, bag, "-o", folder / "replayed")
    replayed = bags.read(folder / "replayed", "/psm_filter/belief")
    live = probe.collect(Belief, "/playback/psm_filter/belief")
    start(node_command("filter_node", "-r", "__ns:=/playback", model=model, use_sim_time="true"))
    probe.until(lambda: probe.node.count_subscribers("/playback/imu"))
    probe.pause(1.0)  # for the filter to discover the probe in turn
    player = start(node_command("player_node", model=model, bag=bag, rate=rate))
    probe.until(lambda: player.poll() is not None)
    assert player.poll() == 0
    probe.pause(0.5)
    assert [stamp_ns(belief) for belief in live] == [stamp_ns(belief) for belief in replayed]
    np.testing.assert_array_equal([b.state for b in live], [b.state for b in replayed])


def test_a_played_bag_gives_the_beliefs_of_replay(start, probe, rover_model, rover_bag, tmp_path):
    assert_live_equals_replay(start, probe, rover_model, rover_bag, tmp_path, 4)


def test_the_turtlebot_gives_the_beliefs_of_replay(start, probe, data, tmp_path):
    psm("fit", data / "turtlebot3", "-o", tmp_path / "m.psm", "--quick")
    assert_live_equals_replay(start, probe, tmp_path / "m.psm", data / "turtlebot3", tmp_path, 3)


def test_predictions_plans_and_services_in_a_namespace(start, probe, rover_model):
    rules = "-r", "__ns:=/r1", "-r", "imu:=/elsewhere"
    node = start(
        node_command(
            "filter_node", *rules, model=rover_model, prediction_steps=4.0, surprise_threshold="5e0"
        )
    )
    assert "no belief yet" in probe.call(Predict, "/r1/psm_filter/predict").message
    plans = probe.node.create_publisher(Plan, "/r1/psm_filter/plan", 1)
    rover = Rover(probe, "/r1", {"/imu": "/elsewhere"})
    rover.drive(30)
    held = rover.predictions[-1]
    assert (len(rover.beliefs), held.steps, len(held.mean), len(held.std)) == (30, 4, 24, 24)
    assert held.header == rover.beliefs[-1].header

    answer = probe.call(Predict, "/r1/psm_filter/predict", actions=[0.4, -0.5], steps=30)
    assert answer.success
    np.testing.assert_allclose(answer.prediction.mean[-2:], [0.4, -0.5], atol=0.1)
    assert "whole rows" in probe.call(Predict, "/r1/psm_filter/predict", actions=[1.0]).message

    plans.publish(Plan(actions=[0.0, 0.0, 0.1, 0.2, 0.3, 0.4]))
    rover.drive(1)
    assert list(rover.predictions[-1].actions) == [0.1, 0.2] + [0.3, 0.4] * 3

    assert probe.call(Trigger, "/r1/psm_filter/reset").success
    rover.drive(3)
    assert [belief.step for belief in rover.beliefs[-4:]] == [31, 1, 2, 3]
    status = wait_for_status(probe, "no messages on /elsewhere")
    assert (status.level, status.name) == (DiagnosticStatus.ERROR, "r1/psm_filter: filter")
    assert node.stop() == 0
    assert "Traceback" not in node.output


def test_a_managed_life_cycle(start, probe, rover_model):
    def change(transition):
        return probe.call(
            ChangeState, "/psm_filter/change_state", transition=Transition(id=transition)
        ).success

    node = start(node_command("filter_node", autostart="false"))
    assert probe.call(GetState, "/psm_filter/get_state").current_state.label == "unconfigured"
    assert not change(Transition.TRANSITION_CONFIGURE)
    wait_for_status(probe, "no model was given")
    model = Parameter("model", value=str(rover_model)).to_parameter_msg()
    probe.call(SetParameters, "/psm_filter/set_parameters", parameters=[model])
    assert change(Transition.TRANSITION_CONFIGURE)
    assert "not active" in probe.call(Predict, "/psm_filter/predict").message

    rover = Rover(probe)
    for _ in range(2):
        assert change(Transition.TRANSITION_ACTIVATE)
        rover.drive(3)
        assert change(Transition.TRANSITION_DEACTIVATE)
        rover.drive(3, connect=False)
    assert [belief.step for belief in rover.beliefs] == [1, 2, 3, 1, 2, 3]
    assert change(Transition.TRANSITION_CLEANUP)
    assert change(Transition.TRANSITION_CONFIGURE)

    names = ["model", "device", "prediction_steps", "surprise_threshold", "autostart"]
    described = probe.call(DescribeParameters, "/psm_filter/describe_parameters", names=names)
    assert [bool(descriptor.description) for descriptor in described.descriptors] == [True] * 5
    assert node.stop(signal.SIGTERM) == 0


def test_qos_overrides_and_hints(start, probe, rover_model):
    override = {"qos_overrides./imu.subscription.reliability": "reliable"}
    start(node_command("filter_node", model=rover_model, **override))
    probe.node.create_publisher(Imu, "/imu", qos_profile_sensor_data)
    probe.node.create_publisher(Twist, "/odom", 1)
    status = wait_for_status(probe, "/imu are incompatible")
    assert "/odom carries geometry_msgs/msg/Twist" in status.message
    for topic, reliability in [("/imu", "RELIABLE"), ("/joint_states", "BEST_EFFORT")]:
        [subscription] = probe.node.get_subscriptions_info_by_topic(topic)
        assert subscription.qos_profile.reliability == ReliabilityPolicy[reliability]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": "absent.psm"}, "absent.psm does not exist"),
        ({"model": __file__}, "not a psm_ros model"),
        ({"device": "cuda:63"}, "'cuda:63' is not available"),
        ({"prediction_steps": "many"}, "'prediction_steps' must be of type int"),
        ({"prediction_steps": 2.5}, "must be of type int, not 2.5"),
        ({"predicton_steps": 5}, "Did you mean 'prediction_steps'?"),
        ({"qos_overrides./imu.subscription.reliability": "sure"}, "`sure`"),
    ],
)
def test_a_bad_start_ends_with_one_message(start, rover_model, parameters, cause):
    node = start(node_command("filter_node", **{"model": rover_model} | parameters))
    assert node.wait() == 2
    assert node.output.count(cause) == 1
    assert "Traceback" not in node.output


def test_the_slow_states_are_kept_in_a_file_from_one_run_to_the_next(
    start, probe, rover_model, tmp_path
):
    def first_belief(name):
        rule = "-r", f"__ns:={name}"
        node = start(node_command("filter_node", *rule, model=rover_model, state_file=path))
        (rover := Rover(probe, name)).drive(5)
        assert node.stop() == 0
        return rover.beliefs[0].state[-3:], json.loads(path.read_text())

    path = tmp_path / "state.json"
    slow, saved = first_belief("/first")
    assert slow == pytest.approx([0] * 3, abs=0.05)
    saved["psm_ros_slow_states"][0][:3] = load = [0.3, 0.4, 0.5]
    path.write_text(json.dumps(saved))
    slow, saved = first_belief("/second")
    assert slow == pytest.approx(load, abs=0.05)
    assert load != saved["psm_ros_slow_states"][0][:3] == pytest.approx(load, abs=0.1)


def test_the_first_start_gives_beliefs_while_it_compiles(start, probe, rover_model, tmp_path):
    def is_compiling():
        return any(pair.key == "compiling" for pair in reports[-1].status[0].values)

    reports = probe.collect(DiagnosticArray, "/diagnostics")
    cache = f"NUMBA_CACHE_DIR={tmp_path}"
    node = start(["env", cache, *node_command("filter_node", model=rover_model)])
    (rover := Rover(probe)).drive(5)
    probe.until(lambda: reports)
    assert is_compiling()
    for _ in range(600):
        if is_compiling():
            rover.drive(1)
            probe.pause(0.5)
    assert not is_compiling()
    rover.drive(3)
    assert [belief.step for belief in rover.beliefs] == list(range(1, len(rover.beliefs) + 1))
    assert node.stop() == 0
    assert "failed" not in node.output
