"""Closed shells that may pass through each other and themselves, and what lies inside them.

A point is in the solid if more shells wind round it than cavities do. Where a shell is folded inside out it
counts for nothing, and so takes nothing from the others.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, sum_by
from ..graphs import components
from ..space.triangles import Triangles
from ..space.winding import axis_crossings, generic_points
from ..tolerances import FLOAT32_STEP
from ..vectors import cross, dot, extent, scaled, unit

_COPLANAR = 1e-12
"""Of the model's size. Float32 points that are not exactly in one plane are much further out of it."""


def rounding_margin(points: Floats) -> float:
    """Surfaces with these (n, 3) points that come this near could be touching, as far as float32 can tell."""
    return FLOAT32_STEP * float(np.abs(points).max(initial=0))


def shell_labels(verts: Ints) -> Ints:
    """(triangles,) the first vertex of all that each of (triangles, 3) verts is connected to."""
    return components(verts[:, :2].ravel(), verts[:, 1:].ravel(), int(verts.max(initial=0)) + 1).take(
        verts[:, 0]
    )


@dataclass(frozen=True, eq=False)
class Shells:
    """Triangles with no border, on float32 points."""

    triangles: Triangles
    labels: Ints
    """(triangles,) the shell of each."""
    is_cavity: Flags
    """(shells,) those that face inwards on purpose."""

    def moved_to(self, points: Floats) -> "Shells":
        """The same shells on slightly different (vertices, 3) points."""
        return replace(self, triangles=Triangles(points, self.triangles.verts, self.triangles.bvh.order))

    def bound_the_solid(self, chosen: Ints, points: Floats) -> Flags:
        """(n,) whether the solid is behind (n,) triangles and not in front, at (n, 3) points on them.

        Of triangles that lie on each other and face the same way, only the first bounds it.
        """
        a, b, c = self.triangles.corners(chosen)
        normals, near = unit(cross(b - a, c - a)), _COPLANAR * extent(self.triangles.points)
        origins = points - scaled(normals, dot(points - a, normals))
        crossings = axis_crossings(self.triangles, origins, normals, near)
        is_ahead = (crossings.distances > near) & (crossings.triangles != chosen.take(crossings.rays))
        rays, shells, pairs = crossings.by_shell(self.labels)

        def depths(signs: Ints) -> Ints:
            numbers = sum_by(pairs, signs, len(rays))
            return sum_by(
                rays, np.where(self.is_cavity.take(shells), -1 * (numbers < 0), numbers > 0), len(chosen)
            )

        is_earlier = ~is_ahead & (crossings.signs > 0) & (crossings.triangles < chosen.take(crossings.rays))
        is_covered = flags(crossings.rays[is_earlier], len(chosen))
        return (depths(crossings.signs * is_ahead) <= 0) & (depths(crossings.signs) > 0) & ~is_covered

    def are_buried(self, chosen: Ints, contacts: Ints) -> Flags:
        """(n,) whether each of (n,) triangles is wholly inside another shell, and clear of every cavity.

        `contacts` is (2, pairs) all the triangles that touch or cross. A triangle that has no contact with a
        shell is on one side of it throughout.
        """
        a, b, c = self.triangles.corners(chosen)
        crossings = axis_crossings(self.triangles, generic_points(a, b, c), cross(b - a, c - a))
        rays, shells, pairs = crossings.by_shell(self.labels)
        numbers, triangles = sum_by(pairs, crossings.signs, len(rays)), chosen.take(rays)
        is_round = (numbers != 0) & (shells != self.labels.take(triangles))
        rays, shells, numbers, triangles = (each[is_round] for each in (rays, shells, numbers, triangles))

        touched = self.labels.take(contacts[::-1])
        is_clear = ~np.isin(
            triangles.astype(np.int64) << 32 | shells, contacts.astype(np.int64) << 32 | touched
        )
        at_cavities = np.append(
            contacts[self.is_cavity.take(touched)], triangles[self.is_cavity.take(shells)]
        )
        is_spared = flags(at_cavities, len(self.labels)) | self.is_cavity.take(self.labels)
        return flags(rays[is_clear & (numbers > 0)], len(chosen)) & ~is_spared.take(chosen)
