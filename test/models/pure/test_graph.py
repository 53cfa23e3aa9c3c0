"""The update and the prediction compile whole, and give what the live filter gives."""

from functools import partial

import numpy as np
import pytest
import torch
from support import kinds
from support.pure import camera_run, errors_beside_live, spoiled
from support.systems import run

from psm_ros.models import predictors
from psm_ros.models.engines import tensors
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.roll_outs import runners
from psm_ros.numerics import fusing

pytestmark = pytest.mark.slow


def compiled_step(model, backend):
    """With `fullgraph`, any break in a graph is an error. Nor may anything be compiled twice."""
    pure = model.pure()
    functions = pure.update, pure.predict, pure.estimate
    update, predict, estimate = (
        torch.compile(f, fullgraph=True, backend=backend) for f in functions
    )

    @torch._dynamo.config.patch(error_on_recompile=True)
    def step(state, action, observation, plan, *images):
        state = update(*map(torch.tensor, (state, action, observation, *images)))
        found = state, *predict(state, torch.tensor(plan))
        return [x.numpy() for x in (*found, *(estimate(state) if model.target_names else ()))]

    torch.compiler.reset()
    return step


def test_the_default_model_with_targets_by_torchs_own_compiler():
    model, (observations, actions) = kinds.fitted("rff-psr"), kinds.data("rff-psr", 300, 1)
    step = compiled_step(model, "inductor")
    assert errors_beside_live(model, step, actions, spoiled(observations)).max() < 1e-3


def test_a_model_with_cameras(camera_model, tmp_path):
    model, *inputs = camera_run(camera_model, tmp_path)
    assert errors_beside_live(model, compiled_step(model, "aot_eager"), *inputs).max() < 1e-3


@pytest.mark.filterwarnings("error:this runs unfused")
def test_the_functions_that_a_gpu_fuses(monkeypatch):
    def as_on_a_gpu(function, _, fused=fusing.fused):
        return fused(function, torch.device("cuda"))

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    for module in (fusing, tensors):
        monkeypatch.setattr(module, "fused", as_on_a_gpu)
    monkeypatch.setattr(predictors, "runner_for", lambda m, _: runners._OnDevice(m.weights, "cpu"))
    model, (observations, actions) = kinds.fitted("rff-psr"), kinds.data("rff-psr", 120, 1)
    graphs = LiveFilter(model, "cpu", (), "torch")
    monkeypatch.undo()
    live = model.filter()
    for one in (graphs, live):
        run(one, spoiled(observations), actions)
    for plans in (actions[:10], actions[np.arange(20)[:, None] + np.arange(30)]):
        np.testing.assert_allclose(graphs.predict(plans).mean, live.predict(plans).mean, atol=1e-3)


def test_without_a_compiler_it_still_runs(monkeypatch):
    monkeypatch.setattr(torch._inductor.config.cpp, "cxx", ("no-such-compiler",))
    monkeypatch.setattr(torch._inductor.config, "force_disable_caches", True)
    function = fusing.fused(lambda x: np.pi * x.cos() + 2, torch.device("cuda"))
    with pytest.warns(UserWarning, match="runs unfused") as warned:
        assert [function(torch.zeros(3))[0] for _ in range(2)] == pytest.approx([np.pi + 2] * 2)
    assert sum("unfused" in str(one.message) for one in warned) == 1
