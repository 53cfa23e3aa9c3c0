import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import bags, images, kinds, robots, ros, skid_steer
from support.arm import record

import psm_ros
from psm_ros.core.files.outputs import Output
from psm_ros.models.job import Job
from psm_ros.workflows.fit import fit_bags
from psm_ros.workflows.survey import survey

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Test nodes stay on this machine, in a domain that no other test process shares.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = os.environ["PSM_DEMO_DOMAIN_ID"] = str(20 + os.getpid() % 60)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("PSM_DATA", ros.ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the public recordings are not in {folder}; set PSM_DATA")
    return folder


@pytest.fixture(scope="session", params=["rff-psr", "rff-psr-thesis"])
def model(request):
    """Briefly refined on the pendulum."""
    return kinds.fitted(request.param)


@pytest.fixture(scope="session")
def arm_model():
    return psm_ros.fit(*record(6000, 0)[:2], settings=psm_ros.Settings(refinement_steps=400))


@pytest.fixture(scope="session")
def target_model(rover_bag):
    """Estimates the rover's twist and its accelerometer from its wheels and its gyroscope."""
    spec, path = rover_bag.with_name("targets.yaml"), rover_bag.with_name("targets.psm")
    spec.write_text(
        "observations: [/joint_states, {topic: /imu, fields: angular_velocity.z}]\n"
        "actions: /cmd_vel\n"
        "targets: [/odom, {topic: /imu, fields: linear_acceleration.x}]\n"
    )
    fit_bags(survey([rover_bag], spec), Output(path), Job(quick=True), lambda *_: None)
    return path


@pytest.fixture(scope="session")
def rover_bag(tmp_path_factory):
    return bags.write(tmp_path_factory.mktemp("rover") / "bag", bags.rover(ahead_s=0.8))


@pytest.fixture(scope="session")
def rover_model(rover_bag):
    path = rover_bag.with_name("rover.psm")
    fit_bags(survey([rover_bag]), Output(path), Job(quick=True), lambda *_: None)
    return path


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    return robots.fitted(tmp_path_factory.mktemp("base"), robots.base_rows())


@pytest.fixture(scope="session")
def skid_model(tmp_path_factory):
    """Learns the true twist of a base whose wheels slip."""
    rows = skid_steer.rows(4000)
    return robots.fitted(tmp_path_factory.mktemp("skid"), rows, json.dumps(skid_steer.SPEC))


@pytest.fixture(scope="session")
def sagging_model(tmp_path_factory):
    return robots.fitted(tmp_path_factory.mktemp("sagging"), robots.arm_rows())


@pytest.fixture(scope="session")
def camera_model(tmp_path_factory):
    """The rover with a camera at half its rate, and a depth camera at a fifth."""
    rows = images.with_cameras(bags.rover(ahead_s=0.8), 2, 5)
    bag = bags.write(tmp_path_factory.mktemp("cameras") / "bag", rows)
    fit_bags(
        survey([bag]), Output(path := bag.with_name("m.psm")), Job(quick=True), lambda *_: None
    )
    return path


@pytest.fixture
def start(tmp_path):
    """Starts processes that are killed when the test ends."""
    pytest.importorskip("psm_ros.msg", reason="needs ROS and the built package: run 'make test'")
    processes = []

    def start(command):
        processes.append(ros.Process(command, tmp_path / f"process{len(processes)}.log"))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        print(process.output)


@pytest.fixture
def probe(start):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("probe", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    gc.freeze()  # it plays the robot, whose sensors must not pause for a full collection
    yield ros.Probe(node, executor)
    gc.unfreeze()
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown(context=context)
