"""The torch path beside the CPU's: on a GPU if there is one, and always on a stand-in for one.

These need no ROS, network or recordings.
"""

import numpy as np
import pytest
import torch
from support import kinds, table
from support.stand_in import stand_in
from support.systems import pendulum, relative_error, run

import psm_ros
from psm_ros import Settings
from psm_ros.control.rpsp.training.loop import Training
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core.thumbnail import HEIGHT, WIDTH, Thumbnail
from psm_ros.models import fastest
from psm_ros.models.cameras.fit import fit_cameras
from psm_ros.models.cameras.projection import Projection
from psm_ros.models.cameras.stream import on_device, with_codes
from psm_ros.models.job import Job
from psm_ros.models.regressor.search import Budget
from psm_ros.numerics.cuda_graphs import WARM_UP, CudaGraph
from psm_ros.training.descent import Descent

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:A PSRNN", "error:this runs (without a CUDA graph|unfused)"),
]


@pytest.fixture(params=["stand-in", "cuda"])
def waits(request, monkeypatch):
    """Makes "cuda" usable, and gives a function that runs work and fails if the host waits."""
    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")
        yield strictly_on_cuda
        return
    with stand_in(monkeypatch) as dispatch:

        def strictly(work, *arguments):
            before = dispatch.waits
            work(*arguments)
            assert dispatch.waits == before

        yield strictly


def strictly_on_cuda(work, *arguments):
    torch.cuda.set_sync_debug_mode("error")
    try:
        work(*arguments)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.fixture(params=kinds.CASES)
def fitted(request):
    return kinds.fitted(request.param), kinds.data(request.param, 60, 1)


def test_a_filter_agrees_with_the_cpu_and_never_waits(fitted, waits):
    model, (observations, actions) = fitted
    observations = observations[:26].copy()
    observations[[0, 22, 23], [0, 1, 0]], observations[24, 0] = np.nan, 50
    ours = run(model.filter(), observations, actions[:26])
    theirs = run(model.filter("cuda"), observations[:-1], actions[:25])
    waits(theirs.update, actions[25], observations[25])
    np.testing.assert_allclose(theirs.belief, ours.belief, atol=3e-3)
    np.testing.assert_allclose(theirs.estimate(), ours.estimate(), atol=2e-2)
    for k in range(6):  # until the graph is replayed
        plans = np.stack([actions[k : k + 10], actions[k + 20 : k + 30]])
        np.testing.assert_allclose(theirs.predict(plans), ours.predict(plans), atol=1e-2)


@pytest.mark.parametrize("case", kinds.CASES)
def test_a_fit_is_as_good_as_the_cpus(case, waits, monkeypatch):
    monkeypatch.setattr("psm_ros.models.filters.rff_psr.fit.THOROUGH", Budget(2, 2))
    monkeypatch.setattr("psm_ros.training.refinement.CHECKS", 1)
    monkeypatch.setattr("psm_ros.training.scan.BURN_IN", 8)
    for name, value in {"NOISES": [0.1], "BURN_IN": 5, "RUN": 20}.items():
        monkeypatch.setattr(f"psm_ros.models.targets.fit.{name}", value)
    train, test = kinds.data(case, 1500, 0), kinds.data(case, 100, 1)
    options = {"hse-psr": {"samples": 60}, "factored-psrnn": {"factors": 4}}.get(case, {})
    settings = Settings(refinement_steps=24 * (case != "kalman"), held_steps=1000, **options)
    kind = kinds.Leaky if case == "own" else case.removeprefix("discrete ")
    targets = train[0][:, :1] if case == "kalman" else None
    cpu = psm_ros.fit(*train, kind, 4, settings=settings, targets=targets)
    step, counts = Descent.step, {}

    def watched(descent, rate):
        key = id(descent._descend)
        counts[key] = counts.get(key, 0) + 1
        if counts[key] > 4:  # past the capture
            return waits(step, descent, rate)
        return step(descent, rate)

    monkeypatch.setattr(Descent, "step", watched)
    gpu = psm_ros.fit(*train, kind, 4, settings=settings, targets=targets, device="cuda")
    assert relative_error(gpu, *test) < 1.5 * relative_error(cpu, *test)


def test_many_streams(waits):
    model, (observations, actions) = kinds.fitted("rff-psr"), pendulum(75, 1)
    streams = [x.reshape(25, 3, -1) for x in (observations, actions)]
    many = run(model.filters(3, "cuda"), *streams)
    many.reset([1])
    one = run(model.filter(), *(x[:, 2] for x in streams))
    np.testing.assert_allclose(many.belief[1:], [model.filter().belief, one.belief], atol=3e-3)
    assert many.surprise.score[2] == pytest.approx(one.surprise.score, abs=0.05)


def test_the_planner_chooses_as_on_the_cpu(waits):
    model, (observations, actions) = kinds.fitted("rff-psr"), pendulum(22, 1)
    cpu, gpu = (
        psm_ros.Planner(
            model, run(model.filter(name), observations, actions), None, 20, steps=13
        ).act([0.3, np.nan], [0])
        for name in ("cpu", "cuda")
    )
    assert gpu == pytest.approx(cpu, abs=0.02)


def test_many_long_plans_agree_with_the_cpu(waits):
    model, (observations, actions) = kinds.fitted("rff-psr"), pendulum(80, 1)
    plans = actions[22 + np.arange(40)[:, None] + np.arange(13)]
    cpu, gpu = (
        run(model.filter(name), observations[:22], actions[:22]) for name in ("cpu", "cuda")
    )
    np.testing.assert_allclose(gpu.predict(plans), cpu.predict(plans), atol=1e-2)
    np.testing.assert_allclose(gpu.outcomes(plans)[1], cpu.outcomes(plans)[1], atol=2e-2)


def test_a_planner_that_has_warmed_up_captures_no_more_graphs(waits, monkeypatch):
    model, (observations, actions) = kinds.fitted("kalman"), pendulum(22, 1)
    planner = psm_ros.Planner(model, run(model.filter("cuda"), observations, actions))
    planner.warm_up()
    call, runs = CudaGraph.__call__, []
    monkeypatch.setattr(CudaGraph, "__call__", lambda self: runs.append(self._runs) or call(self))
    for reference in ([0.3, np.nan], [0.3, np.nan], [np.nan, 0.1]):
        planner.act(reference, [0])
    assert min(runs) > WARM_UP


def test_frames_get_the_same_codes(waits):
    random = np.random.default_rng(0)
    mean, *axes = random.normal(size=(9, HEIGHT * WIDTH)).astype("f4")
    camera = Projection(mean, np.array(axes), *np.ones((2, 1)), np.array([True]), np.array([1.0]))
    frames = [
        Thumbnail(x, True, 1.0) for x in random.integers(0, 99, (3, HEIGHT, WIDTH), np.uint16)
    ]
    found = on_device({"/camera": camera}, "cuda")["/camera"].encode(frames)[0]
    np.testing.assert_allclose(found, camera.encode(frames)[0], atol=1e-2)


def test_an_encoder_trains_and_runs(waits, monkeypatch):
    training = "psm_ros.models.cameras.encoder.training"
    for name, value in {"fit.PRECISE": 0, "keypoints.HOPEFUL": 9, "keypoints.STEPS": 80}.items():
        monkeypatch.setattr(f"{training}.{name}", value)  # so that keypoints are trained too
    data, places = table.recording(600, 0)
    device = psm_ros.models.fit.torch_device("cuda")
    cameras = fit_cameras(data.episodes, data.spec, Job(quick=True), device, lambda *_: None)
    ours, theirs = (
        with_codes(data.episodes[0], data.spec, on_device(cameras, name)).observations[:, :2]
        for name in ("cpu", "cuda")
    )
    assert np.nanmedian(abs(ours * places.std(0) + places.mean(0) - places)) < 0.01
    assert np.nanquantile(abs(ours - theirs), 0.99) < 0.01


@pytest.mark.parametrize("optimiser", ["ppo", "alternating", "vrpg"])
def test_a_policy_trains_and_resumes(optimiser, waits):
    gymnasium = pytest.importorskip("gymnasium")

    def training():
        tasks = [gymnasium.make("Pendulum-v1") for _ in range(2)]
        return Training(tasks, PolicySettings(optimiser), 0, "cuda")

    first, second = training(), training()
    list(first.run(1100))
    second.restore(first.arrays())
    list(second.run(1200))
    assert np.isfinite(second.network.actor.last).all()
    assert not np.array_equal(second.network.actor.last, first.network.actor.last)


def test_auto_times_many_plans_on_both_devices_and_leaves_no_trace(waits, monkeypatch):
    monkeypatch.setattr(fastest, "has_gpu", lambda: True)
    model, tried = kinds.fitted("rff-psr"), []
    live = fastest.on_fastest_device(
        lambda name: tried.append(name) or model.filter(name), "auto", (2000, 10)
    )
    assert tried == ["cpu", "cuda"]
    np.testing.assert_array_equal(live.state, model.filter().state)


def test_auto_takes_the_faster():
    """For one stream of a compiled kind that is the CPU, whatever else there is."""
    model = kinds.fitted("kalman")
    assert type(model.filter("auto")._engine) is type(model.filter()._engine)
    np.testing.assert_array_equal(model.filters(2, "auto").belief, model.filters(2).belief)
