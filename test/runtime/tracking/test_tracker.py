import numpy as np
import pytest

import psm_ros
from psm_ros import InputError
from psm_ros.data.frames import samples
from psm_ros.runtime.tracking.health import Health, Level
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.workflows.survey import read_for

PERIOD_NS = 50_000_000


@pytest.fixture
def rig(rover_bag, rover_model):
    """A tracker, and a function that feeds it some more frames."""
    tracker = Tracker(psm_ros.load(rover_model))
    source = samples(read_for(tracker.spec, [rover_bag])[0], tracker.spec)
    frames = (frame for sample in source for frame in tracker.push(*sample))
    return tracker, lambda count: [next(frames) for _ in range(count)][-1]


def test_a_plan_is_followed_in_time_and_then_dropped(rig):
    tracker, advance = rig
    frame = advance(30)
    [held] = tracker.forecast(1).actions.tolist()
    names = ["/cmd_vel/angular.z", "cmd_vel/linear.x"]
    tracker.set_plan(frame.stamp_ns + PERIOD_NS, names, [1, 10, 2, 20, 3, 30])
    assert tracker.forecast(5).actions.tolist() == [
        held,
        [10, 1],
        [20, 2],
        [30, 3],
        [30, 3],
    ]
    advance(2)
    assert tracker.forecast(2).actions.tolist() == [[20, 2], [30, 3]]
    frame = advance(2)
    assert (
        tracker.forecast(1).actions.tolist()
        == tracker.what_if([], [], 1).actions.tolist()
        == [frame.action]
    )


def test_what_if_holds_the_last_row(rig):
    tracker, advance = rig
    advance(30)
    forecast = tracker.what_if([], [0.4, 0.0], steps=40)
    np.testing.assert_allclose(forecast.mean[-1, 4:], [0.4, 0.0], atol=0.05)


@pytest.mark.parametrize(
    ("names", "values", "steps", "cause"),
    [
        ([], [1, 2, 3], 0, "whole rows of 2"),
        (
            ["/cmd_vel/linear.y", "/cmd_vel/angular.z"],
            [1, 2],
            0,
            "Did you mean '/cmd_vel/linear.x'",
        ),
        (["/cmd_vel/linear.x"], [1], 0, "each of these once"),
        ([], [1, np.nan], 0, "NaN"),
        ([], [], 10**9, "up to 1000 steps"),
        ([], [], 0, "no belief yet"),
    ],
)
def test_bad_requests_are_named(rig, names, values, steps, cause):
    tracker, advance = rig
    if cause != "no belief yet":
        advance(1)
    with pytest.raises(InputError, match=cause):
        tracker.what_if(names, values, steps)


def test_health_names_what_is_wrong(rig):
    tracker, advance = rig
    health = Health(tracker, {s.topic: "/robot" + s.topic for s in tracker.spec.sources}, 0.0)

    def report(now_s, topics, observation):
        for topic in topics:
            health.heard(topic, now_s)
        if observation:
            health.stepped(observation, now_s)
        return health.report(now_s)[:2]

    sensors, row = ["/imu", "/odom", "/joint_states"], advance(30).observation
    assert report(1, sensors, row) == (Level.OK, "tracking")
    assert report(3, sensors, [np.nan, *row[1:]]) == (
        Level.WARN,
        "no readings of /imu/angular_velocity.z",
    )
    assert report(5, sensors[1:], row) == (Level.WARN, "no messages on /robot/imu")
    assert report(7, [], None)[0] == Level.ERROR
