"""Batched queries on a mesh's surface: ray casts, closest points and random samples."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats, Ints, blocks, indices, rows
from ..errors import InputError
from ..limits import DEFAULT_LIMIT, check_size
from ..noise import uniform
from ..space.area_sampling import AreaDistribution
from ..space.closest import closest_points
from ..space.nearest_first import SearchTree
from ..space.rays import first_hits
from ..space.triangles import Triangles
from ..vectors import cross, length, scaled, unit
from .layers import Attribute
from .mesh import Mesh
from .triangulation import loop_triangles

_SAMPLE_BYTES = 88
_LARGEST = float(np.finfo(np.float32).max)
"""No mesh can have a larger coordinate. Holding queries to it too keeps their squares within float64."""
_COST = 4
"""Of a query, for `blocks`."""


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Points on a mesh, a row for each. Each lies in one of the triangles that its face is cut into."""

    position: Floats
    """(n, 3) in float64, as are the other floats."""
    face: Ints
    """(n,)"""
    normal: Floats
    """(n, 3) the triangle's unit normal, on its front side, or zero if it has no area."""
    corners: Ints
    """(n, 3) the mesh's corners that make the triangle. `mesh.corner_verts` gives their vertices."""
    weights: Floats
    """(n, 3) the barycentric weights of those corners."""

    def interpolate(self, mesh: Mesh, values: str | Attribute | ArrayLike) -> Array:
        """(n, ...) values at the points: of an attribute, a vertex group, or a (vertices, ...) array.

        Floats are interpolated, and other types take the nearest corner's. A query that missed gets zero.
        """
        layer = _layer(mesh, values)
        found = np.flatnonzero(self.face >= 0)
        elements = mesh.elements_at(rows(self.corners, found), layer.domain)
        weights = rows(self.weights, found)
        if layer.interpolates and layer.domain != "FACE":
            at_points = np.einsum("nk,nk...->n...", weights, layer.values.take(elements, axis=0))
        else:
            at_points = rows(layer.values, elements[np.arange(len(found)), weights.argmax(axis=1)])
        result = np.zeros((len(self.face), *layer.values.shape[1:]), layer.values.dtype)
        result[found] = at_points
        return result


@dataclass(frozen=True, eq=False)
class SurfaceHits(SurfacePoints):
    """A row for each query. One that missed has -1 for its face and corners, and zeros for its vectors."""

    hit: Flags
    """(n,)"""
    distance: Floats
    """(n,) in the mesh's units, and infinite for a miss."""


class MeshBVH:
    """A bounding volume hierarchy over a mesh's faces, to build once and query many times."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self._surface = mesh, _Triangulation(mesh)
        verts = self._surface.triangles.verts
        self._tree = SearchTree(mesh.positions, verts) if len(verts) else None

    def raycast(
        self, origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike = np.inf
    ) -> SurfaceHits:
        """As the function `raycast`, for (n, 3) origins and directions."""
        starts, headings = _vectors("origins", origins), _vectors("directions", directions)
        if len(starts) != len(headings) and 1 not in (len(starts), len(headings)):
            raise InputError(
                f"There are {len(starts):,} origins and {len(headings):,} directions: "
                "give as many of each, or one for all the rays"
            )
        return self._query(first_hits, list(np.broadcast_arrays(starts, headings)), max_distance)

    def closest_point(self, points: ArrayLike, max_distance: ArrayLike = np.inf) -> SurfaceHits:
        """As the function `closest_point`, for (n, 3) points."""
        return self._query(closest_points, [_vectors("points", points)], max_distance)

    def _query(
        self,
        search: Callable[..., tuple[Ints, Ints, Floats, Floats]],
        vectors: list[Floats],
        max_distance: ArrayLike,
    ) -> SurfaceHits:
        count = len(vectors[0])
        limits = _max_distances(max_distance, count)
        hits = SurfaceHits(*_blank_points(count), np.zeros(count, bool), np.full(count, np.inf))
        for block in blocks(count, _COST) if self._tree else ():
            given = (np.asfortranarray(values[block], np.float64) for values in vectors)
            found, triangles, weights, distances = search(self._tree, *given, limits[block])
            found += block.start
            hits.hit[found], hits.distance[found] = True, distances
            self._surface.fill(hits, found, triangles, weights)
        return hits


def raycast(
    mesh: Mesh, origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike = np.inf
) -> SurfaceHits:
    """The first hit of each ray, on either side of a face.

    `origins` and `directions` are (n, 3), or (3,) for all the rays. Directions can have any length, and one
    of zero misses. `max_distance` is in the mesh's units, as one number or (n,). A ray that starts on a face
    hits it at distance 0.
    """
    return MeshBVH(mesh).raycast(origins, directions, max_distance)


def closest_point(mesh: Mesh, points: ArrayLike, max_distance: ArrayLike = np.inf) -> SurfaceHits:
    """The closest point of the faces to each of (n, 3) points, within one `max_distance` or (n,) of them."""
    return MeshBVH(mesh).closest_point(points, max_distance)


def sample_surface(
    mesh: Mesh,
    count: int,
    seed: int = 0,
    density: str | Attribute | ArrayLike | None = None,
    limit: float = DEFAULT_LIMIT,
) -> SurfacePoints:
    """`count` random points, uniform by area. Raising `count` adds points, and leaves the earlier ones.

    `density` weights the area. It is an attribute, the name of one or of a vertex group, or a (vertices,)
    array. `limit` is the largest result allowed, in bytes.
    """
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"The count must be a whole number from 0, not {count!r}")
    if not isinstance(seed, Integral) or not -(2**63) <= seed < 2**63:
        raise InputError(f"The seed must be a whole number of at most 64 bits, not {seed!r}")
    check_size(int(count) * _SAMPLE_BYTES, limit, f"{count:,} points", "ask for fewer")
    surface = _Triangulation(mesh)
    areas = surface.areas()
    distribution = AreaDistribution(areas, _corner_density(mesh, surface.corners, density))
    if count and distribution.is_empty:
        raise InputError(
            "The density is zero wherever the mesh has area: raise it somewhere"
            if areas.any()
            else "The mesh has no area to sample: give it faces"
        )

    points = SurfacePoints(*_blank_points(count))
    for block in blocks(count, _COST):
        ids = block.start + indices(block.stop - block.start)
        # One float32 has too few values to choose fairly among a million triangles.
        coarse, fine = (uniform(seed, layer, ids).astype(np.float64) for layer in (0, 2))
        draws = uniform(seed, 1, ids, 4).astype(np.float64)
        surface.fill(points, block, *distribution.sample((coarse + fine * 2.0**-20) % 1, draws))
    return points


class _Triangulation:
    """A mesh's faces as triangles, and the way back from a point on one to the mesh."""

    def __init__(self, mesh: Mesh) -> None:
        mesh.check_finite()
        self.mesh, self.corners = mesh, loop_triangles(mesh)
        self.triangles = Triangles(mesh.positions, mesh.corner_verts.take(self.corners))

    def areas(self) -> Floats:
        """(triangles,)"""
        areas = np.empty(len(self.corners))
        for block in blocks(len(areas), _COST):
            a, b, c = self.triangles.corners(np.arange(block.start, block.stop))
            areas[block] = length(cross(b - a, c - a)) / 2
        return areas

    def fill(self, points: SurfacePoints, at: Ints | slice, triangles: Ints, weights: Floats) -> None:
        """Set these rows of a result, from (n,) triangles and (n, 3) barycentric weights."""
        a, b, c = self.triangles.corners(triangles)
        ab, ac, corners = b - a, c - a, rows(self.corners, triangles)
        points.position[at] = a + scaled(ab, weights[:, 1]) + scaled(ac, weights[:, 2])
        points.normal[at] = unit(cross(ab, ac))
        points.face[at] = rows(self.mesh.corner_faces, corners[:, 0])
        points.corners[at], points.weights[at] = corners, weights


def _blank_points(count: int) -> tuple[Floats, Ints, Floats, Ints, Floats]:
    """The fields of `SurfacePoints`, for queries that all missed."""
    position, normal, weights = (np.zeros((count, 3)) for _ in range(3))
    return position, np.full(count, -1, np.int32), normal, np.full((count, 3), -1, np.int32), weights


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError(f"The {name} must be an array, whose rows all have one length") from None
    if given.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be real numbers, not {given.dtype}")
    return given


def _vectors(name: str, values: ArrayLike) -> Floats:
    """(n, 3) from that or from one (3,) vector, checked."""
    given = _numbers(name, values)
    if given.shape not in ((0,), (3,)) and given.shape[1:] != (3,):
        raise InputError(f"The {name} must have the shape (n, 3) or (3,), not {given.shape}")
    given = given.reshape(-1, 3)
    if not -_LARGEST <= float(given.min(initial=0)) <= float(given.max(initial=0)) <= _LARGEST:
        row = int(np.argmin((np.abs(given.astype(np.float64)) <= _LARGEST).all(axis=1)))
        cause = "too large for float32" if np.isfinite(given[row]).all() else "NaN or infinite"
        raise InputError(
            f"Row {row} of the {name} has a coordinate that is {cause}: correct it, or leave it out"
        )
    return given


def _max_distances(max_distance: ArrayLike, count: int) -> Floats:
    """(count,) from that or from one number, checked, with a finite number for infinity."""
    given = _numbers("max_distance", max_distance).astype(np.float64)
    if given.shape not in ((), (count,)):
        raise InputError(
            f"The max_distance must be one number or have the shape ({count},), not {given.shape}"
        )
    if not (given >= 0).all():
        raise InputError("The max_distance is negative or NaN: give 0 or more, or infinity for no limit")
    return np.broadcast_to(np.minimum(given, 8 * _LARGEST), count)


def _layer(mesh: Mesh, values: str | Attribute | ArrayLike) -> Attribute:
    """An attribute that fits the mesh: the one given or named, a vertex group, or an array by vertex."""
    if isinstance(values, str):
        if values not in mesh.attributes and values not in mesh.weights.names:
            raise InputError(f"The mesh has no attribute or vertex group '{values}'")
        values = mesh.attributes.get(values) or mesh.weights.dense(values, len(mesh.positions))
    layer = (
        values if isinstance(values, Attribute) else Attribute("POINT", "FLOAT", _numbers("values", values))
    )
    if layer.domain not in ("POINT", "FACE", "CORNER"):
        raise InputError(
            f"Values on the {layer.domain} domain say nothing inside a face: use POINT, FACE or CORNER"
        )
    if layer.values.shape[:1] != (count := mesh.count(layer.domain),):
        raise InputError(
            f"The values have the shape {layer.values.shape}, and the mesh needs {count:,} "
            f"on the {layer.domain} domain"
        )
    return layer


def _corner_density(mesh: Mesh, corners: Ints, density: str | Attribute | ArrayLike | None) -> Floats:
    """(triangles, 3) the density at these corners, checked, and scaled so that its largest is 1."""
    if density is None:
        return np.ones((1, 3))
    layer = _layer(mesh, density)
    if layer.values.ndim != 1:
        raise InputError(f"The density must be one number for each element, not {layer.values.shape[1:]}")
    values = layer.values.astype(np.float64)
    if len(wrong := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise InputError(
            f"The density is {values[wrong[0]]} at element {wrong[0]}: it must be finite, and 0 or more"
        )
    return (values / (values.max(initial=0) or 1)).take(mesh.elements_at(corners, layer.domain))
