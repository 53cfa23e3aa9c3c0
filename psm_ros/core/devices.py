"""Finds the CPU or GPU that torch computes on, without importing torch until it is needed."""

import ctypes.util
import re
import sys
from typing import Any

from psm_ros.core.errors import InputError


def has_gpu() -> bool:
    """Whether torch can use CUDA. Without NVIDIA's driver, torch is not even imported."""
    if ctypes.util.find_library("cuda") is None:
        return False
    torch_device("cpu")  # imports torch, or says why it cannot
    return bool(sys.modules["torch"].cuda.is_available())


def torch_device(name: str) -> Any:
    """The torch device called `name`, once it is known to exist."""
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"unknown device '{name}'. Choices: auto, cpu, cuda, cuda:N.")
    try:
        import torch
    except ImportError as error:
        raise InputError(f"{sys.executable} cannot import torch: {error}") from error

    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device '{name}' is not available: torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA devices; use cpu"
        )
    return device
