"""Carrying every layer from the rims to the caps' new vertices."""

from dataclasses import replace

import numpy as np

from ....arrays import Array, Floats, Ints, rows
from ....jobs import Job, nth
from ...layers import Attribute, Weights
from ...mesh import Mesh
from .shaping import Interiors

_LEAST_WEIGHT = 1e-4
"""A new vertex is left out of a group in which it would weigh less."""


def inner_values(layer: Attribute, rim_values: Array, interiors: Interiors) -> Job[Array]:
    """(new vertices, ...) for a layer with these (rim corners, ...) values.

    Floats blend smoothly, and the rest take the nearest.
    """
    if not layer.interpolates:
        return rows(rim_values, interiors.nearest)
    blended = yield from interiors.blended(rim_values.reshape(len(rim_values), -1))
    return blended.reshape(-1, *rim_values.shape[1:]).astype(rim_values.dtype)


def with_inner_vertices(mesh: Mesh, interiors: Interiors) -> Job[Mesh]:
    """The mesh with the new vertices after its own, with their attributes, weights and shape keys."""
    verts, points = interiors.rim_verts, interiors.points.astype(np.float32)
    attributes, keys = dict(mesh.attributes), {}
    for name, layer in mesh.attributes.items():
        if layer.domain == "POINT":
            values = yield from inner_values(layer, rows(layer.values, verts), interiors)
            attributes[name] = layer.with_values(np.concatenate([layer.values, values]))
    for number, (name, key) in enumerate(mesh.shape_keys.items()):
        moves = yield from nth(interiors.displacements(key - mesh.positions), number, len(mesh.shape_keys))
        keys[name] = np.concatenate([key, points + moves.astype(np.float32)])
    weights = yield from _weights(mesh.weights, verts, len(mesh.positions), interiors)
    positions = np.concatenate([mesh.positions, points])
    return replace(mesh, positions=positions, attributes=attributes, weights=weights, shape_keys=keys)


def _weights(old: Weights, rim_verts: Ints, first_new: int, interiors: Interiors) -> Job[Weights]:
    """Only the tools know which groups are bones, so they apply `limit_influences` to these."""
    corners, entries = old.entries_of(rim_verts)
    if not len(entries):
        return old
    groups, columns = np.unique(old.groups.take(entries), return_inverse=True)
    table: Floats = np.zeros((len(rim_verts), len(groups)))
    table[corners, columns] = old.values.take(entries)
    table = yield from interiors.blended(table)
    vertices, columns = np.nonzero(table >= _LEAST_WEIGHT)
    return Weights(
        old.names,
        np.append(old.vertices, first_new + vertices).astype(np.int32),
        np.append(old.groups, groups.take(columns)),
        np.append(old.values, table[vertices, columns]).astype(np.float32),
    )
