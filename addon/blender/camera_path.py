"""Where a camera goes in the course of the scene's frames."""

from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.space import Camera
from .animation import is_animated
from .objects import reference
from .placement import read_camera, view_from
from .scratch_scene import scratch_scene

_MOMENTS = 12
"""How many of a moving camera's places count."""


def camera_path(obj: bpy.types.Object, origin: Floats | float = 0.0) -> list[Camera]:
    """The camera at several moments, or at one if it is still, for points that are measured from `origin`."""
    lens, scene, cameras = read_camera(obj), bpy.context.scene, []
    last = scene.frame_end if is_animated(obj) else scene.frame_start
    with scratch_scene([reference(obj)], scene.frame_start) as moments:
        for frame in np.unique(np.linspace(scene.frame_start, last, _MOMENTS).round()):
            moments.go_to(int(frame))
            placed = np.array(moments[reference(obj)].matrix_world)
            placed[:3, 3] -= origin
            cameras.append(replace(lens, view=view_from(placed)))
    return cameras
