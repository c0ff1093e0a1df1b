"""The union of closed shells, as a surface that is still a manifold once it is rounded to float32.

An exact union can touch itself, and rounding can make its slivers cross. So the result is checked, and the
triangles at fault are nudged outwards and cut again, as in controlled perturbation (Halperin and Shelton 1998).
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
from .relaxing import relax_job
from .shells import Shells, rounding_margin
from .tidying import parted, snapped

_ROUNDS = 30
_FIRST_NUDGE, _FREE_NUDGE, _LARGEST_NUDGE = 32, 512, 4096
"""In steps of float32."""
_GROWTH = 1.6
_PARTING = 1024
_SHORTEST_EDGE, _RELAXING = 128, 64
DEBUG = False


def unite_job(shells: Shells, is_made: Flags, was_closed: Flags, cutter: Cutter) -> Job[tuple[Pieces, Ints]]:
    """The boundary of the union, and the (n,) triangles at which it could not be made sound.

    (vertices,) flags mark those that are not the model's own, and so are nudged first. `was_closed` is for
    `without_voids`.
    """
    margin, count = rounding_margin(shells.triangles.points), len(shells.labels)
    arrangement, nudger = Arrangement(shells, cutter, margin), _Nudger(shells.triangles, is_made, margin)
    moved, cleared, of_cavities = np.ones(count, bool), indices(0), shells.is_cavity.take(shells.labels)
    for number in range(_ROUNDS):
        start, middle, stop = (1 - 1 / (1 + number + part) for part in (0, 0.9, 1))
        import time; t0 = time.process_time()
        pieces = yield from portion(arrangement.update_job(shells, moved), start, middle)
        t1 = time.process_time(); allp = len(pieces.verts)
        pieces = without_voids(boundary_of(pieces, shells), of_cavities, was_closed, margin)
        t2 = time.process_time()
        yield middle

        pieces, faults, sound = yield from portion(_tidied(pieces, cleared, count, margin), middle, stop)
        if DEBUG: print(f"  round {number} pieces {allp} {len(pieces.verts)} faults {len(faults)} t {t1-t0:.2f} {t2-t1:.2f} {time.process_time()-t2:.2f}", flush=True)
        if not len(faults):
            break
        cleared = sound
        moved = nudger.nudge(faults)
        shells = shells.moved_to(nudger.points)
    return pieces, faults


def _tidied(pieces: Pieces, cleared: Ints, count: int, margin: float) -> Job[tuple[Pieces, Ints, Ints]]:
    """A boundary with what can be mended in place mended, and the (n,) parents of the pieces still at fault.

    The pieces with the (n,) `cleared` ids are known not to touch each other, and nor do the `count` whole
    triangles. The third result is those ids for next time.
    """
    pieces, is_snapped = snapped(pieces, pieces.ids >= count, _SHORTEST_EDGE * margin)
    pieces, is_parted, is_open = parted(pieces, _PARTING * margin)
    is_changed, surface = is_snapped | is_parted, Triangles(pieces.points, pieces.verts)
    unchecked = np.flatnonzero(is_changed | ((pieces.ids >= count) & ~np.isin(pieces.ids, cleared)))
    contacts = np.stack((yield from portion(contacts_job(surface, margin, unchecked), 0, 0.8)))
    is_changed[contacts] = True
    c0 = contacts.shape[1]
    if contacts.size:
        points, contacts = yield from portion(relax_job(surface, contacts, margin, _RELAXING * margin), 0.8, 1)
        pieces = replace(pieces, points=points)
    if DEBUG: print(f"  unchecked {len(unchecked)} nm {is_open.sum()} contacts {c0} {contacts.shape[1]}", end="")
    if DEBUG: import pickle; pickle.dump((pieces, is_open, is_parted, contacts, None, margin), open(f"/tmp/s/dbg{DEBUG}.pk", "wb"))
    faults = np.append(pieces.parents[is_open], pieces.parents.take(contacts))
    return pieces, np.unique(faults), pieces.ids[~is_changed]


class _Nudger:
    """Moves vertices a little, and further each time. Outwards, so that what only touched will overlap."""

    def __init__(self, triangles: Triangles, is_made: Flags, margin: float) -> None:
        self._triangles, self._is_made, self._margin = triangles, is_made, margin
        self.points = triangles.points
        self._attempts = np.zeros(len(self.points), np.int32)

    def nudge(self, faults: Ints) -> Flags:
        """Move the vertices of (n,) triangles. Returns (triangles,) flags for all that this changes."""
        points, verts = self._triangles.points, self._triangles.verts
        chosen = np.unique(rows(verts, faults))
        attempts = self._attempts[chosen] = self._attempts.take(chosen) + 1
        is_moved = flags(chosen, len(points)).take(verts).any(axis=1)
        a, b, c = self._triangles.corners(np.flatnonzero(is_moved))
        normals = sum_by(verts[is_moved].ravel(), np.repeat(unit(cross(b - a, c - a)), 3, axis=0), len(points))
        draws = uniform(0, 0, chosen * _ROUNDS + attempts, 4)
        sizes = np.where(self._is_made.take(chosen), _FREE_NUDGE, _FIRST_NUDGE) * _GROWTH ** (attempts - 1)
        sizes = np.minimum(sizes, _LARGEST_NUDGE) * (1 + draws[:, 3]) / 2
        steps = scaled(unit(rows(normals, chosen)) + draws[:, :3] - 0.5, sizes * self._margin)
        self.points = self.points.copy()
        self.points[chosen] = rows(points, chosen) + steps
        return is_moved
