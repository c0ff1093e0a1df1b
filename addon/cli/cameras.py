"""Choosing among the cameras that a model file comes with."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, Ints, flags
from ...core.scene import Scenery, View
from ...core.scene.raster import rasterise
from ..blender.evaluated import read_shown
from ..blender.objects import reference
from ..blender.placement import camera_for, find_camera
from ..recipes.sources import photographed

_PIXELS = 64
_LEAST_SHARE, _LEAST_COMPOSED_SHARE = 0.25, 0.04
"""Of the frame's side. A .blend's own camera was aimed by someone, and a model file's is often left over."""


def choose_camera(name: str, must_show: bool, limit: float) -> list[str]:
    """Make the scene's camera the first that shows the model, or none. Returns any warnings.

    With a camera that is named, or one that need not show it, any will do.
    """
    scene, own = bpy.context.scene, find_camera("")
    others = (obj for obj in scene.objects if obj.type == "CAMERA" and obj != own)
    cameras = [own, *others] if own else list(others)
    scene.camera = own or find_camera(name) or next(iter(cameras), None)
    if name or not (cameras and must_show):
        return []
    scenery = read_shown(photographed()).scenery(limit)
    if not len(scenery.points):
        return []
    least = _LEAST_COMPOSED_SHARE if own and bpy.data.filepath else _LEAST_SHARE
    scene.camera = next((camera for camera in cameras if _shows(camera, scenery, least)), None)
    if scene.camera == cameras[0]:
        return []
    instead = f"'{scene.camera.name}' was used" if scene.camera else "the model was framed anew"
    return [f"'{cameras[0].name}' shows too little, so {instead}: name it with --camera to use it"]


def _shows(camera: Any, scenery: Scenery, least: float) -> bool:
    """Whether the box round what it sees is at least this share of its frame's side, and is no bare floor."""

    def is_enough(pixels: Floats) -> bool:
        return bool(len(pixels) and np.ptp(pixels, axis=0).prod() >= (least * _PIXELS) ** 2)

    if camera.data.type not in ("PERSP", "ORTHO"):  # The tool will say why it cannot use this.
        return True
    view = View(scenery, camera_for(reference(camera)), (_PIXELS, _PIXELS))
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
