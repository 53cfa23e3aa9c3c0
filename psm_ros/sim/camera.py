"""A MuJoCo camera that casts rays, so that it needs no display, OpenGL or GPU."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SHAPE = 72, 96, 3  # height, width and RGB
FAR_M = 100.0
SKY = (0.1, 0.12, 0.16)


def jpeg(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].ravel()


class RayCamera:
    """Shows each geom's colour, lit from the camera. It draws no textures or shadows."""

    def __init__(self, model: Any, camera: int) -> None:
        self._model = model
        self._camera = camera
        height, width, _ = SHAPE
        pitch = 2 * np.tan(np.radians(model.cam_fovy[camera]) / 2) / height
        x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, (height - 1) / 2 - np.arange(height))
        rays = np.stack([x * pitch, y * pitch, -np.ones_like(x)], 2).reshape(-1, 3)
        self._rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        colours = model.geom_rgba[:, :3].copy()
        painted = model.geom_matid >= 0
        colours[painted] = model.mat_rgba[model.geom_matid[painted], :3]
        self._colours = 255 * np.vstack([colours, SKY])  # a miss is geom -1

    def picture(self, data: Any) -> NDArray[np.uint8]:
        import mujoco

        rays = self._rays @ data.cam_xmat[self._camera].reshape(3, 3).T
        count = len(rays)
        geoms = np.empty(count, np.int32)
        distances = np.empty(count)
        normals = np.empty(3 * count)
        start = self._model, data, data.cam_xpos[self._camera], rays.ravel()
        mujoco.mj_multiRay(*start, None, True, -1, geoms, distances, normals, count, FAR_M)
        facing = np.abs(np.einsum("ij,ij->i", normals.reshape(-1, 3), rays))
        light = np.where(geoms < 0, 1, 0.3 + 0.7 * facing)
        return (self._colours[geoms] * light[:, None]).astype(np.uint8).reshape(SHAPE)
