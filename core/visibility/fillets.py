"""Tangent edges: where a face ends and a fillet begins.

A fillet shares one crease among many edges, none of which bends enough to be drawn. It is found by following
the surface's cross-section both ways from an edge. The test compares two distances, so it holds at any scale.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, rows
from ..graphs import components
from ..mesh.edges import rotate_corners
from ..scene.scenery import Scenery
from ..scene.view import lerp
from ..vectors import dot, length

_FLAT = 1 - 1e-6
"""The cosine above which two triangles are in one plane."""
_BENT = np.cos(np.radians(0.5))
"""The cosine below which an edge can be a fillet's first."""
_EASED, _NARROWER = np.cos(np.radians(2.0)), 1.3
"""The same beside a face that is not flat, where the triangles must also get this many times narrower."""
_FACE_WIDTH = 3
"""How wide a face must be, in multiples of the distance in which its fillet turns by the crease angle."""
_FACE_TURN = 1 / 8
"""How much the face may turn across that width, as a fraction of the crease angle."""
_RUN = 12
"""How long a run of tangent edges must be, in the same multiples. Shorter ones are bumps."""
_STEPS = 64
"""The most triangles that a cross-section is followed through."""


def tangent_edges(scenery: Scenery, cosines: Floats, is_crease: Flags, crease_angle: float) -> Ints:
    """Indices into `edge_sides` of the edges past which a wide face turns by the crease angle, tightly.

    `cosines` is the (edges,) bend of each edge. A turn across one that `is_crease` has its line already.
    """
    sides, edges = _candidates(scenery, cosines, is_crease)
    if not len(edges):
        return edges
    surface = _Surface.of(scenery, is_crease)
    faces, _, _ = surface.follow(sides, sides, _FACE_TURN * crease_angle, np.full(len(sides), np.inf))
    widths, has_turned, (walks, crossed) = surface.follow(
        sides, surface.opposite.take(sides), crease_angle, faces / _FACE_WIDTH
    )
    # Where the face eases into the fillet, several edges pass. The last of them is nearest the turn.
    is_passed = flags(sides[has_turned], len(surface.opposite))
    kept = has_turned & ~flags(walks[is_passed.take(crossed)], len(sides))
    return edges[kept][_in_long_runs(scenery, sides[kept], widths[kept])]


def _candidates(scenery: Scenery, cosines: Floats, is_crease: Flags) -> tuple[Ints, Ints]:
    """The (n,) sides whose triangle could be a face's last, and their (n,) edges."""
    bent = np.flatnonzero((cosines < _BENT) & ~is_crease)
    if not len(bent):
        return bent, bent
    flats = scenery.neighbours.compress(cosines > _FLAT, axis=1)
    flats = flats.compress(flats[0] != flats[1], axis=1)
    is_flat = np.bincount(flats.ravel(), minlength=len(scenery.areas)) > 1  # It is more than half a quad.
    is_flat[flats[is_flat.take(flats[::-1])]] = True
    triangles = scenery.neighbours.take(bent, axis=1)
    areas = rows(scenery.areas, triangles)
    is_wider = rows(is_flat, triangles) | ((areas > _NARROWER * areas[::-1]) & (cosines.take(bent) < _EASED))
    which, places = np.divmod(np.flatnonzero(is_wider), len(bent))
    return scenery.edge_sides[which, bent.take(places)], bent.take(places)


@dataclass(frozen=True, eq=False)
class _Surface:
    scenery: Scenery
    opposite: Ints
    """(sides,) the side across each one's edge, or -1 at a border or a crease."""

    @classmethod
    def of(cls, scenery: Scenery, is_crease: Flags) -> "_Surface":
        first, second = scenery.edge_sides
        opposite = np.empty(3 * len(scenery.areas), np.int32)
        opposite[first], opposite[second] = second, first
        opposite[scenery.edge_sides.compress(is_crease | (first == second), axis=1)] = -1
        return cls(scenery, opposite)

    def follow(
        self, sides: Ints, entries: Ints, angle: float, limits: Floats
    ) -> tuple[Floats, Flags, tuple[Ints, Ints]]:
        """Follow the cross-sections through the middles of (n,) sides, into the triangles of (n,) `entries`.

        Each ends at a crease, at its own of the (n,) `limits`, or where it has turned by `angle` from the
        plane of its side's triangle. Returns the (n,) distances covered, (n,) flags for those that turned,
        and the section and the side of every crossing.
        """
        scenery, normals = self.scenery, self.scenery.planes[:, :3]
        starts, stops = scenery.ends(sides)
        axes, points, planes = stops - starts, (starts + stops) / 2, rows(normals, sides // 3)
        distances, has_turned = np.zeros(len(sides)), np.zeros(len(sides), bool)
        live, crossings = indices(len(sides)), []
        for _ in range(_STEPS):
            a, b, c = (
                rows(scenery.points, rows(scenery.mesh.corner_verts, rotate_corners(entries, n)))
                for n in range(3)
            )
            along_a, along_b, along_c = (dot(corner - points, rows(axes, live)) for corner in (a, b, c))
            keeps_a = (along_a > 0) != (along_c > 0)
            start, along = np.where(keeps_a[:, None], a, b), np.where(keeps_a, along_a, along_b)
            drop = along - along_c
            reached = lerp(start, c, (along / np.where(drop, drop, 1)).clip(0, 1))
            distances[live] += length(reached - points)

            exits = rotate_corners(entries, 1 + keeps_a)
            entries = rows(self.opposite, exits)
            goes_on = (entries >= 0) & (rows(distances, live) <= rows(limits, live))
            crossings.append((live[goes_on], exits[goes_on]))
            ahead = rows(normals, entries // 3)
            turns = goes_on & (np.abs(dot(ahead, rows(planes, live))) < np.cos(angle)) & ahead.any(axis=1)
            has_turned[live[turns]] = True
            if not len(kept := np.flatnonzero(goes_on & ~turns)):
                break
            live, entries, points = rows(live, kept), rows(entries, kept), rows(reached, kept)
        walks, crossed = map(np.concatenate, zip(*crossings, strict=True))
        return distances, has_turned, (walks, crossed)


def _in_long_runs(scenery: Scenery, sides: Ints, widths: Floats) -> Flags:
    """Whether each of (n,) sides is joined to enough others, for fillets of these (n,) widths."""
    ends = scenery.mesh.corner_verts.take([sides, rotate_corners(sides, 1)])
    starts, stops = np.unique(ends, return_inverse=True)[1].reshape(2, -1)
    runs = components(starts, stops, ends.size).take(starts)
    lengths = length(np.subtract(*scenery.ends(sides))) / np.maximum(widths, 1e-300)
    return np.bincount(runs, lengths).take(runs) >= _RUN
