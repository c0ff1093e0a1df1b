"""Normal maps in MikkTSpace (Mikkelsen 2008), which Blender and the game engines use. Green is up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, first_equal, groups, indices, planar, renumber, rows, run_starts, sum_by
from ..errors import InputError
from ..hashing import mix
from ..jobs import Job, finish
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import shading_normals
from ..mesh.triangulation import loop_triangles
from ..scene import Scenery
from ..settings.textures import SolidSettings
from ..shading.expressions import ShadingPoints, Value, interpolate_corners
from ..shading.rendering import corner_normals
from ..space.segments import intersect_segments
from ..vectors import angle, cross, dot, length, project_to_plane, scaled, unit, width
from .baking import Atlas, Interpolator
from .solids import Solid

FLAT = 0.5, 0.5, 1.0
_TRACED = 24
"""One texel in this many is traced. The others walk over the detail from where that landed."""
_STEPS = 20
NormalField = Callable[[Floats, Floats], Floats]
"""From (n, 3) points and their normals to the (n, 3) normals that they should seem to have."""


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


@dataclass(frozen=True, eq=False)
class NormalMap:
    """What a material's Normal Map node is given."""

    colour: Value
    uv_map: str | None
    """The attribute that gives its tangents, or None for a map in the mesh's own space."""
    strength: Value = (1.0,)


class _MappedNormals:
    """The normals that a mesh shows under one normal map, or none, for each of its material slots."""

    def __init__(self, mesh: Mesh, normals: Floats, maps: Sequence[NormalMap | None]) -> None:
        self.mesh, self.normals, self.maps = mesh, normals, maps
        self.frames = {
            name: np.column_stack(tangents(mesh, normals, mesh.attributes[name].values))
            for name in {each.uv_map for each in maps if each and each.uv_map} & mesh.attributes.keys()
        }

    def __call__(self, points: ShadingPoints) -> Floats:
        """(n, 3) of unit length."""
        normals, slots = interpolate_corners(self.normals, points.corners, points.weights), points.slots
        for chosen in groups(slots.clip(0, len(self.maps) - 1)):
            own = self.maps[min(slots[chosen[0]], len(self.maps) - 1)]
            if not own or (own.uv_map is not None and own.uv_map not in self.frames):
                continue
            here, normal = points.select(chosen), rows(normals, chosen)
            mapped = np.broadcast_to(2 * here.evaluate(own.colour) - 1, normal.shape)
            strength = here.evaluate(own.strength)
            if own.uv_map is None:
                normals[chosen] = unit(normal) + (unit(mapped) - unit(normal)) * strength
                continue
            frame = interpolate_corners(self.frames[own.uv_map], here.corners, here.weights)
            across = scaled(cross(normal, frame[:, :3]), np.sign(frame[:, 3]))
            sideways = (scaled(frame[:, :3], mapped[:, 0]) + scaled(across, mapped[:, 1])) * strength
            normals[chosen] = sideways + normal * (1 + (mapped[:, 2:] - 1) * strength.clip(0, 1))
        return unit(normals)


def _reoriented(detail: Floats, old: Floats, new: Floats) -> Floats:
    """(n, 3) unit normals, turned along the shortest arc that takes the old base normals to the new."""
    between = old + new
    return (
        detail
        - scaled(between, dot(between, detail) / np.maximum(1 + dot(old, new), 1e-6))
        + scaled(new, 2 * dot(old, detail))
    )


def normal_map_job(
    mesh: Mesh,
    atlas: Atlas,
    uvs: Floats,
    target_normals: NormalField,
    shading_angle: float | None = None,
    layers: Sequence[Sequence[NormalMap | None]] = (),
) -> Job[Floats]:
    """(size, size, 3) the normal map that gives a mesh with (corners, 2) UVs these target normals.

    Each of the `layers` has a normal map for each material slot, whose relief is laid over them.
    A shader does not normalise the interpolated tangent frame, so this inverts the frame as it is.
    """
    shape = MeshGeometry(mesh, mesh.positions)
    normals = shading_normals(shape, shading_angle)
    corner_tangents, signs = tangents(mesh, normals, uvs)
    reliefs = [_MappedNormals(mesh, normals, maps) for maps in layers]

    def shade(interpolate: Interpolator) -> Floats:
        normal, tangent, sign = (
            interpolate(normals),
            interpolate(corner_tangents),
            np.sign(interpolate(signs[:, None])[:, 0]),
        )
        wanted, across = (
            target_normals(interpolate(shape.corner_points), unit(normal)),
            cross(normal, tangent),
        )
        for relief in reliefs:
            wanted = _reoriented(relief(interpolate.points_on(mesh)), unit(normal), unit(wanted))
        shared, x, z = dot(normal, tangent), dot(wanted, tangent), dot(wanted, normal)
        parts = (
            x * dot(normal, normal) - z * shared,
            sign * dot(wanted, across),
            np.maximum(z * dot(tangent, tangent) - x * shared, np.float32(0.05)),
        )
        return unit(np.stack(parts).T) / 2 + 0.5

    return atlas.paint(shade, FLAT)


def normals_from_solid(
    mesh: Mesh, uvs: Floats, settings: SolidSettings, height: float, size: int = 1024
) -> Floats:
    """(size, size, 3) as if the mesh were displaced by `height` from the texture's 0 to its 1."""
    atlas = Atlas(mesh, uvs, size)
    return finish(
        normal_map_job(
            mesh, atlas, uvs, bumps(Solid(settings, width(mesh.positions), atlas.footprint), height)
        )
    )


def bumps(solid: Solid, height: float) -> NormalField:
    """Bump mapping (Blinn 1978): the normals of a surface displaced by `height` times a solid texture."""
    return lambda points, normals: (
        normals - np.float32(height) * project_to_plane(solid.gradients(points), normals)
    )


def normals_from_heights(heights: Floats, relief: float, tiles: bool = True) -> Floats:
    """(rows, columns, 3) the normal map of (rows, columns) heights, by central differences.

    `relief` is how high a value of 1 stands, in widths of the UV square.
    """
    padded = np.pad(heights, 1, "wrap") if tiles else np.pad(heights, 1, "reflect", reflect_type="odd")
    rises = (
        (padded[1:-1, :-2] - padded[1:-1, 2:]) * heights.shape[1],
        (padded[:-2, 1:-1] - padded[2:, 1:-1]) * heights.shape[0],
    )
    return (
        unit(np.stack([*(rise * (relief / 2) for rise in rises), np.ones_like(heights)]).transpose(1, 2, 0))
        / 2
        + 0.5
    )


def normals_from_detail(mesh: Mesh, uvs: Floats, detail: Scenery, reach: float, size: int = 1024) -> Floats:
    """(size, size, 3) a normal map of the detailed scenery, through the mesh's (corners, 2) UVs.

    Each texel looks along its own normal in both directions, as far as the distance `reach`.
    """
    return finish(normal_map_job(mesh, Atlas(mesh, uvs, size), uvs, Detail(detail, reach)))


class Detail:
    """A `NormalField` that takes its normals from detailed scenery. `found` counts the texels that hit it."""

    def __init__(self, scenery: Scenery, reach: float) -> None:
        if not len(scenery.owners):
            raise InputError("The detailed mesh has no faces")
        self.triangles, self.reach, self.normals = scenery.triangles, reach, planar(corner_normals(scenery))
        self.barycentric_planes = np.ascontiguousarray(
            self.triangles.barycentric_planes.transpose(0, 2, 1).reshape(12, -1), np.float32
        )
        first, second = scenery.edge_sides
        self.neighbours = np.empty(3 * len(scenery.owners), np.intp)
        self.neighbours[first], self.neighbours[second] = second // 3, first // 3
        self.found = 0

    def __call__(self, points: Floats, normals: Floats) -> Floats:
        chosen, weights = np.full(len(points), -1), np.zeros((3, len(points)), np.float32)
        traced = self._traced(points[::_TRACED], normals[::_TRACED])
        for lean in _TRACED // 2, 0, _TRACED - 1:  # The nearest, and then the one before and the one after.
            lost = np.flatnonzero(chosen < 0)
            guesses = traced.take((lost + lean) // _TRACED, mode="clip")
            self._walk(lost[guesses >= 0], guesses[guesses >= 0], points, normals, chosen, weights)
        lost = np.flatnonzero(chosen < 0)
        guesses = self._traced(rows(points, lost), rows(normals, lost))
        self._walk(lost[guesses >= 0], guesses[guesses >= 0], points, normals, chosen, weights)
        self.found += int((chosen >= 0).sum())
        corners = (3 * chosen + indices(3)[:, None]).T
        return interpolate_corners(self.normals, corners, weights.T) + scaled(normals, chosen < 0)

    def _walk(
        self, texels: Ints, triangles: Ints, points: Floats, normals: Floats, chosen: Ints, weights: Floats
    ) -> None:
        """Each ray that misses its triangle steps across the side that it passed farthest outside."""
        for _ in range(_STEPS):
            planes = self.barycentric_planes.take(triangles, axis=1).reshape(3, 4, -1)
            start = rows(points, texels).T
            direction = rows(normals, texels).T
            coordinates = (planes[:, :3] * start).sum(axis=1) + planes[:, 3]
            rates = (planes[:, :3] * direction).sum(axis=1)
            travel = -coordinates[2] / np.maximum(rates[2], np.float32(1e-6))
            u, v = coordinates[:2] + rates[:2] * travel
            barycentric = np.stack([1 - u - v, u, v])
            least, is_near = barycentric.min(axis=0), (np.abs(travel) <= self.reach) & (rates[2] > 0)
            done = np.flatnonzero((least >= -1e-3) & is_near)
            going = np.flatnonzero((least < -1e-3) & is_near)
            chosen[texels.take(done)] = triangles.take(done)
            weights[:, texels.take(done)] = barycentric.take(done, axis=1)
            texels = texels.take(going)
            triangles = self.neighbours.take(
                3 * triangles.take(going) + (barycentric.take(going, axis=1).argmin(axis=0) + 1) % 3
            )
            if not len(texels):
                break

    def _traced(self, points: Floats, normals: Floats) -> Ints:
        """The nearest triangle that faces the same way, or -1.

        Most are found by a ray far shorter than the reach.
        """
        found = np.full(len(points), -1)
        for reach in self.reach / 8, self.reach:
            lost = np.flatnonzero(found < 0)
            starts, stops = (rows(points, lost) + sign * reach * rows(normals, lost) for sign in (1, -1))
            hits = intersect_segments(self.triangles, starts, stops)
            hits = hits.select(np.flatnonzero(hits.starts[:, 2] > 0))
            order = np.argsort(hits.segments + np.abs(hits.fractions - 0.5))
            order = order[run_starts(hits.segments.take(order))]
            found[lost.take(hits.segments.take(order))] = hits.triangles.take(order)
        return found
