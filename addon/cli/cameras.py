"""Choosing among the cameras that a model file comes with."""

from typing import Any

import bpy

from ...core.scene import Scenery
from ...core.scene.framing import shows
from ..blender.evaluated import read_shown
from ..blender.objects import reference
from ..blender.placement import camera_for, find_camera
from ..recipes.sources import photographed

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
    """A panoramic camera passes, and the tool will say why it cannot use it."""
    return camera.data.type not in ("PERSP", "ORTHO") or shows(camera_for(reference(camera)), scenery, least)
