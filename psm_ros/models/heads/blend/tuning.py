"""Moves a head towards recent data, and only as far as that data demands (thesis 8.2.4).

Each regression is on the residuals, so its ridge pulls towards the present weights. What recent
data does not excite stays as it was learned.
"""

from torch import Tensor

from psm_ros.models.heads.arx.fit import direct
from psm_ros.models.heads.arx.tuning import tuned_paths
from psm_ros.models.heads.blend.fit import fit_blend
from psm_ros.models.heads.blend.step import Blend
from psm_ros.models.heads.narx.step import predict_narx
from psm_ros.models.heads.narx.tuning import tuned_maps
from psm_ros.training.timeline import Timeline


def tune_blend(head: Blend, fold: Timeline, beliefs: Tensor) -> Blend:
    """`beliefs` are those of a filter with the head's transition."""
    at = fold.validation
    known = fold.past(at), fold.future(at)[1], fold.horizon
    paths = [head.linear, *tuned_paths(head.linear, fold)]
    linear = min(paths, key=lambda path: fold.error(direct(path, fold, at), at))
    maps = [head.narx, *tuned_maps(head.narx, fold)]
    narx = min(maps, key=lambda one: fold.error(predict_narx(one, *known), at))
    tuned = fit_blend(linear, narx, head.transition, head.readout, fold, beliefs)
    return tuned._replace(reach=tuned.reach.maximum(head.reach))
