"""A mesh as triangles in space, with what is known of the volume that each shell bounds."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, sum_by
from ...space.triangles import Triangles
from ...space.winding import generic_points
from ...tolerances import CROSSING_DEPTH
from .facing import NEARLY_CLOSED, Facing, fans
from .measures import Measures
from .openings import Openings
from .winding import Winding


@dataclass(frozen=True, eq=False)
class Bodies:
    """The triangles are wound as Repair would leave them, and share the vertices that coincide."""

    triangles: Triangles
    faces: Ints
    """(triangles,) the face of each."""
    shells: Ints
    """(triangles,) the shell of each."""
    has_area: Flags
    """(triangles,) whether its face has."""
    caps: Triangles
    """Fans over the openings of the solids and cavities."""
    cap_shells: Ints
    """(caps,)"""
    is_solid: Flags
    """(shells,) those that face outwards, and are closed but for small openings."""
    is_cavity: Flags
    """(shells,) those that face inwards inside a solid, likewise."""
    is_inward: Flags
    """(shells,) all that face inwards, however open."""
    is_flat: Flags
    """(shells,) those that are closed round nothing."""
    tolerance: float
    """How far rounding can have moved a surface."""

    @classmethod
    def of(
        cls,
        triangles: Triangles,
        faces: Ints,
        winding: Winding,
        openings: Openings,
        measures: Measures,
        facing: Facing,
    ) -> "Bodies":
        """From triangles as the mesh winds them, and their (triangles,) faces.

        The openings and measures are of the mesh with each shell wound one way.
        """
        count, shells = len(openings.shell_areas), winding.shells.take(faces)
        if (is_flipped := winding.is_reversed ^ facing.inside_out).any():
            triangles = replace(triangles, verts=_flipped(triangles.verts, is_flipped.take(faces)))
        tolerance = CROSSING_DEPTH * max(float(np.abs(corners).max(initial=0)) for corners in triangles.box)

        is_turned = flags(winding.shells[facing.inside_out], count)
        volumes = np.where(is_turned, -1, 1) * openings.shell_volumes(winding.shells, measures)
        has_volume = np.abs(volumes) > tolerance * openings.shell_areas / 2
        gaps = sum_by(openings.shells, openings.area_fractions, count)
        encloses = has_volume & (gaps < NEARLY_CLOSED) & ~flags(winding.shells[facing.unclear], count)
        is_closed = ~flags(openings.shells, count) & flags(winding.shells[~measures.degenerate], count)
        cap_verts, cap_shells = fans(openings.caps, openings.shells, encloses)
        return cls(
            *(triangles, faces, shells, ~measures.degenerate.take(faces)),
            caps=Triangles(openings.caps.positions, _flipped(cap_verts, is_turned.take(cap_shells))),
            cap_shells=cap_shells,
            is_solid=encloses & (volumes > 0),
            is_cavity=encloses & (volumes < 0),
            is_inward=has_volume & (volumes < 0),
            is_flat=is_closed & ~has_volume,
            tolerance=tolerance,
        )

    def middles(self, chosen: Ints) -> Floats:
        """(n, 3) a point near the middle of each of (n,) triangles."""
        return generic_points(*self.triangles.corners(chosen))


def _flipped(verts: Ints, chosen: Flags) -> Ints:
    return np.where(chosen[:, None], verts[:, ::-1], verts)
