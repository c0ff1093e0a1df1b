"""Billboards: where a card must stand to take the place of some points, and readying its picture."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..mesh import Attribute, Mesh
from ..space import Camera
from ..vectors import transformed
from .baking import dilate

_WIDEST = 2.0
"""In half frames from the middle: a card covers no more than this."""
_MARGIN = 2
_BLEED = 16


@dataclass(frozen=True, eq=False)
class Card:
    """A rectangle that faces a camera. Lengths are in scene units, and `width` and `height` in pixels."""

    eye: Floats
    """(4, 4) the camera that photographs it, to which it is square."""
    is_orthographic: bool
    depth: float
    farthest: float
    middle: Floats
    """(2,) off the camera's axis."""
    size: Floats
    """(2,) across and up."""
    width: int
    height: int

    @property
    def matrix(self) -> Floats:
        """(4, 4) from the card's own space to the scene's."""
        placed = np.eye(4)
        placed[:3, 3] = *self.middle, -self.depth
        return self.eye @ placed

    @property
    def pixel_aspect(self) -> float:
        """The width of one of its pixels over the height."""
        return float(self.size[0] / self.width * self.height / self.size[1])

    def mesh(self) -> Mesh:
        """One quad with UVs, in the card's own space."""
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
        quad = Mesh.from_faces(np.pad((square - 0.5) * self.size, ((0, 0), (0, 1))), [range(4)])
        return quad.with_attributes({"UVMap": Attribute("CORNER", "FLOAT2", square)})


def card_for(points: Floats, camera: Camera, sharpness: float) -> Card:
    """A card that covers (n, 3) points, at the depth of the nearest.

    It has `sharpness` pixels across each of the camera's, in line with them. If the points are out of frame,
    it turns to face them.
    """
    if not len(points):
        raise InputError("There are no faces to photograph")
    near, pixels = camera.depth_range[0], np.array([camera.width, camera.height]) * sharpness / 2
    for view in camera.view, Camera.looking_at(np.linalg.inv(camera.view)[:3, 3], points.mean(axis=0)).view:
        in_view = transformed(points, view)
        clip = np.column_stack([in_view, np.ones(len(in_view))]) @ camera.projection.T
        places = clip[:, :2] / np.maximum(clip[:, 3:], 1e-9)
        if ((places.min(axis=0) < 1) & (places.max(axis=0) > -1)).all() and -in_view[:, 2].min() > near:
            break
    depth = float(-in_view[:, 2].max())
    if depth <= near:
        raise InputError(
            "They reach behind the camera, so no card can stand for them: choose more distant objects"
        )
    low = (np.floor((places.min(axis=0).clip(-_WIDEST) + 1) * pixels) - _MARGIN) / pixels - 1
    counts = np.maximum(
        np.ceil((places.max(axis=0).clip(max=_WIDEST) - low) * pixels).astype(int) + _MARGIN, 4
    )
    *shift, _, w = camera.projection @ [0, 0, -depth, 1]
    scale = np.diag(camera.projection)[:2]
    size = counts / pixels * w / scale
    return Card(
        np.linalg.inv(view),
        camera.is_orthographic,
        depth,
        float(-in_view[:, 2].min()),
        (low * w - shift) / scale + size / 2,
        size,
        *counts.tolist(),
    )


def unpremultiply(pixels: Floats) -> Floats:
    """(rows, columns, 4) pixels, from premultiplied alpha to straight.

    Colours are dilated under the clear part, so that no fringe shows.
    """
    alpha = pixels[..., 3].ravel()
    colours = np.ascontiguousarray(pixels.reshape(-1, 4)[:, :3].T) / np.maximum(alpha, 1e-3)
    dilate(colours, alpha > 0.01, pixels.shape[1], _BLEED)
    return np.column_stack([colours.T, alpha]).reshape(pixels.shape)


def within_white(pixels: Floats) -> tuple[Floats, float]:
    """(rows, columns, 4) pixels dimmed to fit 8 bits, and the strength that brings their light back."""
    strength = max(float(np.quantile(pixels[::3, ::3, :3], 0.9999)), 1.0)
    return pixels / np.array([strength] * 3 + [1], np.float32), strength
