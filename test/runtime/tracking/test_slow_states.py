"""Slow states go from one run to the next."""

import numpy as np
import pytest
from support import kinds
from support.systems import run

import psm_ros
from psm_ros.runtime.tracking.slow_states import SlowStates


def laden(masses, steps, seed):
    """A cart with a noisy speed, which has each mass in turn."""
    random = np.random.default_rng(seed)
    mass = np.repeat(masses, steps)
    forces = np.repeat(random.uniform(-1, 1, len(mass) // 10), 10)
    speeds = [0.0]
    for force, now in zip(forces, mass, strict=True):
        speeds.append(speeds[-1] + 0.15 * (force / now - speeds[-1]))
    return (speeds[1:] + 0.05 * random.normal(size=len(mass)))[:, None], forces[:, None]


@pytest.mark.slow
def test_a_load_is_known_at_once_after_a_restart(tmp_path):
    model = psm_ros.fit(*laden(np.random.default_rng(0).uniform(0.5, 2, 20), 400, 0))
    path, push = tmp_path / "state.json", np.ones((10, 1))
    errors = []
    for mass in (0.6, 1.9):
        run(live := model.filter(), *laden([mass], 300, 1))
        SlowStates(path, model).save(live)
        fresh, carried = model.filter(), model.filter()
        SlowStates(path, model).give(carried)
        for one in (fresh, carried):
            run(one, np.zeros((5, 1)), np.zeros((5, 1)))
            errors.append(abs(one.predict(push).mean[-1, 0] - (1 - 0.85**10) / mass))
    assert sum(errors[1::2]) < 0.5 * sum(errors[::2])


def test_a_file_that_does_not_fit_is_passed_over_and_no_other_is_replaced(tmp_path):
    model, path = kinds.fitted("rff-psr"), tmp_path / "state.json"
    run(live := model.filter(), *kinds.data("rff-psr", 50, 1))
    SlowStates(path, model).save(live)
    text = path.read_text()
    for damaged, remark in (
        (text, "go on"),
        (text[:40], "damaged"),
        (text.replace("[[", "[[1, "), "damaged"),
        (text.replace('"model": ', '"model": 1'), "another model"),
    ):
        path.write_text(damaged)
        (states := SlowStates(path, model)).give(new := model.filter())
        assert remark in states.remark
        assert (new.belief != model.filter().belief).any() == (remark == "go on")
    path.write_text("my notes")
    with pytest.raises(psm_ros.InputError, match="would be lost"):
        SlowStates(path, model)
    with pytest.raises(psm_ros.InputError, match="needs slow states"):
        SlowStates(tmp_path / "other.json", kinds.fitted("kalman"))
