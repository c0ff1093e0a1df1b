"""The clipping of the 3D viewports."""

from typing import Any

import bpy
import numpy as np

_REACH = 10
"""How many times its own size the eye can back away from an object."""
_DEPTH_RANGE = 1e5
"""The far distance over the near one, beyond which surfaces flicker. It is Blender's default ratio."""


def see_all_of(obj: Any) -> None:
    """Widen the clipping of every workspace's viewports, where it would cut the object off."""
    spaces: list[Any] = [
        space for screen in bpy.data.screens for area in screen.areas for space in area.spaces
    ]
    vertices = obj.data.vertices  # The object's bounds are stale after a write, and a few of these will do.
    picks = np.linspace(0, len(vertices) - 1, min(len(vertices), 16), dtype=int).tolist()
    points = np.array([vertices[pick].co for pick in picks] or [(0, 0, 0)])
    distance = _REACH * float(np.abs(np.ptp(points, axis=0) * obj.scale).max())
    for space in spaces:
        if space.type == "VIEW_3D" and space.clip_end < distance:
            space.clip_start, space.clip_end = max(space.clip_start, distance / _DEPTH_RANGE), distance
