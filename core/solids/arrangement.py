"""Triangles cut along the lines where they pass through each other.

The cutting itself needs exact arithmetic, and is left to a `Cutter`. It is slow, so it is given only the
triangles that are in contact, in batches, and after a change only those that the change has reached.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, ragged_blocks, renumber, rows, sum_by
from ..jobs import Job, finish, portion
from ..space.coincidence import coincident
from ..space.contacts import contacts_job
from ..space.triangles import Triangles
from ..vectors import cross, length
from .shells import Shells

Cutter = Callable[[Floats, Ints], tuple[Floats, Ints]]
"""Cuts (triangles, 3) verts of (n, 3) points. It gives the (pieces, 3, 3) corners and (pieces,) parents.

Each point where triangles meet must be the exact one rounded, so that separate batches agree on it.
"""
_CONTACT_COST = 32
"""For `ragged_blocks`. A batch then takes about half a second."""
_ROUNDING_STEPS = 8


@dataclass(frozen=True, eq=False)
class Pieces:
    """Triangles that are parts of others. No two of their points are in one place."""

    points: Floats
    """(vertices, 3) in float32."""
    verts: Ints
    """(pieces, 3)"""
    parents: Ints
    """(pieces,) the triangle that each is part of."""
    ids: Ints
    """(pieces,) a number that stays with a piece for as long as it is unchanged."""

    def select(self, chosen: Flags) -> "Pieces":
        """Those that (pieces,) flags mark, on the same points."""
        return Pieces(self.points, self.verts[chosen], self.parents[chosen], self.ids[chosen])


class Arrangement:
    """The pieces of some shells, kept up to date as their points move. Buried triangles are left out."""

    def __init__(self, shells: Shells, cutter: Cutter, margin: float) -> None:
        self._verts, self._cutter, self._margin = shells.triangles.verts, cutter, margin
        self.contacts = np.zeros((2, 0), np.int32)
        """(2, pairs) the triangles that touch or cross."""
        self.is_miscut = np.zeros(len(self._verts), bool)
        """(triangles,) those for which the cutter's answer is wrong."""
        self._is_buried = np.zeros(len(self._verts), bool)
        self._corners, self._parents = np.zeros((0, 3, 3), np.float32), indices(0)
        self._ids, self._next_id = indices(0), len(self._verts)
        """The triangles that are left whole have their own numbers for ids, and the pieces come after."""

    def update_job(self, shells: Shells, moved: Flags) -> Job[Pieces]:
        """The pieces of the shells as they now are. (triangles,) flags mark those that have moved."""
        points, count = shells.triangles.points, len(self._verts)
        welded = Triangles(points, coincident(points, 0).take(self._verts), shells.triangles.bvh.order)
        is_stale = yield from portion(self._find_contacts(shells, welded, moved), 0, 0.1)
        self.is_miscut &= ~is_stale
        contacts = self.contacts[:, ~self._is_buried.take(self.contacts).any(axis=0)]
        is_cut, kept = flags(contacts, count), ~is_stale.take(self._parents)
        corners, parents = [self._corners[kept]], [self._parents[kept]]
        order = shells.triangles.bvh.order
        waiting = order[(is_stale & is_cut).take(order)]
        for block in ragged_blocks(_CONTACT_COST * np.bincount(contacts.ravel()).take(waiting)):
            # The tree's order makes a batch compact, so that few others cross it.
            is_own = flags(waiting[block], count)
            given = np.unique(contacts[:, is_own.take(contacts).any(axis=0)])
            given = given[have_three_corners(rows(welded.verts, given))]
            used, verts = np.unique(rows(welded.verts, given), return_inverse=True)
            batch = Triangles(rows(points, used), verts.reshape(-1, 3))
            pieces, sources = self._cutter(batch.points, batch.verts)
            self.is_miscut[given] |= is_own.take(given) & _miscut(batch, pieces, sources, self._margin)
            sources = given.take(sources)
            corners.append(pieces[is_own.take(sources)])
            parents.append(sources[is_own.take(sources)])
            yield 0.1 + 0.9 * block.stop / len(waiting)
        self._corners, self._parents = np.concatenate(corners), np.concatenate(parents)
        added = len(self._parents) - int(kept.sum())
        self._ids = np.append(self._ids[kept], self._next_id + indices(added))
        self._next_id += added
        return self._welded(points, np.flatnonzero(~is_cut & ~self._is_buried))

    def _find_contacts(self, shells: Shells, welded: Triangles, moved: Flags) -> Job[Flags]:
        """Returns (triangles,) flags for those whose pieces are out of date."""
        count, among = len(moved), None if moved.all() else np.flatnonzero(moved)
        fresh = np.stack((yield from contacts_job(welded, self._margin, among)))
        has_ended = moved.take(self.contacts).any(axis=0)
        is_stale = moved | flags(self.contacts[:, has_ended], count) | flags(fresh, count)
        self.contacts = np.concatenate([self.contacts[:, ~has_ended], fresh], axis=1)

        was_buried, doubtful = self._is_buried, np.flatnonzero(is_stale & flags(self.contacts, count))
        self._is_buried = was_buried & ~is_stale
        self._is_buried[doubtful] = shells.are_buried(doubtful, self.contacts)
        has_surfaced = was_buried & ~self._is_buried
        return is_stale | flags(self.contacts[:, has_surfaced.take(self.contacts).any(axis=0)], count)

    def _welded(self, points: Floats, whole: Ints) -> Pieces:
        """Rounding can bring two corners of a piece together, and then the piece is gone."""
        every = np.concatenate([points, self._corners.reshape(-1, 3)])
        numbers, firsts = renumber(coincident(every, 0))
        verts = np.concatenate(
            [numbers.take(rows(self._verts, whole)), numbers[len(points) :].reshape(-1, 3)]
        )
        pieces = Pieces(
            rows(every, firsts), verts, np.append(whole, self._parents), np.append(whole, self._ids)
        )
        return pieces.select(have_three_corners(verts))


def _miscut(given: Triangles, corners: Floats, parents: Ints, margin: float) -> Flags:
    """(triangles,) those that their pieces do not cover, or whose pieces cross by more than rounding."""
    points, slack = corners.reshape(-1, 3), _ROUNDING_STEPS * margin
    pieces = Triangles(points, coincident(points, 0).reshape(-1, 3))
    (a, b, c), (d, e, f) = given.corners(), pieces.corners()
    missing = length(cross(b - a, c - a) - sum_by(parents, cross(e - d, f - d), len(a)))
    crossing = parents.take(np.stack(finish(contacts_job(pieces, -slack))))
    return (missing > slack * (length(b - a) + length(c - b) + length(a - c))) | flags(crossing, len(a))


def have_three_corners(verts: Ints) -> Flags:
    """(triangles,) whether no two of each one's (triangles, 3) verts are the same."""
    return (verts != np.roll(verts, 1, axis=1)).all(axis=1)
