"""Reading what strands take from their surface: its colours, its cover, a painted length, and the camera."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats, indices, rows
from ....core.jobs import Job
from ....core.particles.emitters import Sites
from ....core.particles.substrate import Substrate
from ....core.scene import Model, Scenery
from ....core.settings.particles import StrandSystem
from ....core.shading.paints import on_scenery
from ....core.vectors import width
from ...blender import scratch
from ...blender.animation import definition, dependencies
from ...blender.camera_path import camera_path
from ...blender.land import masks_of, plain_look
from ...blender.material_bake import paints_job
from ...blender.material_read import material_inputs, material_signature, paint_layers, uncovered
from ...blender.mesh_read import read_geometry, read_materials, read_triangles
from ...blender.objects import reference
from ...blender.painted import painted, values_at_corners
from ...blender.placement import find_camera, read_camera
from ...blender.scratch_scene import scratch_scene
from .read_scene import SURFACES, emitter_of

_TEXELS_ACROSS = 400


def camera_of(settings: StrandSystem) -> Any:
    """The one that the strands depend on, if any."""
    return find_camera(settings.camera) if settings.is_grass and settings.near_camera else None


def _materials(surface: Any) -> list[Any]:
    return [slot.material and uncovered(slot.material) for slot in surface.material_slots] or [None]


def substrate_sources(settings: StrandSystem) -> list[Any]:
    camera = camera_of(settings)
    materials = material_inputs(_materials(emitter_of(settings))) if settings.match_surface else []
    return [*materials, *(dependencies([camera]) if camera else ())]


def substrate_signature(settings: StrandSystem) -> object:
    surface: Any = emitter_of(settings)
    camera, scene = camera_of(settings), bpy.context.scene
    found: list[object] = [painted(surface, settings.length_group)]
    if surface.type == "MESH" and not surface.data.is_editmode:
        found.append(settings.is_grass and masks_of(surface.data))
        if settings.match_surface:
            land = plain_look(surface.data, materials := _materials(surface))
            found += [land or paint_layers(surface.data, materials)]
            found += [read_materials(surface.data), *map(material_signature, material_inputs(materials))]
    if camera:
        found += [definition(camera), read_camera(camera).projection, scene.frame_start, scene.frame_end]
    return found


def read_substrate(settings: StrandSystem, frame: int, limit: float) -> Job[Substrate]:
    surface, camera = emitter_of(settings), camera_of(settings)
    if surface.type not in SURFACES:
        return Substrate()
    materials, group, colours, baking = _materials(surface), settings.length_group, None, None
    with (
        scratch_scene([settings.source], frame) as scene,
        scratch.mesh_from(evaluated := scene[settings.source], scene.depsgraph) as data,
    ):
        masks, lengths = masks_of(data) if settings.is_grass else {}, None
        if group or settings.match_surface:
            mesh, corners = read_geometry(data), read_triangles(data)
            lengths = values_at_corners(data, mesh, group, corners, "Length Group") if group else None
        if settings.match_surface and (land := plain_look(data, materials)):
            colours = _from_vertices(land[0][:, :3], mesh.corner_verts.take(corners))
        elif settings.match_surface:
            layers = paint_layers(data, materials) | {"material_index": read_materials(data)}
            model = Model(mesh.with_attributes(layers), corners, np.array(evaluated.matrix_world)[None])
            model = replace(model, names=[reference(surface)], materials=indices(len(materials)))
            detail = _TEXELS_ACROSS / (max(evaluated.dimensions) or width(mesh.positions) or 1)
            baking = paints_job([model], materials, detail, limit, ["colour", "emission"])
    cameras = camera_path(camera) if camera else []
    if baking:
        (model,), paints = yield from baking
        scenery = Scenery([replace(model, matrices=np.eye(4)[None])], limit)  # A mirror would turn corners.
        values = [paint.appearance for paint in paints]

        def colours(sites: Sites) -> Floats:
            return on_scenery(scenery, values, sites.triangles[:, 0], sites.weights[:, 0])

    return Substrate(lengths, colours, masks, cameras)


def _from_vertices(colours: Floats, triangles: Any) -> Callable[[Sites], Floats]:
    return lambda sites: sites.blend(lambda chosen, corner: rows(colours, triangles[:, corner].take(chosen)))
