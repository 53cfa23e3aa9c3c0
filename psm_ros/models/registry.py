"""The classes that a model of each kind is made of."""

from typing import Any, NamedTuple

from psm_ros.core.errors import InputError, unknown
from psm_ros.models.filters.hmm.step import Hmm
from psm_ros.models.filters.hse_psr.step import GramFilter, GramHead
from psm_ros.models.filters.kalman.step import Kalman
from psm_ros.models.filters.psrnn.step import FactoredPsrnn, Psrnn
from psm_ros.models.filters.rff_psr.step import RffPsr
from psm_ros.models.filters.rff_psr_thesis.step import ThesisHead
from psm_ros.models.heads.ensemble.step import Ensemble
from psm_ros.models.heads.readouts.step import LinearHead, SoftmaxHead

OWN = "own:"  # starts the kind of a user's class


class Layout(NamedTuple):
    filter: Any
    head: Any
    engine: str = "numba"  # on the CPU; or numpy or torch


LAYOUTS = {
    "rff-psr": Layout(RffPsr, Ensemble),
    "rff-psr-thesis": Layout(RffPsr, ThesisHead),
    "kalman": Layout(Kalman, LinearHead),
    "hmm": Layout(Hmm, Hmm),
    "hse-psr": Layout(GramFilter, GramHead, "numpy"),  # its time is all in BLAS
    "psrnn": Layout(Psrnn, SoftmaxHead | LinearHead),
    "factored-psrnn": Layout(FactoredPsrnn, SoftmaxHead | LinearHead),
}


def kind_name(kind: str | type) -> str:
    return kind if isinstance(kind, str) else OWN + kind.__name__


def layout_of(kind: str, own: type | None = None) -> Layout:
    """A file holds no code, so that of a user's kind must be given."""
    if not kind.startswith(OWN):
        if kind not in LAYOUTS:
            raise InputError(f"{unknown('kind', kind, LAYOUTS)} A newer psm_ros may know it.")
        return LAYOUTS[kind]
    if own is None or kind_name(own) != kind:
        name = kind.removeprefix(OWN)
        raise InputError(f"its kind is your own class; open it by psm_ros.load(path, kind={name})")
    return Layout(own, LinearHead, "torch")
