"""Reading the surface of a scatter, the camera that it is for, and the scatters that came before it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.scatter import Surface
from ....core.settings.scatter import ScatterSystem
from ....core.space import Camera
from ....core.space.viewpoint import Viewpoint
from ....core.vectors import transformed
from ...blender import scratch
from ...blender.animation import is_animated
from ...blender.attributes import read_attribute, read_positions
from ...blender.land import masks_of
from ...blender.mesh_read import read_geometry, read_triangles
from ...blender.objects import find_object, reference
from ...blender.painted import values_at_corners
from ...blender.placement import camera_for, find_camera, view_from
from ...blender.scratch_scene import scratch_scene
from ...recipes.environment import environment_of
from ...recipes.storage import source_of

ORDER = "facetry_scatter_order"
"""On a scatter. It keeps clear of those on its surface that have a lower one."""
_MOMENTS = 12
"""How many of a moving camera's places count."""


def surface_of(settings: ScatterSystem) -> Any:
    """Deleting an object only takes it out of the scene, since the recipe still holds it."""
    if not (settings.source and find_object(settings.source).users_scene):
        raise InputError("Its surface is gone: choose another in the recipe, or Apply it to keep the result")
    return find_object(settings.source)


def read_surface(settings: ScatterSystem) -> tuple[Surface, Floats]:
    """The surface at the first frame, with the scene's axes and its own origin, and its (4, 4) matrix."""
    obj = surface_of(settings)
    with scratch_scene([settings.source], bpy.context.scene.frame_start) as scene:
        evaluated = scene[settings.source]
        matrix = np.array(evaluated.matrix_world)
        if abs(np.linalg.det(matrix)) < 1e-30:
            raise InputError(f"'{obj.name}' is scaled to nothing along an axis: apply or reset its scale")
        if obj.type == "MESH" and settings.mask not in obj.vertex_groups:
            return _surface(obj, evaluated.data, matrix, settings.mask), matrix
        if obj.type not in ("MESH", "CURVE", "SURFACE", "FONT"):
            raise InputError(f"'{obj.name}' has no faces: choose another Surface")
        with scratch.mesh_from(evaluated, scene.depsgraph) as data:
            return _surface(obj, data, matrix, settings.mask), matrix


def _surface(obj: Any, data: Any, matrix: Floats, mask: str) -> Surface:
    mesh, corners = read_geometry(data), read_triangles(data)
    mesh.check_finite()
    corners = corners[:, ::-1] if np.linalg.det(matrix) < 0 else corners
    masks = masks_of(data)
    if "metre" in masks:
        masks["metre"] = masks["metre"][:1] * np.cbrt(abs(np.linalg.det(matrix)))
    is_land = "height" in masks and "slope" in masks
    climate = environment_of(obj).climate.on_slopes_of(90 * masks["slope"].mean()) if is_land else None
    return Surface(
        mesh.positions @ matrix[:3, :3].T.astype(np.float32),
        mesh.corner_verts.take(corners),
        masks,
        values_at_corners(data, mesh, mask, corners, "Mask") if mask else None,
        climate.tree_line if climate else np.inf,
    )


def camera_of(settings: ScatterSystem) -> Any:
    """The one that it depends on, if any."""
    return find_camera(settings.camera) if settings.only_in_view or settings.thin_beyond else None


def read_viewpoint(settings: ScatterSystem, origin: Floats) -> Viewpoint | None:
    """For points that are measured from `origin`. A moving camera counts all along its path."""
    if not (settings.only_in_view or settings.thin_beyond):
        return None
    lens, obj, scene = camera_for(settings.camera), camera_of(settings), bpy.context.scene
    last = scene.frame_end if is_animated(obj) else scene.frame_start
    cameras = list[Camera]()
    with scratch_scene([reference(obj)], scene.frame_start) as moments:
        for frame in np.unique(np.linspace(scene.frame_start, last, _MOMENTS).round()):
            moments.go_to(int(frame))
            placed = np.array(moments[reference(obj)].matrix_world)
            placed[:3, 3] -= origin
            cameras.append(replace(lens, view=view_from(placed)))
    return Viewpoint(cameras, settings.only_in_view, settings.thin_beyond)


def scatters_on(surface: bpy.types.Object) -> list[Any]:
    """From the earliest."""
    found = [
        obj
        for obj in bpy.data.objects
        if obj.get(ORDER) is not None and source_of(obj, ["INSTANCES"]) == surface
    ]
    return sorted((obj for obj in found if obj.users_scene), key=lambda obj: obj[ORDER])


def earlier_than(obj: Any, settings: ScatterSystem) -> list[Any]:
    own = obj.get(ORDER, np.inf) if obj else np.inf
    return [
        other for other in scatters_on(surface_of(settings)) if settings.avoid_earlier and other[ORDER] < own
    ]


def read_footprints(scatters: Sequence[Any]) -> list[tuple[Floats, Floats]]:
    """The (n, 3) positions and (n,) radii of each, measured as `read_surface` measures."""
    return [
        (
            transformed(read_positions(obj.data), np.array(obj.matrix_basis, np.float32)),
            read_attribute(obj.data, "footprint").values,
        )
        for obj in scatters
        if "footprint" in obj.data.attributes
    ]
