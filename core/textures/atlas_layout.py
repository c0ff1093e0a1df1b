"""Laying out the targets of a bake in one atlas, with the normals that suit its seams."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, concatenate_columns, flags, offsets, rows
from ..errors import InputError
from ..jobs import Job
from ..mesh import Attribute, Mesh
from ..mesh.layers import SHARP_EDGE
from ..mesh.normals import MeshGeometry
from ..mesh.seams import find_seams
from ..mesh.smoothing import average_normals
from ..scene import Model, Scenery
from ..settings.mesh import NormalSettings
from ..settings.textures import MapSettings
from ..vectors import dot, length
from .baking import can_hold_a_bake
from .targets import Target
from .unwrapping import unwrap_tightly_job

_STEADY = NormalSettings(weighting="AREA", crease_angle=math.radians(100), keep_sharp=True)
_HARD_AT_SEAMS = math.radians(60)


def lay_out_job(targets: Sequence[Target], settings: MapSettings) -> Job[list[Mesh]]:
    """Their meshes as they are to be baked: in one material slot, and with UVs that share one square."""
    meshes = yield from _unwrapped(targets, settings)
    return [
        _steadied(mesh, target.uv_map) if target.renews_normals else mesh
        for target, mesh in zip(targets, meshes, strict=True)
    ]


def _unwrapped(targets: Sequence[Target], settings: MapSettings) -> Job[list[Mesh]]:
    """They keep their own UVs if those will do."""
    meshes = [target.mesh.with_attributes({"material_index": None}) for target in targets]
    own = [target.mesh.attributes.get(target.uv_map) for target in targets]
    placed = _joined(targets)
    if not Scenery([Model.of(placed)]).areas.any():
        raise InputError("Its faces have no area to bake")
    if settings.uvs != "FRESH" and all(layer and layer.kind == "FLOAT2" for layer in own):
        uvs = np.concatenate([layer.values for layer in own if layer])
        may_mirror = all(target.may_mirror for target in targets)
        if settings.uvs == "OWN" or (np.isfinite(uvs).all() and can_hold_a_bake(placed, uvs, may_mirror)):
            return meshes
    uvs = yield from unwrap_tightly_job(placed, min(max(4 / settings.size, 1 / 400), 0.03))
    shares = np.split(uvs, offsets(np.array([mesh.count("CORNER") for mesh in meshes]))[1:-1])
    return [
        mesh.with_attributes({target.uv_map: Attribute("CORNER", "FLOAT2", share)})
        for target, mesh, share in zip(targets, meshes, shares, strict=True)
    ]


def _steadied(mesh: Mesh, uv_map: str) -> Mesh:
    """With new normals. A hard edge within a chart shows as a dotted line, as its texels serve both sides."""
    uvs, opposite = mesh.attributes[uv_map].values, find_seams(mesh).opposite_corners(mesh)
    normals = MeshGeometry(mesh, mesh.positions).flat_normals
    is_seam = (uvs != rows(uvs, mesh.next_corners.take(opposite))).any(axis=1)
    is_bent = dot(normals, rows(normals, opposite)) < np.cos(_HARD_AT_SEAMS)
    marks = flags(mesh.corner_edges[(opposite >= 0) & is_seam & is_bent], len(mesh.edges))
    return average_normals(mesh.with_attributes({SHARP_EDGE: Attribute("EDGE", "BOOLEAN", marks)}), _STEADY)


def _joined(targets: Sequence[Target]) -> Mesh:
    """The targets' shapes as one mesh, at their scales. Where they stand makes no difference."""
    meshes = [target.mesh for target in targets]
    scales = ([float(f"{size:.4g}") for size in length(target.matrix[:3, :3].T)] for target in targets)
    shapes = [
        mesh.positions * np.array(scale, np.float32) for mesh, scale in zip(meshes, scales, strict=True)
    ]
    return side_by_side(meshes, shapes)


def side_by_side(meshes: Sequence[Mesh], shapes: Sequence[Floats]) -> Mesh:
    """One bare mesh with the corners of each in turn. `shapes` are their (vertices, 3) positions in it."""
    verts, edges, corners = (
        offsets(np.array([mesh.count(domain) for mesh in meshes])) for domain in ("POINT", "EDGE", "CORNER")
    )
    starts, corner_verts, ends, corner_edges = concatenate_columns(
        (
            mesh.face_offsets[:-1] + corners[n],
            mesh.corner_verts + verts[n],
            mesh.edges + verts[n],
            mesh.corner_edges + edges[n],
        )
        for n, mesh in enumerate(meshes)
    )
    return Mesh(np.concatenate(shapes), np.append(starts, corners[-1]), corner_verts, ends, corner_edges)
