"""The learned encoder, on a disc that only a camera sees."""

import numpy as np
import pytest
import torch
from support import table
from support.table import CAMERA, recording, thumbnail

import psm_ros
from psm_ros import InputError
from psm_ros.core.files.model_file import read_model_file, write_model_file
from psm_ros.models.cameras.fit import fit_cameras
from psm_ros.models.cameras.pictures import BELIEVED, PATH, SEEN
from psm_ros.models.cameras.projection import Projection
from psm_ros.models.cameras.stream import Stream, with_codes
from psm_ros.models.job import Job
from psm_ros.runtime.safety.watchdog import Watchdog
from psm_ros.runtime.tracking.health import Health
from psm_ros.runtime.tracking.outputs import tracking_picture
from psm_ros.runtime.tracking.tracker import Tracker

pytestmark = pytest.mark.slow

NOISE = np.random.default_rng(0).normal(0, 2, (36, 48, 3))
ELSEWHERE = table.drawn(np.zeros(2), np.ones(2) / 2, (230, 120, 20), room=1)[::-1]
FAULTS = {
    "too dark": lambda now, before: 0.09 * now,
    "glare": lambda now, before: 3 * now,
    "covered": lambda now, before: NOISE + np.array([70, 40, 30]),
    "not the scene": lambda now, before: ELSEWHERE + NOISE,
    "frozen": lambda now, before: before,
}


@pytest.fixture(scope="module")
def model():
    return psm_ros.fit(recording(2000, 0)[0], quick=True)


def followed(model, episode, output=lambda live: live.estimate()):
    """The filter's output at each step past its warm-up, and whether the camera was unsure."""
    encoded = with_codes(episode, model.spec, model.cameras)
    live, found = model.filter(), []
    for action, observation in zip(encoded.actions, encoded.observations, strict=True):
        live.update(action, observation)
        found.append(output(live))
    return np.array(found)[20:], np.isnan(encoded.observations).any(1)[20:]


def spoilt(episode, fault, steps):
    pictures = episode.pictures[CAMERA].copy()
    for step in steps:
        pictures[step] = thumbnail(fault(*(pictures[step - k].pixels * 1.0 for k in (0, 1))))
    return episode._replace(pictures={CAMERA: pictures})


def rms(errors):
    return np.sqrt(np.square(errors).mean())


@pytest.mark.parametrize("light", [1.0, 0.4])
def test_it_tracks_the_disc_and_coasts_while_that_is_hidden(model, light):
    data, places = recording(1000, 1, light=light)
    found, unsure = followed(model, data.episodes[0])
    errors, stds = found[:, 0] - places[20:], found[:, 1]
    assert unsure[abs(places[20:, 1] - 0.37) < 0.04].all()
    assert unsure[places[20:, 1] < 0].mean() < 0.02
    assert rms(errors[~unsure]) < 0.01  # a quarter of a pixel
    assert rms(errors[unsure]) < 0.06
    assert stds[unsure].mean() > 2 * stds[~unsure].mean()
    assert 0.8 < (abs(errors) < 1.645 * stds).mean() < 0.98


def test_a_knock_on_the_camera_is_undone(model):
    data, places = recording(300, 2)
    knocked = spoilt(data.episodes[0], lambda now, _: np.roll(now, (1, -2), (0, 1)), range(300))
    found, unsure = followed(model, knocked)
    assert unsure.mean() < 0.5
    assert rms((found[:, 0] - places[20:])[~unsure]) < 0.015


@pytest.mark.parametrize("fault", FAULTS)
def test_unfamiliar_frames_count_as_missing_and_the_intervals_hold(model, fault):
    data, places = recording(1500, 3)
    is_off = np.arange(1500) % 75 >= 40
    episode = spoilt(data.episodes[0], FAULTS[fault], np.flatnonzero(is_off))
    stream = Stream(CAMERA, model.cameras[CAMERA])
    for picture, off in zip(episode.pictures[CAMERA][:150], is_off, strict=False):
        code = stream.read([picture])
        assert (np.isnan(code).all() and fault in stream.fault) if off else not stream.fault
    found = followed(model, episode)[0]
    inside = abs(found[:, 0] - places[20:]) < 1.645 * found[:, 1]
    assert inside[is_off[20:]].mean() > 0.85


def test_a_noiseless_picture_that_comes_to_rest_is_not_frozen(model):
    stream = Stream(CAMERA, model.cameras[CAMERA])
    for x in [*(0.3 * 0.5 ** np.arange(12)), *[0] * 10]:
        code = stream.read(
            [thumbnail(table.drawn(np.array([x, -0.3]), np.ones(2), (230, 120, 20), 0))]
        )
    assert np.isfinite(code).all() and not stream.fault


def feed(tracker, episode, step):
    now = 10**18 + step * 50_000_000
    list(tracker.push("/push", 0, now - 49_000_000, episode.actions[step].tolist()))
    return list(tracker.push(CAMERA, now, now, episode.pictures[CAMERA][step]))


def test_diagnostics_and_the_watchdog_name_a_blind_camera_and_no_step_waits_for_it(model):
    episode = spoilt(recording(60, 4)[0].episodes[0], FAULTS["too dark"], range(50, 60))
    tracker = Tracker(model)
    health = Health(tracker, {CAMERA: "/left", "/push": "/push"}, 0)
    watchdog = Watchdog(tracker, np.inf, None)
    said = []
    for step in range(60):
        frames = feed(tracker, episode, step)
        assert len(frames) == 1 or step < 5
        now_s = step * table.PERIOD_S
        health.heard(CAMERA, now_s)
        watchdog._heard_s[CAMERA] = now_s
        for frame in frames:
            health.stepped(frame.observation, now_s)
            watchdog.stepped(frame, frame.stamp_ns)
        said.append((health.report(now_s).message, watchdog.fault(now_s)))
    assert said[49] == ("tracking", "")
    assert said[50] == ("leaving out the frames of /left (too dark)", "")
    assert said[56][1] == f"no usable frames on {CAMERA} (too dark)"


def test_the_tracking_picture_marks_the_disc_seen_or_not(model):
    data, places = recording(300, 1)
    tracker, marks = Tracker(model), set()
    for step in range(300):
        feed(tracker, data.episodes[0], step)
        if step > 20:
            picture = tracking_picture(tracker, *tracker.latest_frames()[0], tracker.forecast())
            ring = BELIEVED if np.isnan(tracker.frame.observation).any() else SEEN
            centre = np.argwhere((picture == ring).all(2)).mean(0)[::-1] / [160, 120] - 1
            assert abs(centre - places[step]).max() < 0.2
            marks |= {ring, PATH} if (picture == PATH).all(2).any() else {ring}
    assert marks == {SEEN, BELIEVED, PATH}


def test_the_file_gives_the_same_estimates_and_its_arrays_are_checked(model, tmp_path):
    model.save(path := tmp_path / "m.psm")
    [episode] = recording(60, 5)[0].episodes
    np.testing.assert_array_equal(
        followed(psm_ros.load(path), episode)[0], followed(model, episode)[0]
    )
    arrays, description = read_model_file(path)
    for name in ("readers.masks.mean.weights", "picture.weights", "familiarity.axes", "most_std"):
        damaged = arrays | {f"cameras.0.{name}": arrays[f"cameras.0.{name}"][..., 1:].copy()}
        write_model_file(path, damaged, description)
        with pytest.raises(InputError, match="cannot open"):
            psm_ros.load(path)


def test_without_targets_it_follows_what_the_commands_push():
    data, places = recording(2000, 0, colour=(30, 90, 220), targets=False)
    model = psm_ros.fit(data, quick=True)
    assert len(model.cameras[CAMERA].chosen) == 2  # and not the ball too

    def state(live):
        return np.append(live.belief[: model.weights.filter.size], 1)

    readout = np.linalg.lstsq(followed(model, data.episodes[0], state)[0], places[20:], None)[0]
    data, places = recording(600, 1, colour=(30, 90, 220), targets=False)
    assert rms(followed(model, data.episodes[0], state)[0] @ readout - places[20:]) < 0.05


def test_keypoints_tell_apart_things_of_one_colour():
    data, places = recording(2000, 0, colour=(40, 40, 45))
    encoder = fit_cameras(data.episodes, data.spec, Job(), torch.device("cpu"), lambda *_: None)
    other, truth = recording(500, 1, colour=(40, 40, 45))
    codes = with_codes(other.episodes[0], data.spec, encoder).observations[:, :2]
    errors = codes * places.std(0) + places.mean(0) - truth
    assert np.isfinite(errors).mean() > 0.6
    assert np.nanmedian(abs(errors)) < 0.015


def test_the_other_sensors_carry_on_as_without_a_camera():
    model = psm_ros.fit(recording(1500, 0, sensor=True)[0], quick=True)
    data, places = recording(300, 1, sensor=True)
    episode = spoilt(data.episodes[0], FAULTS["covered"], range(200, 300))
    plan = np.zeros((5, 2))
    estimates = followed(model, episode)[0]
    predictions = followed(model, episode, lambda live: np.array(live.predict(plan))[..., -2:])[0]
    blind = model.blind[0].filter()
    for action, reading in zip(episode.actions, episode.observations[:, -2:], strict=True):
        blind.update(action, reading)
    np.testing.assert_array_equal(predictions[-1], blind.predict(plan))
    errors = estimates[:, 0] - places[20:]
    assert rms(errors[:180]) < 0.5 * rms(errors[200:]) < 0.05


def test_the_thesis_keeps_its_projection():
    model = psm_ros.fit(recording(300, 0)[0], kind="rff-psr-thesis", quick=True)
    assert isinstance(model.cameras[CAMERA], Projection)
