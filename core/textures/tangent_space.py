"""MikkTSpace (Mikkelsen 2008), in which Blender, glTF and the game engines read normal maps. Green is up."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, first_equal, groups, planar, renumber, rows, sum_by
from ..hashing import mix
from ..mesh import Mesh
from ..mesh.triangulation import loop_triangles
from ..shading.expressions import ShadingPoints, interpolate_corners
from ..shading.paints import NormalMap
from ..vectors import angle, cross, dot, length, project_to_plane, scaled, unit

FLAT = 0.5, 0.5, 1.0


def tangents(mesh: Mesh, normals: Floats, uvs: Floats) -> tuple[Floats, Floats]:
    """The (corners, 3) unit directions in which U grows, and (corners,) signs that are -1 if mirrored.

    `normals` is (corners, 3), and `uvs` is (corners, 2). Triangles' tangents are averaged by angle over the
    corners that agree in position, normal, UV and sign.
    """
    points, quads = rows(mesh.positions, mesh.corner_verts), mesh.face_offsets[:-1][mesh.face_sizes == 4]
    on_map, in_space = (
        length(values[quads + 3] - values[quads + 1]) - length(values[quads + 2] - values[quads])
        for values in (uvs, points)
    )
    corners = loop_triangles(mesh, np.where(on_map == 0, in_space, on_map) < 0)  # By the shorter diagonal.
    (a, b, c), (p, q, r) = ([rows(values, column) for column in corners.T] for values in (points, uvs))
    turns = np.where(
        (q - p)[:, 0] * (r - p)[:, 1] < (q - p)[:, 1] * (r - p)[:, 0], np.float32(-1), np.float32(1)
    )
    u_directions = scaled(scaled(b - a, (r - p)[:, 1]) - scaled(c - a, (q - p)[:, 1]), turns)
    signs, parts = np.ones(len(points), np.float32), []
    signs[corners] = turns[:, None]
    for column, (here, ahead, behind) in zip(corners.T, ((a, b, c), (b, c, a), (c, a, b)), strict=True):
        direction, one, other = (
            unit(project_to_plane(vectors, rows(normals, column)))
            for vectors in (u_directions, ahead - here, behind - here)
        )
        parts.append(scaled(direction, angle(one, other)))
    keys = (np.column_stack([points, normals, uvs, signs]).astype(np.float32) + np.float32(0)).view(np.uint32)
    labels, heads = renumber(first_equal(mix(*keys.T)))
    totals = sum_by(labels.take(corners.T.ravel()), np.concatenate(parts), len(heads))
    return rows(unit(totals), labels), signs


def in_tangent_space(wanted: Floats, normal: Floats, tangent: Floats, sign: Floats) -> Floats:
    """(n, 3) the colours that give (n, 3) unit normals, in (n, 3) interpolated frames with (n,) signs.

    A shader does not normalise the frame, so this inverts it as it is.
    """
    shared, x, z = dot(normal, tangent), dot(wanted, tangent), dot(wanted, normal)
    parts = (
        x * dot(normal, normal) - z * shared,
        sign * dot(wanted, cross(normal, tangent)),
        np.maximum(z * dot(tangent, tangent) - x * shared, np.float32(0.05)),
    )
    return unit(np.stack(parts).T) / 2 + 0.5


class MappedNormals:
    """The normals that a mesh with these (corners, 3) shading normals shows under normal maps."""

    def __init__(self, mesh: Mesh, normals: Floats) -> None:
        self.mesh, self.normals = mesh, planar(normals)
        self.frames: dict[str, Floats] = {}

    def under(self, own: NormalMap | None, points: ShadingPoints) -> Floats:
        """(n, 3) of about unit length."""
        normal = interpolate_corners(self.normals, points.corners, points.weights)
        if not own or (own.uv_map is not None and own.uv_map not in self.mesh.attributes):
            return normal
        mapped = planar(np.broadcast_to(2 * points.evaluate(own.colour) - 1, normal.shape))
        strength = points.evaluate(own.strength)
        if own.uv_map is None:
            return unit(normal) + (unit(mapped) - unit(normal)) * strength
        if own.uv_map not in self.frames:
            uvs = self.mesh.attributes[own.uv_map].values
            self.frames[own.uv_map] = planar(np.column_stack(tangents(self.mesh, self.normals, uvs)))
        frame = interpolate_corners(self.frames[own.uv_map], points.corners, points.weights)
        across = scaled(cross(normal, frame[:, :3]), np.sign(frame[:, 3]))
        sideways = (scaled(frame[:, :3], mapped[:, 0]) + scaled(across, mapped[:, 1])) * strength
        return sideways + normal * (1 + (mapped[:, 2:] - 1) * strength.clip(0, 1))

    def by_slot(self, maps: Sequence[NormalMap | None], points: ShadingPoints) -> Floats:
        """(n, 3) of unit length, under one map or none for each material slot."""
        normals, slots = np.empty((3, len(points.corners)), np.float32).T, points.slots.clip(0, len(maps) - 1)
        for chosen in groups(slots):
            normals[chosen] = self.under(maps[slots[chosen[0]]], points.select(chosen))
        return unit(normals)
