"""A device that computes on the CPU, but is as strict as a GPU about where tensors are.

Its tensors say that they are on `meta`. They refuse NumPy, and refuse to be mixed with the CPU's.
"""

import sys
from contextlib import contextmanager

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE, aten = torch.device("meta"), torch.ops.aten
MIXABLE = aten.copy_.default, aten.index.Tensor, aten.index_put_.default
WAITING = aten._local_scalar_dense.default, aten.nonzero.default, aten.equal.default


class Remote(torch.Tensor):
    @staticmethod
    def __new__(cls, data):
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset()}
        found = cls._make_wrapper_subclass(
            cls, data.shape, dtype=data.dtype, device=DEVICE, **layout
        )
        found.local = data
        return found

    @classmethod
    def __torch_dispatch__(cls, function, types, args, kwargs=None):
        raise AssertionError("a tensor has outlived its device")

    __torch_function__ = torch._C._disabled_torch_function_impl


class Dispatch(TorchDispatchMode):
    waits = 0  # times that the host had to wait for the device

    def __torch_dispatch__(self, function, types, args, kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)]
        remote = any(isinstance(x, Remote) for x in tensors)
        if remote and function not in MIXABLE:
            assert all(isinstance(x, Remote) or not x.ndim for x in tensors), f"{function} mixes"
        if function in MIXABLE[1:]:
            assert isinstance(args[0], Remote) or not remote, f"{function} mixes"
        target = kwargs.get("device")
        masked = function in MIXABLE[1:] and any(x.dtype == torch.bool for x in tensors[1:])
        self.waits += remote and (function in WAITING or masked or target == torch.device("cpu"))
        if target is not None:
            remote, kwargs["device"] = target == DEVICE, "cpu"
        plain = tree_map_only(Remote, lambda x: x.local, (args, kwargs))
        out = function(*plain[0], **plain[1])
        if not remote or out is None:
            return out
        out = tree_map_only(torch.Tensor, Remote, out)
        return return_and_correct_aliasing(function, args, kwargs, out)


class Functions(TorchFunctionMode):
    """torch gives these no data on `meta`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function is torch.Tensor.new_tensor and isinstance(args[0], Remote):
            return Remote(args[0].local.new_tensor(*args[1:], **kwargs))
        making = function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE
        if making and not isinstance(args[0], Remote):
            return Remote(function(*args, **kwargs | {"device": "cpu"}).clone())
        if function is torch.Tensor.__getitem__:
            indices = args[1] if isinstance(args[1], tuple) else [args[1]]
            listed = list | np.ndarray
            args = args[0], tuple(torch.tensor(x) if isinstance(x, listed) else x for x in indices)
        if function is torch.Tensor.tolist:
            return function(args[0].cpu())
        if function is torch.Tensor.__setitem__ and isinstance(args[2], int | float):
            args = *args[:2], torch.tensor(args[2], dtype=args[0].dtype)
        return function(*args, **kwargs)


@contextmanager
def stand_in(patch):
    """Within it, the device "cuda" is this one."""
    for module in (
        "models.fit",
        "control.rpsp.training.loop",
        "models.engines.choice",
        "models.cameras.stream",
        "models.roll_outs.runners",
    ):
        patch.setattr(
            f"psm_ros.{module}.torch_device",
            lambda name: DEVICE if name == "cuda" else torch.device(name),
        )
    patch.setattr(
        sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda *_, **__: None
    )
    with Functions(), Dispatch() as dispatch:
        yield dispatch
