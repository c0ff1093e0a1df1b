"""Borders that run along each other without being joined: at T-junctions, and between separate objects."""

import numpy as np

from ..arrays import Floats, Ints, concatenate_columns, indices, planar, rows
from ..space.binning import GENERIC_ROTATION, candidate_pairs
from ..vectors import dot, length, reciprocal, scaled
from .mesh import Mesh

_PARALLEL = np.cos(np.radians(2))
_LOOSE_FIT = 2e-3
"""Two edges lie on each other if the gap is this fraction of their length, as compressed files leave it."""


def border_segments(mesh: Mesh) -> tuple[Ints, Floats]:
    """The (n,) edges that have one face, and their (n, 2, 3) ends in float64."""
    edges = np.flatnonzero(mesh.edge_face_counts == 1)
    return edges, rows(mesh.positions, rows(mesh.edges, edges)).astype(np.float64)


def segment_boxes(segments: Floats, gap: float) -> Floats:
    """(2, 3, n) the low and high corners of boxes that hold all that `overlaps` (n, 2, 3) segments."""
    starts, stops = np.ascontiguousarray(segments.transpose(1, 2, 0))
    gaps = gap + _LOOSE_FIT * length((stops - starts).T)
    return np.stack([np.minimum(starts, stops) - gaps, np.maximum(starts, stops) + gaps])


def overlaps(first: Floats, second: Floats, gap: float) -> tuple[Ints, Ints]:
    """The pairs, one from each set of (n, 2, 3) segments, that share a stretch to within about `gap`.

    A pair can be listed more than once.
    """
    if not (len(first) and len(second)):
        return indices(0), indices(0)
    lines = _Lines(first, gap), _Lines(second, gap)
    (a, b), (d, c) = _ends_within(*lines), _ends_within(*lines[::-1])
    return np.append(a, c), np.append(b, d)


def t_junctions(mesh: Mesh, gap: float) -> Ints:
    """(n,) the border edges that lie along another, but do not end within `gap` of where it does."""
    edges, segments = border_segments(mesh)
    if not len(edges):
        return edges
    a, b = _ends_within(lines := _Lines(segments, gap), lines)
    partly = mismatch(rows(segments, a), rows(segments, b)) > 2 * gap
    return edges[np.append(a[partly], b[partly])]


def mismatch(first: Floats, second: Floats) -> Floats:
    """(n,) how far apart two sets of (n, points, 3) polylines are, whichever way each runs."""
    return np.minimum(length(first - second).max(axis=1), length(first - second[:, ::-1]).max(axis=1))


class _Lines:
    """(n, 2, 3) segments, measured and seen from a direction in which few of them overlap."""

    def __init__(self, segments: Floats, gap: float) -> None:
        self.starts, stops = planar(segments[:, 0]), planar(segments[:, 1])
        self.lengths = length(stops - self.starts)
        self.directions = scaled(stops - self.starts, reciprocal(self.lengths))
        self.gaps = gap + _LOOSE_FIT * self.lengths
        insets = scaled(self.directions, np.minimum(self.lengths / 2, 4 * self.gaps))
        self.near_ends = planar(np.concatenate([self.starts + insets, stops - insets]))
        """(2 * n, 3) a point just inside each start, and then each stop."""
        self.seen = [dot(self.near_ends, axis) for axis in GENERIC_ROTATION.T]
        ends = [(dot(self.starts, axis), dot(stops, axis)) for axis in GENERIC_ROTATION.T]
        self.bounds = [(np.minimum(*both) - self.gaps, np.maximum(*both) + self.gaps) for both in ends]


def _ends_within(hosts: _Lines, guests: _Lines) -> tuple[Ints, Ints]:
    """The pairs of parallel segments in which the host holds a point just inside an end of the guest."""
    (x, y, depths), (across, up, (nearest, farthest)) = guests.seen, hosts.bounds
    found = [(indices(0), indices(0))]
    for host, point in candidate_pairs(x, y, *across, *up):
        depth = rows(depths, point)
        near = np.flatnonzero((depth >= rows(nearest, host)) & (depth <= rows(farthest, host)))
        host, point = rows(host, near), rows(point, near)
        guest, direction = point % len(guests.lengths), rows(hosts.directions, host)
        near = np.flatnonzero(np.abs(dot(direction, rows(guests.directions, guest))) > _PARALLEL)
        host, guest, direction = rows(host, near), rows(guest, near), rows(direction, near)
        offsets = rows(guests.near_ends, rows(point, near)) - rows(hosts.starts, host)
        along, gaps = dot(offsets, direction), np.minimum(hosts.gaps[host], guests.gaps[guest])
        on = (
            (along > 0) & (along < hosts.lengths[host]) & (length(offsets - scaled(direction, along)) <= gaps)
        )
        found.append((host[on], guest[on]))
    a, b = concatenate_columns(found)
    return a, b
