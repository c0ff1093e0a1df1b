"""A mesh's boundary loops, and telling a hole from the outer border of an open shell."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, indices, offsets, rows, run_starts, sum_by
from ...graphs import cycles
from ...space.coincidence import coincident
from ...vectors import cross, dot, length, reciprocal
from ..edges import next_corners
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..winged import WingedMesh

_CONTINUES, _FOLDS_BACK = 0.5, -0.5
"""Cosines between a cap and the faces round it."""
_LID_FRACTION = 0.45
"""A cap of more than this fraction of its shell's area is a lid on a bowl, such as half a ball."""


@dataclass(frozen=True, eq=False)
class Openings:
    """The boundary loops of a mesh, a row for each."""

    caps: Mesh
    """A face over each opening, on the mesh's own vertices and edges."""
    rims: Ints
    """(cap corners,) the mesh's corner on the same edge as each corner of a cap."""
    shells: Ints
    """(openings,) the shell that each is in."""
    area_fractions: Floats
    """(openings,) each cap's area, as a fraction of its shell's."""
    outer: Flags
    """(openings,) whether the loop is its shell's outline, where a cap would only double or box it."""

    @classmethod
    def of(cls, winged: WingedMesh, shells: Ints, areas: Floats) -> "Openings":
        """The openings of a winged mesh that has not been edited, given its (faces,) shells and areas."""
        mesh, edges = winged.source, winged.edges
        starts, sides = winged.border_loops()
        starts, order = _split_pinched_loops(starts, winged.vertices.source.take(edges.start.take(sides)))
        rims = edges.corner.take(sides.take(order) ^ 1)
        caps = Mesh(
            mesh.positions, starts, mesh.next_verts.take(rims), mesh.edges, mesh.corner_edges.take(rims)
        )

        neighbours = mesh.corner_faces.take(rims)
        adjacent, shape = (
            MeshGeometry(mesh.faces_at(neighbours)[0], mesh.positions),
            MeshGeometry(caps, mesh.positions),
        )
        agreement = caps.over_faces(
            np.add, dot(adjacent.face_normals, shape.flat_normals) * shape.side_lengths
        )
        cosines = agreement * reciprocal(caps.over_faces(np.add, shape.side_lengths))

        # The area of a fan from the middle, since a loop that doubles back encloses none.
        middles = caps.over_faces(np.add, shape.corner_points) / caps.face_sizes[:, None]
        radials = shape.corner_points - rows(middles, caps.corner_faces)
        fan_areas = caps.over_faces(np.add, length(cross(radials, shape.sides))) / 2
        owners = shells.take(neighbours.take(starts[:-1]))
        area_fractions = fan_areas * reciprocal(sum_by(shells, areas, 0).take(owners))
        return cls(
            caps,
            rims,
            owners,
            area_fractions,
            (cosines < _FOLDS_BACK) | ((cosines < _CONTINUES) & (area_fractions > _LID_FRACTION)),
        )

    def touching(self, edges: Flags) -> Flags:
        """(openings,) whether each loop runs along any edge that the (edges,) flags mark."""
        return self.caps.over_faces(np.logical_or, edges.take(self.caps.corner_edges))

    def repeats(self) -> tuple[Ints, Ints]:
        """The (n,) cap corners that coincide with an earlier one of their cap, and the earlier ones."""
        caps = self.caps
        places = coincident(rows(caps.positions, caps.corner_verts), 0)
        firsts = first_equal(caps.corner_faces.astype(np.int64) << 32 | places)
        later = np.flatnonzero(firsts != indices(len(firsts)))
        return later, firsts.take(later)

    def enclosing(self, shell_count: int) -> Flags:
        """(shells,) whether each is closed, apart from holes."""
        return np.bincount(self.shells[self.outer], minlength=shell_count) == 0


def _split_pinched_loops(starts: Ints, vertices: Ints) -> tuple[Ints, Ints]:
    """Split each loop that passes through a vertex twice, as two holes that touch do."""
    loops = np.repeat(indices(len(starts) - 1), np.diff(starts))
    keys = loops.astype(np.int64) << 32 | vertices
    visits = np.argsort(keys, kind="stable").astype(np.int32)
    repeats = np.diff(np.flatnonzero(run_starts(keys[visits])), append=len(keys))
    earlier = np.empty_like(visits)
    earlier[visits[next_corners(offsets(repeats))]] = visits
    return cycles(earlier.take(next_corners(starts)))
