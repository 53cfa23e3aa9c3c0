"""The update and the prediction compile whole, and give what the live filter gives."""

import numpy as np
import pytest
import torch
from support import kinds
from support.pure import camera_run, errors_beside_live, spoiled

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
    model, *run = camera_run(camera_model, tmp_path)
    assert errors_beside_live(model, compiled_step(model, "aot_eager"), *run).max() < 1e-3


def test_without_a_compiler_it_still_runs(monkeypatch):
    monkeypatch.setattr(torch._inductor.config.cpp, "cxx", ("no-such-compiler",))
    monkeypatch.setattr(torch._inductor.config, "force_disable_caches", True)
    function = fusing.fused(lambda x: np.pi * x.cos() + 2, torch.device("cuda"))
    with pytest.warns(UserWarning, match="runs unfused") as warned:
        assert [function(torch.zeros(3))[0] for _ in range(2)] == pytest.approx([np.pi + 2] * 2)
    assert sum("unfused" in str(one.message) for one in warned) == 1
