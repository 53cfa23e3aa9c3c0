"""Odometry while the sensors are silent, as `psm replay` writes it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import bags, robots

import psm_ros
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.runtime.tracking.navigation import navigation_for
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.workflows.replay import replay


def step_of(time_ns):
    return round((time_ns - bags.START_NS) / bags.PERIOD_NS)


def replayed(model, folder, rows, topic="odometry", **options):
    folder.mkdir(exist_ok=True)
    replay(psm_ros.load(model), bags.write(folder / "in", rows), folder / "out", **options)
    return bags.read(folder / "out", f"/psm_filter/{topic}")


def silent(rows, start, stop, topics=("/odom",)):
    return [row for row in rows if not (row[0] in topics and start <= step_of(row[1]) < stop)]


def positions(messages):
    return np.array([(m.pose.pose.position.x, m.pose.pose.position.y) for m in messages])


def steps(messages):
    return [step_of(stamp_ns(message)) for message in messages]


def test_it_keeps_its_rate_while_every_sensor_is_silent(base_model, tmp_path):
    rows = robots.base_rows(steps=200)
    whole = replayed(base_model, tmp_path / "whole", rows)
    found = replayed(base_model, tmp_path, silent(rows, 60, 160))
    assert steps(found) == steps(whole)
    np.testing.assert_allclose(positions(found), positions(whole), atol=0.03)
    assert found[155].pose.covariance[0] > 10 * whole[155].pose.covariance[0]
    assert (found[0].header.frame_id, found[0].child_frame_id) == ("odom", "base_link")
    beliefs = bags.read(tmp_path / "out", "/psm_filter/belief")
    assert beliefs[-1].step == len(found)  # it did not start afresh


def test_it_keeps_its_rate_while_the_wheels_alone_are_silent(rover_model, tmp_path):
    rows = bags.rover(200, 4)
    whole = replayed(rover_model, tmp_path / "whole", rows)
    found = replayed(rover_model, tmp_path, silent(rows, 60, 160, ("/odom", "/joint_states")))
    assert len(found) == len(whole)
    np.testing.assert_allclose(positions(found), positions(whole), atol=0.05)


def test_it_stops_after_ten_seconds_and_resumes_where_it_was(base_model, tmp_path):
    found = replayed(base_model, tmp_path, silent(robots.base_rows(steps=400), 50, 350))
    [gap] = np.flatnonzero(np.diff(steps(found)) > 1)
    assert steps(found)[gap : gap + 2] == [pytest.approx(249, abs=1), 350]
    np.testing.assert_array_equal(*positions(found[gap : gap + 2]))
    assert found[gap + 1].pose.covariance[0] > 3 * found[gap].pose.covariance[0]


def test_it_starts_with_the_first_velocity(rover_model, tmp_path):
    found = replayed(rover_model, tmp_path, silent(bags.rover(100, 4), 0, 60))
    assert steps(found)[0] == 61  # step 60 did not wait for a topic that was silent
    assert np.linalg.norm(positions(found)[0]) < 0.02


def test_a_long_gap_of_the_wheels_counts_once_in_the_covariance(rover_model, tmp_path):
    found = replayed(rover_model, tmp_path, silent(bags.rover(400, 4), 50, 350))
    [gap] = np.flatnonzero(np.diff(steps(found)) > 1)
    before, after = (m.pose.covariance[0] + m.pose.covariance[7] for m in found[gap : gap + 2])
    assert before < after < before + (5 * 0.6) ** 2


def test_a_paused_robot_has_not_moved(base_model, tmp_path):
    rows = robots.base_rows(low=(0.3, -1), steps=150)
    whole = replayed(base_model, tmp_path / "whole", rows)
    paused = [(topic, t + 3 * 10**9 * (step_of(t) > 70), message) for topic, t, message in rows]
    found = replayed(base_model, tmp_path, paused)
    np.testing.assert_allclose(positions(found)[-1], positions(whole)[-1], atol=0.03)


def test_a_fast_model_that_nobody_hears_keeps_its_pose(base_model):
    model = psm_ros.load(base_model)
    model = replace(model, spec=model.spec.model_copy(update={"period_s": 0.001}))
    tracker = Tracker(model)
    heard, unheard = navigation_for(tracker), navigation_for(tracker)
    made = 0
    for step in range(1, 1002):
        tracker.predictor.update([0.4, 0.5], [0.4, 0.5])
        frame = SimpleNamespace(stamp_ns=bags.START_NS + step * 10**6)
        heard.integrate(frame)
        made += unheard.integrate(frame, wanted=False)
    assert made == 51
    positions = (navigation.odometer.pose.position for navigation in (heard, unheard))
    np.testing.assert_allclose(*positions, atol=0.01)


def test_the_path_has_the_chosen_steps_and_starts_at_the_pose(base_model, tmp_path):
    paths = replayed(base_model, tmp_path, robots.base_rows(steps=40), "path", steps_ahead=25)
    odometry = bags.read(tmp_path / "out", "/psm_filter/odometry")[-1]
    assert bags.read(tmp_path / "out", "/psm_filter/prediction")[-1].steps == 25
    assert steps(paths[-1].poses) == list(range(40, 66))
    assert paths[-1].poses[0].pose.position.x == odometry.pose.pose.position.x
    assert paths[-1].header.frame_id == "odom"
