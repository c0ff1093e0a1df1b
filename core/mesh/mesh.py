"""The mesh, as a value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain, combinations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats, Ints, first_equal, indices, offsets, ragged_ranges, rows
from ..errors import InputError
from .edges import distinct_edges, find_edges, next_corners
from .layers import NORMALS, Attribute, Domain, Weights


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Polygons laid out as Blender's are, in float32 and int32. Nothing changes one in place.

    A corner is a vertex as one face uses it. Its side is the half-edge from that corner to the face's next.
    """

    positions: Floats
    """(vertices, 3)"""
    face_offsets: Ints
    """(faces + 1,) face `f` has the corners from `face_offsets[f]` up to `face_offsets[f + 1]`."""
    corner_verts: Ints
    """(corners,) the vertex of each."""
    edges: Ints
    """(edges, 2) vertices."""
    corner_edges: Ints
    """(corners,) the edge under each corner's side."""
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    weights: Weights = field(default_factory=Weights)
    shape_keys: Mapping[str, Floats] = field(default_factory=dict)
    """Each key's (vertices, 3) positions, in order."""

    @classmethod
    def from_faces(
        cls,
        positions: ArrayLike,
        faces: Ints | Sequence[Sequence[int]],
        loose_edges: ArrayLike = (),
    ) -> "Mesh":
        """A mesh from (vertices, 3) positions and each face's vertices, anticlockwise from outside.

        `faces` is a (faces, sides) array, or lists of any lengths. `loose_edges` is (n, 2) vertices.
        """
        points = np.array(positions, np.float32)
        if points.size and points.shape[1:] != (3,):
            raise InputError(f"Positions must have the shape (vertices, 3), not {points.shape}")
        if isinstance(faces, np.ndarray):
            sizes, corner_verts = np.full(len(faces), faces.shape[-1]), faces.astype(np.int32).ravel()
        else:
            sizes = np.fromiter(map(len, faces), np.int32)
            corner_verts = np.fromiter(chain.from_iterable(faces), np.int32)
        if (sizes < 3).any():
            raise InputError(f"Face {np.argmax(sizes < 3)} has fewer than three vertices")
        known = np.array(loose_edges, np.int32).reshape(-1, 2)
        for used in corner_verts, known:
            missing = used[(used < 0) | (used >= len(points))]
            if len(missing):
                raise InputError(f"There is no vertex {missing[0]} among the {len(points)} positions")
        face_offsets, known = offsets(sizes), rows(known, distinct_edges(known)[1])
        edges, corner_edges = find_edges(face_offsets, corner_verts, known)
        mesh = cls(points.reshape(-1, 3), face_offsets, corner_verts, edges, corner_edges)
        if len(repeats := mesh.repeated_corners(corner_verts)):
            raise InputError(f"Face {mesh.corner_faces[repeats[0]]} uses a vertex twice")
        return mesh

    def repeated_corners(self, labels: Ints) -> Ints:
        """(n,) the corners whose label, among (corners,), an earlier corner of their face has too."""
        if size := self.uniform_size:
            repeats = np.zeros(len(labels), bool)
            for earlier, later in combinations(range(size), 2):
                repeats[later::size] |= labels[later::size] == labels[earlier::size]
            return np.flatnonzero(repeats)
        firsts = first_equal(self.corner_faces.astype(np.int64) << 32 | labels)
        return np.flatnonzero(firsts != indices(len(firsts)))

    def count(self, domain: Domain) -> int:
        """The number of elements in the domain POINT, EDGE, FACE or CORNER."""
        return {
            "POINT": len(self.positions),
            "EDGE": len(self.edges),
            "FACE": len(self.face_offsets) - 1,
            "CORNER": len(self.corner_verts),
        }[domain]

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.positions)} vertices, {len(self.edges)} edges, {self.count('FACE')} faces>"

    @property
    def triangle_count(self) -> int:
        """The number of triangles that its faces are drawn as."""
        return self.count("CORNER") - 2 * self.count("FACE")

    def arrays(self) -> list[Array]:
        """All that it holds, layers included."""
        arrays = [self.positions, self.face_offsets, self.corner_verts, self.edges, self.corner_edges]
        arrays += [layer.values for layer in self.attributes.values()]
        arrays += [self.weights.vertices, self.weights.groups, self.weights.values, *self.shape_keys.values()]
        return arrays

    @property
    def nbytes(self) -> int:
        """The memory that its arrays take."""
        return sum(array.nbytes for array in self.arrays())

    def with_attributes(self, changes: Mapping[str, Attribute | None]) -> "Mesh":
        """The mesh with these attributes added or replaced, or removed where they are None."""
        merged = {**self.attributes, **changes}
        changed = replace(self, attributes={k: v for k, v in merged.items() if v is not None})
        changed.__dict__.update({**self.__dict__, **changed.__dict__})  # Keeps the cached topology.
        return changed

    def flagged(self, name: str, domain: Domain) -> Flags:
        """(elements,) a boolean attribute's values, which are all False if the mesh lacks it."""
        layer = self.attributes.get(name)
        return np.zeros(self.count(domain), bool) if layer is None else layer.values

    @property
    def material_indices(self) -> Ints:
        """(faces,) the slot of each one's material."""
        slots = self.attributes.get("material_index")
        return slots.values if slots else np.zeros(self.count("FACE"), np.int32)

    def elements_at(self, corners: Ints, domain: Domain) -> Ints:
        """The vertex, edge, face or corner of each of these corners, which can have any shape."""
        if domain == "CORNER":
            return corners
        name = {"POINT": "corner_verts", "EDGE": "corner_edges", "FACE": "corner_faces"}[domain]
        return getattr(self, name).take(corners)

    def custom_normals(self) -> Floats | None:
        """(corners, 3) the custom normals, whichever domain they are stored on, or None if there are none."""
        layer = self.attributes.get(NORMALS)
        if layer is None:
            return None
        return rows(layer.values, self.elements_at(indices(self.count("CORNER")), layer.domain))

    def over_faces(self, combine: np.ufunc, values: Array) -> Array:
        """(faces, ...) each face's (corners, ...) values, combined by `np.add`, `np.maximum` or the like."""
        if size := self.uniform_size:
            return reduce(combine, (values[corner::size] for corner in range(size)))
        return combine.reduceat(values, self.face_offsets[:-1])

    def shifted(self, values: Array, step: int) -> Array:
        """(corners,) the value at the next corner round each face for step 1, or the previous for -1."""
        size = self.uniform_size
        firsts = np.s_[::size] if size else self.face_offsets[:-1]
        lasts = np.s_[size - 1 :: size] if size else self.face_offsets[1:] - 1
        moved = np.roll(values, -step, axis=0)
        wrapping, wrapped = (lasts, firsts) if step == 1 else (firsts, lasts)
        moved[wrapping] = values[wrapped]
        return moved

    def face_range(self, faces: slice) -> "Mesh":
        """Some of the faces and none of the layers, on the same vertices and edges. It copies little."""
        face_offsets = self.face_offsets[faces.start : faces.stop + 1]
        corners = slice(face_offsets[0], face_offsets[-1])
        verts, edges = self.corner_verts[corners], self.corner_edges[corners]
        return Mesh(self.positions, face_offsets - corners.start, verts, self.edges, edges)

    def faces_at(self, faces: Ints) -> tuple["Mesh", Ints]:
        """As `face_range`, for any (n,) faces.

        Also gives the (corners,) old number of each of their corners.
        """
        sizes = self.face_sizes.take(faces)
        corners = ragged_ranges(self.face_offsets.take(faces), sizes)
        verts, edges = self.corner_verts.take(corners), self.corner_edges.take(corners)
        return Mesh(self.positions, offsets(sizes), verts, self.edges, edges), corners

    def check_finite(self) -> None:
        """Raise `InputError` if a position or a shape key has a NaN or infinite coordinate."""
        shapes = {f" of shape key '{name}'": key for name, key in self.shape_keys.items()}
        for where, points in {"": self.positions, **shapes}.items():
            if not np.isfinite(points).all():
                vertex = np.argmin(np.isfinite(points).all(axis=1))
                raise InputError(
                    f"Vertex {vertex}{where} has a NaN or infinite coordinate: move or delete it"
                )

    @cached_property
    def face_sizes(self) -> Ints:
        """(faces,) the number of corners of each."""
        return np.diff(self.face_offsets)

    @cached_property
    def uniform_size(self) -> int:
        """3 or 4 if every face has that many corners, and otherwise 0."""
        return next((size for size in (3, 4) if (self.face_sizes == size).all()), 0)

    @cached_property
    def corner_faces(self) -> Ints:
        """(corners,) the face of each."""
        return np.repeat(indices(self.count("FACE")), self.face_sizes)

    @cached_property
    def next_corners(self) -> Ints:
        """(corners,) the one that follows each round its face."""
        return next_corners(self.face_offsets)

    @cached_property
    def previous_corners(self) -> Ints:
        """(corners,) the one that precedes each round its face."""
        previous = indices(self.count("CORNER")) - 1
        previous[self.face_offsets[:-1]] = self.face_offsets[1:] - 1
        return previous

    @cached_property
    def next_verts(self) -> Ints:
        """(corners,) the vertex at which each corner's side ends."""
        return self.shifted(self.corner_verts, 1)

    @cached_property
    def runs_forward(self) -> Flags:
        """(corners,) whether each side runs from its edge's first vertex to the second."""
        return rows(self.edges[:, 0], self.corner_edges) == self.corner_verts

    @cached_property
    def edge_face_counts(self) -> Ints:
        """(edges,) the faces on each: 0 if it is loose, 1 on a border, and over 2 if it is non-manifold."""
        return np.bincount(self.corner_edges, minlength=len(self.edges))

    @cached_property
    def edge_corners(self) -> Ints:
        """(2, edges) the first and the last corner on each edge, or -1 on a loose edge."""
        found = np.full((2, len(self.edges)), -1, np.int32)
        corners, edges = indices(self.count("CORNER")), self.corner_edges.astype(np.intp)
        found[0][edges[::-1]] = corners[::-1]
        found[1][edges] = corners
        return found

    @cached_property
    def opposite_corners(self) -> Ints:
        """(corners,) the other corner on the same edge, or -1 unless there is exactly one."""
        first, last = self.edge_corners
        both = np.where(self.edge_face_counts == 2, first + last, -1)
        return np.maximum(rows(both, self.corner_edges) - indices(self.count("CORNER")), -1)
