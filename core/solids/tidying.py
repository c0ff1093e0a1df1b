"""Small changes that make the rounded boundary of a union sound, with no need to cut again."""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, Ints, first_equal, flags, indices, pair_keys, rows, sum_by
from ..graphs import components, orbits
from ..vectors import angle, length, scaled, unit
from .arrangement import Pieces, have_three_corners

_SHARE_OF_AN_EDGE = 0.25


def opposite_sides(verts: Ints) -> Ints:
    """(3 * triangles,) the side that runs back along each, or -1 unless its edge has just those two."""
    starts, stops = verts.ravel(), np.roll(verts, -1, axis=1).ravel()
    sides, edges = indices(len(starts)), first_equal(pair_keys(starts, stops))
    opposite = np.full(len(starts), -1, np.int32)
    later = np.flatnonzero((edges != sides) & (np.bincount(edges).take(edges) == 2))
    later = later[starts.take(later) == stops.take(edges.take(later))]
    opposite[later], opposite[edges.take(later)] = edges.take(later), later
    return opposite


def _fans(verts: Ints) -> tuple[Ints, Flags]:
    """For each corner of (triangles, 3) verts: the leader of its fan, and whether its side is unpaired."""
    opposite = opposite_sides(verts)
    return orbits(np.where(opposite < 0, -1, _after(opposite))), opposite < 0


def snapped(pieces: Pieces, is_cut: Flags, shortest: float) -> tuple[Pieces, Flags]:
    """The pieces with shorter edges collapsed, wherever that leaves one closed fan, and which have changed.

    Only the pieces that (pieces,) flags mark count. Each cluster of vertices becomes its first, which is
    one of the model's own if it has any.
    """
    verts, count = pieces.verts, len(pieces.points)
    starts, stops = verts.ravel(), np.roll(verts, -1, axis=1).ravel()
    is_short = length(rows(pieces.points, starts) - rows(pieces.points, stops)) < shortest
    is_short &= np.repeat(is_cut, 3)
    leaders = components(starts[is_short], stops[is_short], count)
    near = leaders.take(verts[flags(starts[is_short], count).take(verts).any(axis=1)])
    near = near[have_three_corners(near)]
    fans, is_open = _fans(near)
    is_unsound = np.bincount(near.ravel()[fans == indices(len(fans))], minlength=count) > 1
    is_unsound[near.ravel()[is_open]] = True
    merged = np.where(is_unsound.take(leaders), indices(count), leaders).take(verts)
    is_left = have_three_corners(merged)
    return replace(pieces, verts=merged).select(is_left), (merged != verts).any(axis=1)[is_left]


def parted(pieces: Pieces, distance: float) -> tuple[Pieces, Flags, Flags]:
    """The pieces with a vertex for each fan. All but the widest at a vertex draw back by up to the distance.

    Where a surface passes through itself, the line of that crossing can end at a vertex. The union then
    touches itself there, however its points are nudged.

    Also gives (pieces,) flags for those that have changed, and for those on an edge that is not manifold.
    """
    (fans, is_open), verts = _fans(pieces.verts), pieces.verts.ravel().copy()
    is_pinched = np.bincount(verts[fans == indices(len(fans))], minlength=len(pieces.points)) > 1
    is_pinched[verts[is_open]] = False
    corners = np.flatnonzero(is_pinched.take(verts))
    leaders, fans = np.unique(fans.take(corners), return_inverse=True)

    tips = rows(pieces.points, verts.take(corners)).astype(np.float64)
    out, back = (
        rows(pieces.points, verts.take(ends)) - tips for ends in (_after(corners), _after(_after(corners)))
    )
    angles, count = angle(unit(out), unit(back)), len(leaders)
    order = np.argsort(-sum_by(fans, angles, count))
    moves = np.empty(count, bool)
    moves[order] = first_equal(verts.take(leaders.take(order))) != indices(count)
    steps = np.full(count, distance)
    np.minimum.at(steps, fans, _SHARE_OF_AN_EDGE * length(out))
    inwards = unit(sum_by(fans, scaled(unit(out) + unit(back), angles), count))
    copies = rows(pieces.points, verts.take(leaders)) + scaled(inwards, steps)

    moving = moves.take(fans)
    verts[corners[moving]] = len(pieces.points) + fans[moving]
    points = np.concatenate([pieces.points, copies.astype(np.float32)])
    return (
        Pieces(points, verts.reshape(-1, 3), pieces.parents, pieces.ids),
        flags(corners[moving] // 3, len(pieces.verts)),
        flags(np.flatnonzero(is_open) // 3, len(pieces.verts)),
    )


def _after(corners: Ints) -> Ints:
    """The next corner round each one's triangle."""
    return corners - corners % 3 + (corners + 1) % 3
