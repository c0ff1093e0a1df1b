"""Where a surface passes through itself, and which shells lie inside others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Flags, Ints, blocks, concatenate_columns, flags, indices, rows, sum_by
from ...jobs import Job
from ...space.bvh import BVH
from ...space.contacts import contacts_job
from ...space.triangles import Triangles
from ...space.winding import axis_crossings
from ...vectors import cross
from .bodies import Bodies

_RAY_COST = 8
"""For `blocks`."""


def crossing_job(bodies: Bodies) -> Job[Flags]:
    """(triangles,) those that pass through a triangle of another face, by more than rounding."""
    pairs = np.stack((yield from contacts_job(bodies.triangles, -bodies.tolerance)))
    first, second = bodies.faces.take(pairs)
    return flags(pairs[:, first != second], len(bodies.faces))


def burial_job(bodies: Bodies, crosses: Flags) -> Job[tuple[Flags, Flags]]:
    """(shells,) the solids wholly inside others, and the sunken (triangles,) of those partly inside.

    Only solids with none of the (triangles,) that `crosses` flags are judged. One can still reach
    into another, where the two meet exactly along edges, as boxes in a row do.
    """
    count, shells = len(bodies.is_solid), bodies.shells
    is_judged = bodies.is_solid & ~flags(shells[crosses], count)
    is_deep, is_covered = np.zeros((2, len(shells)), bool)
    if is_judged.any() and np.count_nonzero(bodies.is_solid) > 1:
        probes, hosts = _probes(bodies, is_judged), _Hosts(bodies)
        for block in blocks(len(probes), _RAY_COST):
            yield block.start / len(probes)
            in_front, behind = hosts.hold(probes[block])
            is_deep[probes[block]], is_covered[probes[block]] = in_front & behind, in_front | behind
    is_buried = flags(shells[is_deep], count) & ~flags(shells[~is_covered & bodies.has_area], count)
    return is_buried, is_deep & ~is_buried.take(shells)


def _probes(bodies: Bodies, is_judged: Flags) -> Ints:
    """(n,) the triangles of the judged shells that are in the bounding box of another shell, a solid one."""
    order = np.argsort(bodies.shells, kind="stable")
    starts = np.searchsorted(bodies.shells.take(order), indices(len(is_judged)))
    lows, highs = (
        extreme.reduceat(rows(corners, order), starts)
        for extreme, corners in zip((np.minimum, np.maximum), bodies.triangles.box, strict=True)
    )
    solids, judged = np.flatnonzero(bodies.is_solid), np.flatnonzero(is_judged)
    tree, is_near = BVH(lows[solids], highs[solids]), np.zeros(len(is_judged), bool)
    for shell, solid in tree.overlapping(lows[judged], highs[judged]):
        shell, solid = judged.take(shell), solids.take(solid)
        is_near[shell[shell != solid]] = True

    chosen = np.flatnonzero(is_near.take(bodies.shells) & bodies.has_area)
    points, is_probe = bodies.middles(chosen), np.zeros(len(chosen), bool)
    for point, solid in tree.overlapping(points, points):
        is_probe[point[bodies.shells.take(chosen.take(point)) != solids.take(solid)]] = True
    return chosen[is_probe]


@dataclass(frozen=True, eq=False)
class _Hosts:
    """The solids and their cavities, with their small openings capped."""

    bodies: Bodies

    @cached_property
    def _surface(self) -> tuple[Triangles, Ints]:
        bodies, own = self.bodies, self.bodies.triangles
        points, verts, shells = concatenate_columns(
            [
                (own.points, own.verts, bodies.shells),
                (bodies.caps.points, bodies.caps.verts + len(own.points), bodies.cap_shells),
            ]
        )
        kept = (bodies.is_solid | bodies.is_cavity).take(shells)
        return Triangles(points, verts[kept]), shells[kept]

    def hold(self, chosen: Ints) -> list[Flags]:
        """Two (n,) arrays: whether other shells hold a point just before each triangle, and just behind."""
        (surface, shells), near = self._surface, self.bodies.tolerance
        a, b, c = self.bodies.triangles.corners(chosen)
        crossings = axis_crossings(surface, self.bodies.middles(chosen), cross(b - a, c - a), near)
        is_other = shells.take(crossings.triangles) != self.bodies.shells.take(chosen).take(crossings.rays)
        return [
            sum_by(crossings.rays, crossings.signs * counted, len(chosen)) > 0
            for counted in (is_other & (crossings.distances > near), is_other)
        ]
