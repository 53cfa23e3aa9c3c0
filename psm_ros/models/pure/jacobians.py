"""The derivatives of a prediction, by automatic differentiation."""

import numpy as np
import torch

from psm_ros.core.episode import Floats
from psm_ros.models.pure.model import PureModel
from psm_ros.models.results import Jacobians
from psm_ros.numerics.threads import one_thread

BATCH = 512  # entries of the prediction, which bounds the memory


@one_thread()
def jacobians(pure: PureModel, state: Floats, actions: Floats) -> Jacobians:
    """Each row of a batch predicts the same, and is differentiated for an entry of its own."""
    shape = len(actions), len(pure.inputs["observation"])
    found = []
    for entries in torch.arange(shape[0] * shape[1]).split(BATCH):
        rows = (torch.from_numpy(x).expand(len(entries), *x.shape) for x in (state, actions))
        inputs = [one.clone().requires_grad_() for one in rows]
        means, _ = pure.predict(*inputs)
        chosen = means.flatten(1).gather(1, entries[:, None]).sum()
        found.append(torch.autograd.grad(chosen, inputs, materialize_grads=True))
    by_state, by_actions = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return Jacobians(
        means[0].detach().numpy(),
        by_state.reshape(*shape, len(state)),
        by_actions.reshape(*shape, *actions.shape),
    )
