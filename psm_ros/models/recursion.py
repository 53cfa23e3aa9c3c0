"""One step and one forecast of a whole model, from the data's units to the data's units."""

from psm_ros.models import protocols as heads
from psm_ros.models.monitor.errors import evidence, jolted, motion, observe
from psm_ros.models.monitor.glitches import LARGEST_SIGNAL, screen
from psm_ros.models.monitor.intervals import widening, with_novelty
from psm_ros.models.state import GLITCH_STEPS, State, Weights
from psm_ros.models.targets.step import estimate
from psm_ros.numerics.ops import (
    Array,
    any_false,
    clip,
    double,
    equation,
    join,
    method,
    part,
    positive,
    single,
    sqrt,
    tile,
    where,
    within,
)
from psm_ros.numerics.units import restore
from psm_ros.training.settings import WINDOW

update_belief = method("update")


@equation
def step(weights: Weights, state: State, action: Array, observation: Array) -> State:
    """The next state. A missing action is the last one; an unusable reading is its prediction."""
    units, d_o, d_a = weights.units, observation.shape[-1], action.shape[-1]
    command = (action - units.action_mean) * units.action_gain
    command = where(within(command, LARGEST_SIGNAL), command, part(state.past_actions, 0, d_a))
    held = tile(command, weights.spread.usual.shape[0])
    signal, unscreened, level, past, present, usable = screen(weights, state, held, observation)

    expected = heads.predict_next(weights.head, state.belief, past, state.past_actions, held)
    error = signal - expected
    repeated = double((observation == state.previous) & (observation != 0))
    found = evidence(weights.watch, error, motion(past, d_o), repeated)
    # Errors made on a window that is still partly made up say nothing about the robot.
    filled = state.steps >= WINDOW
    signs = observe(weights.watch, state.signs, found, usable & filled)
    jolt = jolted(weights.watch, state.signs, past, unscreened - expected) & present & filled

    belief = update_belief(weights.filter, state.belief, single(command), single(signal))
    past, commands = push(past, signal, state.steps), push(state.past_actions, command, state.steps)
    return State(
        belief,
        estimate(weights.estimator, state.targets, belief, past, commands),
        past,
        commands,
        join(unscreened, part(state.unscreened, 0, (GLITCH_STEPS - 1) * d_o)),
        observation,
        level,
        (state.age + 1) * ~usable,
        (state.doubted + present) * ~usable,
        signs,
        (state.jolts + 1) * jolt,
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
    signals, doubt, least_variance = heads.predict(
        weights.head, state.belief, past, state.past_actions, commands, steps
    )
    usual = with_novelty(spread, part(past, 0, d_o), signals, commands)
    std = usual * widening(spread, state.signs, doubt)
    std = (std + positive(sqrt(least_variance) - std)) * tile(units.scale, steps)
    return restore(units, state.level, signals), std + 1e-30


@equation
def push(window: Array, row: Array, steps: Array) -> Array:
    """Shift `row` in. The first row fills the window, as if the robot had been still."""
    shifted = join(row, part(window, 0, (WINDOW - 1) * row.shape[-1]))
    started = ~within(steps, 0.0)
    return where(started, shifted, tile(row, WINDOW)) if any_false(started) else shifted
