"""Whether a camera is aimed well enough to make a picture of a scene."""

import numpy as np

from ..arrays import Floats, Ints, flags
from ..space import Camera
from .raster import rasterise
from .scenery import Scenery
from .view import View

_PIXELS = 64


def shows(camera: Camera, scenery: Scenery, least: float) -> bool:
    """Whether the box round what it sees is at least this share of its frame's side, and is no bare floor."""

    def is_enough(pixels: Floats) -> bool:
        return bool(len(pixels) and np.ptp(pixels, axis=0).prod() >= (least * _PIXELS) ** 2)

    view = View(scenery, camera, (_PIXELS, _PIXELS))
    clip, planes = view.to_clip(scenery.points), view.frustum_planes
    inside = clip[(planes[:, :4] @ clip.T >= -planes[:, 4:]).all(axis=0)]
    shown = rasterise(view).triangles
    if _is_bare_floor(scenery, shown[shown >= 0]):
        return False
    # From inside a room, the walls can fill the frame with none of their corners in it.
    return is_enough(view.to_screen(inside)[:, :2]) or is_enough(np.argwhere(shown >= 0))


def _is_bare_floor(scenery: Scenery, triangles: Ints) -> bool:
    """Whether these are all of flat objects, while something else is not."""
    has_area = scenery.areas > 0
    is_shown = flags(scenery.owners.take(triangles), len(scenery.names)).take(scenery.owners)
    return _is_flat(scenery.planes[is_shown & has_area, :3]) and not _is_flat(scenery.planes[has_area, :3])


def _is_flat(normals: Floats) -> bool:
    return bool((np.abs(normals @ normals[:1].T) > 0.999).all())
