"""Finding the places of one mesh on another of much the same shape, whatever their topology."""

from dataclasses import replace
from functools import cache

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, rows, sum_by
from ..space.barycentric import barycentric_axes
from ..space.coincidence import coincident
from ..vectors import cross, dot, extent, length, reciprocal, scaled, unit
from .mesh import Mesh
from .normals import MeshGeometry
from .queries import closest_point
from .seams import rounding_tolerance, weld

_INSET = 3e-4
"""How far a vertex is drawn into its own shell, as a fraction of its faces' size, to tell it from a twin."""
_WITHIN = 0.9
"""A point is within a selection if this much of its place is made of selected vertices."""
_MARGIN = 0.1
"""The farthest that two such meshes are apart, as a fraction of their size."""


def aligned(old: Mesh, new: Mesh, original: Mesh) -> Mesh:
    """`old`, with the vertices that both meshes have from `original` moved to where `new` has them.

    A relief can move a vertex past its neighbours, so that the nearest is no longer the same one.
    """
    before, after = _descendants(original, old), _descendants(original, new)
    known, positions = (before >= 0) & (after >= 0), old.positions.copy()
    positions[before[known]] = new.positions[after[known]]
    return replace(old, positions=positions)


def _descendants(original: Mesh, mesh: Mesh) -> Ints:
    """(vertices,) the number of each of the original's in a refinement, or -1 where that is not known.

    A refinement welds, and then adds its vertices after those. That shows in their having moved smoothly.
    """
    if np.array_equal(original.positions, mesh.positions):
        return indices(len(mesh.positions))
    numbers, unknown = np.full((2, len(original.positions)), -1, np.int32)
    numbers[original.corner_verts] = weld(original).corner_verts
    if not 0 <= numbers.max(initial=-1) < len(mesh.positions):
        return unknown
    moves, sides = (
        rows(mesh.positions, numbers) - original.positions,
        (original.corner_verts, original.next_verts),
    )
    stretches, lengths = (length(rows(v, sides[0]) - rows(v, sides[1])) for v in (moves, original.positions))
    has_moved = length(moves)[numbers >= 0] > rounding_tolerance(original.positions)
    is_renumbered = 0 < has_moved.mean() < 0.5 or np.mean(stretches > lengths) > 0.1
    return unknown if is_renumbered else numbers


def nearest_vertices(old: Mesh, vertices: Ints, new: Mesh) -> Ints:
    """(n,) the vertex of `new` for each of a few of `old`'s. Where shells touch, it is of the same shell."""
    found, gap, insets = [], rounding_tolerance(new.positions), cache(_insets)
    for vertex in vertices:
        distances = length(new.positions - old.positions[vertex])
        tied = np.flatnonzero(distances <= distances.min() + gap)
        if len(tied) > 1:
            tied = tied[np.argsort(-unit(insets(new)[tied]) @ insets(old)[vertex], kind="stable")]
        found.append(tied[0])
    return np.array(found, np.int32)


def carried_selection(old: Mesh, selected: Flags, new: Mesh) -> Flags:
    """(new vertices,) those that lie in the part of `old` that (old vertices,) flags select.

    A selected vertex with none of those beside it passes to the nearest, unless its surface has gone.
    """
    found = np.zeros(len(new.positions), bool)
    if not (selected.any() and len(found)):
        return found
    old_insets, new_insets = _insets(old), _insets(new)
    before, after = (
        replace(old, positions=old.positions + old_insets),
        replace(new, positions=new.positions + new_insets),
    )
    points, margin = before.positions[selected], _MARGIN * extent(old.positions)
    near = (
        (after.positions >= points.min(axis=0) - margin) & (after.positions <= points.max(axis=0) + margin)
    ).all(axis=1)
    found[near] = (
        closest_point(before, after.positions[near]).interpolate(old, selected.astype(np.float32)) > _WITHIN
    )

    on_faces = flags(old.corner_verts, len(selected))[selected]
    hits = closest_point(after, points[on_faces])
    verts = new.corner_verts.take(hits.corners[hits.hit])
    nearest = verts[indices(len(verts)), hits.weights[hits.hit].argmax(axis=1)]
    sizes = np.maximum(length(old_insets[selected][on_faces][hits.hit]), length(new_insets[nearest])) / _INSET
    found[nearest[~found[verts].any(axis=1) & (hits.distance[hits.hit] < sizes / 2)]] = True

    loose = np.flatnonzero(~flags(new.corner_verts, len(found)))
    places = coincident(
        np.concatenate([old.positions[selected], new.positions[loose]]), rounding_tolerance(old.positions)
    )
    found[loose] = places[len(points) :] < len(points)
    return found


def _insets(mesh: Mesh) -> Floats:
    """(vertices, 3) a small step from each: towards the middle of its faces, and beneath them."""
    if not mesh.count("FACE"):
        return np.zeros_like(mesh.positions)
    shape, count = MeshGeometry(mesh, mesh.positions), len(mesh.positions)
    inwards = (shape.sides - mesh.shifted(shape.sides, -1)) / 2 - scaled(
        shape.flat_normals, shape.side_lengths
    )
    valences = np.bincount(mesh.corner_verts, minlength=count).astype(np.float32)
    return scaled(sum_by(mesh.corner_verts, inwards, count), _INSET * reciprocal(valences))


def carried_pose(old: Mesh, pose: Floats, points: Floats) -> Floats:
    """(n, 3) where (n, 3) points beside `old` go, when its vertices go to the (vertices, 3) `pose`."""
    if np.array_equal(points, old.positions):
        return pose
    if not old.count("FACE"):
        return points
    verts = old.corner_verts.take(closest_point(old, points).corners).T
    corners, (a, b, c) = rows(old.positions, verts).astype(np.float64), rows(pose, verts).astype(np.float64)
    u, v, height = (dot(points - corners[0], axis) for axis in barycentric_axes(*corners))
    return a + scaled(b - a, u) + scaled(c - a, v) + scaled(unit(cross(b - a, c - a)), height)
