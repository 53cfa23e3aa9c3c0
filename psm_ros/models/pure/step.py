"""What the pure forms of a model and of a policy share."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from psm_ros.core import tree
from psm_ros.models.flat_state import unflattened
from psm_ros.models.learned import Learned


def as_tensors[Tree](part: Tree, device: torch.device) -> Tree:
    return tree.apply(lambda array: torch.tensor(array, device=device), part)


class PureStep(torch.nn.Module):
    """`forward` takes the `inputs` and gives the `outputs`. A state of zeros starts afresh."""

    outputs: list[str]

    def __init__(self, learned: Learned, recursions: Sequence[Any], device: torch.device) -> None:
        super().__init__()
        self._initials = [as_tensors(one.initial_state(), device) for one in recursions]
        self._cameras = [as_tensors(one, device) for one in learned.cameras.values()]
        self._columns = [(one.start, one.stop) for one in learned.columns.cameras.values()]
        d_o, d_a, _ = learned.sizes
        size = sum(len(part) for state in self._initials for part in state)
        sizes = {"state": size, "action": d_a, "observation": d_o}
        # An example of each, by its name.
        self.inputs = {name: torch.zeros(n, device=device).double() for name, n in sizes.items()}
        self._images = {}
        sensors = [s for s in learned.spec.observations if s.components] if learned.spec else []
        for index, sensor in enumerate(sensors):
            width, height = sensor.frame_size or (0, 0)
            image = torch.zeros(height, width, 3, dtype=torch.uint8, device=device)
            is_depth = learned.cameras[sensor.topic].is_depth[0]
            self._images[f"image_{index}"] = image[..., 0].float() if is_depth else image

    def states_in(self, state: Tensor) -> list[Any]:
        return unflattened(state, self._initials)

    def with_codes(self, observation: Tensor, images: Sequence[Tensor]) -> Tensor:
        """Each camera's entries are taken from its image, if there are images."""
        for camera, (start, stop), image in zip(self._cameras, self._columns, images, strict=False):
            planes = image.permute(2, 0, 1) / 255 if image.ndim == 3 else _known(image)[None]
            codes = camera.codes(planes[None])[0][0].double()
            observation = torch.cat([observation[:start], codes, observation[stop:]])
        return observation


def _known(depths: Tensor) -> Tensor:
    """With 0 for NaN and infinity too, as in a thumbnail."""
    return torch.where((depths > 0) & (depths < torch.inf), depths, 0.0)
