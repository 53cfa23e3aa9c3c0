"""How numba builds a function that only compiled code calls.

It would optimise each such function with all that it calls, and make machine code of it, only to
do so again in every caller. That is most of the time of a first start, so here it is left out.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedOnly(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """There is no machine code to give a Python environment to, nor any need for one."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _Internal(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "internal"), *rest)


INTERNAL = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _Internal,
}
# Enough freedom to vectorise sums, but not the flags that assume there is no NaN.
FAST_MATH = INTERNAL | {"fastmath": {"reassoc", "contract"}}
