"""Walls and rods that are too thin, by a ray into the solid from the middle of each triangle.

Beside any sharp edge such a ray is short, though the solid is not thin. So it counts only if it comes out
through a face that is nearly parallel, or if the wedge between the two is shut within the same distance.
"""

import numpy as np

from ...arrays import Flags, Floats, Ints, blocks, planar, rows
from ...jobs import Job
from ...space.nearest_first import SearchTree
from ...space.rays import first_hits
from ...space.triangles import Triangles
from ...vectors import cross, dot, scaled, unit
from .bodies import Bodies

_PARALLEL = np.cos(np.radians(30))
"""Faces that taper by less than this angle are the two sides of a wall."""
_RAY_COST = 4
"""For `blocks`."""


def thin_job(bodies: Bodies, to_world: Floats, thickness: float) -> Job[Flags]:
    """(triangles,) those on either side of less than this thickness of solid, under a (4, 4) matrix."""
    is_thin, linear = np.zeros(len(bodies.faces), bool), to_world[:3, :3]
    near = bodies.tolerance * float(np.linalg.norm(linear, 2))
    if thickness <= 2 * near or not len(is_thin):
        return is_thin
    placed = Triangles(bodies.triangles.planar_points @ linear.T, bodies.triangles.verts)
    tree, (a, b, c) = SearchTree(placed.points, placed.verts), placed.corners()
    inwards = unit(cross(c - a, b - a)) * np.sign(np.linalg.det(linear))

    def cast(origins: Floats, directions: Floats) -> tuple[Ints, Ints, Floats]:
        """A wall of exactly the thickness is not thin, however it is rounded."""
        reach = np.full(len(origins), thickness - 2 * near)
        rays, hit, _, distances = first_hits(tree, planar(origins + near * directions), directions, reach)
        return rays, hit, distances

    chosen = np.flatnonzero(bodies.has_area)
    for block in blocks(len(chosen), _RAY_COST):
        yield block.start / len(chosen)
        origins = bodies.middles(chosen[block]) @ linear.T
        rays, far, distances = cast(origins, rows(inwards, chosen[block]))
        own = chosen[block].take(rays)
        ours, theirs = rows(inwards, own), rows(inwards, far)

        # Between two solids there is no wall: a short ray only shows that they overlap a little.
        shells = bodies.shells.take([own, far])
        is_wall = (dot(ours, theirs) < 0) & (
            (shells[0] == shells[1]) | bodies.is_inward.take(shells).any(axis=0)
        )
        wedges = np.flatnonzero(is_wall & (dot(ours, theirs) > -_PARALLEL))
        middles = rows(origins, rays) + scaled(ours, distances / 2)
        shut = wedges.take(cast(rows(middles, wedges), unit(rows(ours + theirs, wedges)))[0])
        is_wall[wedges], is_wall[shut] = False, True
        is_thin[own[is_wall]] = is_thin[far[is_wall]] = True
    return is_thin
