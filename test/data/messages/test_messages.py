import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.bags import Messages

from psm_ros.data.messages.defaults import IMU, JOINT_STATE, READERS

MAKE = Messages()


def up(quaternion, **options):
    values = READERS[IMU].read(MAKE.imu(1, quaternion=quaternion, **options))
    return [value for name, value in values.items() if name.startswith("up.")]


def test_up_is_the_same_at_any_heading_and_for_either_sign():
    tilt = Rotation.from_euler("xy", [0.3, -0.8])
    for yaw, sign in [(0, 1), (2.5, 1), (-1, -1)]:
        quaternion = sign * (Rotation.from_euler("z", yaw) * tilt).as_quat()
        np.testing.assert_allclose(up(quaternion), tilt.inv().apply([0, 0, 1]), atol=1e-12)


@pytest.mark.parametrize(
    ("quaternion", "known"), [((0, 0, 0, 0), True), ((np.nan,) * 4, True), ((0, 0, 0, 1), False)]
)
def test_an_absent_orientation_gives_no_fields(quaternion, known):
    assert up(quaternion, orientation_known=known) == []


def test_joints_are_read_by_name_and_an_empty_array_is_not_zero():
    values = READERS[JOINT_STATE].read(MAKE.joints(1, ["b", "a"], position=[2, 1]))
    assert values == {"position.a": 1, "position.b": 2}
