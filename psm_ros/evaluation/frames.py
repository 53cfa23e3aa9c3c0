"""The report's pictures of a camera: what is tracked, and predicted beside actual frames."""

import numpy as np
from matplotlib.figure import Figure

from psm_ros.evaluation.runs import Block
from psm_ros.models.cameras.encoder.step import Encoder
from psm_ros.models.cameras.pictures import imagine, marked
from psm_ros.models.model import Model

SHOWN_FRAMES = 5


def plot_frames(model: Model, topic: str, block: Block, rows: slice) -> Figure | None:
    """A column for each moment at which the view changes most, in each part of `rows`."""
    spec = model.require_spec()
    camera = model.cameras[topic]
    columns = spec.cameras[topic]
    pictures = block.pictures[topic]
    later = pictures[model.horizon :]
    origins = [t for t in range(1, len(block.actual))[rows] if pictures[t] and later[t]]
    if not origins:
        return None
    actual, predicted = block.actual[..., columns], block.predicted["model"][..., columns]
    latest = block.latest("model")[:, columns]
    change = np.nan_to_num(np.square(actual[:, -1] - np.roll(actual[:, 0], 1, 0)).sum(1))
    parts = np.array_split(origins, min(SHOWN_FRAMES, len(origins)))
    figure = Figure(figsize=(12, 0.5 + 6.9 / max(camera.aspect[0], 1)), layout="constrained")
    panels = figure.subplots(3, SHOWN_FRAMES)
    for panel in panels[:, len(parts) :].flat:
        panel.set_axis_off()
    for column, part in zip(panels.T, parts, strict=False):
        t = part[change[part].argmax()]
        last = pictures[t]
        is_seen = not np.isnan(actual[t - 1, 0]).any()
        imagined = imagine(camera, last, latest[t], predicted[t, -1], model.horizon)
        grey = np.array([last.values(), imagined.ravel(), later[t].values()])
        images = list(grey.reshape(3, *last.shape))
        if isinstance(camera, Encoder):
            images[0] = marked(camera, last, is_seen, np.vstack([latest[t], predicted[t]]))
        limits = {"vmin": np.nanmin(grey), "vmax": np.nanmax(grey)}
        for panel, image in zip(column, images, strict=True):
            panel.imshow(image, "gray", extent=(0, camera.aspect[0], 0, 1), **limits)
            panel.set(xticks=[], yticks=[])
        column[0].set_title(f"at {(block.start + t) * spec.period_s:.1f} s", fontsize=10)
    ahead = f"{model.horizon * spec.period_s:.3g} s on"
    labels = "last seen", f"predicted, {ahead}", f"actual, {ahead}"
    for panel, label in zip(panels[:, 0], labels, strict=True):
        panel.set_ylabel(label)
    return figure
