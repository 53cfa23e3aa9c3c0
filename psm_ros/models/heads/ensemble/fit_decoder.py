"""Starts a decoder that corrects nothing, and scales it for refinement."""

import torch
from torch import Tensor

from psm_ros.models.heads.arx.fit import direct
from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.heads.ensemble.decoder import Decoder, decode, step_input
from psm_ros.models.regressor.context import ContextMap
from psm_ros.models.regressor.fit_context import contexts, fading, scales
from psm_ros.training.parameters import Parameterisation
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import Timeline, subsample

RATE = 4.0
BELIEF = 0.5  # its weight against the last reading's
FADE = 0.9  # for each step of age


class StandardisedDecoder(Parameterisation):
    """The weights move as if their inputs were standardised, with older steps made fainter."""

    def __init__(
        self,
        context_map: ContextMap,
        timeline: Timeline,
        beliefs: Tensor,
        linear: Linear,
        start: Decoder | int,
        rng: Rng,
    ) -> None:
        """`start` may be the size of a new one."""
        size = start if isinstance(start, int) else len(start.readout)
        origins = subsample(timeline.origins(), 1000)
        d_o, d_a = timeline.widths
        x = contexts(context_map, timeline, beliefs[origins], origins)
        path, reading = direct(linear, timeline, origins), timeline.past(origins, 1)[0]
        z = step_input(path[:, :d_o], reading, timeline.future(origins, 1)[1])
        self._mean = x.mean(0)
        weight = fading(context_map, timeline, FADE, 1.0, BELIEF).float()
        self._x_gain = (weight / scales(x, beliefs.shape[1]))[:, None]
        self._z_gain = torch.cat([z.new_ones(size), 1 / z.std(0).clamp(min=1e-5)])[:, None]
        if not isinstance(start, int):
            super().__init__(start, Decoder._fields[:-1])
            return

        def weights(inputs: int, gain: Tensor) -> Tensor:
            return (rng.normal(inputs, 2 * size) * gain / (3 * inputs) ** 0.5).float()

        encoder = weights(x.shape[1], self._x_gain)
        misses = timeline.residuals(path, origins).square().mean(0).sqrt().flatten().float()
        blank = Decoder(
            encoder,
            0.2 * rng.normal(2 * size).float() - self._mean @ encoder,
            weights(size + 2 * d_o + d_a, 1.5 * self._z_gain),
            0.2 * rng.normal(2 * size).float(),
            x.new_zeros(size, d_o),
            misses,
        )
        super().__init__(blank, Decoder._fields[:-1])

    def _moved(self, moves: dict[str, Tensor]) -> Decoder:
        start, turn = self.start, moves["encoder"] * (RATE * self._x_gain)
        return Decoder(
            start.encoder + turn,
            start.encoder_bias + RATE * moves["encoder_bias"] - self._mean @ turn,
            start.transition + moves["transition"] * (RATE * self._z_gain),
            start.transition_bias + RATE * moves["transition_bias"],
            start.readout + RATE * moves["readout"],
            start.gain,
        )


def decoded(
    decoder: Decoder,
    context_map: ContextMap,
    linear: Linear,
    timeline: Timeline,
    beliefs: Tensor,
    origins: Tensor,
) -> Tensor:
    """Predictions for a whole horizon from each origin, given the belief there."""
    path = direct(linear, timeline, origins)
    start = contexts(context_map, timeline, beliefs, origins)
    reading = timeline.past(origins, 1).observations
    return path + decode(decoder, start, reading, path, timeline.future(origins)[1])
