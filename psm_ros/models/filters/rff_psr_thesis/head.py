"""The thesis's head: one bilinear map for each step ahead (6.4.3.2, last equation)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Forecast, Window, point_forecast
from psm_ros.numerics.features import FeatureMap, embed
from psm_ros.numerics.ops import Array, double, equation, join, mat, part, single, vecmat


class ThesisHead(NamedTuple):
    """E[o(t+k)] = Wᵏ (q ⊗ φᵏ(a(t), ..., a(t+k))). The first index of each array is k."""

    frequencies: Array  # (horizon, horizon·d_a, D)
    phases: Array  # (horizon, D)
    projection: Array  # (horizon, p, D + horizon·d_a)
    readout: Array  # (horizon, q, p·d_o)

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        future = single(actions)
        path = part(belief, 0, 0)
        for k in range(steps):
            path = join(path, at_step(self, belief, future, k))
        return point_forecast(double(path))

    def predict_next(self, belief: Array, past: Window, actions: Array) -> Array:
        return double(at_step(self, belief, single(actions), 0))

    def check_shapes(self, shapes: Shapes) -> None:
        inputs = shapes["horizon"] * shapes["actions"]
        random = shapes.own("random")
        features = shapes.own("features")
        shapes.require(frequencies=("horizon", inputs, random), phases=("horizon", random))
        shapes.require(projection=("horizon", features, shapes[random] + inputs))
        shapes.require(readout=("horizon", "belief", shapes[features] * shapes["observations"]))


@equation
def at_step(head: ThesisHead, belief: Array, actions: Array, k: int) -> Array:
    features = FeatureMap(head.frequencies[k], head.phases[k], head.projection[k])
    psi = embed(features, up_to(actions, (k + 1) * actions.shape[-1] // head.phases.shape[0]))
    return vecmat(psi, mat(vecmat(belief, head.readout[k]), psi.shape[-1]))


@equation
def up_to(actions: Array, count: int) -> Array:
    """The first `count` entries, then zeros."""
    later = part(actions, count, actions.shape[-1])
    return join(part(actions, 0, count), later - later)
