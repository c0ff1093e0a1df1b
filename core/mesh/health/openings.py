"""A mesh's boundary loops, and the measurements of a cap on each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import (
    Flags,
    Floats,
    Ints,
    concatenate_columns,
    first_equal,
    flags,
    indices,
    offsets,
    rows,
    run_starts,
    sum_by,
)
from ...graphs import cycles
from ...space import MirrorPlane
from ...space.binning import GENERIC_ROTATION, points_in_boxes
from ...space.coincidence import coincident
from ...vectors import cross, dot, length, reciprocal
from ..edges import next_corners
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..seams import Seams
from ..winged import WingedMesh
from .measures import Measures

CONTINUES, FOLDS_BACK = 0.5, -0.5
"""Cosines between a cap and the faces round it."""
FLAT = 0.999
"""The cosine between a cap and a face in its plane."""
SQUARE = np.radians(0.5)
"""How far a corner may be from a right angle, or from none."""
SMALL = 0.1
"""A cap of less than this fraction of its shell's area covers only a detail of it."""
LID_FRACTION = 0.45
"""A cap of more than this fraction of its shell's area is a lid on a bowl, such as half a ball."""


@dataclass(frozen=True, eq=False)
class Openings:
    """The boundary loops of a mesh, a row for each."""

    mesh: Mesh
    caps: Mesh
    """A face over each opening, on the mesh's own vertices and edges."""
    rims: Ints
    """(cap corners,) the mesh's corner on the same edge as each corner of a cap."""
    shells: Ints
    """(openings,) the shell that each is in."""
    shell_areas: Floats
    """(shells,)"""

    @classmethod
    def of(cls, winged: WingedMesh, shells: Ints, areas: Floats) -> "Openings":
        """The openings of a winged mesh that has not been edited, given its (faces,) shells and areas."""
        mesh, edges = winged.source, winged.edges
        starts, sides = winged.border_loops()
        starts, order = split_pinched_loops(starts, winged.vertices.source.take(edges.start.take(sides)))
        rims = edges.corner.take(sides.take(order) ^ 1)
        caps = Mesh(
            mesh.positions, starts, mesh.next_verts.take(rims), mesh.edges, mesh.corner_edges.take(rims)
        )
        owners = shells.take(mesh.corner_faces.take(rims.take(starts[:-1])))
        return cls(mesh, caps, rims, owners, sum_by(shells, areas, 0))

    @cached_property
    def shape(self) -> MeshGeometry:
        """Of the caps."""
        return MeshGeometry(self.caps, self.mesh.positions)

    @cached_property
    def adjacent(self) -> MeshGeometry:
        """Of the face beyond each side of a cap."""
        return MeshGeometry(
            self.mesh.faces_at(self.mesh.corner_faces.take(self.rims))[0], self.mesh.positions
        )

    @cached_property
    def side_cosines(self) -> Floats:
        """(cap corners,) between the cap and the face beyond each side."""
        return dot(self.adjacent.face_normals, self.shape.flat_normals)

    @cached_property
    def perimeters(self) -> Floats:
        """(openings,)"""
        return self.caps.over_faces(np.add, self.shape.side_lengths)

    @cached_property
    def cosines(self) -> Floats:
        """(openings,) the mean along the rim: 1 in a wall, 0 at a tube's end, and -1 round a flat sheet."""
        agreement = self.caps.over_faces(np.add, self.side_cosines * self.shape.side_lengths)
        return agreement * reciprocal(self.perimeters)

    @cached_property
    def middles(self) -> Floats:
        """(openings, 3)"""
        return (
            self.caps.over_faces(np.add, self.shape.corner_points.astype(float))
            / self.caps.face_sizes[:, None]
        )

    @cached_property
    def radials(self) -> Floats:
        """(cap corners, 3) from the middle of the cap to each."""
        return self.shape.corner_points - rows(self.middles, self.caps.corner_faces)

    @cached_property
    def radii(self) -> Floats:
        """(openings,) of the ball about the middle that holds the rim."""
        return self.caps.over_faces(np.maximum, length(self.radials))

    @cached_property
    def area_fractions(self) -> Floats:
        """(openings,) each cap's area, as a fraction of its shell's.

        It is the area of a fan from the middle, since a loop that doubles back encloses none.
        """
        fan_areas = self.caps.over_faces(np.add, length(cross(self.radials, self.shape.sides))) / 2
        return fan_areas * reciprocal(self.shell_areas.take(self.shells))

    @cached_property
    def outer(self) -> Flags:
        """(openings,) whether the loop is its shell's outline, where a cap would only double or box it."""
        is_lid = (self.cosines < CONTINUES) & (self.area_fractions > LID_FRACTION)
        return is_lid | ((self.cosines < FOLDS_BACK) & (self.area_fractions > SMALL))

    def volumes(self, apex: Floats) -> Floats:
        """(openings,) the signed volume of the cone from a (3,) point to each cap."""
        return dot(self.middles - apex, self.shape.area_vectors) / 3

    def shell_volumes(self, shells: Ints, measures: Measures) -> Floats:
        """(shells,) the signed volume of each with every opening capped, given the (faces,) shells."""
        count = len(self.shell_areas)
        return sum_by(shells, measures.volumes, count) + sum_by(
            self.shells, self.volumes(measures.middle), count
        )

    def touching(self, edges: Flags) -> Flags:
        """(openings,) whether each loop runs along any edge that the (edges,) flags mark."""
        return self.caps.over_faces(np.logical_or, edges.take(self.caps.corner_edges))

    def on_seams(self, seams: Seams) -> Flags:
        """(openings,) whether each loop runs along another border anywhere, so that it is no real gap."""
        a, b = self.mesh.corner_edges.take([seams.sides, seams.partners])
        on_border = self.mesh.edge_face_counts.take(b) == 1
        return self.touching(flags(np.append(a[on_border], b[on_border]), len(self.mesh.edges)))

    def on_mirrors(self, mirrors: Sequence[MirrorPlane]) -> Flags:
        """(openings,) whether each loop lies wholly on mirror planes, where the mesh's image closes it."""
        on_plane = np.zeros(self.caps.count("CORNER"), bool)
        for plane in mirrors:
            on_plane |= plane.holds(self.shape.corner_points)
        return self.caps.over_faces(np.logical_and, on_plane)

    def repeats(self) -> tuple[Ints, Ints]:
        """The (n,) cap corners that coincide with an earlier one of their cap, and the earlier ones."""
        caps = self.caps
        places = coincident(rows(caps.positions, caps.corner_verts), 0)
        firsts = first_equal(caps.corner_faces.astype(np.int64) << 32 | places)
        later = np.flatnonzero(firsts != indices(len(firsts)))
        return later, firsts.take(later)

    def points_near(self, chosen: Ints, points: Floats, reach: float) -> tuple[Ints, Ints]:
        """Pairs of one of the (n,) chosen openings and one of (m, 3) points, within `reach` radii of it."""
        middles, radii = rows(self.middles, chosen), reach * self.radii.take(chosen)
        flat, found = middles @ GENERIC_ROTATION[:, :2], [(indices(0), indices(0))]
        boxes = flat - radii[:, None], flat + radii[:, None]
        for ball, point in points_in_boxes(points @ GENERIC_ROTATION[:, :2], *boxes) if len(chosen) else ():
            inside = length(rows(points, point) - rows(middles, ball)) <= radii.take(ball)
            found.append((chosen.take(ball[inside]), point[inside]))
        opening, point = concatenate_columns(found)
        return opening, point


def split_pinched_loops(starts: Ints, vertices: Ints) -> tuple[Ints, Ints]:
    """Split each loop that passes through a vertex twice, as two holes that touch do.

    Takes (loops + 1,) offsets and (n,) vertices, and gives new offsets and the (n,) new order.
    """
    loops = np.repeat(indices(len(starts) - 1), np.diff(starts))
    keys = loops.astype(np.int64) << 32 | vertices
    visits = np.argsort(keys, kind="stable").astype(np.int32)
    repeats = np.diff(np.flatnonzero(run_starts(keys[visits])), append=len(keys))
    earlier = np.empty_like(visits)
    earlier[visits[next_corners(offsets(repeats))]] = visits
    return cycles(earlier.take(next_corners(starts)))
