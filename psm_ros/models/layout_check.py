"""The sizes that a model's step depends on, which its file states and its arrays must have."""

from typing import TYPE_CHECKING, Any

from psm_ros.core.shapes import Shapes, Sizes, require_constants
from psm_ros.models.cameras.step import FRAME_SIZES, check_cameras
from psm_ros.models.monitor.errors import TIME_CONSTANTS
from psm_ros.models.monitor.intervals import CUES
from psm_ros.models.regressor.context import INPUT_BUDGET, lags_for
from psm_ros.models.state import GLITCH_STEPS, Weights
from psm_ros.training.settings import WINDOW

if TYPE_CHECKING:
    from psm_ros.models.model import Model

# What a step takes from the code, and not from the arrays. A file states its own.
CONSTANTS = FRAME_SIZES | {
    "window": WINDOW,
    "glitch_steps": GLITCH_STEPS,
    "input_budget": INPUT_BUDGET,
    "signs": len(TIME_CONSTANTS),
    "cues": CUES,
}


def checked_weights(weights: Weights, stated: Sizes) -> Sizes:
    require_constants(stated, CONSTANTS)
    sizes = dict(stated)
    sizes["lags"] = lags_for(max(weights.units.mean.size, 1), weights.units.action_mean.size)
    weights.check_shapes(Shapes(weights, sizes))
    return sizes


def checked_layout(model: "Model", stated: dict[str, Any]) -> dict[str, Any]:
    """Every size of the model, once each array is known to agree with them and with `stated`."""
    sizes = checked_weights(model.weights, stated)
    shapes = Shapes(model, sizes)
    shapes.check("normal")
    shapes.check("coverage")
    if model.baseline:
        shapes.check("baseline")
    check_cameras(model.cameras, model.spec, sizes)
    if not model.blind:
        return sizes
    blind, balance = model.blind
    blind_sizes = checked_layout(blind, stated.get("blind", CONSTANTS))
    balance.check_shapes(Shapes(balance, sizes, "balance."), blind_sizes)
    return sizes | {"blind": blind_sizes}
