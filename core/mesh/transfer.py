"""Carrying every layer through a change of topology."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Flags, Floats, Ints, blocks, flags, indices, offsets, ragged_ranges, rows, sum_by
from .edges import distinct_edges
from .layers import Attribute, Domain, Weights
from .mesh import Mesh


@dataclass(frozen=True, eq=False)
class Stencils:
    """A sparse matrix: each new element is a weighted sum of old ones. A source of -1 stands for zero."""

    offsets: Ints
    """(new + 1,) each new element's range of sources. None is empty, and the nearest source is first."""
    sources: Ints
    """(terms,) old elements."""
    weights: Floats
    """(terms,)"""

    @classmethod
    def means(cls, counts: Ints, sources: Ints) -> "Stencils":
        """Stencils that average their sources, given (new,) counts and the (terms,) sources end to end."""
        return cls(offsets(counts), sources, np.repeat(np.float32(1) / counts.astype(np.float32), counts))

    @property
    def nearest(self) -> Ints:
        """(new,) the nearest source of each."""
        return rows(self.sources, self.offsets[:-1])

    def at(self, chosen: Ints) -> "Stencils":
        """The stencils of these (n,) new elements only."""
        counts = np.diff(self.offsets).take(chosen)
        parts = ragged_ranges(self.offsets.take(chosen), counts)
        return Stencils(offsets(counts), self.sources.take(parts), self.weights.take(parts))

    def interpolate(self, values: Floats) -> Floats:
        """(new, ...) the weighted sums of (old, ...) float values."""
        mixed = np.empty((len(self.offsets) - 1, *values.shape[1:]), values.dtype)
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
        for block in blocks(len(mixed), 4):
            starts = self.offsets[block.start : block.stop + 1]
            parts, counts = slice(starts[0], starts[-1]), np.diff(starts)
            terms, weights = rows(padded, self.sources[parts]), self.weights[parts]
            if counts.min() == counts.max():
                terms = terms.reshape(len(counts), counts[0], *values.shape[1:])
                mixed[block] = np.einsum("nk,nk...->n...", weights.reshape(len(counts), -1), terms)
            else:
                mixed[block] = np.add.reduceat((terms.T * weights).T, starts[:-1] - starts[0])
        return mixed

    def interpolate_groups(self, old: Weights) -> Weights:
        """The vertex groups of the new vertices, as weighted sums of the old."""
        if not len(old.values):
            return old
        places, entries = old.entries_of(self.sources)
        owners = np.repeat(indices(len(self.offsets) - 1), np.diff(self.offsets)).take(places)
        keys, sums = np.unique(owners.astype(np.int64) << 32 | old.groups.take(entries), return_inverse=True)
        values = sum_by(sums, old.values.take(entries) * self.weights.take(places), len(keys))
        return Weights(old.names, (keys >> 32).astype(np.int32), keys.astype(np.int32), np.minimum(values, 1))


def transferred(layer: Attribute, source: Ints | Stencils) -> Attribute:
    """An attribute on new elements, from (new,) sources or stencils.

    Only floats blend: the rest take the nearest.
    """
    if not isinstance(source, Stencils):
        return layer.with_values(copies(layer.values, source))
    return (
        layer.with_values(source.interpolate(layer.values))
        if layer.interpolates
        else transferred(layer, source.nearest)
    )


def transfer_layers(parent: Mesh, child: Mesh, sources: Mapping[Domain, Ints | Stencils]) -> Mesh:
    """`child` with the layers of `parent`.

    `sources` gives stencils or the (new,) source of each element in the parent, for the domains that have
    changed. A source of -1 marks an element that is new, and its values are zero.
    """
    attributes = {
        name: transferred(layer, sources[layer.domain]) if layer.domain in sources else layer
        for name, layer in parent.attributes.items()
    }
    weights, shape_keys = parent.weights, parent.shape_keys
    if (points := sources.get("POINT")) is not None:
        weights = points.interpolate_groups(weights) if isinstance(points, Stencils) else weights.of(points)

        def carried(values: Floats) -> Floats:
            return transferred(Attribute("POINT", "FLOAT_VECTOR", values), points).values

        # A vertex that has been moved takes its shape keys with it.
        moves = child.positions - carried(parent.positions) if shape_keys else 0
        shape_keys = {name: carried(key) + moves for name, key in shape_keys.items()}
    return replace(child, attributes=attributes, weights=weights, shape_keys=shape_keys)


def without_faces(mesh: Mesh, faces: Flags, loose: bool = False) -> Mesh:
    """The mesh less the faces that (faces,) flags mark, and what only they used.

    `loose` drops loose parts too.
    """
    kept_faces = np.flatnonzero(~faces)
    part, corners = mesh.faces_at(kept_faces)
    edges = flags(part.corner_edges, len(mesh.edges))
    vertices = np.zeros(len(mesh.positions), bool)
    if not loose:
        edges |= mesh.edge_face_counts == 0
        vertices = ~flags(mesh.edges.ravel(), len(vertices))
    vertices[mesh.edges[edges]] = True
    vertex_numbers, edge_numbers = offsets(vertices), offsets(edges)
    child = Mesh(
        mesh.positions[vertices],
        part.face_offsets,
        vertex_numbers.take(part.corner_verts),
        vertex_numbers.take(mesh.edges[edges]),
        edge_numbers.take(part.corner_edges),
    )
    sources: dict[Domain, Ints] = {"POINT": np.flatnonzero(vertices), "EDGE": np.flatnonzero(edges)}
    return transfer_layers(mesh, child, {**sources, "FACE": kept_faces, "CORNER": corners})


def copies(values: Array, sources: Ints) -> Array:
    """(n, ...) the rows at (n,) sources, and zeros where a source is -1."""
    if sources.min(initial=0) >= 0:
        return rows(np.ascontiguousarray(values), sources)
    return rows(np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)]), sources)


def merge_edges(mesh: Mesh) -> Mesh:
    """Make one edge of all that join the same two vertices. A mark on any of them stays."""
    numbers, kept = distinct_edges(mesh.edges)

    def merged(layer: Attribute) -> Attribute:
        if layer.domain != "EDGE":
            return layer
        values = rows(layer.values, kept)
        marked = np.flatnonzero((layer.values != 0).any(axis=tuple(range(1, values.ndim))))[::-1]
        values[numbers[marked]] = layer.values[marked]
        return layer.with_values(values)

    return replace(
        mesh,
        edges=rows(mesh.edges, kept),
        corner_edges=numbers.take(mesh.corner_edges),
        attributes={name: merged(layer) for name, layer in mesh.attributes.items()},
    )
