"""Rigid motions, against SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from psm_ros.numerics.rigid import Pose, moves_between, rotations, skew, tilted

moves = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array)


def matrix_of(move):
    generator = np.zeros((4, 4))
    generator[:3] = np.column_stack([skew(move[3:]), move[:3]])
    return expm(generator)


@given(moves, moves)
def test_moves_compose_as_matrix_exponentials(first, second):
    pose = Pose().moved(first).moved(second)
    expected = matrix_of(first) @ matrix_of(second)
    np.testing.assert_allclose(np.column_stack(pose[::-1]), expected[:3], atol=1e-9)


@given(moves)
def test_a_quaternion_is_of_unit_length_and_gives_its_rotation(move):
    pose = Pose().moved(move)
    assert abs(np.linalg.norm(pose.quaternion) - 1) < 1e-12
    np.testing.assert_allclose(Rotation.from_quat(pose.quaternion).as_matrix(), pose[1], atol=1e-9)
    np.testing.assert_allclose(rotations(pose.quaternion[None])[0], pose.rotation, atol=1e-9)


@given(moves, moves)
def test_a_small_move_is_found_from_its_ends(before, move):
    start = Pose().moved(before)
    ends = (np.r_[pose.position, pose.quaternion][None] for pose in (start, start.moved(move / 20)))
    np.testing.assert_allclose(moves_between(*ends)[0], move / 20, atol=1e-5)


@given(moves)
def test_tilting_and_levelling_point_an_axis_up(move):
    up = Pose().moved(move).rotation[2]
    np.testing.assert_allclose(tilted(up).rotation @ up, [0, 0, 1], atol=1e-9)
    assert abs(tilted(up).rotation[1, 0]) < 1e-9  # no yaw
    nearly = Pose().moved(move).moved(np.full(6, 0.1))
    np.testing.assert_allclose(nearly.levelled(up).rotation @ up, [0, 0, 1], atol=1e-9)
