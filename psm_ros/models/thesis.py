"""The head as printed: one bilinear map for each step ahead (thesis 6.4.3.2, last equation)."""

from typing import NamedTuple

from psm_ros.models.linear import WINDOW
from psm_ros.numerics.features import FeatureMap, embed
from psm_ros.numerics.ops import Array, double, equation, join, mat, part, single, vecmat


class ThesisHead(NamedTuple):
    """E[o(t+k)] = Wᵏ (q ⊗ φᵏ(a(t), ..., a(t+k))). The first index of each array is k."""

    frequencies: Array  # (horizon, horizon·d_a, D)
    phases: Array  # (horizon, D)
    projection: Array  # (horizon, p, D + horizon·d_a)
    readout: Array  # (horizon, q, p·d_o)

    def predict(
        self,
        belief: Array,
        past_observations: Array,
        past_actions: Array,
        actions: Array,
        steps: int,
    ) -> tuple[Array, Array]:
        d_a = past_actions.shape[-1] // WINDOW
        future = single(actions)
        path = part(belief, 0, 0)
        for k in range(steps):
            features = FeatureMap(self.frequencies[k], self.phases[k], self.projection[k])
            psi = embed(features, up_to(future, (k + 1) * d_a))
            path = join(path, vecmat(psi, mat(vecmat(belief, self.readout[k]), psi.shape[-1])))
        return double(path), double(path - path)


@equation
def up_to(actions: Array, count: int) -> Array:
    """The first `count` entries, then zeros."""
    later = part(actions, count, actions.shape[-1])
    return join(part(actions, 0, count), later - later)
