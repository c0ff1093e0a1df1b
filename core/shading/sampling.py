"""Where on a mesh to measure light, and fitting its corners to what was measured."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    concatenate_columns,
    first_equal,
    indices,
    max_by,
    planar,
    renumber,
    rows,
    sum_by,
)
from ..hashing import mix
from ..jobs import Job, portion
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import fans_by_angle, shading_normals
from ..mesh.triangulation import loop_triangles
from ..solvers import conjugate_gradients
from ..vectors import cross, dot, extent, length, reciprocal, scaled, transformed, unit
from .expressions import interpolate_corners
from .lighting import Samples

_SHARED_ORIGIN_ANGLE = math.radians(50)
"""The corners at a vertex share their shadow rays, unless an edge sharper than this lies between them."""
_CLEARANCE = 2e-4
"""The ray bias, as a fraction of the mesh's size."""
_SAMPLES_ACROSS = 96
_MOST_RATE = 24
_SLIVER = 100
"""A triangle is one if it is this many times longer than it is wide."""
_BURIED_WEIGHT = 1e-3
_FEW_SAMPLES = 1000
_THINNING = 4
"""Each way across a triangle, one sample stands for up to so many."""
_STIFFNESS = 0.03
"""The pull of each corner towards its face's mean, which stops the fit from ringing at a shadow's edge."""


@cache
def _centres(rate: int) -> Floats:
    """(rate², 3) the middles of a triangle's small triangles."""
    i, j = np.nonzero(np.add.outer(np.arange(rate), np.arange(rate)) < rate)
    places = (
        np.concatenate([np.stack([i, j], 1) + 1 / 3, np.stack([i, j], 1)[i + j < rate - 1] + 2 / 3]) / rate
    )
    return np.column_stack([1 - places.sum(axis=1), places]).astype(np.float32)


def stratified_samples(triangles: Ints, rates: Ints) -> list[Floats]:
    """Even samples on (triangles, 3) corners, as many on each as the square of its own of (triangles,) rates.

    Returns their (n, 3) corners, (n, 3) barycentric weights and (n,) triangles.
    """
    parts = []
    for rate in np.unique(rates).tolist():
        chosen = np.repeat(np.flatnonzero(rates == rate), rate * rate)
        parts.append((rows(triangles, chosen), np.tile(_centres(rate), (len(chosen) // rate**2, 1)), chosen))
    return concatenate_columns(parts)


@dataclass(frozen=True, eq=False)
class FaceSamples:
    """Points across the faces, each inside a triangle."""

    corners: Ints
    """(n, 3) the mesh's corners that make that triangle."""
    weights: Floats
    """(n, 3) barycentric."""
    areas: Floats
    """(n,) the area that each stands for, in square scene units."""


def thinned(samples: FaceSamples, is_buried: Flags) -> tuple[Ints, Ints]:
    """A few of `Surface.face_samples` to stand for all, in light that changes slowly.

    Returns their (few,) indices, and (n,) which stands for each. A buried one stands only for buried ones.
    """
    count = len(is_buried)
    if count <= _FEW_SAMPLES:
        return indices(count), indices(count)
    firsts = first_equal(samples.corners[:, 0].astype(np.int64) << 32 | samples.corners[:, 1])
    rates = np.ceil(np.sqrt(np.bincount(firsts)) / _THINNING).take(firsts)
    places = np.ascontiguousarray(samples.weights.T) * rates.astype(np.float32)
    i, j, k = cells = np.floor(places).astype(np.int64)
    keys = (((firsts.astype(np.int64) * _MOST_RATE + i) * _MOST_RATE + j) * _MOST_RATE + k) * 2 + is_buried
    sources, heads = renumber(first_equal(keys))
    centrality = np.rint(-np.ptp(places - cells, axis=0) * 1000 + 1000).astype(np.int64)
    best = max_by(sources, centrality << 32 | indices(count), len(heads))
    return best.astype(np.int32), sources


class Surface:
    """A mesh under a (4, 4) matrix to the scene, held relative to an origin in its middle."""

    def __init__(
        self, mesh: Mesh, matrix: Floats, angle: float | None = None, min_ray_bias: float = 0.0
    ) -> None:
        self.mesh, self.matrix, self.angle = mesh, matrix, angle
        points = transformed(mesh.positions.astype(float), matrix)
        self.origin = points.mean(axis=0)
        self.shape = MeshGeometry(mesh, (points - self.origin).astype(np.float32))
        self.handedness = np.float32(1 if np.linalg.det(matrix[:3, :3]) >= 0 else -1)
        self.ray_bias = max(_CLEARANCE * extent(points), min_ray_bias)
        self._lifts: Floats | None = None

    def subdivided(self, mesh: Mesh, corners: FaceSamples) -> "Surface":
        """The surface with its faces cut up into this mesh's, whose corners are at those places on it.

        Rays still start from the smooth surface of the old faces, or their outline would show in the shade.
        """
        finer = Surface(mesh, self.matrix, self.angle, self.ray_bias)
        points = interpolate_corners(self.shape.corner_points, corners.corners, corners.weights)
        finer._lifts = self._terminator_offset(corners, points)
        return finer

    @cached_property
    def own_normals(self) -> Floats:
        """(corners, 3) the shading normals, in the mesh's own space."""
        return shading_normals(MeshGeometry(self.mesh, self.mesh.positions), self.angle)

    @cached_property
    def normals(self) -> Floats:
        """(corners, 3) the unit shading normals, in the scene's space."""
        return unit(planar(self.own_normals @ np.linalg.pinv(self.matrix[:3, :3]).astype(np.float32)))

    @cached_property
    def triangles(self) -> Ints:
        """(n, 3) corners."""
        return loop_triangles(self.mesh)

    def at_corners(self) -> Samples:
        """A sample at each corner. Rays start a little inside the faces, clear of any wall there."""
        shape, mesh = self.shape, self.mesh
        fans = fans_by_angle(shape, _SHARED_ORIGIN_ANGLE, across_seams=False)
        inward = shape.directions - mesh.shifted(shape.directions, -1)
        inward = scaled(unit(inward), np.sin(shape.corner_angles / 2))
        lifts = (
            self.handedness * fans.normals(shape) + 2 * fans.total(inward) / np.bincount(fans.labels)[:, None]
        )
        ray_origins = rows(shape.corner_points, fans.leaders) + self.ray_bias * lifts
        if self._lifts is not None:
            ray_origins += rows(self._lifts, fans.leaders)
        return Samples(
            shape.corner_points + self.origin, self.normals, ray_origins + self.origin, fans.labels
        )

    def inside_corners(self) -> tuple[Ints, Floats]:
        """A point just inside each corner's face, as (corners, 3) a triangle's corners and their weights."""
        places = np.zeros(self.mesh.count("CORNER"), np.intp)
        places[self.triangles.ravel()] = np.arange(self.triangles.size)
        return rows(self.triangles, places // 3), (0.02 + 0.94 * np.eye(3, dtype=np.float32))[places % 3]

    def face_samples(self, max_rate: int = 8, scene_size: float = np.inf) -> FaceSamples:
        """Stratified samples: from 4 on a small triangle to `max_rate` squared on a large one.

        One that is a large part of the whole scene gets more, or a patch of light could fall between them.
        """
        a, b, c = (rows(self.shape.corner_points, column) for column in self.triangles.T)
        areas = length(cross(b - a, c - a)) / 2
        longest = np.maximum(np.maximum(length(b - a), length(c - b)), length(a - c))
        size = max(extent(self.shape.positions), 1e-30)
        rates = np.clip(longest * _SAMPLES_ACROSS / size, 2, max_rate)
        vast = np.minimum(np.sqrt(2 * areas) * _SAMPLES_ACROSS / max(scene_size, size), _MOST_RATE)
        rates = np.maximum(rates, vast).astype(int)
        corners, weights, owners = stratified_samples(self.triangles, rates)
        return FaceSamples(corners, weights, (areas / rates**2).take(owners))

    def thinned(self, places: FaceSamples, is_buried: Flags) -> tuple[Ints, Ints]:
        """As `thinned`, and slivers that lie side by side share their samples too."""
        chosen, sources = thinned(places, is_buried)
        a, b, c = (rows(self.shape.corner_points, column) for column in rows(places.corners, chosen).T)
        normals, longest = cross(b - a, c - a), np.max([length(b - a), length(c - b), length(a - c)], axis=0)
        if not len(slivers := np.flatnonzero(_SLIVER * length(normals) < longest**2)):
            return chosen, sources
        own = chosen.take(slivers)
        points = interpolate_corners(
            self.shape.corner_points, rows(places.corners, own), rows(places.weights, own)
        )
        cells = np.floor(points.T * (_SAMPLES_ACROSS / 2 / extent(self.shape.positions))).astype(np.int32)
        ways = np.rint(unit(rows(normals, slivers)).T * 16).astype(np.int32)
        leaders = indices(len(chosen))
        leaders[slivers] = slivers.take(first_equal(mix(*cells, *ways, is_buried.take(own))))
        numbers, heads = renumber(leaders)
        return chosen.take(heads), numbers.take(sources)

    def at(self, samples: FaceSamples) -> Samples:
        """The positions, normals and ray origins of samples on the faces."""
        points, normals = (
            interpolate_corners(values, samples.corners, samples.weights)
            for values in (self.shape.corner_points, self.normals)
        )
        a, b, c = (rows(self.shape.corner_points, column) for column in samples.corners.T)
        lifts = self.ray_bias * self.handedness * unit(
            cross(unit(b - a), unit(c - a))
        ) + self._terminator_offset(samples, points)
        return Samples(
            points + self.origin, unit(normals), points + lifts + self.origin, indices(len(points))
        )

    def _terminator_offset(self, samples: FaceSamples, points: Floats) -> Floats:
        lifts = (
            0 if self._lifts is None else interpolate_corners(self._lifts, samples.corners, samples.weights)
        )
        return lifts + terminator_offset(
            [rows(self.shape.corner_points, column) for column in samples.corners.T],
            [rows(self.normals, column) for column in samples.corners.T],
            samples.weights,
            points,
        )

    def colour_groups(self) -> Ints:
        """(corners,) a number shared by those with one position, normal and material, and so one colour."""
        slots = self.mesh.attributes.get("material_index")
        keys = [
            *(self.shape.corner_points + np.float32(0)).T.view(np.int32),
            *np.rint(self.normals.T * 50).astype(np.int32),
        ]
        keys += [slots.values.take(self.mesh.corner_faces)] if slots else []
        return renumber(first_equal(mix(*keys)))[0]


def terminator_offset(
    corners: list[Floats], normals: list[Floats], weights: Floats, points: Floats
) -> Floats:
    """(n, 3) from points on flat triangles to the smooth surface that their normals imply (Hanika 2021).

    `corners` and `normals` are three (n, 3) each, and `weights` and `points` are (n, 3). Shadow rays from
    that surface clear the next facet, so the terminator is not jagged.
    """
    a, b, c = (
        scaled(normal, weight * np.maximum(dot(corner - points, normal), 0))
        for corner, normal, weight in zip(corners, normals, weights.T, strict=True)
    )
    return a + b + c


def fit_weights(samples: FaceSamples, is_buried: Flags) -> Floats:
    """(n,) the say that each sample has in a fit: its area, or next to none if it is buried."""
    return (samples.areas + 1e-6 * samples.areas.mean() + 1e-30) * np.where(is_buried, _BURIED_WEIGHT, 1)


@dataclass(frozen=True, eq=False)
class Hinges:
    """Sums of corners' values that a fit keeps small: the change of slope across each of some edges."""

    corners: Ints
    """(6, n) of the two triangles."""
    factors: Floats
    """(6, n)"""


def fit_least_squares(
    samples: FaceSamples, sample_weights: Floats, values: Floats, groups: Ints, hinges: Hinges | None = None
) -> Job[Floats]:
    """(corners, channels) the values that interpolate best to the samples' (n, channels) values.

    This is the least-squares vertex baking of Kavan, Bargteil and Sloan (2011). `sample_weights` is (n,), and
    the corners that share one of the (corners,) `groups` get one value.
    """
    count, members = int(groups.max()) + 1, groups.take(samples.corners)
    triangles, heads = renumber(
        first_equal(samples.corners[:, 0].astype(np.int64) << 32 | samples.corners[:, 1])
    )
    weighted, members = samples.weights * sample_weights[:, None], rows(members, heads)
    masses = (
        np.stack([sum_by(triangles, scaled(weighted, samples.weights[:, n]), len(heads)) for n in range(3)])
        .transpose(0, 2, 1)
        .astype(float)
    )
    hinges = hinges or Hinges(np.zeros((6, 0), np.intp), np.zeros((6, 0)))
    # Stiffness flattens slopes, so it gives way where hinges do its job.
    hinged = (
        np.bincount(hinges.corners.ravel(), minlength=len(groups))
        .take(rows(samples.corners, heads))
        .min(axis=1)
    )
    stiffness = _STIFFNESS / (1 + hinged**2)
    masses += stiffness * masses.sum(axis=(0, 1)) * (np.eye(3) - 1 / 3)[..., None]
    joined, factors = groups.take(hinges.corners), hinges.factors

    def gathered(at_triangles: Floats, at_hinges: Floats) -> Floats:
        return sum_by(members.T.ravel(), at_triangles.ravel(), count) + sum_by(
            joined.ravel(), at_hinges.ravel(), count
        )

    scale = np.sqrt(reciprocal(gathered(np.einsum("iit->it", masses), factors**2)))

    def apply(guess: Floats) -> Floats:
        guess = scale * guess
        bends = (factors * guess.take(joined)).sum(axis=0)
        return scale * gathered(np.einsum("ijt,jt->it", masses, guess.take(members.T)), factors * bends)

    channels: list[Floats] = []
    for number, channel in enumerate(values.T):
        target = sum_by(
            groups.take(samples.corners).ravel(), (weighted * channel[:, None]).ravel().astype(float), count
        )
        is_repeat = number and np.array_equal(channel, values[:, number - 1])
        channels.append(
            channels[-1]
            if is_repeat
            else scale * (yield from portion(conjugate_gradients(apply, scale * target), 1, 1))
        )
    return rows(np.stack(channels, axis=1), groups).clip(0, values.max(axis=0)).astype(np.float32)
