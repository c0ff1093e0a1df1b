"""Carrying every layer through a change of topology in which new elements are copies of old ones."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Ints, rows
from .edges import distinct_edges
from .layers import Attribute, Domain
from .mesh import Mesh


def carry(parent: Mesh, child: Mesh, sources: dict[Domain, Ints]) -> Mesh:
    """`child` with the layers of `parent`.

    `sources` gives each element's source in the parent, for the domains that have changed.
    A source of -1 marks an element that is new, and its values are zero.
    """
    attributes = {
        name: layer.holding(copies(layer.values, sources[layer.domain])) if layer.domain in sources else layer
        for name, layer in parent.attributes.items()
    }
    weights, shape_keys = parent.weights, parent.shape_keys
    if "POINT" in sources:
        weights = weights.of(sources["POINT"])
        shape_keys = {name: rows(key, sources["POINT"]) for name, key in shape_keys.items()}
    return replace(child, attributes=attributes, weights=weights, shape_keys=shape_keys)


def copies(values: Array, sources: Ints) -> Array:
    """The rows at `sources`, and zeros where that is -1."""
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
        return layer.holding(values)

    return replace(
        mesh,
        edges=rows(mesh.edges, kept),
        corner_edges=numbers.take(mesh.corner_edges),
        attributes={name: merged(layer) for name, layer in mesh.attributes.items()},
    )
