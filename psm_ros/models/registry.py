"""The kinds of model. To add one, make its folder in `filters/` and name it in `KINDS`.

The folder's `__init__.py` declares a `KIND`, its `step.py` holds the filter, and its `fit.py` has a
function `fit`. Each is imported only when it is needed, so running a model never imports torch.
"""

from functools import partial
from importlib import import_module
from types import UnionType
from typing import TYPE_CHECKING, Literal, NamedTuple

from psm_ros.core.errors import InputError, unknown

if TYPE_CHECKING:
    from psm_ros.models.protocols import Filter, Head
    from psm_ros.training.result import Fitter

KINDS = (
    "rff-psr",
    "rff-psr-thesis",
    "kalman",
    "hmm",
    "hse-psr",
    "psrnn",
    "factored-psrnn",
)
OWN = "own:"  # starts the name of a user's class


class Kind(NamedTuple):
    filter: "type[Filter] | UnionType"
    head: "type[Head] | UnionType"
    settings: tuple[str, ...] = ()  # those of `KIND_SETTINGS` that it has a use for
    largest_state: int = 64
    discrete: Literal["never", "if possible", "always"] = "never"  # takes readings as symbols
    engine: Literal["numba", "numpy", "torch"] = "numba"  # for one stream on the CPU


def name_of(kind: str | type) -> str:
    return kind if isinstance(kind, str) else OWN + kind.__name__


def kind_named(name: str, own: type | None = None) -> Kind:
    """A model file holds no code, so the class of a user's own kind must be given as `own`."""
    if name in KINDS:
        return import_module(_package(name)).KIND
    if not name.startswith(OWN):
        raise InputError(f"{unknown('kind', name, KINDS)} A newer psm_ros may know it.")
    if own is None or name_of(own) != name:
        call = f"psm_ros.load(path, kind={name.removeprefix(OWN)})"
        raise InputError(f"its kind is your own class; open it by {call}")
    return import_module(_package("own")).kind_of(own)


def fitter_of(kind: str | type) -> "Fitter":
    if isinstance(kind, str):
        return import_module(f"{_package(kind)}.fit").fit
    return partial(import_module(f"{_package('own')}.fit").fit, kind)


def _package(name: str) -> str:
    return f"psm_ros.models.filters.{name.replace('-', '_')}"
