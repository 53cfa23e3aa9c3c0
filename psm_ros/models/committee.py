"""The default head: a linear path, corrected by the mean of a few members that read the belief."""

from typing import NamedTuple

from psm_ros.models.context import Memory, context
from psm_ros.models.decoder import Decoder, decode
from psm_ros.models.layer import Layer
from psm_ros.models.linear import WINDOW, Linear, linear_inputs, predict_linear
from psm_ros.models.rollout import roll_out
from psm_ros.numerics.ops import Array, clip, double, equation, magnitude, part


class Committee(NamedTuple):
    """The first index of each array in `one_steps` and `decoders` is the member."""

    memory: Memory
    linear: Linear
    one_steps: Layer
    decoders: Decoder
    share: Array  # of the roll-outs against the decoders, from 0 to 1, (horizon·d_o,)
    reach: Array  # how far a roll-out may depart from the linear path, (horizon·d_o,)

    def predict(
        self,
        belief: Array,
        past_observations: Array,
        past_actions: Array,
        actions: Array,
        steps: int,
    ) -> tuple[Array, Array]:
        """The next `steps` readings end to end, and how far the two corrections disagree."""
        reading = part(past_observations, 0, past_observations.shape[-1] // WINDOW)
        rows, members = steps * reading.shape[-1], self.one_steps.bias.shape[0]
        inputs = linear_inputs(past_observations, past_actions, actions)
        direct = predict_linear(self.linear, inputs, rows)
        start = context(self.memory, belief, past_observations, past_actions)
        mean, doubt = direct, direct - direct
        for member in range(members):
            one_step, decoder = pick(self.one_steps, self.decoders, member)
            decoded = double(decode(decoder, start, reading, direct, actions))
            rolled = roll_out(one_step, start, reading, actions, steps)
            gap = departure(rolled, direct, self.reach[:rows]) - decoded
            mean = mean + (decoded + self.share[:rows] * gap) / members
            doubt = doubt + magnitude(gap) / members
        return mean, doubt


@equation
def departure(rolled: Array, direct: Array, reach: Array) -> Array:
    return reach * clip((rolled - direct) / reach, 1.0)


@equation
def pick(s: Layer, d: Decoder, k: int) -> tuple[Layer, Decoder]:
    one_step = Layer(s.frequencies[k], s.phases[k], s.readout[k], s.bias[k])
    encoder, transition = (d.encoder[k], d.encoder_bias[k]), (d.transition[k], d.transition_bias[k])
    return one_step, Decoder(*encoder, *transition, d.readout[k], d.gain[k])
