"""The union of closed shells, as a surface that is still a manifold once it is rounded to float32.

An exact union can touch itself, and rounding can make its slivers cross. So the result is checked and mended
in place. Where that fails, the triangles at fault are nudged outwards and cut again, as in controlled
perturbation (Halperin and Shelton 1998). Every distance here is in steps of `rounding_margin`.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, Ints, flags, indices, rows, sum_by
from ..jobs import Job, portion
from ..noise import uniform
from ..space.contacts import contacts_job
from ..space.triangles import Triangles
from ..vectors import cross, scaled, unit
from .arrangement import Arrangement, Cutter, Pieces
from .boundary import boundary_of, without_voids
from .relaxing import are_slivers, relax_job
from .shells import Shells, rounding_margin, shell_labels
from .tidying import parted, snapped

_ROUNDS = 16
_FUSING_ROUNDS = 4
"""Bodies that are still only a hairline apart after so many nudges are left so."""

_HAIRLINE = 16
_SHORTEST_EDGE = 128
_PARTING = 256
_RELAXING = 32, 64, 128, 256, 512
_FIRST_NUDGE, _FIRST_NUDGE_OF_A_BACK, _LARGEST_NUDGE = 32, 512, 4096
_GROWTH = 1.6


def unite_job(shells: Shells, is_back: Flags, was_closed: Flags, cutter: Cutter) -> Job[tuple[Pieces, Ints]]:
    """The boundary of the union, and the (n,) triangles at which it could not be made sound.

    (vertices,) flags mark the backs of sheets, which are not the model's own and so can be nudged further.
    `was_closed` is for `without_voids`.
    """
    margin, count = rounding_margin(shells.triangles.points), len(shells.labels)
    arrangement, nudger = Arrangement(shells, cutter, margin), _Nudger(shells.triangles, is_back, margin)
    moved, cleared, of_cavities = np.ones(count, bool), indices(0), shells.is_cavity.take(shells.labels)
    for number in range(_ROUNDS):
        start, middle, stop = (1 - rest / 4**number for rest in (1, 0.3, 0.25))
        pieces = yield from portion(arrangement.update_job(shells, moved), start, middle)
        pieces = without_voids(boundary_of(pieces, shells), of_cavities, was_closed, margin)
        pieces, faults, cleared = yield from portion(_mended(pieces, cleared, count, margin), middle, stop)
        faults = np.union1d(faults, np.flatnonzero(arrangement.is_miscut))
        if number < _FUSING_ROUNDS:
            faults = np.union1d(faults, (yield from portion(_across_hairlines(pieces, margin), stop, stop)))
        if not len(faults):
            break
        moved = nudger.nudge(faults)
        shells = shells.moved_to(nudger.points)
    return pieces, faults


def _mended(pieces: Pieces, cleared: Ints, count: int, margin: float) -> Job[tuple[Pieces, Ints, Ints]]:
    """A boundary with what can be mended in place mended, and the (n,) parents of the pieces still at fault.

    The pieces with the (n,) `cleared` ids are known not to touch each other, and nor do the `count` whole
    triangles. The third result is those ids for next time.
    """
    pieces, is_snapped = snapped(pieces, pieces.ids >= count, _SHORTEST_EDGE * margin)
    pieces, is_parted, is_open = parted(pieces, _PARTING * margin)
    is_changed, surface = is_snapped | is_parted, Triangles(pieces.points, pieces.verts)
    unchecked = np.flatnonzero(is_changed | ((pieces.ids >= count) & ~np.isin(pieces.ids, cleared)))
    touching = yield from portion(contacts_job(surface, margin, unchecked), 0, 0.9)
    slivers = np.flatnonzero(are_slivers(surface, margin))
    contacts = np.concatenate([touching, [slivers, slivers]], axis=1)
    is_changed[contacts] = True
    for reach in _RELAXING:
        if contacts.size:
            points, contacts = yield from portion(relax_job(surface, contacts, margin, reach * margin), 1, 1)
            surface = Triangles(points, pieces.verts)
    faults = np.append(pieces.parents[is_open], pieces.parents.take(contacts))
    return replace(pieces, points=surface.points), faults, pieces.ids[~is_changed]


def _across_hairlines(pieces: Pieces, margin: float) -> Job[Ints]:
    """The (n,) parents of pieces that only rounding parts from another body, as a figure from its base."""
    bodies = shell_labels(pieces.verts)
    lesser = np.flatnonzero(bodies != np.bincount(bodies, minlength=1).argmax())
    first, second = yield from contacts_job(
        Triangles(pieces.points, pieces.verts), _HAIRLINE * margin, lesser
    )
    return pieces.parents.take(np.stack([first, second])[:, bodies.take(first) != bodies.take(second)])


class _Nudger:
    """Moves vertices a little, and further each time. Outwards, so that what only touched will overlap."""

    def __init__(self, triangles: Triangles, is_back: Flags, margin: float) -> None:
        self._triangles, self._margin, self.points = triangles, margin, triangles.points
        self._firsts = np.where(is_back, _FIRST_NUDGE_OF_A_BACK, _FIRST_NUDGE)
        self._attempts = np.zeros(len(self.points), np.int32)

    def nudge(self, faults: Ints) -> Flags:
        """Move the vertices of (n,) triangles. Returns (triangles,) flags for all that this changes."""
        homes, verts = self._triangles.points, self._triangles.verts
        chosen = np.unique(rows(verts, faults))
        is_moved = flags(chosen, len(homes)).take(verts).max(axis=1)
        a, b, c = self._triangles.corners(np.flatnonzero(is_moved))
        normals = sum_by(verts[is_moved].ravel(), np.repeat(unit(cross(b - a, c - a)), 3, axis=0), len(homes))

        attempts = self._attempts.take(chosen)
        draws = uniform(0, 0, chosen * _ROUNDS + attempts, 4)
        sizes = (
            np.minimum(self._firsts.take(chosen) * _GROWTH**attempts, _LARGEST_NUDGE) * (1 + draws[:, 3]) / 2
        )
        steps = scaled(unit(rows(normals, chosen)) + draws[:, :3] - 0.5, sizes * self._margin)
        self.points = self.points.copy()
        self.points[chosen] = rows(homes, chosen) + steps
        self._attempts[chosen] += 1
        return is_moved
