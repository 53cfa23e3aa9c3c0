"""A tracker that cannot keep up."""

import time

import pytest

from psm_ros import load
from psm_ros.data.frames import samples
from psm_ros.runtime.tracking.health import Health, Level
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.workflows.survey import read_for


@pytest.mark.parametrize("budget_s", [0, 10])
def test_steps_are_shed_only_past_the_budget(rover_model, rover_bag, monkeypatch, budget_s):
    monkeypatch.setattr("psm_ros.runtime.tracking.load_shedding.SHED_S", budget_s)
    tracker = Tracker(load(rover_model))
    rows = list(samples(read_for(tracker.spec, [rover_bag])[0], tracker.spec))
    health, counts = Health(tracker, {s.topic: s.topic for s in tracker.spec.sources}, 0), []
    for start in (0, 400):
        tracker.shedder.begin(False)
        counts.append(sum(len(list(tracker.push(*row))) for row in rows[start : start + 400]))
        tracker.shedder.end()
    status = health.report(time.monotonic())
    if budget_s:
        assert counts == [100, 100] and tracker.steps == 200 and "overloaded" not in status.message
    else:
        assert counts == [1, 1] and tracker.steps == 1  # the belief does not bridge the gap
        assert (status.level, status.values["steps left out"]) == (Level.WARN, "198")
        assert "overloaded" in status.message
