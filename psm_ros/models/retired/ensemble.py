"""A linear path, corrected by the mean of a few members that read the belief."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.heads.arx.step import Linear, linear_inputs, predict_linear
from psm_ros.models.heads.narx.step import roll_out
from psm_ros.models.protocols import Forecast, Window
from psm_ros.models.regressor.context import ContextMap, context
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.models.retired.decoder import Decoder, decode
from psm_ros.numerics.ops import (
    Array,
    absolute,
    clip_each,
    double,
    equation,
    join,
    part,
    positive,
    single,
)

LEAST_SPREAD = 1.5  # the least standard deviation, in those of the members about their mean


class Ensemble(NamedTuple):
    """The first index of each array in `one_steps` and `decoders` is the member."""

    context_map: ContextMap
    linear: Linear
    one_steps: Layer
    decoders: Decoder
    share: Array  # of the roll-outs against the decoders, from 0 to 1, (horizon·d_o,)
    reach: Array  # how far a roll-out may depart from the linear path, (horizon·d_o,)

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        reading = part(past.observations, 0, past.observations.shape[-1] // past.steps)
        rows = steps * reading.shape[-1]
        members = self.one_steps.bias.shape[0]
        direct = predict_linear(self.linear, linear_inputs(past, actions), rows)
        start = context(self.context_map, belief, past)
        total = squares = disagreement = direct - direct
        for member in range(members):
            decoder = pick_decoder(self.decoders, member)
            decoded = double(decode(decoder, start, reading, direct, actions))
            rolled = roll_out(pick_layer(self.one_steps, member), start, reading, actions, steps)
            gap = clip_each(rolled - direct, self.reach[:rows]) - decoded
            correction = decoded + self.share[:rows] * gap
            total = total + correction
            squares = squares + correction * correction
            disagreement = disagreement + absolute(gap)
        mean = total / members
        # Members diverge on commands unlike any in training, even if each is within its range.
        least_variance = LEAST_SPREAD**2 * positive(squares / members - mean * mean)
        return Forecast(direct + mean, disagreement / members, least_variance)

    def predict_next(self, belief: Array, past: Window, actions: Array) -> Array:
        """The next reading by one member's one-step map, which is cheap enough for every step."""
        d_o = past.observations.shape[-1] // past.steps
        d_a = past.actions.shape[-1] // past.steps
        start = context(self.context_map, belief, past)
        out = apply_layer(pick_layer(self.one_steps, 0), join(single(part(actions, 0, d_a)), start))
        return part(past.observations, 0, d_o) + part(out, 0, d_o)

    def check_shapes(self, shapes: Shapes) -> None:
        width = shapes.check("context_map")
        outputs = shapes["observations"] + len(self.context_map.mean)
        shapes.check("linear")
        shapes.check("one_steps", shapes["actions"] + width, outputs, "members")
        shapes.check("decoders", width, "members")
        shapes.vectors(shapes["horizon"] * shapes["observations"], "share", "reach")


@equation
def pick_layer(stack: Layer, k: int) -> Layer:
    return Layer(stack.frequencies[k], stack.phases[k], stack.readout[k], stack.bias[k])


@equation
def pick_decoder(stack: Decoder, k: int) -> Decoder:
    encoder, encoder_bias, transition, bias, readout, gain = stack
    return Decoder(encoder[k], encoder_bias[k], transition[k], bias[k], readout[k], gain[k])
