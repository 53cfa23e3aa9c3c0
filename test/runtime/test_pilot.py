"""The pilot's own rules, on the rover's recorded messages."""

import numpy as np
import pytest

import psm_ros
from psm_ros import Limits
from psm_ros.core.spec import Spec
from psm_ros.runtime.drivers import Driver
from psm_ros.runtime.pilot import Pilot
from psm_ros.runtime.safe_command import SafeCommand
from psm_ros.runtime.tracker import Tracker
from psm_ros.runtime.watchdog import Watchdog
from psm_ros.sensors.frames import samples
from psm_ros.sensors.messages import JOINT_STATE
from psm_ros.workflows.survey import read_for


class Scripted(Driver):
    name = "script"

    def __init__(self, *proposals):
        self._proposals = iter(proposals)

    def propose(self, last):
        return np.array(next(self._proposals)())


@pytest.mark.parametrize(
    ("bad", "cause"), [(lambda: [np.nan, 0], "not finite"), (lambda: 1 / 0, "the script failed")]
)
def test_a_driver_that_breaks_down_stops_the_robot(rover_bag, rover_model, bad, cause):
    tracker, sent = Tracker(psm_ros.load(rover_model)), []
    watchdog = Watchdog(tracker, 5.0)
    for sample in list(samples(read_for(tracker.spec, [rover_bag])[0], tracker.spec))[:200]:
        watchdog.hear(sample[0], {}, 0.0)
        for frame in tracker.push(*sample):
            watchdog.stepped(frame, 0.0, 1)
    driver = Scripted(*[lambda: [9.0, -9.0]] * 3, bad, lambda: [9.0, 9.0])
    limits, safe = (
        Limits.within([-1, -1], [1, 1], [0.4, 0.6]),
        SafeCommand(tracker.spec, "", [], 0.1),
    )
    pilot = Pilot(driver, limits, safe, watchdog, sent.append)
    pilot.arm(0.0, 1)
    for _ in range(5):
        pilot.step(frame, 0.0, lambda: 0.0)
    np.testing.assert_allclose(sent, [[0.4, -0.6], [0.8, -1], [1, -1], [0, 0]])
    assert not pilot.armed
    assert cause in pilot.reason


def test_a_position_is_held_by_its_setpoint_when_its_reading_is_old_or_ambiguous():
    command = {"topic": "goal", "type": JOINT_STATE, "fields": "position.a"}
    safe = SafeCommand(Spec(observations=["arm", "leader"], actions=command), "", [], 0.1)
    assert np.isnan(safe.values(0.0))
    safe.hear("/goal", {"position.a": 1.0}, 0.0)
    safe.hear("/arm", {"position.a": 0.9}, 0.0)
    assert [safe.values(0.05), safe.values(0.2)] == [0.9, 1.0]
    safe.hear("/leader", {"position.a": -2.0}, 0.3)
    assert safe.values(0.3) == 1.0
