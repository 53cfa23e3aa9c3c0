"""Learned state estimation for ROS 2 with predictive state models."""

from importlib import import_module
from pathlib import Path
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# Lets a source checkout see the packages of messages that colcon generates elsewhere. Following
# links makes a --symlink-install share the checkout's compiled code.
__path__ = extend_path([str(Path(__file__).resolve().parent)], __name__)
__version__ = "0.4.0"

if TYPE_CHECKING:  # for editors and type checkers
    from psm_ros.control.imagination import make_env as make_env
    from psm_ros.control.limits import Limits as Limits
    from psm_ros.control.planning.planner import Planner as Planner
    from psm_ros.control.planning.routes import Route as Route
    from psm_ros.control.planning.trajectories import Trajectories as Trajectories
    from psm_ros.control.policy import Policy as Policy
    from psm_ros.control.policy import load_policy as load_policy
    from psm_ros.core.dataset import Dataset as Dataset
    from psm_ros.core.errors import InputError as InputError
    from psm_ros.models.fit import fit as fit
    from psm_ros.models.live_filter import LiveFilter as LiveFilter
    from psm_ros.models.model import Model as Model
    from psm_ros.models.model import load as load
    from psm_ros.models.odometry.odometer import Odometer as Odometer
    from psm_ros.models.results import Estimate as Estimate
    from psm_ros.models.results import Jacobians as Jacobians
    from psm_ros.models.results import Prediction as Prediction
    from psm_ros.training.settings import Settings as Settings
    from psm_ros.training.stages import Stages as Stages
    from psm_ros.workflows.notebook import evaluate as evaluate
    from psm_ros.workflows.notebook import read as read

# Names load on first use, so that a filter never imports torch and `psm --help` never numba.
_HOMES = {
    "Dataset": "core.dataset",
    "Estimate": "models.results",
    "InputError": "core.errors",
    "Jacobians": "models.results",
    "Limits": "control.limits",
    "LiveFilter": "models.live_filter",
    "Model": "models.model",
    "Odometer": "models.odometry.odometer",
    "Planner": "control.planning.planner",
    "Policy": "control.policy",
    "Prediction": "models.results",
    "Route": "control.planning.routes",
    "Settings": "training.settings",
    "Stages": "training.stages",
    "Trajectories": "control.planning.trajectories",
    "evaluate": "workflows.notebook",
    "fit": "models.fit",
    "load": "models.model",
    "load_policy": "control.policy",
    "make_env": "control.imagination",
    "read": "workflows.notebook",
}
__all__ = [*_HOMES]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'psm_ros' has no attribute '{name}'")
    return getattr(import_module(f"psm_ros.{_HOMES[name]}"), name)
