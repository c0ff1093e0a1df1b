"""Keeping a skinned mesh within the number of bones a vertex that it was made for."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..arrays import Flags, indices, run_starts, stable_argsort, sum_by
from .layers import Weights
from .mesh import Mesh


def limit_influences(mesh: Mesh, original: Mesh, bones: Collection[str]) -> Mesh:
    """The mesh with no more of these groups on a vertex than any vertex of the original has.

    Interpolating gives a vertex the bones of all the corners round it, and an engine would drop some. Each
    keeps its strongest, scaled up to the same total. The other groups are left alone.
    """
    weights, count = mesh.weights, len(mesh.positions)
    if weights is original.weights or not bones:
        return mesh
    most = most_influences(original.weights, bones)
    is_influence = _influences(weights, bones)
    crowded = np.bincount(weights.vertices[is_influence], minlength=count) > most
    entries = np.flatnonzero(is_influence & crowded.take(weights.vertices))
    if not (most and len(entries)):
        return mesh

    # Strongest first, and ties by group, so that the two sides of a split seam choose alike.
    weakness = np.rint((1 - weights.values.take(entries).clip(0, 1)) * 2**16).astype(np.int64)
    keys = (weights.vertices.take(entries).astype(np.int64) << 17 | weakness) * len(weights.names)
    entries = entries.take(stable_argsort(keys + weights.groups.take(entries)))
    starts = run_starts(weights.vertices.take(entries))
    owners = np.cumsum(starts) - 1
    is_kept = indices(len(entries)) - np.flatnonzero(starts).take(owners) < most
    given = weights.values.take(entries)
    scales = sum_by(owners, given, 0) / sum_by(owners, given * is_kept, 0)

    values, kept = weights.values.copy(), np.ones(len(weights.values), bool)
    values[entries], kept[entries] = np.minimum(given * scales.take(owners), 1), is_kept
    return replace(
        mesh, weights=Weights(weights.names, weights.vertices[kept], weights.groups[kept], values[kept])
    )


def most_influences(weights: Weights, bones: Collection[str]) -> int:
    """The largest number of these groups that move any one vertex."""
    return int(np.bincount(weights.vertices[_influences(weights, bones)]).max(initial=0))


def _influences(weights: Weights, bones: Collection[str]) -> Flags:
    """(entries,) those by which a bone moves a vertex."""
    return np.array([name in bones for name in weights.names], bool).take(weights.groups) & (
        weights.values > 0
    )
