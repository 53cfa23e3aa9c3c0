"""Fuses a function's many small GPU kernels into a few, by `torch.compile`."""

import warnings
from collections.abc import Callable
from typing import Any

import torch


def fused(function: Callable[..., Any], device: torch.device) -> Callable[..., Any]:
    """It is compiled at its first call. Off a GPU, or without a compiler, it runs as it is."""
    if device.type != "cuda":
        return function
    chosen = torch.compile(function, fullgraph=True, dynamic=False)

    def call(*arguments: Any) -> Any:
        nonlocal chosen
        if chosen is function:
            return function(*arguments)
        try:
            return chosen(*arguments)
        except Exception as error:  # a compiler can fail in any way; a fault of ours recurs below
            chosen = function
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            warnings.warn(f"this runs unfused, and so slower. {cause}", stacklevel=2)
            return function(*arguments)

    return call
