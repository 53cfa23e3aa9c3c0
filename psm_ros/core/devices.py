"""Where the arithmetic runs."""

import re
import sys
from typing import Any

from psm_ros.core.errors import InputError


def torch_device(name: str) -> Any:
    """The torch device called `name`, once it is known to exist."""
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"unknown device '{name}'. Choices: cpu, cuda, cuda:N.")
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
