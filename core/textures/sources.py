"""What a detailed surface shows at the points that texels have found on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, rows
from ..jobs import Job
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import shading_normals
from ..scene import Scenery
from ..shading import Paint
from ..shading.expressions import Value, is_constant
from ..shading.paints import points_by_material
from ..vectors import dot, scaled, unit
from .clearance import SeamClearance
from .matching import Matches
from .tangent_space import MappedNormals
from .texels import Texels

_FILTER_REACH = 1.5
"""How far a mipmap reads from a point, in widths of the area that it is asked for."""


def read_sources_job(
    texels: Texels,
    own_normals: Floats,
    matches: Matches,
    detail: Scenery,
    paints: Sequence[Paint],
    channels: Sequence[tuple[Sequence[Value], Floats]] = (),
) -> Job[Floats]:
    """(texels, 3) the detail's unit normals under its normal maps, in the scene's space.

    Each of the `channels` has a value for each paint, and a (texels, d) array that is filled with those.
    `own_normals` is (3 * triangles, 3), on the texels' scenery. Textures are filtered to a texel's size,
    but not across their seams.
    """
    normals, done = np.empty((3, len(texels)), np.float32).T, 0
    shading: dict[Mesh, MappedNormals] = {}
    turns = np.concatenate([np.linalg.pinv(model.matrices[:, :3, :3]) for model in detail.models]).astype(
        np.float32
    )
    has_uvs = any(each.kind == "FLOAT2" for model in detail.models for each in model.mesh.attributes.values())
    is_textured = channels or any(paint.normal_map for paint in paints)
    clearance = SeamClearance(detail) if has_uvs and is_textured else None
    for chosen, number, points in points_by_material(detail, len(paints), matches.triangles, matches.weights):
        triangles, paint, mesh = matches.triangles.take(chosen), paints[number], points.mesh
        areas = texels.footprints.take(texels.triangles.take(chosen)) ** 2
        if clearance:
            areas = np.minimum(areas, (clearance.at(triangles, points.weights) / _FILTER_REACH) ** 2)
        points = replace(
            points, shares=areas / np.maximum(detail.areas.take(triangles), 1e-12 * areas + 1e-30)
        )
        for values, found in channels:
            found.T[:, chosen] = points.evaluate(values[number]).T
        if mesh not in shading:
            shading[mesh] = MappedNormals(mesh, shading_normals(MeshGeometry(mesh, mesh.positions)))
        local, owners = shading[mesh].under(paint.normal_map, points), detail.owners.take(triangles)
        if (owners == owners[0]).all():
            wanted = unit((turns[owners[0]].T @ local.T).T)
        else:
            wanted = unit(np.einsum("ni,nij->nj", local, turns.take(owners, axis=0)))
        if not is_constant(paint.tilt, 0.5):
            wanted = unit(wanted + 4 * points.evaluate(paint.tilt) - 2)
        normals.T[:, chosen] = wanted.T
        yield (done := done + len(chosen)) / len(texels)

    # A face that was wound the other way is seen from behind, and nothing is known of one that is far off.
    missed = np.flatnonzero(~matches.is_hit)
    own, theirs = unit(texels.at(own_normals, missed)), rows(normals, missed)
    is_trusted = matches.is_near.take(missed)
    theirs = scaled(theirs, np.where(dot(own, theirs) < -0.5, np.float32(-1), np.float32(1)))
    normals[missed] = np.where(is_trusted[:, None], theirs, own)
    return normals
