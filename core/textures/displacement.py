"""Real displacement, with as many faces as the texture needs where it needs them.

Every vertex moves along one direction by one height, whatever seams or hard edges meet there.
So nothing cracks. That direction is the normal, except for a solid texture at its automatic height, which
must suit any model: see `directions`.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, first_equal, flags, indices, max_by, pair_keys, rows, sum_by
from ..errors import InputError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT
from ..mesh import Attribute, Mesh, closest_point, weld
from ..mesh.borders import t_junctions
from ..mesh.health.stitching import stitch
from ..mesh.layers import NORMALS, SHARP_FACE
from ..mesh.neighbours import Surroundings
from ..mesh.normals import MeshGeometry
from ..mesh.seams import seam_gap
from ..mesh.subdivision import Subdivision, check_subdivision, takes_a_grid
from ..mesh.triangulation import loop_triangles, triangulate_faces
from ..settings.textures import DisplaceSettings, ReliefSettings
from ..shading import Picture
from ..shading.expressions import interpolate_corners
from ..shading.sampling import stratified_samples
from ..space import Placement
from ..space.coincidence import coincident
from ..surfaces import NPatchSettings
from ..surfaces.npatch import npatch_job
from ..vectors import length, reciprocal, scaled, unit, width
from .directions import smooth_directions
from .projection import project
from .solids import Solid

_DIRECTIONS, _WEIGHTS, _PROJECTED_UVS, _SHARED = ".ways", ".weights", ".places", ".shared"
_ROUNDS = 5
_MAX_RATE_PER_ROUND = 4
_PROBES = 300_000
_EASING = 1.5
"""The distance over which the relief may turn or die away, in units of its height."""
_HEIGHTS = {"CLOUDS": 0.14, "MARBLE": 0.03, "WOOD": 0.02, "GRANITE": 0.012, "CHECKER": 0.05}
"""The relief that suits each pattern, as a fraction of the size of its features."""


def displace(
    mesh: Mesh, settings: DisplaceSettings | None = None, heights: Picture | None = None, uv_map: str = ""
) -> Mesh:
    """The mesh subdivided and displaced, by a one-channel picture or else by a solid texture."""
    return finish(displace_job(mesh, settings or DisplaceSettings(), heights, uv_map, DEFAULT_LIMIT))


def displace_job(
    mesh: Mesh,
    settings: DisplaceSettings,
    heights: Picture | None,
    uv_map: str,
    limit: float,
    surroundings: Surroundings | None = None,
) -> Job[Mesh]:
    """`displace`, as a job. `limit` is the largest result allowed, in bytes.

    A solid texture's relief dies away at the borders that the mesh shares with its `surroundings`.
    """
    mesh.check_finite()
    if not mesh.count("FACE"):
        raise InputError("It has no faces to displace")
    relief = _Relief(mesh, settings, heights, uv_map if uv_map in mesh.attributes else _PROJECTED_UVS)
    is_uniform = settings.detail == "UNIFORM"
    remedy = "lower Segments" if is_uniform else "raise Tolerance"
    if heights and relief.uv_map == _PROJECTED_UVS:
        mesh = mesh.with_attributes({_PROJECTED_UVS: Attribute("CORNER", "FLOAT2", project(mesh))})
    if settings.vertex_group:
        mesh = mesh.with_attributes(
            {
                _WEIGHTS: Attribute(
                    "POINT", "FLOAT", mesh.weights.dense(settings.vertex_group, len(mesh.positions))
                )
            }
        )
    if surroundings and not heights:  # Tiles that repeat an image meet by themselves.
        mesh = _with_shared_borders(mesh, surroundings)
    if settings.base == "NPATCH":
        rounding = NPatchSettings(
            detail=settings.detail, segments=settings.segments, tolerance=relief.tolerance / 2
        )
        mesh = yield from portion(npatch_job(mesh, rounding, Placement(), limit, surroundings), 0, 0.2)
    mesh = weld(mesh).with_attributes({NORMALS: None, SHARP_FACE: None})
    if len(t_junctions(mesh, gap := seam_gap(mesh))):
        mesh = finish(stitch(mesh, 0))[0]
    coarse, follows_normals = mesh, bool(heights or settings.height)
    if follows_normals:
        shape = MeshGeometry(mesh, mesh.positions)
        directions = unit(
            _shared(mesh, _position_ids(mesh, gap), scaled(shape.flat_normals, shape.corner_angles))
        )
        mesh = mesh.with_attributes({_DIRECTIONS: Attribute("POINT", "FLOAT_VECTOR", directions)})

    for number in range((settings.base == "FLAT") if is_uniform else _ROUNDS):
        # Later rounds have only the convex cells of the first.
        mesh = (
            mesh if number else triangulate_faces(mesh, ~takes_a_grid(MeshGeometry(mesh, mesh.positions)))[0]
        )
        rates = (
            np.full(len(mesh.edges), settings.segments, np.int32)
            if is_uniform
            else relief.rates(mesh, _position_ids(mesh, gap))
        )
        if rates.max() == 1:
            break
        check_subdivision(mesh, rates, limit, remedy)
        subdivision = Subdivision(mesh, rates)
        mesh = yield from portion(
            subdivision.build(subdivision.flat),
            0.2 + 0.7 * number / _ROUNDS,
            0.2 + 0.7 * (number + 1) / _ROUNDS,
        )
    yield 0.9
    position_ids = _position_ids(mesh, gap)
    reach = _EASING * abs(relief.height)
    directions = (
        unit(mesh.attributes[_DIRECTIONS].values)
        if follows_normals
        else smooth_directions(coarse, mesh.positions, reach)
    )
    moves = rows(
        scaled(directions, relief.at_vertices(mesh, position_ids) * _fades(mesh, reach)), position_ids
    )
    moved = replace(
        mesh,
        positions=mesh.positions + moves,
        shape_keys={name: key + moves for name, key in mesh.shape_keys.items()},
    )
    return moved.with_attributes(dict.fromkeys((_DIRECTIONS, _WEIGHTS, _PROJECTED_UVS, _SHARED)))


def _with_shared_borders(mesh: Mesh, surroundings: Surroundings) -> Mesh:
    """The mesh with a mark on the edges at which it meets a neighbour."""
    if not surroundings.neighbours:
        return mesh
    welded = weld(mesh)  # Its corners keep their numbers.
    if not (shared := [edges for _, edges, _, _ in surroundings.shared_borders(welded)]):
        return mesh
    marks = flags(mesh.corner_edges[welded.edge_corners[0, np.concatenate(shared)]], len(mesh.edges))
    return mesh.with_attributes({_SHARED: Attribute("EDGE", "BOOLEAN", marks)})


def _fades(mesh: Mesh, reach: float) -> Floats | float:
    """(vertices,) from 0 on a shared border to 1 at `reach` from any."""
    if _SHARED not in mesh.attributes or not reach:
        return 1.0
    ends = mesh.edges[mesh.attributes[_SHARED].values][:, [0, 1, 1]]
    lines = Mesh.from_faces(rows(mesh.positions, ends.ravel()), indices(ends.size).reshape(-1, 3))
    distances = closest_point(lines, mesh.positions, reach).distance
    return np.sin(np.pi / 2 * np.minimum(distances / reach, 1)).astype(np.float32)


def _weights(mesh: Mesh) -> Floats:
    weights = mesh.attributes.get(_WEIGHTS)
    return weights.values if weights else np.ones(len(mesh.positions), np.float32)


def _position_ids(mesh: Mesh, gap: float) -> Ints:
    """Each vertex, or the first that it lies on across a seam which could not be welded."""
    position_ids, border = indices(len(mesh.positions)), np.unique(mesh.edges[mesh.edge_face_counts == 1])
    position_ids[border] = border.take(coincident(rows(mesh.positions, border), gap))
    return position_ids


def _shared(mesh: Mesh, position_ids: Ints, at_corners: Floats) -> Floats:
    return rows(sum_by(position_ids.take(mesh.corner_verts), at_corners, len(position_ids)), position_ids)


class _Relief:
    def __init__(self, mesh: Mesh, settings: DisplaceSettings, picture: Picture | None, uv_map: str) -> None:
        self.settings, self.picture, self.uv_map = settings, picture, uv_map
        self.solid, self.height = Solid(settings, width(mesh.positions)), relief_height(settings, mesh)
        self.tolerance = settings.tolerance or abs(self.height) / 20
        self.finest = (
            width(mesh.positions) / min(max(picture.pixels.shape), 512) if picture else self.solid.finest
        )

    def _heights(self, values: Floats, weights: Floats) -> Floats:
        return (values - np.float32(self.settings.midlevel)) * np.float32(self.height) * weights

    def at_vertices(self, mesh: Mesh, position_ids: Ints) -> Floats:
        """At a UV seam, a vertex takes the mean of what its corners see."""
        weights = _weights(mesh)
        if not self.picture:
            return self._heights(self.solid.values(mesh.positions), weights)
        uvs, verts = mesh.attributes[self.uv_map].values, mesh.corner_verts
        chosen = np.zeros(len(position_ids), np.intp)
        chosen[verts] = indices(len(verts))
        codes = np.ascontiguousarray(uvs, np.float32).view(np.int64).ravel()
        corners = np.concatenate(
            [
                chosen[verts.take(chosen) == indices(len(chosen))],
                np.flatnonzero(codes != codes.take(chosen).take(verts)),
            ]
        )
        owners = position_ids.take(verts.take(corners))
        totals = sum_by(owners, self.picture.at(rows(uvs, corners))[:, 0], len(position_ids))
        return self._heights(
            (totals * reciprocal(np.bincount(owners, minlength=len(position_ids)).astype(np.float32))).take(
                position_ids
            ),
            weights,
        )

    def rates(self, mesh: Mesh, position_ids: Ints) -> Ints:
        """(edges,) the segments for this round. A smooth texture's error falls as the rate squared."""
        shape, triangles = MeshGeometry(mesh, mesh.positions), loop_triangles(mesh)
        faces = mesh.corner_faces.take(triangles[:, 0])
        longest = mesh.over_faces(np.maximum, shape.side_lengths).take(faces)
        probes = np.clip(longest / self.finest, 2, max(np.sqrt(_PROBES / len(triangles)), 2)).astype(int)
        corners, barycentric, _ = stratified_samples(triangles, probes)
        verts = mesh.corner_verts.take(corners)
        weights = _weights(mesh)
        if self.picture:
            uvs = mesh.attributes[self.uv_map].values
            values, ends = (
                self.picture.at(interpolate_corners(uvs, corners, barycentric))[:, 0],
                self.picture.at(uvs),
            )
        else:
            values = self.solid.values(interpolate_corners(mesh.positions, verts, barycentric))
            ends = rows(self.solid.values(mesh.positions)[:, None], mesh.corner_verts)
        ends = self._heights(ends[:, 0], weights.take(mesh.corner_verts))
        heights = self._heights(values, interpolate_corners(weights[:, None], verts, barycentric)[:, 0])
        errors = np.abs(heights - interpolate_corners(ends[:, None], corners, barycentric)[:, 0])
        required = np.sqrt(
            max_by(mesh.corner_faces.take(corners[:, 0]), errors, mesh.count("FACE")) / self.tolerance
        )
        required = max_by(mesh.corner_edges, required.take(mesh.corner_faces), len(mesh.edges))
        if (position_ids != indices(len(position_ids))).any():
            twins = first_equal(pair_keys(*position_ids.take(mesh.edges.T)))
            required = max_by(twins, required, len(required)).take(twins)
        # A step is never within tolerance, and must stop somewhere.
        lengths = length(np.subtract(*rows(mesh.positions, mesh.edges.T)))
        return (
            np.minimum(np.ceil(required), np.ceil(2 * lengths / self.finest))
            .clip(1, _MAX_RATE_PER_ROUND)
            .astype(np.int32)
        )


def relief_height(settings: ReliefSettings, mesh: Mesh) -> float:
    """The distance from a texture's 0 to its 1: the Height setting, or one that suits the pattern."""
    return settings.height or _HEIGHTS[settings.pattern] * Solid(settings, width(mesh.positions)).size
