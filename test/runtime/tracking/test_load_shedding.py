"""A tracker that cannot keep up."""

import time

import pytest

from psm_ros import LiveFilter, load
from psm_ros.data.frames import samples
from psm_ros.runtime.tracking.health import Health, Level
from psm_ros.runtime.tracking.load_shedding import LoadShedder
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


def test_a_long_prediction_costs_other_predictions_but_no_step(monkeypatch):
    spent_s = [0.0]
    monkeypatch.setattr(time, "thread_time", lambda: spent_s[0])
    shedder = LoadShedder()
    shedder.begin(False)
    assert not shedder.skips_step()
    with shedder.predicting():
        spent_s[0] += 1
    assert not shedder.skips_step()
    assert shedder.skips_predictions()


def test_the_search_for_unheard_setpoints_is_no_overload(sagging_model, monkeypatch):
    """Here each call of the model costs a second, and only that search makes any."""
    tracker = Tracker(load(sagging_model))
    spent_s = [0.0]
    predict = LiveFilter.predict

    def slow_predict(*arguments):
        spent_s[0] += 1
        return predict(*arguments)

    monkeypatch.setattr(LiveFilter, "predict", slow_predict)
    monkeypatch.setattr(time, "thread_time", lambda: spent_s[0])
    [recording] = read_for(tracker.spec, [sagging_model.with_name("bag")])
    readings = [row for row in samples(recording, tracker.spec) if row[0] == "/joint_states"]
    tracker.shedder.begin(False)
    frames = [frame for row in readings[:10] for frame in tracker.push(*row)]
    assert spent_s[0] and tracker.assuming
    assert (len(frames), tracker.shedder.shed_steps) == (10, 0)
