"""One step and one forecast of a whole model, from the data's units to the data's units."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from psm_ros.models.belief import BeliefFilter, update_belief
from psm_ros.models.estimator import Estimator, estimate
from psm_ros.models.linear import WINDOW
from psm_ros.models.screening import GLITCH_STEPS, LARGEST_SIGNAL, screen
from psm_ros.models.signs import Watch, observe
from psm_ros.models.spread import Spread, widening, with_novelty
from psm_ros.models.units import Units, restore
from psm_ros.numerics.kernels import INTERNAL
from psm_ros.numerics.ops import (
    Array,
    any_false,
    clip,
    equation,
    join,
    part,
    single,
    tile,
    where,
    within,
)

LARGEST_READING = 1e100
NEVER = 1e9  # the age of a channel that has had no reading


class Weights(NamedTuple):
    units: Units
    filter: BeliefFilter
    head: Any  # a named tuple of arrays with a method like `Committee.predict`
    watch: Watch
    spread: Spread
    estimator: Estimator


class State(NamedTuple):
    """Everything known before a step. Windows are standardised, newest step first."""

    belief: Array
    targets: Array  # their standardised estimates
    past_observations: Array  # (WINDOW·d_o,)
    past_actions: Array  # (WINDOW·d_a,)
    unscreened: Array  # the newest part of the window as it came, (GLITCH_STEPS·d_o,)
    previous: Array  # the last observation as it came, NaN included
    level: Array  # the last observation, or its estimate where it was not used
    age: Array  # steps since each channel had a usable reading
    doubted: Array  # readings in a row that were held back
    signs: Array
    steps: Array  # (1,)


def initial_state(weights: Weights) -> State:
    d_o, d_a = len(weights.units.mean), len(weights.units.action_mean)
    return State(
        belief=weights.filter.initial.copy(),
        targets=np.zeros_like(weights.estimator.limit),
        past_observations=np.zeros(WINDOW * d_o),
        past_actions=np.zeros(WINDOW * d_a),
        unscreened=np.zeros(GLITCH_STEPS * d_o),
        previous=np.full(d_o, np.nan),
        level=weights.units.mean.copy(),
        age=np.full(d_o, NEVER),
        doubted=np.zeros(d_o),
        signs=np.zeros_like(weights.watch.rates),
        steps=np.zeros(1),
    )


def run_head(head: Any, *inputs: Any) -> tuple[Array, Array]:
    """`head.predict`, in a form that compiled code can call too."""
    return head.predict(*inputs)


overload(run_head, jit_options=INTERNAL, strict=False)(lambda head, *_: head.instance_class.predict)


@equation
def step(weights: Weights, state: State, action: Array, observation: Array) -> State:
    """The next state. A missing action is the last one; an unusable reading is its prediction."""
    units, past, horizon = weights.units, state.past_observations, weights.spread.usual.shape[0]
    d_o, d_a = observation.shape[-1], action.shape[-1]
    command = (action - units.action_mean) * units.action_gain
    command = where(within(command, LARGEST_SIGNAL), command, part(state.past_actions, 0, d_a))
    # A plain integer: for the literal 1, numba would compile the head a second time.
    one = state.steps.shape[0]
    expected, _ = run_head(
        weights.head, state.belief, past, state.past_actions, tile(command, horizon), one
    )
    expected = clip(expected, LARGEST_SIGNAL)

    raw, present, plausible = screen(
        units, observation, state.previous, state.level, part(past, 0, d_o), expected
    )
    usable = plausible | (present & ((state.doubted >= GLITCH_STEPS) | (state.age >= WINDOW)))
    signal, level = raw, observation
    if any_false(plausible):
        raw, signal = where(present, raw, expected), where(usable, raw, expected)
        believed = within(observation, LARGEST_READING) & (usable | (units.unbounded & ~present))
        level = where(believed, observation, restore(units, state.level, signal))
        recent = GLITCH_STEPS * d_o
        confirmed = tile(usable & ~plausible, GLITCH_STEPS)
        mended = where(confirmed, state.unscreened, part(past, 0, recent))
        past = join(mended, part(past, recent, WINDOW * d_o))

    belief = update_belief(weights.filter, state.belief, single(command), single(signal))
    past, commands = push(past, signal, state.steps), push(state.past_actions, command, state.steps)
    # Errors made on a window that is still partly made up say nothing about the robot.
    seen = usable & (state.steps >= WINDOW)
    repeated = (observation == state.previous) & ~within(observation, 0.0)
    return State(
        belief,
        estimate(weights.estimator, state.targets, belief, past, commands),
        past,
        commands,
        join(raw, part(state.unscreened, 0, (GLITCH_STEPS - 1) * d_o)),
        observation,
        level,
        (state.age + 1) * ~usable,
        (state.doubted + present) * ~usable,
        observe(weights.watch, state.signs, signal - expected, seen, repeated * (raw - raw + 1)),
        state.steps + 1,
    )


@equation
def forecast(weights: Weights, state: State, actions: Array, steps: int) -> tuple[Array, Array]:
    """The next `steps` observations and their standard deviations, end to end.

    `actions` are a whole horizon of them, end to end.
    """
    units, spread, past = weights.units, weights.spread, state.past_observations
    horizon, d_o = spread.usual.shape
    commands = (actions - tile(units.action_mean, horizon)) * tile(units.action_gain, horizon)
    commands = clip(commands, LARGEST_SIGNAL)
    signals, doubt = run_head(weights.head, state.belief, past, state.past_actions, commands, steps)
    usual = with_novelty(spread, part(past, 0, d_o), signals, commands)
    std = usual * widening(spread, state.signs, doubt) * tile(units.scale, steps)
    return restore(units, state.level, signals), std + 1e-30


@equation
def push(window: Array, row: Array, steps: Array) -> Array:
    """Shift `row` in. The first row fills the window, as if the robot had been still."""
    shifted = join(row, part(window, 0, (WINDOW - 1) * row.shape[-1]))
    started = ~within(steps, 0.0)
    return where(started, shifted, tile(row, WINDOW)) if any_false(started) else shifted
