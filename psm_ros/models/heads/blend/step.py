"""A weighted mean of four *experts*.

They are the last value, the linear path, the NARX map, and the roll-out of the belief. Each has a
share that validation data gave it. An expert loses its share while its one-step errors have grown
more than the best one's, so on anything new the blend falls back on those that still do well.
"""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.heads.arx.step import Linear, linear_inputs, predict_linear
from psm_ros.models.heads.narx.step import Narx, next_by_narx, predict_narx
from psm_ros.models.protocols import Forecast, Known, Window
from psm_ros.models.transition import Transition, expected_readings
from psm_ros.numerics.ops import (
    Array,
    absolute,
    all_of,
    clip,
    clip_each,
    equation,
    exp,
    join,
    log,
    part,
    positive,
    tile,
    where,
    within,
)

HOLD, LINEAR, NARX, BELIEF = range(4)
EXPERTS = 4
LARGEST_ERROR = 1e3  # in usual errors
LEADER_SHARE = 0.01
LARGEST_JUMP = 25.0  # in standard deviations of the data


class Blend(NamedTuple):
    """The *record* is each expert's recent mean square one-step error, over its usual one."""

    linear: Linear
    narx: Narx
    transition: Transition  # the filter's
    readout: Array  # from the readings that the filter tracks to all of them, (m, d_o)
    reach: Array  # of a roll-out, beyond the last value and the linear path, (horizon·d_o,)
    shares: Array  # (EXPERTS, horizon·d_o)
    error_gain: Array  # 1 / the usual one-step error, (EXPERTS·d_o,)
    handicap: Array  # its square over the best expert's, (EXPERTS·d_o,)
    gap_gain: Array  # from the NARX map's distance to the linear path to a least standard deviation
    record_rate: Array  # the share of each new error in it, (1,)
    record_power: (
        Array  # it is raised to this in each step, so the worst is forgotten fastest, (1,)
    )
    record: Array  # less one, (EXPERTS·d_o,); a stored head's is zero

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        known = Known(belief, past, actions)
        paths = expert_paths(self, known, predict_narx(self.narx, past, actions, steps))
        d_o = self.readout.shape[1]
        kept, gained = trust_in_each(self)
        weight = first = second = paths[LINEAR] - paths[LINEAR]
        for expert in range(EXPERTS):
            share = self.shares[expert][: steps * d_o]
            start = expert * d_o
            odds = share * tile(part(kept, start, start + d_o), steps)
            odds = odds + tile(part(gained, start, start + d_o), steps) * ~within(share, 0.0)
            gap = paths[expert] - paths[LINEAR]
            weight = weight + odds
            first = first + odds * gap
            second = second + odds * gap * gap
        shift = first / weight
        spread = positive(second / weight - shift * shift)
        # These two part on commands unlike any in training, even if each is within its range.
        novelty = (paths[NARX] - paths[LINEAR]) * self.gap_gain[: steps * d_o]
        disagreement = absolute(paths[NARX] - paths[BELIEF])
        return Forecast(paths[LINEAR] + shift, disagreement, spread + novelty * novelty)

    def predict_next(self, belief: Array, past: Window, actions: Array) -> Array:
        """By the NARX map, which does not adapt, and so shows when the robot has changed."""
        return next_by_narx(self.narx, past, actions)

    def with_record(self, record: Array) -> "Blend":
        return Blend(*self[:-1], record)

    def next_record(self, record: Array, known: Known, expected: Array, signal: Array) -> Array:
        """`expected` is the result of `predict_next`, and `signal` is what came."""
        hold, linear, narx, belief = expert_paths(self, known, expected)
        errors = join(hold, linear, narx, belief) - tile(signal, EXPERTS)
        z = clip(errors * self.error_gain, LARGEST_ERROR)
        excess = positive(record)
        faded = exp(log(1 + excess) * self.record_power) + record - excess
        # Errors that are made on a window with junk in it say nothing of the experts.
        window = known.past.observations
        earlier = part(window, signal.shape[-1], window.shape[-1])
        sane = all_of(within(part(window, 0, earlier.shape[-1]) - earlier, LARGEST_JUMP))
        return (faded + self.record_rate * (z * z - faded) - 1) * sane

    def check_shapes(self, shapes: Shapes) -> None:
        for field in ("linear", "narx", "transition"):
            shapes.check(field)
        rows = shapes["horizon"] * shapes["observations"]
        shapes.require(readout=("tracked", "observations"), shares=(EXPERTS, rows))
        shapes.at_most("tracked", shapes["belief"])
        shapes.vectors(rows, "reach", "gap_gain")
        shapes.vectors(1, "record_rate", "record_power")
        shapes.vectors(EXPERTS * shapes["observations"], "error_gain", "handicap", "record")


@equation
def expert_paths(head: Blend, known: Known, by_narx: Array) -> tuple[Array, Array, Array, Array]:
    """Each expert's prediction, as far ahead as the NARX map's."""
    d_o = head.readout.shape[1]
    rows = by_narx.shape[-1]
    steps = rows // d_o
    linear = predict_linear(head.linear, linear_inputs(known.past, known.actions), rows)
    by_belief = expected_readings(head.transition, known.belief, known.actions, steps, head.readout)
    hold = tile(part(known.past.observations, 0, d_o), steps)
    middle = (hold + linear) * 0.5
    limit = absolute(linear - middle) + head.reach[:rows]
    return (
        hold,
        linear,
        middle + clip_each(by_narx - middle, limit),
        middle + clip_each(by_belief - middle, limit),
    )


@equation
def trust_in_each(head: Blend) -> tuple[Array, Array]:
    """For each expert and channel: what is left of its share, and what it gains by being the best.

    A shock that every expert suffers costs none of them anything. Nor does doing better than the
    best one usually does earn anything, or on a robot at rest the last value would win.
    """
    d_o = head.readout.shape[1]
    errors = 1 + positive((1 + head.record) * head.handicap - 1)
    least = part(errors, 0, d_o)
    for expert in range(1, EXPERTS):
        own = part(errors, expert * d_o, (expert + 1) * d_o)
        least = where(least >= own, own, least)
    least = tile(least, EXPERTS)
    kept = clip(least / (1 + positive(head.record)), 1.0)
    lead = least / errors
    return (kept * kept) * (kept * kept), (lead * lead) * (lead * lead) * LEADER_SHARE
