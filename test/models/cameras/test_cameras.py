"""Models with cameras, from bags."""

import json
import tracemalloc

import numpy as np
import PIL.Image
import pytest
from support import bags, images
from support.cli import psm

import psm_ros
from psm_ros import InputError
from psm_ros.data.frames import episodes_of
from psm_ros.demos.camera_demo import camera_demo
from psm_ros.evaluation.runs import run
from psm_ros.evaluation.scores import score
from psm_ros.models.cameras.pictures import imagine
from psm_ros.models.job import Job
from psm_ros.workflows.evaluate import evaluate
from psm_ros.workflows.survey import read_for, survey

pytestmark = pytest.mark.slow

CAMERA = "/camera/image/compressed"


@pytest.fixture(scope="module")
def other_bag(tmp_path_factory):
    rows = images.with_cameras(bags.rover(200, 5), 2, 5)
    return bags.write(tmp_path_factory.mktemp("other") / "bag", rows)


def test_slower_cameras_are_picked_up_and_leave_the_other_readings_alone(
    camera_model, rover_model, other_bag
):
    assert list(psm_ros.load(camera_model).spec.cameras) == [CAMERA, "/depth"]
    seeing, blind = (
        json.loads(psm("eval", model, other_bag, "--json").stdout)
        for model in (camera_model, rover_model)
    )
    assert seeing["error"]["model"] <= 1.05 * blind["error"]["model"]
    for camera in (CAMERA, "/depth"):
        assert seeing["channels"][camera]["model"] < 0.5 * seeing["channels"][camera]["hold"]


def test_the_scored_error_is_that_of_the_pixels(camera_model, other_bag):
    model = psm_ros.load(camera_model)
    [block] = run(model, episodes_of(read_for(model.spec, [other_bag])[0], model.spec))
    camera, pictures = model.cameras["/depth"], block.pictures["/depth"]
    codes, errors = block.predicted["model"][..., model.spec.cameras["/depth"]], []
    for t, k in np.ndindex(codes.shape[:2]):
        now = block.latest("model")[t, model.spec.cameras["/depth"]]
        made = imagine(camera, pictures[t], now, codes[t, k], k + 1).ravel(), pictures[t].values()
        errors.append(np.square(np.array(made) - pictures[t + k + 1].values()).sum(1))
    found = [score(model, [block]).by_channel(name)[-1] for name in ("model", "hold")]
    np.testing.assert_allclose(found, np.mean(errors, 0) / camera.variance, rtol=1e-3)


def test_the_report_and_the_replay_hold_frames(camera_model, other_bag, tmp_path):
    psm("eval", camera_model, other_bag, "--report", tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text().count("the predicted frame and the actual") == 2
    psm("replay", camera_model, other_bag, "-o", tmp_path / "out")
    depth = bags.read(tmp_path / "out", "/psm_filter/prediction/depth")[-1]
    assert (depth.width, depth.height, depth.encoding) == (80, 60, "32FC1")
    assert 1.8 < np.frombuffer(depth.data, "f4").min() < 2.5
    assert (
        bags.read(tmp_path / "out", "/psm_filter/prediction/camera/image")[-1].encoding == "mono8"
    )


def test_the_camera_demo_estimates_the_joints_and_draws_them(tmp_path):
    psm("camera-demo", folder := tmp_path / "demo", "--quick")
    assert "what an encoder tracks" in " ".join((folder / "report.html").read_text().split())
    assert PIL.Image.open(folder / "tracking.gif").n_frames > 200
    psm("record-demo", tmp_path / "bag", "--seconds", 20, "--seed", 3)
    loaded = psm_ros.load(folder / "arm.psm")
    errors = evaluate(loaded, [tmp_path / "bag"])[0].targets.rms
    assert (errors / loaded.weights.estimator.scale < [0.04, 0.08, 0.3, 0.5]).all()
    with pytest.raises(InputError, match="exists"):
        camera_demo(folder, Job(), print)


def test_a_camera_is_used_for_what_only_it_can_see(tmp_path):
    rows = [row for row in images.with_cameras(bags.rover()) if row[0] != "/cmd_vel"]
    spec = tmp_path / "spec.yaml"
    spec.write_text(
        f"observations:\n- {{topic: {CAMERA}, components: 8}}\n"
        "- {topic: imu, fields: angular_velocity.z}\n"
        "targets: {topic: odom, fields: linear.x}"
    )
    done = psm(
        "fit",
        bags.write(tmp_path / "bag", rows),
        "--spec",
        spec,
        "-o",
        tmp_path / "m.psm",
        "--quick",
        "--json",
    )
    assert json.loads(done.stdout)["targets"]["/odom/linear.x"]["rms_error"] < 0.03


def test_damaged_frames_count_as_missing_and_another_view_is_refused(camera_model, tmp_path):
    model, rows = psm_ros.load(camera_model), images.with_cameras(bags.rover(100), 2, 5)
    for _, _, message in [row for row in rows if row[0] == CAMERA][10:13]:
        message.data = message.data[:40]
    scores, [note] = evaluate(model, [bags.write(tmp_path / "damaged", rows)])
    assert note.startswith(f"3 messages on {CAMERA}")
    assert np.isfinite(scores.by_channel("model")).all()
    for _, _, message in (row for row in rows if row[0] == "/depth"):
        message.height = 45
    with pytest.raises(InputError, match=r"/depth is not the camera that was fitted.*1.78"):
        evaluate(model, [bags.write(tmp_path / "wide", rows)])


def test_an_unreadable_camera_is_left_out_unless_a_spec_wants_it(tmp_path):
    rows = images.with_cameras(bags.rover(50))
    for _, _, message in (row for row in rows if row[0] == CAMERA):
        message.format = "16UC1; compressedDepth rvl"
    found = survey([bag := bags.write(tmp_path / "bag", rows)])
    assert not found.spec.cameras
    assert "RVL" in found.choices.notes[0]
    (tmp_path / "spec.yaml").write_text(f"observations: {CAMERA}")
    with pytest.raises(InputError, match="RVL"):
        survey([bag], tmp_path / "spec.yaml")


def test_a_written_spec_fits_as_no_spec_does(other_bag, tmp_path):
    psm("inspect", other_bag, "--write-spec", tmp_path / "spec.yaml")
    assert survey([other_bag], tmp_path / "spec.yaml").spec == survey([other_bag]).spec


def test_full_frames_are_never_held(tmp_path):
    frame = np.zeros((480, 640, 3), np.uint8)
    times = (bags.START_NS + k * bags.PERIOD_NS for k in range(100))
    rows = (("/image", t, images.raw(frame + k, "rgb8", t)) for k, t in enumerate(times))
    bag = bags.write(tmp_path / "bag", rows)
    tracemalloc.start()
    survey([bag])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * frame.nbytes
