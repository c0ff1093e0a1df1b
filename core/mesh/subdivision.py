"""Subdivision topology: a rate for each edge in, and a mesh with no T-junctions out.

The new vertices are the old ones, then the points along the edges, then those inside the faces.
Each is computed once, by the element that owns it, so the result cannot crack. Elements that are
cut alike are handled together, in blocks that fit the cache.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Flags, Floats, Ints, blend, blocks, groups, indices, pair_keys, rows, run_starts
from ..errors import InputError
from ..jobs import Job, finish
from ..limits import DEFAULT_LIMIT, check_size
from ..vectors import cross, dot, unit
from .layers import NORMALS, Attribute, Weights
from .mesh import Mesh
from .normals import MeshGeometry
from .patterns import Pattern, pattern, rounded
from .transfer import merge_edges

_SLIGHT_DENT = 1 / 50
"""A quad's Jacobian may be this far below zero, over its mean, and fold no cell of a grid 50 across."""


@dataclass(frozen=True, eq=False)
class EdgeBatch:
    """Edges of one rate, and the ranges of new vertices and edges that they fill."""

    edges: Ints
    """(n,) edges of the parent."""
    rate: int
    new_vertices: slice
    new_edges: slice

    @property
    def weights(self) -> Floats:
        """(rate - 1, 2) each new point as a mix of its edge's ends."""
        steps = np.arange(1, self.rate)
        return rounded(np.stack([steps[::-1], steps], axis=1) / self.rate)


@dataclass(frozen=True, eq=False)
class FaceBatch:
    """Faces of one pattern, and the ranges of new elements that they fill."""

    faces: Ints
    """(faces,) faces of the parent."""
    corners: Ints
    """(faces, sides) their corners."""
    pattern: Pattern
    new_vertices: slice
    new_edges: slice
    new_faces: slice
    new_corners: slice


def subdivide(mesh: Mesh, segments: ArrayLike, limit: float = DEFAULT_LIMIT) -> Mesh:
    """Cut each edge into its number of segments without curving anything, carrying every layer.

    `segments` is one number or (edges,). `limit` is the largest result allowed, in bytes.
    """
    rates = np.broadcast_to(np.asarray(segments, np.int32), len(mesh.edges))
    check_subdivision(mesh, rates, limit, "ask for fewer segments")
    subdivision = Subdivision(mesh, rates)
    result = finish(subdivision.build(subdivision.flat))
    normals = result.attributes.get(NORMALS)
    return result.with_attributes({NORMALS: normals and normals.with_values(unit(normals.values))})


def takes_a_grid(shape: MeshGeometry) -> Flags:
    """(faces,) the triangles and the convex quads. A grid on a concave quad folds over near its dent."""
    mesh = shape.mesh
    if mesh.uniform_size == 3:
        return np.ones(mesh.count("FACE"), bool)
    jacobians = dot(cross(mesh.shifted(shape.sides, -1), shape.sides), shape.flat_normals)
    return (mesh.face_sizes <= 4) & (mesh.over_faces(np.minimum, jacobians) >= -_SLIGHT_DENT * shape.areas)


def cell_counts(face_sizes: Ints, across: Ints | int, along: Ints | int) -> Ints:
    """(faces,) the most cells that each face becomes under a grid. N-gons are triangulated first."""
    cells = np.asarray(across, np.int64) * along
    return np.where((face_sizes == 4) | (cells == 1), 1, face_sizes - 2) * cells


def check_subdivision(mesh: Mesh, rates: Ints, limit: float, remedy: str) -> None:
    """Refuse (edges,) rates whose result, with its layers and normals, would be over `limit` bytes."""
    if not mesh.count("FACE"):
        return
    quads, sides = mesh.face_sizes == 4, _side_rates(mesh, rates)
    across, along = np.maximum(sides[0], sides[2]), np.maximum(sides[1], sides[3])
    finest = np.maximum(across, along)
    cells = cell_counts(mesh.face_sizes, np.where(quads, across, finest), np.where(quads, along, finest))
    faces = int(cells.sum())
    corners = 3 * faces + int(cells[quads].sum())
    counts = {"POINT": corners / 2 - faces, "EDGE": corners / 2, "FACE": faces, "CORNER": corners}

    entries = 2 * len(mesh.weights.values) / len(mesh.positions)  # A new vertex joins more groups.
    sizes = {"POINT": 12 * (1 + len(mesh.shape_keys) + entries), "EDGE": 8.0, "FACE": 4.0, "CORNER": 20.0}
    for name, layer in mesh.attributes.items():
        sizes[layer.domain] += 0 if name == NORMALS else layer.values[:1].nbytes
    check_size(sum(counts[d] * sizes[d] for d in counts), limit, f"{faces:,} faces", remedy)


def _side_rates(mesh: Mesh, rates: Ints) -> list[Ints]:
    """The rates of the first four sides of each face. A triangle's fourth repeats its third."""
    at_corners, last = rates.take(mesh.corner_edges), mesh.face_offsets[1:] - 1
    return [at_corners.take(np.minimum(mesh.face_offsets[:-1] + side, last)) for side in range(4)]


class Subdivision:
    """The layout of a mesh cut at (edges,) rates, and the means to fill it with values."""

    def __init__(
        self, parent: Mesh, rates: Ints, cut: Callable[[tuple[int, ...]], Pattern] = pattern
    ) -> None:
        if (rates < (parent.edges[:, 0] != parent.edges[:, 1])).any() or (rates >> 15).any():
            raise InputError("Every edge needs from 1 to 32,767 segments")
        if (rates.take(parent.corner_edges)[parent.face_sizes.take(parent.corner_faces) > 4] > 1).any():
            raise InputError("Only triangles and quads can be subdivided: triangulate the n-gons first")
        self.parent, self.rates, self._cut = parent, rates, cut
        self.counts = {"POINT": len(parent.positions), "EDGE": 0, "FACE": 0, "CORNER": 0}
        self.edge_batches = list(self._batch_edges())
        self.face_batches = list(self._batch_faces())
        self._first_points, self._first_pieces = np.zeros((2, len(parent.edges)), np.int32)
        for span in self.edge_batches:
            ranks = indices(len(span.edges))
            self._first_points[span.edges] = span.new_vertices.start + (span.rate - 1) * ranks
            self._first_pieces[span.edges] = span.new_edges.start + span.rate * ranks

    def _claim(self, domain: str, count: int) -> slice:
        self.counts[domain] += count
        return slice(self.counts[domain] - count, self.counts[domain])

    def _batch_edges(self) -> Iterator[EdgeBatch]:
        for alike in groups(self.rates):
            rate = int(self.rates[alike[0]])
            for block in blocks(len(alike) if rate else 0, rate):
                count = len(alike[block])
                points, pieces = self._claim("POINT", count * (rate - 1)), self._claim("EDGE", count * rate)
                yield EdgeBatch(alike[block], rate, points, pieces)

    def _batch_faces(self) -> Iterator[FaceBatch]:
        parent, sizes = self.parent, self.parent.face_sizes
        keys = np.zeros(len(sizes), np.int64)
        for side in _side_rates(parent, self.rates):
            keys = keys << 15 | side
        for alike in groups(np.where(sizes > 4, -sizes, keys << 1 | (sizes == 4))):
            corners = parent.face_offsets.take(alike)[:, None] + indices(sizes[alike[0]])
            layout = self._cut(tuple(self.rates[parent.corner_edges[corners[0]]].tolist()))
            for block in blocks(len(alike), len(layout.weights)):
                count = len(alike[block])
                yield FaceBatch(
                    alike[block],
                    corners[block],
                    layout,
                    self._claim("POINT", count * len(layout.inner_weights)),
                    self._claim("EDGE", count * len(layout.inner_edges)),
                    self._claim("FACE", count * (len(layout.face_offsets) - 1)),
                    self._claim("CORNER", count * len(layout.corner_points)),
                )

    def build(self, place: Callable[[Floats], Floats]) -> Job[Mesh]:
        """The new mesh. `place` turns (vertices, 3) positions, or a shape key, into (new vertices, 3)."""
        parent = self.parent
        steps = 2 + len(parent.attributes) + len(parent.shape_keys)
        topology = yield from self._topology(1 / steps)
        positions = place(parent.positions)
        attributes: dict[str, Attribute] = {}
        shape_keys: dict[str, Floats] = {}
        for name, layer in parent.attributes.items():
            yield (2 + len(attributes)) / steps
            attributes[name] = layer.with_values(self.interpolate(layer))
        for name, key in parent.shape_keys.items():
            yield (2 + len(attributes) + len(shape_keys)) / steps
            shape_keys[name] = positions if np.array_equal(key, parent.positions) else place(key)
        mesh = Mesh(positions, *topology, attributes, self._weights(), shape_keys)
        return merge_edges(mesh) if _shares_a_wedge(parent) else mesh

    def flat(self, points: Floats) -> Floats:
        """(new vertices, 3) the parent's (vertices, 3) points, interpolated linearly."""
        return self.interpolate(Attribute("POINT", "FLOAT_VECTOR", points))

    def at_vertices(
        self, old: Array, along: Callable[[EdgeBatch], Array], inside: Callable[[FaceBatch], Array]
    ) -> Array:
        """(new vertices, ...) the old values, and then new ones.

        The functions give (edges or faces, points, ...) for a batch.
        """
        new = np.empty((self.counts["POINT"], *old.shape[1:]), old.dtype)
        new[: len(old)] = old
        for edges in self.edge_batches:
            if edges.rate > 1:
                new[edges.new_vertices] = along(edges).reshape(-1, *old.shape[1:])
        for faces in self.face_batches:
            if len(faces.pattern.inner_weights):
                new[faces.new_vertices] = inside(faces).reshape(-1, *old.shape[1:])
        return new

    def at_corners(self, like: Array, at_points: Callable[[FaceBatch], Array]) -> Array:
        """(new corners, ...) values like `like`, from a function that gives (faces, samples, ...)."""
        new = np.empty((self.counts["CORNER"], *like.shape[1:]), like.dtype)
        for faces in self.face_batches:
            values = at_points(faces).astype(like.dtype, copy=False)
            _gather_into(values, faces.pattern.corner_samples, new[faces.new_corners])
        return new

    def interpolate(self, layer: Attribute) -> Array:
        """(new elements, ...) an attribute's values.

        Floats are interpolated, and the rest take the nearest.
        """
        parent, old = self.parent, layer.values

        def mixed(weights: Floats, sources: Ints) -> Array:
            if layer.interpolates:
                return blend(weights, rows(old, sources).reshape(*sources.shape, -1))
            return rows(old, sources[:, weights.argmax(axis=1)])

        if layer.domain == "POINT":
            return self.at_vertices(
                old,
                lambda batch: mixed(batch.weights, rows(parent.edges, batch.edges)),
                lambda batch: mixed(batch.pattern.inner_weights, parent.corner_verts.take(batch.corners)),
            )
        if layer.domain == "CORNER":
            return self.at_corners(old, lambda batch: mixed(batch.pattern.sample_weights, batch.corners))
        new = np.zeros((self.counts[layer.domain], *old.shape[1:]), old.dtype)
        child_ranges = [(batch.edges, batch.new_edges) for batch in self.edge_batches]
        if layer.domain == "FACE":
            child_ranges = [(batch.faces, batch.new_faces) for batch in self.face_batches]
        for parents, children in child_ranges:
            new[children] = np.repeat(rows(old, parents), len(new[children]) // len(parents), axis=0)
        return new

    def outline(self, batch: FaceBatch) -> tuple[Ints, Ints]:
        """(faces, outline) the new vertices round each face, and the new edge that leaves each."""
        parent, sides, steps = self.parent, batch.pattern.outline_sides, batch.pattern.outline_steps
        under, forward = parent.corner_edges.take(batch.corners), parent.runs_forward.take(batch.corners)
        # A side that runs against its edge counts the edge's pieces and points from the far end.
        far = np.array(batch.pattern.rates, np.int32)[sides] - 1 - steps
        ranks = np.where(forward.take(sides, axis=1), steps, far)
        points = (self._first_points.take(under) - forward).take(sides, axis=1) + ranks
        points[:, steps == 0] = parent.corner_verts.take(batch.corners[:, sides[steps == 0]])
        return points, self._first_pieces.take(under).take(sides, axis=1) + ranks

    def _topology(self, progress_span: float) -> Job[tuple[Ints, Ints, Ints, Ints]]:
        parent = self.parent
        face_offsets = np.full(self.counts["FACE"] + 1, self.counts["CORNER"], np.int32)
        edges = np.empty((self.counts["EDGE"], 2), np.int32)
        corner_verts = np.empty(self.counts["CORNER"], np.int32)
        corner_edges = np.empty(self.counts["CORNER"], np.int32)

        for span in self.edge_batches:
            count = len(span.edges)
            pieces = edges[span.new_edges].reshape(count, span.rate, 2)
            pieces[:, 1:, 0] = pieces[:, :-1, 1] = _numbered(span.new_vertices, count)
            pieces[:, 0, 0], pieces[:, -1, 1] = rows(parent.edges, span.edges).T

        for batch in self.face_batches:
            yield progress_span * batch.new_faces.start / self.counts["FACE"]
            layout, count = batch.pattern, len(batch.faces)
            outline_points, outline_edges = self.outline(batch)
            points = np.concatenate([outline_points, _numbered(batch.new_vertices, count)], axis=1)
            lines = np.concatenate([outline_edges, _numbered(batch.new_edges, count)], axis=1)
            _gather_into(points, layout.corner_points, corner_verts[batch.new_corners])
            _gather_into(points, layout.inner_edges.ravel(), edges[batch.new_edges])
            _gather_into(lines, layout.corner_edges, corner_edges[batch.new_corners])
            starts = batch.new_corners.start + len(layout.corner_points) * indices(count)
            face_offsets[batch.new_faces] = (starts[:, None] + layout.face_offsets[:-1]).ravel()
        return face_offsets, corner_verts, edges, corner_edges

    def _weights(self) -> Weights:
        """Vertex groups, mixed only for the groups that each edge or face has at its corners."""
        parent, old = self.parent, self.parent.weights
        if not len(old.values):
            return old
        work = [(rows(parent.edges, b.edges), b.weights, b.new_vertices) for b in self.edge_batches]
        for b in self.face_batches:
            work.append((parent.corner_verts.take(b.corners), b.pattern.inner_weights, b.new_vertices))

        parts = [(old.vertices, old.groups, old.values)]
        for sources, weights, new_vertices in work:
            if not len(weights):
                continue
            places, entries = old.entries_of(sources.ravel())
            owners, slots = np.divmod(places, sources.shape[1])
            keys = owners.astype(np.int64) * len(old.names) + old.groups.take(entries)
            pairs, pair_of_entry = np.unique(keys, return_inverse=True)
            at_sources = np.zeros((len(pairs), sources.shape[1]))
            at_sources[pair_of_entry, slots] = old.values.take(entries)
            owners, group = np.divmod(pairs, len(old.names))
            vertices = rows(_numbered(new_vertices, len(sources)), owners).ravel()
            values = (at_sources @ weights.T).astype(np.float32).ravel()
            parts.append((vertices, np.repeat(group.astype(np.int32), len(weights)), values))
        vertices, group, values = map(np.concatenate, zip(*parts, strict=True))
        return replace(old, vertices=vertices, groups=group, values=values)


def _numbered(claimed: slice, owners: int) -> Ints:
    """(owners, each) the indices in a range that is shared out evenly."""
    return np.arange(claimed.start, claimed.stop, dtype=np.int32).reshape(owners, -1)


def _gather_into(values: Array, points: Ints, out: Array) -> None:
    """Write `values[:, points]` straight into `out`. Clipping spares numpy a buffer."""
    shaped = out.reshape(len(values), len(points), *values.shape[2:])
    values.take(points, axis=1, out=shaped, mode="clip")


def _shares_a_wedge(mesh: Mesh) -> bool:
    """Whether two faces share both edges at a corner, and so would cut it off with the same edge."""
    neighbours = mesh.corner_faces.take(mesh.opposite_corners)
    non_manifold = (mesh.edge_face_counts > 2).take(mesh.corner_edges)
    previous = mesh.previous_corners
    candidates = np.flatnonzero(
        (neighbours == neighbours.take(previous)) | non_manifold | non_manifold.take(previous)
    )
    wedges = pair_keys(mesh.corner_edges[candidates], mesh.corner_edges[previous[candidates]])
    return not run_starts(np.sort(wedges)).all()
