from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import systems

import psm_ros
from psm_ros import InputError, Limits, Planner
from psm_ros.control.explorer import Explorer
from psm_ros.core.spec import Spec
from psm_ros.runtime.goals.goal import make_goal
from psm_ros.sim.mjcf import Mjcf

SERVO, LIMITS = Path(psm_ros.__file__).with_name("sim") / "servo.xml", Limits.within([-4.0], [4.0])


def drive(control, steps):
    servo, command, rows = Mjcf(SERVO), np.zeros(1), []
    readings = np.concatenate(servo.reset())
    for step in range(steps):
        command = control(step, readings, command)
        rows.append((readings := np.concatenate(servo.step(command)), command))
    return [np.array(column) for column in zip(*rows, strict=True)]


@pytest.fixture(scope="module")
def servo_model():
    explorer = Explorer(LIMITS, True)
    return psm_ros.fit(*drive(lambda _, __, last: explorer.act(last), 4000), quick=True)


def follow(model, path, limits=None, **options):
    live = model.filter()
    planner = Planner(model, live, limits)

    def control(step, readings, last):
        live.update(last, readings)
        wanted = np.full((10, 4), np.nan)
        wanted[:, 1] = path[step : step + 10]
        return planner.act(wanted, last, **options)

    readings, commands = drive(control, len(path) - 10)
    return readings[:, 1] - path[:-10], commands[:, 0]


def test_it_follows_a_path_through_lag_and_backlash(servo_model):
    errors, _ = follow(servo_model, 0.4 * np.sin(0.06 * np.arange(300)))
    assert np.sqrt(np.mean(errors[30:] ** 2)) < 0.02


def test_it_reaches_a_setpoint_within_its_limits(servo_model):
    errors, commands = follow(servo_model, np.full(200, 0.6), Limits.within([-1.0], [1.5], [0.2]))
    assert np.abs(errors[-50:]).max() < 0.02
    assert 1.4 < commands.max() <= 1.5 + 1e-9
    assert np.abs(np.diff(commands, prepend=0)).max() <= 0.2 + 1e-9


def test_a_cost_on_uncertainty_keeps_it_to_familiar_commands(servo_model):
    wide, path = Limits.within([-40.0], [40.0]), np.repeat([0, 1.0], 45)
    bold, careful = (follow(servo_model, path, wide, uncertainty=u)[1] for u in (0, 1e4))
    assert np.abs(careful).max() < 0.7 * np.abs(bold).max()


def test_a_model_without_commands_is_refused():
    model = psm_ros.fit(systems.pendulum(300, 0)[0], quick=True)
    with pytest.raises(InputError, match="no commands"):
        Planner(model, model.filter())


@given(st.integers(0, 2**32), st.floats(-5, 5), st.floats(0, 5), st.floats(0.01, 2), st.booleans())
def test_exploration_is_bounded_and_smooth(seed, low, span, change, velocity):
    limits, commands = Limits.within([low], [low + span], [change]), [np.array([low])]
    explorer = Explorer(limits, velocity, seed)
    for _ in range(200):
        commands.append(explorer.act(commands[-1]))
    assert low - 1e-9 <= np.min(commands) <= np.max(commands) <= low + span + 1e-9
    assert np.abs(np.diff(commands, axis=0)).max() <= change + 1e-9


def test_an_explored_velocity_covers_its_range_and_stays_near_home():
    explorer, commands = Explorer(LIMITS, True), [np.zeros(1)]
    for _ in range(15_000):
        commands.append(explorer.act(commands[-1]))
    assert np.ptp(commands) > 7.5
    assert np.abs(np.cumsum(commands)).max() < 30 * 4


SPEC = Spec(period_s=0.1, observations=[{"topic": "j", "fields": ["a", "b"]}])


def test_a_goal_is_interpolated_in_time_and_its_last_row_holds():
    goal = make_goal(SPEC, LIMITS, 10**9, ["j/b"], [2, 4], period_s=0.2, command_max=[9])
    reference = goal.reference(SPEC, 10**9 + 10**8, 4)
    np.testing.assert_allclose(reference.T, [[np.nan] * 4, [2, 3, 4, 4]])
    assert (goal.weights.tolist(), goal.limits.high) == ([0, 1], 4)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"names": ["/j/c"]}, "unknown reading"),
        ({"names": ["/j/a", "/j/b"]}, "whole rows"),
        ({"values": [np.inf]}, "NaN or infinity"),
        ({"weights": [-1]}, "0 or more"),
        ({"uncertainty": np.nan}, "0 or more"),
        ({"command_min": [1, 2]}, "needs 1 values"),
        ({"command_min": [2], "command_max": [1]}, "not a finite range"),
    ],
)
def test_a_bad_goal_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        make_goal(SPEC, LIMITS, 0, **{"names": ["/j/a"], "values": [1]} | fields)
