"""Parting triangles that rounding has brought together, and widening slivers, by a random search."""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, max_by, rows, sum_by
from ..jobs import Job
from ..noise import uniform
from ..space.contacts import contacts_job, in_contact
from ..space.triangles import Triangles
from ..tolerances import SLIVER
from ..vectors import cross, length, scaled

_TRIES = 50
_SHORTEST_STEP = 1 / 32
"""Of the longest."""


def are_slivers(triangles: Triangles, margin: float) -> Flags:
    """(triangles,) those that Inspect would call degenerate, or nearly."""
    a, b, c = triangles.corners()
    sides = np.stack([length(b - a), length(c - b), length(a - c)])
    return (length(cross(b - a, c - a)) < 4 * SLIVER * sides.sum(axis=0) ** 2) | (
        sides.min(axis=0) < 2 * margin
    )


def relax_job(surface: Triangles, contacts: Ints, margin: float, reach: float) -> Job[tuple[Floats, Ints]]:
    """The surface's (vertices, 3) points, moved by at most `reach`, and the (2, pairs) contacts that remain.

    `contacts` is all that it has now, within the margin. A sliver counts as in contact with itself.
    """
    movable = flags(rows(surface.verts, contacts), len(surface.points))
    affected = np.flatnonzero(movable.take(surface.verts).any(axis=1))
    near = np.stack((yield from contacts_job(surface, margin + 2 * reach, affected)))
    near = np.concatenate([near, [affected, affected]], axis=1)
    is_single = near[0] == near[1]

    # The search works on a copy of just the pairs that it could bring into contact.
    used, verts = np.unique(rows(surface.verts, near.T), return_inverse=True)
    verts, homes, count = verts.reshape(-1, 6), rows(surface.points, used), len(used)

    def touching(points: Floats, pairs: Ints) -> Ints:
        triangles, firsts = Triangles(points, rows(verts, pairs).reshape(-1, 3)), 2 * indices(len(pairs))
        are_near = flags(in_contact(triangles, firsts, firsts + 1, margin), len(pairs))
        return np.where(is_single.take(pairs), are_slivers(triangles, margin)[::2], are_near).astype(np.int32)

    points, faults = homes, touching(homes, indices(len(verts)))
    for attempt in range(_TRIES):
        if not faults.any():
            break
        draws = uniform(0, attempt, indices(count), 5)
        priorities = (1 + draws[:, 4]) * (flags(verts[faults > 0], count) & movable.take(used))
        # No pair has two vertices that move at once, so each move can be judged alone.
        rivals = np.repeat(priorities.take(verts).max(axis=1), 6)
        is_moved = (priorities > 0) & (priorities == max_by(verts.ravel(), rivals, count))
        steps = scaled(2 * draws[:, :3] - 1, is_moved * reach / np.sqrt(3) * _SHORTEST_STEP ** draws[:, 3])
        proposed = np.where(is_moved[:, None], homes + steps, points).astype(np.float32)

        movers = np.where(is_moved, indices(count), -1).take(verts).max(axis=1)
        pairs = np.flatnonzero(movers >= 0)
        now, movers = touching(proposed, pairs), movers.take(pairs)
        is_better = is_moved & (sum_by(movers, now - faults.take(pairs), count) <= 0)
        points = np.where(is_better[:, None], proposed, points)
        faults[pairs[is_better.take(movers)]] = now[is_better.take(movers)]
        yield 1.0
    every = surface.points.copy()
    every[used] = points
    return every, near[:, faults > 0]
