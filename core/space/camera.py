"""A camera as two matrices and a picture size."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..vectors import cross, length, transformed, unit


@dataclass(frozen=True, eq=False)
class Camera:
    """A view and a projection. It looks down its own -Z with +Y up, as Blender's and OpenGL's do."""

    view: Floats
    """(4, 4) world space to camera space."""
    projection: Floats
    """(4, 4) camera space to clip space, lens shift and clipping planes included."""
    width: int
    """In pixels, as is the height."""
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
        """An upright perspective camera, from a (3,) eye towards a (3,) target.

        The field of view is across its width, in radians. `near` and `far` are depths in world units.
        """
        focal = 1 / math.tan(field_of_view / 2)
        projection = np.diag([focal, focal * width / height, 0, 0])
        projection[3, 2] = -1
        return cls(_view(eye, target), projection, width, height).clipped(near, far)

    @classmethod
    def orthographic(
        cls, points: Floats, back: ArrayLike, margin: float = 0.0, width: int = 1920, height: int = 1080
    ) -> "Camera":
        """An upright orthographic camera that frames (n, 3) points, seen from the (3,) direction `back`.

        `margin` is the fraction by which the frame is wider than they need.
        """
        view = _view(back, (0, 0, 0))
        in_view = transformed(points, view)
        low, high = in_view.min(axis=0), in_view.max(axis=0)
        diagonal = float(length(high - low)) or 1.0
        view[:3, 3] -= *(low + high)[:2] / 2, high[2] + diagonal
        frame_width = (max((high - low)[0], (high - low)[1] * width / height) or diagonal) * (1 + margin)
        projection = np.diag([2 / frame_width, 2 / frame_width * width / height, 0, 1])
        return cls(view, projection, width, height).clipped(diagonal / 2, 3 * diagonal)

    def clipped(self, near: float, far: float) -> "Camera":
        """The same camera with its clipping planes at these depths, in world units."""
        projection = self.projection.astype(float)
        depths = (2, far + near) if self.is_orthographic else (far + near, 2 * far * near)
        projection[2, 2:] = np.array(depths) / (near - far)
        return replace(self, projection=projection)

    @property
    def depth_range(self) -> tuple[float, float]:
        """The depths of the near and far clipping planes, in world units. The far one can be infinite."""
        a, b = self.projection[2, 2:]
        return (
            ((b + 1) / a, (b - 1) / a)
            if self.is_orthographic
            else (b / (a - 1), b / (a + 1) if a < -1 else math.inf)
        )

    @property
    def aspect(self) -> float:
        """The frame's width over its height, whatever the shape of its pixels."""
        return float(self.projection[1, 1] / self.projection[0, 0])

    @property
    def is_orthographic(self) -> bool:
        """Whether it projects in parallel, with no perspective."""
        return bool(self.projection[3, 3])

    def pixels_per_unit(self, points: Floats) -> Floats:
        """(n,) how many pixels a world unit would cover at (n, 3) points, were the camera turned to each."""
        scale = self.projection[0, 0] * self.width / 2
        if self.is_orthographic:
            return np.full(len(points), scale)
        return scale / np.maximum(length(transformed(points, self.view)), self.depth_range[0])


def _view(eye: ArrayLike, target: ArrayLike) -> Floats:
    origin = np.asarray(eye, float)
    back = unit(origin - np.asarray(target, float))
    right = unit(cross(np.array([0.0, 0.0, 1.0]), back)) if back[:2].any() else np.eye(3)[0]
    view = np.eye(4)
    view[:3, :3] = right, cross(back, right), back
    view[:3, 3] = -view[:3, :3] @ origin
    return view
