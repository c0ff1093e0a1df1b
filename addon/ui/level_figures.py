"""What the panel says of each level of detail: its triangles, its error, and from how far that cannot be seen."""

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.mesh.simplification.strays import visible_error
from ...core.vectors import transformed
from ..blender.mesh_read import read_geometry
from ..blender.objects import triangle_count
from ..blender.placement import find_camera
from ..recipes.lods import chain_of
from ..recipes.storage import peek

_USUAL_LENS = 50 / 36
"""The focal length over the sensor's width."""
_errors: dict[Any, float] = {}


@dataclass(frozen=True)
class LevelFigures:
    obj: bpy.types.Object
    triangles: int
    error: float
    distance: float
    """From which the error is under a pixel, through the scene's camera or else a 50 mm lens."""


def figures_of(obj: bpy.types.Object) -> list[LevelFigures]:
    """Of every level of the object's chain. Errors are measured once for each build."""
    finest, *levels = chain_of(obj)
    render, lens = bpy.context.scene.render, getattr(find_camera(""), "data", None)
    zoom = lens.lens / lens.sensor_width if lens and lens.type == "PERSP" else _USUAL_LENS
    pixels = zoom * max(render.resolution_x, render.resolution_y)
    keys = [(_state(finest), _state(level)) for level in levels]
    known = {
        key: _errors[key] if key in _errors else _error(finest, level)
        for key, level in zip(keys, levels, strict=True)
    }
    _errors.clear()
    _errors.update(known)
    return [
        LevelFigures(level, triangle_count(level.data), error, error * pixels)
        for level, error in zip([finest, *levels], [0.0, *map(known.__getitem__, keys)], strict=True)
    ]


def _state(obj: Any) -> tuple[Any, ...]:
    return (
        obj.session_uid,
        peek(obj.data, "stamp"),
        len(obj.data.loops),
        *(round(s, 4) for s in obj.matrix_world.to_scale()),
    )


def _error(finest: Any, level: Any) -> float:
    meshes, scale = (
        (read_geometry(obj.data) for obj in (finest, level)),
        np.diag([*finest.matrix_world.to_scale(), 1]),
    )
    try:
        return visible_error(
            *(replace(mesh, positions=transformed(mesh.positions, scale)) for mesh in meshes)
        )
    except InputError:  # One has no area.
        return 0.0
