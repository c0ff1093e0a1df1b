"""The stray marks that a scan's noise makes: a crease here, a facet that turns away there.

A mark is a speck if it touches no other line, is only a few edges long, and is tiny beside its surface.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, indices, max_by
from ..graphs import components
from ..mesh.edges import rotate_corners
from ..scene import Scenery, View
from ..space.bvh import BVH
from ..vectors import length

_FEWEST_EDGES = 7500
_FLAT, _MOST_FLAT = 1 - 1e-7, 0.1
"""The cosine of an edge that does not bend, and the share of those in a scan. A built model has more."""
_MOST_EDGES, _MOST_CREASES = 12, 4
"""In a speck, and in a run of creases that leads nowhere."""
_LARGEST = 0.05
"""A speck's length, as a fraction of its shell's size."""


def scanned_edges(scenery: Scenery, cosines: Floats) -> Flags:
    """(edges,) those of instances that are dense and nowhere flat, from the (edges,) cosines of their bends.

    The rim of a hole is no noise, but a flap that stands on a non-manifold edge is.
    """
    (ours, theirs), count = scenery.neighbours, len(scenery.names)
    if len(ours) < _FEWEST_EDGES:
        return np.zeros(len(ours), bool)
    owners, is_inner = scenery.owners.take(ours), ours != theirs
    edges, flats = (
        np.bincount(owners[each], minlength=count) for each in (is_inner, is_inner & (cosines > _FLAT))
    )
    is_scan = ((edges >= _FEWEST_EDGES) & (flats < _MOST_FLAT * edges)).take(owners)
    if is_scan.any() and not is_inner.all():
        mesh = scenery.mesh
        is_flap = mesh.over_faces(np.logical_or, (mesh.edge_face_counts > 2).take(mesh.corner_edges))
        is_scan &= is_inner | is_flap.take(ours)
    return is_scan


def specks(view: View, segments: Floats, triangles: Ints, gap: float) -> Flags:
    """(n,) those of (n, 2, 3) screen segments that are specks. Marks within `gap` of each other touch.

    `triangles` is (n,) one beside each segment that could be noise, and -1 for the others.
    """
    if triangles.max(initial=-1) < 0:
        return np.zeros(len(segments), bool)
    low, high = (
        segments.min(axis=1) * (1, 1, 0) - (gap, gap, 0),
        segments.max(axis=1) * (1, 1, 0) + (gap, gap, 0),
    )
    first, second = concatenate_columns([(indices(0), indices(0)), *BVH(low, high, axes=2).pairs()])
    marks = components(first, second, len(segments))
    is_framed = ((low[:, :2] > 0) & (high[:, :2] < view.size)).all(axis=1)
    ends = view.in_scene(segments.reshape(-1, 3)).reshape(-1, 2, 3)
    return _are_slight(view.scenery, marks, ends, np.where(is_framed, triangles, -1), _MOST_EDGES)


def stray_creases(scenery: Scenery, is_crease: Flags, is_scanned: Flags) -> Ints:
    """Those of the (edges,) creases that are noise from every direction, even where they touch an outline."""
    if not (is_crease & is_scanned).any():
        return indices(0)
    creases = np.flatnonzero(is_crease)
    sides = scenery.edge_sides[0].take(creases)
    verts = scenery.mesh.corner_verts.take([sides, rotate_corners(sides, 1)])
    marks = components(verts[0], verts[1], len(scenery.points)).take(verts[0])
    triangles = np.where(is_scanned.take(creases), sides // 3, -1)
    return creases[_are_slight(scenery, marks, scenery.points[verts.T], triangles, _MOST_CREASES)]


def _are_slight(scenery: Scenery, marks: Ints, ends: Floats, triangles: Ints, most: int) -> Flags:
    """(n,) whether each of (n, 2, 3) segments is in a mark that is tiny, has few, and could all be noise."""
    is_slight = np.bincount(marks) <= most
    is_slight[marks[triangles < 0]] = False
    if len(few := np.flatnonzero(is_slight.take(marks))):
        own = marks.take(few)
        spans = _extents(np.repeat(own, 2), ends[few].reshape(-1, 3), len(is_slight)).take(own)
        is_slight[own[spans > _LARGEST * _shell_sizes(scenery, triangles.take(few))]] = False
    return is_slight.take(marks)


def _extents(labels: Ints, points: Floats, count: int) -> Floats:
    """(count,) the diagonal of the box round each label's (n, 3) points."""
    points = points - points.min(axis=0)
    sides = [
        max_by(labels, axis, count) + max_by(labels, axis.max() - axis, count) - axis.max()
        for axis in points.T
    ]
    return length(np.stack(sides, axis=1))


def _shell_sizes(scenery: Scenery, triangles: Ints) -> Floats:
    """(n,) the side of a square that has the area of each triangle's shell."""
    a, b, c = scenery.triangles.verts.T
    shells = components(np.tile(a, 2), np.append(b, c), len(scenery.points)).take(a)
    return np.sqrt(np.bincount(shells, scenery.areas).take(shells.take(triangles)))
