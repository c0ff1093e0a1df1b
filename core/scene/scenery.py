"""Many meshes and their instances, as one set of triangles in the scene's space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    blocks,
    first_equal,
    flags,
    indices,
    offsets,
    pair_keys,
    planar,
    renumber,
    rows,
)
from ..graphs import components
from ..limits import check_size
from ..mesh import Attribute, Mesh
from ..mesh.edges import rotate_corners
from ..mesh.seams import find_seams
from ..mesh.transfer import without_faces
from ..mesh.triangulation import loop_triangles
from ..space.triangles import Triangles
from ..vectors import cross, dot, length, reciprocal, scaled
from .prototypes import Prototypes

FIRST_CORNERS = ".facetry corners"
"""On a model that has lost faces, the numbers that its corners had, by which a baked material knows them."""
_TRIANGLE_BYTES = 250
_TEXT_ROUNDING = 2e-6
"""How far six printed digits can move a vertex, as a fraction of its model's largest coordinate."""
_EDGE_ROUNDING = 1e-3
"""The most that they are taken to have, as a fraction of a typical edge. A file of a model that is far from
its origin has more digits, or the model would be ruined."""
_SAMPLED_EDGES = 64


@dataclass(frozen=True, eq=False)
class Model:
    """A mesh and its instances."""

    mesh: Mesh
    corners: Ints
    """(triangles, 3) the mesh's corners that make each triangle."""
    matrices: Floats = field(default_factory=lambda: np.eye(4)[None])
    """(instances, 4, 4) from the mesh's space to the scene's."""
    names: Sequence[str] = ("",)
    """The name of each instance's object."""
    materials: Ints = field(default_factory=lambda: indices(1))
    """(slots,) the scene's number for the material in each of the mesh's slots."""
    instance_attributes: Mapping[str, Floats] = field(default_factory=dict, kw_only=True)
    """By name, (instances, channels) what a material can read of each."""

    @classmethod
    def of(cls, mesh: Mesh, matrices: Floats | None = None, name: str = "", material: int = 0) -> "Model":
        """A model with one material, under a (4, 4) matrix or (instances, 4, 4) matrices."""
        matrices = np.eye(4)[None] if matrices is None else np.reshape(matrices, (-1, 4, 4))
        corners = loop_triangles(mesh)
        return cls(mesh, corners, matrices, [name] * len(matrices), np.array([material], np.int32))

    @cached_property
    def faces(self) -> Ints:
        """(triangles,) the mesh's face that each is part of."""
        return self.mesh.corner_faces.take(self.corners[:, 0])

    @property
    def triangle_materials(self) -> Ints:
        """(triangles,) the scene's number for each one's material."""
        return self.materials.take(self.mesh.material_indices.take(self.faces), mode="clip")

    def subset(self, chosen: Sequence[int] | Ints) -> "Model":
        """With only the instances at these indices."""
        chosen = np.asarray(chosen)
        return replace(
            self,
            matrices=self.matrices[chosen],
            names=[self.names[number] for number in chosen.tolist()],
            instance_attributes={name: values[chosen] for name, values in self.instance_attributes.items()},
        )

    def instances(self) -> list["Model"]:
        """A model for each instance."""
        return [self.subset([number]) for number in range(len(self.matrices))]

    def without_faces(self, faces: Flags) -> "Model":
        """Less those that (faces,) flags mark."""
        if not faces.any():
            return self
        numbers = offsets(~faces.take(self.mesh.corner_faces))
        corners = numbers.take(self.corners[~faces.take(self.faces)])
        numbered = Attribute("CORNER", "INT", indices(self.mesh.count("CORNER")))
        mesh = self.mesh.with_attributes({FIRST_CORNERS: self.mesh.attributes.get(FIRST_CORNERS, numbered)})
        return replace(self, mesh=without_faces(mesh, faces), corners=corners)

    def by_handedness(self) -> list["Model"]:
        """The model split in two if any instances are mirrored.

        Those get reversed triangles, to face outwards.
        """
        if not (mirrored := np.linalg.det(self.matrices[:, :3, :3]) < 0).any():
            return [self]
        return [
            replace(self.subset(np.flatnonzero(chosen)), corners=corners)
            for chosen, corners in ((~mirrored, self.corners), (mirrored, self.corners[:, ::-1]))
            if chosen.any()
        ]

    @cached_property
    def rounding(self) -> Floats:
        """(3,) how far rounding may have moved a vertex along each of the mesh's own axes."""
        points, edges = self.mesh.positions, self.mesh.edges
        largest = np.array([max(axis.max(initial=0), -axis.min(initial=0)) for axis in points.T], float)
        starts, stops = points[edges[:: 1 + len(edges) // _SAMPLED_EDGES].T]
        lengths = np.sort(length(stops - starts))
        typical = float(lengths[len(lengths) // 2]) if len(lengths) else 0.0
        printed = np.minimum(_TEXT_ROUNDING * largest, _EDGE_ROUNDING * typical)
        return np.maximum(printed, _float32_rounding(largest))

    @cached_property
    def triangle_edges(self) -> tuple[Ints, Ints]:
        """The mesh's edges and then its diagonals as (edges, 2), and the (triangles, 3) edge of each side."""
        mesh, starts, stops = self.mesh, self.corners.ravel(), self.corners[:, [1, 2, 0]].ravel()
        if (
            mesh.uniform_size == 3
            and np.array_equal(self.corners[:1], [[0, 1, 2]])
            and (np.diff(starts) == 1).all()
        ):
            return mesh.edges, mesh.corner_edges.reshape(-1, 3)
        forward, backward = mesh.next_corners.take(starts) == stops, mesh.next_corners.take(stops) == starts
        sides = mesh.corner_edges.take(np.where(backward, stops, starts))
        inner = np.flatnonzero(~(forward | backward))
        numbers, firsts = renumber(first_equal(pair_keys(starts.take(inner), stops.take(inner))))
        sides[inner] = len(mesh.edges) + numbers
        diagonals = mesh.corner_verts.take(
            np.stack([starts.take(inner[firsts]), stops.take(inner[firsts])], axis=1)
        )
        return np.concatenate([mesh.edges, diagonals]), sides.reshape(-1, 3)


class Scenery:
    """The triangles of every instance of some models. An owner is one instance.

    Side `3 * t + k` is the half-edge that leaves corner `k` of triangle `t`. Every table is in float64, and
    is built when it is first used. `limit` is in bytes.
    """

    def __init__(self, models: Sequence[Model], limit: float = np.inf) -> None:
        self.given = list(models)
        self.models = [part for model in models for part in model.by_handedness()]
        """Those that were `given`, split by handedness."""
        count = sum(len(model.corners) * len(model.matrices) for model in self.models)
        check_size(
            count * _TRIANGLE_BYTES, limit, f"{count:,} triangles", "choose a Collection, or raise Size Limit"
        )
        self.names = [name for model in self.models for name in model.names]

    def gather(
        self, values_of: Callable[[Model], Array], stride_of: Callable[[Model], int] | None = None
    ) -> Array:
        """(total, ...) each model's (n, ...) values, repeated for each of its instances.

        If the values are indices, `stride_of` gives the amount by which they go up for each instance.
        """
        parts, start = [], 0
        for model in self.models or [_EMPTY_MODEL]:
            values, count = values_of(model), len(model.matrices)
            if stride_of:
                shifts = start + stride_of(model) * indices(count)
                values = (
                    values + shifts.reshape(-1, *[1] * values.ndim) if start or count > 1 else values[None]
                )
                parts.append(values.reshape(-1, *values.shape[2:]))
                start += stride_of(model) * count
            else:
                parts.append(values if count == 1 else np.concatenate([values] * count))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def points(self) -> Floats:
        """(vertices, 3) in the scene's space."""
        parts = [
            (model.matrices[:, :3, :3] @ model.mesh.positions.T + model.matrices[:, :3, 3:])
            .transpose(1, 0, 2)
            .reshape(3, -1)
            for model in self.models or [_EMPTY_MODEL]
        ]
        return np.concatenate(parts, axis=1).T

    @cached_property
    def triangles(self) -> Triangles:
        """Every instance's triangles in turn, indexed into `points`."""
        return Triangles(
            self.points, self.gather(lambda model: model.mesh.corner_verts.take(model.corners), _vertex_count)
        )

    @cached_property
    def owners(self) -> Ints:
        """(triangles,) the instance that each belongs to."""
        return self.gather(lambda model: np.zeros(len(model.corners), np.int32), lambda model: 1)

    @cached_property
    def materials(self) -> Ints:
        """(triangles,) the scene's number for each one's material."""
        return self.gather(lambda model: model.triangle_materials)

    @cached_property
    def prototypes(self) -> Prototypes:
        """For looking up some triangles without building a table of them all."""
        return Prototypes(self.models or [_EMPTY_MODEL])

    def materials_of(self, triangles: Ints) -> Ints:
        """(n,) `materials`, for (n,) triangles."""
        return self.prototypes.materials.take(self.prototypes.of(triangles))

    @cached_property
    def _planes_and_areas(self) -> tuple[Floats, Floats]:
        planes = np.empty((4, len(self.triangles.verts))).T
        areas = np.empty(len(planes), np.float32)
        for block in blocks(len(planes), 8):
            a, b, c = (rows(self.points, column) for column in self.triangles.verts[block].T)
            lengths = length(normals := cross(b - a, c - a))
            planes[block, :3] = normals = scaled(normals, reciprocal(lengths))
            planes[block, 3], areas[block] = -dot(normals, a), lengths / 2
        return planes, areas

    @property
    def planes(self) -> Floats:
        """(triangles, 4) plane equations: a unit normal, and the constant that gives signed distance."""
        return self._planes_and_areas[0]

    @property
    def areas(self) -> Floats:
        """(triangles,) in float32."""
        return self._planes_and_areas[1]

    @cached_property
    def _rounding(self) -> tuple[Floats, Floats]:
        """Two (owners, 3) bounds on rounding error: of the vertices, and of the translation."""
        models = self.models or [_EMPTY_MODEL]
        shapes = np.concatenate([np.abs(model.matrices[:, :3, :3]) @ model.rounding for model in models])
        translations = np.concatenate([model.matrices[:, :3, 3] for model in models])
        epsilons = shapes + 5e-5 * shapes.max(axis=1, keepdims=True)  # A flat model's is not zero either.
        return planar(epsilons), planar(_float32_rounding(translations))

    @cached_property
    def owner_epsilons(self) -> Floats:
        """(owners,) how far rounding may have moved each one's vertices, in scene units."""
        return self._rounding[0].max(axis=1)

    @cached_property
    def epsilons(self) -> Floats:
        """(triangles,) how far rounding may have moved each one along its normal, in scene units."""
        return dot(
            np.abs(self.planes[:, :3]),
            self._rounding[0] if len(self.names) == 1 else rows(self._rounding[0], self.owners),
        )

    def plane_tolerance(self, triangles: Ints, owners: Ints) -> Floats:
        """(n,) how near a triangle's plane a point must be to count as lying in it.

        `triangles` is (n,), and `owners` is the (n,) instances that the points belong to.
        """
        (shapes, translations), ours = self._rounding, self.owners.take(triangles)
        if len(self.names) == 1:
            return 2 * rows(self.epsilons, triangles)
        rounding = rows(shapes, owners) + scaled(
            rows(translations, owners) + rows(translations, ours), ours != owners
        )
        return self.epsilons.take(triangles) + dot(np.abs(rows(self.planes[:, :3], triangles)), rounding)

    @cached_property
    def mesh(self) -> Mesh:
        """All the triangles as one mesh, whose corners are the sides."""
        verts = self.triangles.verts
        edges = self.gather(lambda model: model.triangle_edges[0], _vertex_count)
        sides = self.gather(lambda model: model.triangle_edges[1], lambda model: len(model.triangle_edges[0]))
        return Mesh(self.points, offsets(np.full(len(verts), 3)), verts.ravel(), edges, sides.ravel())

    @cached_property
    def edge_sides(self) -> Ints:
        """(2, edges) the two sides on each edge, with split seams closed.

        A side on a border or on a non-manifold edge is paired with itself.
        """
        mesh, counts = self.mesh, self.mesh.edge_face_counts
        if (counts == 2).all():
            return mesh.edge_corners
        # Seams are found in float32, which is too coarse far from the origin.
        seams = find_seams(replace(mesh, positions=self.points - self.points[0]))
        joined = np.stack([seams.sides[seams.joined], seams.partners[seams.joined]])
        is_alone = (counts != 2).take(mesh.corner_edges)
        is_alone[joined] = False
        alone = np.flatnonzero(is_alone).astype(np.int32)
        return np.concatenate(
            [mesh.edge_corners.compress(counts == 2, axis=1), joined, [alone, alone]], axis=1
        )

    @cached_property
    def neighbours(self) -> Ints:
        """(2, edges) the triangle of each of `edge_sides`."""
        return (self.edge_sides // 3).astype(np.intp)

    @cached_property
    def same_winding(self) -> Flags:
        """(edges,) whether the two triangles at each of `edge_sides` are wound alike."""
        mesh, (first, second) = self.mesh, self.edge_sides.astype(np.intp)
        agree = (rows(mesh.corner_verts, first) != rows(mesh.corner_verts, second)) | (first == second)
        seams = np.flatnonzero(rows(mesh.corner_edges, first) != rows(mesh.corner_edges, second))
        agree[seams] = dot(*(np.subtract(*self.ends(sides[seams])) for sides in (first, second))) < 0
        return agree

    def ends(self, sides: Ints) -> list[Floats]:
        """The (n, 3) start points and end points of (n,) sides."""
        return [
            rows(self.points, rows(self.mesh.corner_verts, ends))
            for ends in (sides, rotate_corners(sides, 1))
        ]

    @cached_property
    def is_closed(self) -> Flags:
        """(owners,) whether each has no border."""
        first, second = self.edge_sides
        return np.bincount(self.owners.take(first[first == second] // 3), minlength=len(self.names)) == 0

    @cached_property
    def convex_shells(self) -> Ints:
        """(triangles,) a number for the closed, convex shell that each is part of, or -1."""
        (ours, theirs), count = self.neighbours, len(self.owners)
        apexes = rows(self.points, rows(self.mesh.corner_verts, rotate_corners(self.edge_sides[1], 2)))
        rises, epsilons = self.plane_distances(ours, apexes), rows(self.epsilons, ours)
        is_concave = (rises > epsilons) | (ours == theirs) | ~self.same_winding
        breaks_convexity = flags(self.neighbours.compress(is_concave, axis=1), count) | (self.epsilons == 0)
        shells = components(ours, theirs, count)
        is_convex = flags(shells[ours.compress(rises < -epsilons)], count) & ~flags(
            shells[breaks_convexity], count
        )
        return np.where(rows(is_convex, shells), shells, -1)

    def plane_distances(self, triangles: Ints, points: Floats) -> Floats:
        """(n,) the signed distance of (n, 3) points from the planes of (n,) triangles."""
        planes = rows(self.planes, triangles)
        return dot(points, planes) + planes[:, 3]


def extent_of(models: Sequence[Model]) -> float:
    """About the longest side of the box round all their instances, found without placing any vertex."""
    ends = [np.zeros((0, 3))]
    for model in (model for model in models if len(model.corners)):
        low, high = model.mesh.positions.min(axis=0), model.mesh.positions.max(axis=0)
        linear, places = model.matrices[:, :3, :3], model.matrices[:, :3, 3]
        ends += [
            places + linear @ (low + high) / 2 + side * np.abs(linear) @ (high - low) for side in (-0.5, 0.5)
        ]
    return float(np.ptp(np.concatenate(ends), axis=0).max()) if len(ends) > 1 else 0.0


def _float32_rounding(values: Floats) -> Floats:
    """How far storing each as a float32 can have moved it."""
    return np.spacing(np.abs(values).astype(np.float32)).astype(float) / 2


def _vertex_count(model: Model) -> int:
    return len(model.mesh.positions)


_EMPTY_MODEL = Model(Mesh.from_faces([], []), np.zeros((0, 3), np.int32))
