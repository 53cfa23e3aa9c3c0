"""Estimates targets: quantities that were measured in training, and are not now."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Window
from psm_ros.models.regressor.context import ContextMap, context
from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.models.targets.strapdown import Strapdown
from psm_ros.numerics.ops import (
    Array,
    clip_each,
    equation,
    join,
    outer,
    part,
    single,
    vecmat,
    where,
    within,
)


class Estimator(NamedTuple):
    """Two regressions on the belief and the last few steps. Without targets its arrays are empty.

    Feedback lets `layer` integrate, but also run away. So it is kept near `anchor`, which has none.
    """

    context_map: ContextMap
    anchor: Layer  # from a context to the standardised estimate
    layer: Layer  # from `with_feedback` to the same
    limit: Array  # on their difference, (d_t,)
    mean: Array  # these three are in the data's units, (d_t,)
    scale: Array
    std: Array
    persistence: Array  # the variance of a long sum of errors, over that of independent ones
    strapdown: Strapdown  # for targets that are the direction of up

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("targets", "limit", "mean", "scale", "std", "persistence")
        targets = shapes["targets"]
        shapes.check("strapdown")
        if not targets:
            return  # nothing else is read
        width = shapes.check("context_map")
        shapes.check("anchor", width, targets)
        # It has products with the last reading and its change, or with nothing.
        has_products = len(self.layer.frequencies) > width + targets
        mixed = 2 * shapes["observations"] if has_products else 0
        shapes.check("layer", width + targets * (1 + mixed), targets)


@equation
def with_feedback(now: Array, last: Array, mixed: int) -> Array:
    """A context, the last estimate, and its products with the context's first `mixed` entries.

    Hidden quantities often evolve bilinearly, as a direction turns with a gyroscope's reading.
    """
    return join(now, last, outer(last, part(now, 0, mixed)))


@equation
def next_estimate(layer: Layer, limit: Array, anchor: Array, now: Array, last: Array) -> Array:
    mixed = (layer.frequencies.shape[0] - now.shape[-1]) // last.shape[-1] - 1
    return anchor + clip_each(apply_layer(layer, with_feedback(now, last, mixed)) - anchor, limit)


@equation
def estimate(model: Estimator, last: Array, attitude: Array, belief: Array, past: Window) -> Array:
    """The standardised targets at the end of the newest step in the windows."""
    if not last.shape[-1]:
        return last
    now = context(model.context_map, belief, past)
    found = next_estimate(model.layer, model.limit, apply_layer(model.anchor, now), now, last)
    if not attitude.shape[-1]:
        return found
    strapdown = model.strapdown
    exact = vecmat(part(attitude, 0, 3), strapdown.targets) + strapdown.target_offsets
    others = within(vecmat(part(attitude, 0, 3) * 0 + 1, strapdown.targets), 0.0)
    return where(others, found, single(exact))
