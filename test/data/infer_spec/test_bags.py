"""From bags to a spec and to frames."""

import numpy as np
import pytest
from support import bags
from support.bags import frames_of

from psm_ros import InputError
from psm_ros.data.bags.bag import Bag
from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, TWIST
from psm_ros.workflows.survey import survey


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return frames_of(bags.write(tmp_path_factory.mktemp("plain") / "bag", bags.rover(100)))


def test_the_chosen_spec(rover_bag):
    spec = survey([rover_bag]).spec
    assert spec.period_s == 0.05
    assert spec.observation_names == [
        "/imu/angular_velocity.z",
        "/imu/linear_acceleration.x",
        "/joint_states/position.left_wheel",
        "/joint_states/position.right_wheel",
        "/odom/linear.x",
        "/odom/angular.z",
    ]
    assert spec.unbounded_columns == [2, 3]
    assert spec.action_names == ["/cmd_vel/linear.x", "/cmd_vel/angular.z"]
    assert spec.actions[0].clock_offset_s == pytest.approx(-0.8, abs=0.005)


@pytest.mark.parametrize("storage", ["sqlite3", "ros1"])
def test_every_storage_gives_the_same_frames(tmp_path, reference, storage):
    path = bags.write(tmp_path / "rover.bag", bags.rover(100, ros1=storage == "ros1"), storage)
    np.testing.assert_array_equal(frames_of(path), reference)


@pytest.mark.parametrize("command", [TWIST, ARRAY, JOINT_STATE])
def test_every_command_type_gives_the_same_frames(tmp_path, reference, command):
    path = bags.write(tmp_path / "bag", bags.rover(100, command=command, ahead_s=3.0))
    np.testing.assert_array_equal(frames_of(path), reference)


def test_a_bare_file_and_a_folder_without_metadata(tmp_path, reference):
    path = bags.write(tmp_path / "bag", bags.rover(100))
    (path / "metadata.yaml").unlink()
    np.testing.assert_array_equal(frames_of(path), reference)
    np.testing.assert_array_equal(frames_of(path / "bag.mcap"), reference)


def test_a_typed_spec_fixes_columns_and_period(tmp_path, reference):
    path = bags.write(tmp_path / "bag", bags.rover(100))
    text = "period_s: 0.1\nobservations: [{topic: odom, fields: [angular.z, linear.x]}]"
    (tmp_path / "spec.yaml").write_text(text)
    np.testing.assert_array_equal(frames_of(path, tmp_path / "spec.yaml"), reference[::2, [5, 4]])


def test_competing_commands_are_refused_unless_one_is_cmd_vel(tmp_path):
    tie = bags.write(tmp_path / "tie", bags.rover(50, topics=("/cmd_vel_nav", "/cmd_vel_joy")))
    with pytest.raises(InputError, match=r"ambiguous.*/cmd_vel_joy, /cmd_vel_nav.*--spec"):
        survey([tie])
    found = survey(
        [bags.write(tmp_path / "bag", bags.rover(50, topics=("/cmd_vel", "/cmd_vel_nav")))]
    )
    assert [command.topic for command in found.spec.actions] == ["/cmd_vel"]
    assert "/cmd_vel_nav" in found.choices.notes[0]


def test_a_twist_that_moves_in_steps_and_drives_the_robot_is_its_command(tmp_path):
    found = survey([bags.write(tmp_path / "bag", bags.rover(400, topics=("/key_vel",)))])
    assert found.spec.action_names == ["/key_vel/linear.x", "/key_vel/angular.z"]


def test_a_topic_of_unclear_role_is_left_out_with_the_lines_that_settle_it(tmp_path):
    bag = bags.write(tmp_path / "bag", bags.rover(400, topics=("/cmd_vel", "/gps/vel")))
    found = survey([bag])
    [note] = found.choices.notes
    assert "/gps/vel" not in [source.topic for source in found.spec.sources]
    (tmp_path / "spec.yaml").write_text(note.partition("\n")[2])
    assert survey([bag], tmp_path / "spec.yaml").spec.observations[0].topic == "/gps/vel"


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_rosbag2s_own_split_bags(data, storage):
    for name in ("wbag", "reindex_test_bags/multiple_files"):
        with Bag(data / "bag-formats" / storage / name) as bag:
            times = [message.receive_ns for message in bag.messages(bag.topics)]
        assert len(times) == sum(topic.messages for topic in bag.topics.values()) > 1000
