"""Twigs, wires and blades: closed sections joined by edges that are far longer than they are thick.

Where such a tube bends, an N-patch moves each side along its own normal alone. If that is by more than the
tube's thickness, it swells or crosses itself. So all the edges of one span get one bow, as a whole.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, first_equal, flags, max_by, pair_keys, renumber, rows, sum_by
from ..graphs import components
from ..mesh.mesh import Mesh
from ..vectors import dot, length, project_to_plane, reciprocal, scaled, unit

_SLENDER = 2.5
"""The edges of a section are this many times shorter than the longest at either of their ends."""
_DISTORTING = 0.36
"""A span needs a bow if a control point would move by this much of its radius. Tapering moves one by 1/3."""
_CROOKED = 0.1
"""With less than this, a span keeps its sides apart."""
_MOST_SLOPE = np.sin(np.radians(31))
"""A tube that leaves its chord more steeply has a corner there, as a square frame does."""
_DAMPING = 1e-3


@dataclass(frozen=True, eq=False)
class ThinTubes:
    """The spans that need a bow. Arrays of (2, n) are by the two ends of each edge's span."""

    edges: Ints
    """(n,)"""
    spans: Ints
    """(n,) the span of each."""
    ends: Ints
    """(2, n) which end of the edge is at each end of the span."""
    roundness: Floats
    """(2, n) how far the edges of the section bend there. A diagonal needs as much to follow them."""

    @classmethod
    def find(
        cls, mesh: Mesh, bends: Floats, normals: Floats, corners: Ints, is_plain: Flags
    ) -> tuple["ThinTubes | None", Ints | None]:
        """From (2, edges) `bends`, (corners, 3) normals, and the (2, 2, edges) corners of `EdgeCurves`.

        `is_plain` is (edges,) those whose curves come from two faces of their own. Also gives
        (edges,) numbers for the spans that are crooked enough to cross themselves, bowed or not, or -1.
        """
        count, (starts, stops) = len(mesh.positions), mesh.edges.T
        lengths = length(rows(mesh.positions, stops) - rows(mesh.positions, starts))
        longest = max_by(mesh.edges.ravel(), np.repeat(lengths, 2), count)
        is_short = _SLENDER * lengths < np.minimum(longest.take(starts), longest.take(stops))
        short = np.flatnonzero(is_short)
        sections = components(starts[short], stops[short], count)
        sizes = np.bincount(sections, minlength=count)
        is_loop = np.bincount(sections[starts[short]], minlength=count) >= sizes
        first, second = sections.take(starts), sections.take(stops)
        edges = np.flatnonzero((is_loop[first] | is_loop[second]) & (first != second))
        if not len(edges):
            return None, None
        spans, _ = renumber(first_equal(pair_keys(first[edges], second[edges])))
        ends = np.stack([first[edges] > second[edges], first[edges] < second[edges]]).astype(np.intp)
        vertices = mesh.edges[edges, ends]
        roundness = max_by(mesh.edges[short].T.ravel(), bends[:, short].ravel(), count).take(vertices)

        # A span goes all the way round both its sections, and has some smooth edge.
        edge_counts = np.bincount(spans)
        is_whole = (edge_counts[spans] >= np.maximum(sizes[sections[vertices]].max(axis=0), 3)) & is_plain[
            edges
        ]
        near, far = rows(normals, corners[ends, :, edges].clip(max=len(normals) - 1)).transpose(2, 0, 1, 3)
        is_tube = (np.bincount(spans, ~is_whole) == 0) & (
            np.bincount(spans, (near == far).all(axis=(0, 2))) > 0
        )
        points = rows(mesh.positions, vertices).astype(np.float64)
        axes = rows(_means(spans, points[1] - points[0]), spans)
        moves = max_by(spans, np.abs(dot(axes, near)).max(axis=0) / 3, len(edge_counts))
        radii = np.maximum(*(_least_radii(spans, project_to_plane(end, unit(axes))) for end in points))
        is_slender = 2 * _SLENDER * radii < length(_means(spans, axes))
        is_crooked = is_tube & is_slender & (moves > _CROOKED * radii)
        if not is_crooked.any():
            return None, None
        crooked = np.full(len(lengths), -1, np.int32)
        crooked[edges] = np.where(is_crooked, np.cumsum(is_crooked) - 1, -1).take(spans)
        kept = (is_crooked & (moves > _DISTORTING * radii)).take(spans)
        if not kept.any():
            return None, crooked
        numbers = renumber(first_equal(spans[kept]))[0]
        return cls(edges[kept], numbers, ends[:, kept], roundness[:, kept]), crooked

    def whole_spans(self, chosen: Flags) -> Flags:
        """(edges,) the chosen ones, and all that share a span with one."""
        spans = flags(self.spans[chosen[self.edges]], len(self.spans))
        return chosen | flags(self.edges[spans[self.spans]], len(chosen))

    def evened(self, limits: Floats) -> Floats:
        """(n,) the least of (2, edges) limits in each edge's span."""
        return 1 - max_by(self.spans, 1 - limits[:, self.edges].min(axis=0), len(self.spans))[self.spans]

    def bends(self, mesh: Mesh, positions: Floats, normals: Floats, corners: Ints, bowing: Floats) -> Floats:
        """(2, n, 3) how far each edge's control points leave its chord, by the edge's own ends.

        `bowing` is (n,), and scales the bow.
        """
        spans = self.spans
        points = rows(positions, mesh.edges[self.edges, self.ends]).astype(np.float64)
        thirds = (points[::-1] - points) / 3
        pairs = rows(normals, corners[self.ends, :, self.edges]).astype(np.float64)  # (2, n, 2, 3)
        axes = _means(spans, thirds[0])

        # At each end, the one offset that best puts the axis in all the tangent planes there.
        offsets = []
        for at_end, axis in zip(pairs, (axes, -axes), strict=True):
            moments = _means(spans, np.einsum("nki,nkj->nij", at_end, at_end).reshape(-1, 9)).reshape(
                -1, 3, 3
            )
            along = unit(axis)[:, :, None] * unit(axis)[:, None]
            across = np.eye(3) - along
            wanted = -across @ moments @ axis[..., None]
            offsets.append(
                np.linalg.solve(across @ moments @ across + along + _DAMPING * np.eye(3), wanted)[..., 0]
            )

        # Only the bow that both ends agree on: thin triangles follow a parabola exactly, but no S-bend.
        mean = unit(offsets[0] + offsets[1])
        heights = np.minimum(*(dot(offset, mean) for offset in offsets)).clip(0)
        slopes = np.maximum(*map(length, offsets)) * reciprocal(np.hypot(length(axes), heights))
        bows = scaled(rows(scaled(mean, heights * (slopes < _MOST_SLOPE)), spans), bowing)

        near, is_smooth = pairs[:, :, 0], (pairs[:, :, 0] == pairs[:, :, 1]).all(axis=-1)
        around = thirds - np.stack([axes, -axes])[:, spans]
        swells = (-dot(around, near) * is_smooth).clip(0, self.roundness)
        bends = bows + scaled(near, swells)
        return np.where(self.ends[0, :, None] == 0, bends, bends[::-1])


def _means(spans: Ints, values: Floats) -> Floats:
    """(spans, d) of (n, d) values."""
    counts = np.bincount(spans)
    return sum_by(spans, values, len(counts)) / counts[:, None]


def _least_radii(spans: Ints, points: Floats) -> Floats:
    """(spans,) the shorter half-axis of the ellipse that fits each one's (n, 3) coplanar points."""
    points = points - rows(_means(spans, points), spans)
    moments = _means(spans, (points[:, :, None] * points[:, None]).reshape(-1, 9))
    total, squares = moments[:, ::4].sum(axis=1), (moments**2).sum(axis=1)
    return np.sqrt(np.maximum(total - np.sqrt(np.maximum(2 * squares - total**2, 0)), 0))
