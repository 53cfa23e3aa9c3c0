"""Pictures of predicted beside actual frames."""

import numpy as np
from matplotlib.figure import Figure

from psm_ros.evaluation.runs import Block
from psm_ros.models.model import Model

MOMENTS = 5


def plot_frames(model: Model, topic: str, block: Block, rows: slice) -> Figure | None:
    """From each part of the stretch, the moment at which the view changes most."""
    spec, projection, horizon = model.require_spec(), model.cameras[topic], model.horizon
    pictures, columns = block.pictures[topic], spec.cameras[topic]
    origins = [t for t in range(len(block.actual))[rows] if pictures[t] and pictures[t + horizon]]
    if not origins:
        return None
    change = np.square(block.actual[:, -1] - block.predicted["hold"][:, -1])[:, columns].sum(1)
    parts = np.array_split(origins, min(MOMENTS, len(origins)))
    aspect, ahead = projection.aspect[0], f"{horizon * spec.period_s:.3g} s"
    figure = Figure(figsize=(12, 0.5 + 6.9 / max(aspect, 1)), layout="constrained")
    panels = figure.subplots(3, MOMENTS)
    for panel in panels[:, len(parts) :].flat:
        panel.set_axis_off()
    for column, part in zip(panels.T, parts, strict=False):
        t = part[change[part].argmax()]
        imagined = projection.imagine(
            block.predicted["model"][t, -1, columns], pictures[t], horizon
        )
        images = np.array([pictures[t].values(), imagined.ravel(), pictures[t + horizon].values()])
        low, high = np.nanmin(images), np.nanmax(images)
        for panel, image in zip(column, images.reshape(3, *imagined.shape), strict=True):
            panel.imshow(image, "gray", vmin=low, vmax=high, extent=(0, aspect, 0, 1))
            panel.set(xticks=[], yticks=[])
        column[0].set_title(f"at {(block.start + t) * spec.period_s:.1f} s", fontsize=10)
    labels = "last seen", f"predicted, {ahead} on", f"actual, {ahead} on"
    for panel, label in zip(panels[:, 0], labels, strict=True):
        panel.set_ylabel(label)
    return figure
