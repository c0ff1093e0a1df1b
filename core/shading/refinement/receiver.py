"""The surface that is being refined, as something for shadows to fall on."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, rows
from ...jobs import Job
from ...mesh.cutting.segments import Chords
from ...mesh.cutting.triangulation import has_area
from ...scene.view import positive_interval
from ...settings.shading import BakeSettings
from ...space.closest import closest_points
from ...space.nearest_first import SearchTree
from ...space.triangles import Triangles
from ...vectors import cross, dot, extent, transformed, unit
from ..light_meter import LightMeter
from ..sampling import FaceSamples, Surface

_LUMINANCE_FLOOR = 0.004
"""Added to light before its square root is taken, since differences in the deepest shade do not show."""
_MOST_SCALE = 4


class Receiver:
    """Those of a surface's triangles that have area. Every position is relative to the meter's origin.

    `light_at` measures the (n, 3) light that is to be followed.
    """

    def __init__(
        self, meter: LightMeter, surface: Surface, light_at: Callable[[FaceSamples], Job[Floats]]
    ) -> None:
        self.meter, self.surface, self._light_at = meter, surface, light_at
        points = transformed(surface.mesh.positions.astype(float), surface.matrix) - meter.origin
        verts = surface.mesh.corner_verts.take(surface.triangles)
        own = extent(points)
        self.size = float(np.clip(np.sqrt(own * meter.surroundings.extent), own, _MOST_SCALE * own))
        """About how much is in view with it. A prop in a large scene is seen from further off."""
        self.tolerance = surface.ray_bias / 4
        """Points nearer to each other than this are one."""
        self.least_width = 1.5 * surface.ray_bias
        """Half the width of the thinnest band. Rays start off the surface, so their shadows are shifted."""
        self.parents = np.flatnonzero(has_area(rows(points, verts.T), self.tolerance))
        """(triangles,) which of the surface's triangles each is."""
        self.triangles = Triangles(points, rows(verts, self.parents))

    @cached_property
    def corners(self) -> Floats:
        """(triangles, 3, 3) each one's three points."""
        return np.stack(self.triangles.corners(), axis=1)

    @cached_property
    def normals(self) -> Floats:
        """(triangles, 3) on the side that is lit."""
        return self.surface.handedness * self.triangles.normals(indices(len(self.parents)))

    @cached_property
    def _tree(self) -> SearchTree:
        return SearchTree(self.triangles.points, self.triangles.verts)

    def nearest(self, points: Floats) -> tuple[Ints, Floats, Floats]:
        """For (n, 3) points, the (n,) nearest triangles, and the (n, 3) weights and (n,) distances there."""
        return closest_points(self._tree, points, np.full(len(points), np.inf))[1:]

    def points(self, chords: Chords) -> Floats:
        """(n, 2, 3) the ends of chords on these triangles."""
        return chords.ends @ rows(self.corners, chords.parents)

    def chords(self, triangles: Ints, planes: Floats, bounds: Floats) -> tuple[Ints, Chords]:
        """Where (pairs, 4) planes cross (pairs,) triangles, on the positive side of (k, pairs, 4) others.

        Returns the (n,) pairs that do cross, and their chords.
        """
        corners = rows(self.corners, triangles)
        heights = dot(corners, planes[:, None]) + planes[:, 3:]
        is_above = heights > 0
        pairs = np.flatnonzero(is_above.any(axis=1) & ~is_above.all(axis=1))
        heights, is_above, each = heights[pairs], is_above[pairs], indices(len(pairs))
        lone = (is_above == (is_above.sum(axis=1, keepdims=True) == 1)).argmax(axis=1)
        ends = np.zeros((len(pairs), 2, 3))
        for end in range(2):
            other = (lone + 1 + end) % 3
            share = heights[each, lone] / (heights[each, lone] - heights[each, other])
            ends[each, end, lone], ends[each, end, other] = 1 - share, share
        bounds = bounds[:, pairs]
        first, last = (
            dot(end, bounds) + bounds[..., 3] for end in (ends @ corners[pairs]).transpose(1, 0, 2)
        )
        fractions = np.stack(positive_interval(first, last), axis=1)[..., None]
        ends = (1 - fractions) * ends[:, :1] + fractions * ends[:, 1:]
        kept = np.flatnonzero(fractions[:, 0, 0] < fractions[:, 1, 0])
        return pairs[kept], Chords(triangles[pairs[kept]], ends[kept])

    def looks(self, parents: Ints, weights: Floats) -> Job[Floats]:
        """(n, 3) how bright the light looks, at (n, 3) weights in (n,) of the surface's triangles."""
        light = yield from self._light_at(self._places(parents, weights))
        return np.sqrt(light.clip(0, ceiling(self.meter.settings)) + _LUMINANCE_FLOOR)

    def is_buried(self, parents: Ints, weights: Floats) -> Flags:
        """(n,) whether each such point is inside a solid."""
        return self.meter.is_buried(self.surface.at(self._places(parents, weights)))

    def _places(self, parents: Ints, weights: Floats) -> FaceSamples:
        return FaceSamples(
            rows(self.surface.triangles, parents), weights.astype(np.float32), np.ones(len(parents))
        )


def ceiling(settings: BakeSettings) -> float:
    """The most light that the result can show. More would only make a fit ring."""
    return 1 if settings.is_clamped and not settings.has_base_colour else np.inf


def plane(normals: Floats, points: Floats) -> Floats:
    """(n, 4) the equations of the planes with (n, 3) normals through (n, 3) points."""
    normals = unit(normals)
    return np.column_stack([normals, -dot(normals, points)])


def sheets(ends: Floats, ways: Floats) -> tuple[Floats, Floats]:
    """The flat sheets that segments with (n, 2, 3) ends sweep, as the ends move along (n, 2, 3) ways.

    Returns their (n, 4) planes, and (3, n, 4) that face into them: from each end, and from the segment.
    """
    (start, stop), (first, last) = ends.transpose(1, 0, 2), ways.transpose(1, 0, 2)
    normals = cross(stop - start, first)
    inward = cross(first, normals), cross(normals, last), cross(normals, stop - start)
    return plane(normals, start), np.stack(list(map(plane, inward, (start, stop, start))))
