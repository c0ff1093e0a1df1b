"""Choosing each cap's shape: plain triangles on its rim, a membrane, or curved like its neighbours."""

import numpy as np

from ....arrays import Flags, Floats, Ints, flags, offsets, planar, rows, sum_by
from ....jobs import Job, nth, portion
from ....vectors import dot, length, scaled, unit
from ..openings import CONTINUES
from .fairing import Fairing
from .faults import count_faults
from .refinement import Refinement
from .rims import Rims
from .triangles import CapTriangles

_PASSES = 2
"""Fairing stretches a cap and changes its Laplacian, so it is refined and faired again."""
_BENDS_ACROSS = 0.3
"""The least cosine between a curved cap and its neighbours, where the rim is too bent to be a cut-off end."""
_BULGES = (1.0, 0.5, 0.0)
"""The shapes to try, from the thin plate down to the membrane."""


class Interiors:
    """The caps' new vertices, and how they follow their rims."""

    def __init__(self, caps: CapTriangles, fairing: Fairing, nearest: Ints, bulges: Floats) -> None:
        """Takes the (nodes,) nearest rim nodes and (caps,) shares of the bulge. Unused nodes are left out."""
        self._fairing, self._bulges, self._owners, self.rim_verts = (
            fairing,
            bulges,
            caps.owners,
            caps.rim_verts,
        )
        is_kept = flags(caps.starts, len(caps.points))
        is_kept[: len(caps.rim_verts)] = True
        self._new = np.flatnonzero(is_kept)[len(caps.rim_verts) :]
        self.triangles = offsets(is_kept).take(caps.triangles)
        """(triangles, 3) nodes, which are the rims' corners and then the new vertices."""
        self.normals = caps.node_normals()[is_kept]
        """(nodes, 3)"""
        self.points = rows(caps.points, self._new)
        """(new, 3)"""
        self.nearest = nearest.take(self._new)
        """(new,) the rim's corner that is nearest to each."""
        self.carries_on = bulges.take(caps.owners[: len(caps.rim_verts)]) > 0
        """(rim corners,) whether the cap leaves each along the surface, and not at a crease."""

    def blended(self, rim_values: Floats) -> Job[Floats]:
        """(new, k) a smooth blend of (rim corners, k) values, which stays within their range."""
        values = yield from self._fairing.membrane(rim_values)
        return rows(values, self._new).clip(rim_values.min(axis=0), rim_values.max(axis=0))

    def displacements(self, moves: Floats) -> Job[Floats]:
        """(new, 3) how the caps follow the (vertices, 3) moves of the mesh."""
        membrane, bulge = yield from self._fairing.shapes(moves, self._bulges > 0)
        return rows(membrane + scaled(bulge, self._bulges.take(self._owners)), self._new)


def shape_caps(rims: Rims, triangles: Ints, joined: Ints) -> Job[tuple[Ints, Interiors | None]]:
    """Improve on the (n, 3) corners that span the rims.

    Gives the (triangles, 3) corners of the caps that need no new vertices, and the interiors of any others.
    `joined` is the (n,) `pair_keys` of the mesh's edges between rim vertices.
    """
    polygons, count = rims.polygons, rims.polygons.count("FACE")
    plain = CapTriangles.of(
        rims.shape.corner_points,
        polygons.corner_faces,
        polygons.corner_verts,
        joined,
        rims.nodes.take(triangles),
    )
    plain.flip_edges()
    yield 0.05
    curves = _is_continued(plain, rims)
    curves &= ~rims.is_planar | rims.is_round(curves & rims.is_planar)
    is_cut_off = ~curves & ~rims.is_planar & rims.is_nearly_planar
    plain_faults = yield from portion(count_faults(plain.only(is_cut_off), rims), 0.05, 0.1)
    refined = curves | (~rims.is_planar & ~is_cut_off) | (plain_faults >= 1)
    if not refined.any():
        return plain.triangles, None

    fine = plain.only(refined)
    refinement = Refinement(fine, rims)
    for number in range(_PASSES):
        yield from portion(nth(refinement.run(), 2 * number, 2 * _PASSES), 0.1, 0.9)
        if len(fine.points) == len(fine.rim_verts):
            return plain.triangles, None
        fairing = Fairing(fine, rims)
        solving = nth(
            fairing.shapes(rims.mesh.positions, curves, fine.points if number else None),
            2 * number + 1,
            2 * _PASSES,
        )
        membrane, bulge = yield from portion(solving, 0.1, 0.9)
        fine.points = planar(membrane + bulge)

    # A cap takes a flatter shape if that rids it of most of its faults. Some are the rim's own, and stay.
    refined = flags(fine.owners[len(fine.rim_verts) :], count)
    bulges, fewest = np.zeros(count), np.where(refined, np.inf, 0)
    for number, share in enumerate(_BULGES):
        tried = (fewest > 0) & (curves | (share == 0))
        fine.points = planar(membrane + share * bulge)
        faults = yield from portion(nth(count_faults(fine.only(tried), rims), number, len(_BULGES)), 0.9, 1)
        better = tried & (2 * faults < fewest)
        bulges[better], fewest[better] = share, faults[better]
    plain_faults += yield from portion(count_faults(plain.only((fewest > 0) & ~is_cut_off), rims), 1, 1)
    refined &= (fewest == 0) | np.where(is_cut_off, fewest < plain_faults, fewest <= 2 * plain_faults)
    if not refined.any():
        return plain.triangles, None
    bulges *= refined
    fine.points = planar(membrane + scaled(bulge, bulges.take(fine.owners)))
    return plain.only(~refined).triangles, Interiors(fine.only(refined), fairing, refinement.nearest, bulges)


def _is_continued(caps: CapTriangles, rims: Rims) -> Flags:
    """(caps,) whether the surface heads across each hole, and does not end at it as a tube does.

    Each triangle is compared with the neighbours at its own corners, so a hole may wrap round a limb.
    """
    count, vectors = rims.polygons.count("FACE"), caps.area_vectors()
    ends = np.append(rims.nodes, rims.next_nodes)
    normals = unit(sum_by(ends, np.concatenate([rims.normals, rims.normals]), len(caps.points)))
    least = np.where(rims.is_nearly_planar, CONTINUES, _BENDS_ACROSS)
    agreement = dot(rows(normals, caps.triangles).mean(axis=1), vectors)
    return (
        sum_by(caps.triangle_owners, agreement - least.take(caps.triangle_owners) * length(vectors), count)
        > 0
    )
