"""A camera as two matrices and a picture size."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..vectors import cross, length, transformed, unit


@dataclass(frozen=True, eq=False)
class Camera:
    """It looks down its own -Z with +Y up, as Blender's and OpenGL's do."""

    view: Floats
    """(4, 4) world space to camera space."""
    projection: Floats
    """(4, 4) camera space to clip space, lens shift and clipping planes included."""
    width: int
    height: int

    @classmethod
    def looking_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        *,
        field_of_view: float = math.radians(40),
        width: int = 1920,
        height: int = 1080,
        near: float = 0.1,
        far: float = 1000.0,
    ) -> "Camera":
        """An upright perspective camera. The field of view is across its width."""
        origin = np.asarray(eye, float)
        back = unit(origin - np.asarray(target, float))
        right = unit(cross(np.array([0.0, 0.0, 1.0]), back)) if back[:2].any() else np.eye(3)[0]
        view = np.eye(4)
        view[:3, :3] = right, cross(back, right), back
        view[:3, 3] = -view[:3, :3] @ origin
        focal = 1 / math.tan(field_of_view / 2)
        projection = np.diag([focal, focal * width / height, (far + near) / (near - far), 0])
        projection[2, 3], projection[3, 2] = 2 * far * near / (near - far), -1
        return cls(view, projection, width, height)

    @property
    def is_orthographic(self) -> bool:
        return bool(self.projection[3, 3])

    def pixels_per_unit(self, points: Floats) -> Floats:
        """How large a world unit would look at each point, were the camera turned towards it."""
        scale = self.projection[0, 0] * self.width / 2
        if self.is_orthographic:
            return np.full(len(points), scale)
        near = self.projection[2, 3] / (self.projection[2, 2] - 1)
        return scale / np.maximum(length(transformed(points, self.view)), near)
