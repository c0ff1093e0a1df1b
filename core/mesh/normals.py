"""Face normals, and the fans of corners that share a normal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, planar, renumber, rows, sum_by
from ..graphs import orbits, restrict_successors
from ..tolerances import SAME_NORMAL, SLIVER
from ..vectors import angle, cross, length, reciprocal, scaled, unit
from .layers import SHARP_EDGE, Attribute
from .mesh import Mesh

_USUAL_VALENCE = 6


@dataclass(frozen=True, eq=False)
class MeshGeometry:
    """The measurements of a mesh at one set of positions, each taken when it is first asked for."""

    mesh: Mesh
    positions: Floats
    """(vertices, 3) the mesh's own, or those of a shape key or another space."""

    @cached_property
    def corner_points(self) -> Floats:
        """(corners, 3) the position of each corner."""
        return planar(rows(self.positions, self.mesh.corner_verts))

    @cached_property
    def sides(self) -> Floats:
        """(corners, 3) from each corner to the next."""
        return self.mesh.shifted(self.corner_points, 1) - self.corner_points

    @cached_property
    def side_lengths(self) -> Floats:
        """(corners,)"""
        return length(self.sides)

    @cached_property
    def directions(self) -> Floats:
        """(corners, 3) the sides at unit length, or zero for one that has none."""
        return scaled(self.sides, reciprocal(self.side_lengths))

    @cached_property
    def corner_angles(self) -> Floats:
        """(corners,) the angle between the two sides that meet at each corner, in radians."""
        return np.pi - angle(self.directions, self.mesh.shifted(self.directions, -1))

    @cached_property
    def area_vectors(self) -> Floats:
        """(faces, 3) along each face's normal, and as long as its area."""
        mesh = self.mesh
        if mesh.uniform_size == 3:
            return cross(self.sides[0::3], self.sides[1::3]) / 2
        if mesh.uniform_size == 4:
            a, b, c = self.sides[0::4], self.sides[1::4], self.sides[2::4]
            return cross(a + b, b + c) / 2
        from_first = self.corner_points - rows(self.corner_points, mesh.face_offsets.take(mesh.corner_faces))
        return sum_by(mesh.corner_faces, cross(from_first, self.sides), mesh.count("FACE")) / 2

    @cached_property
    def areas(self) -> Floats:
        """(faces,) in square units."""
        # Squaring an area can leave the range of float32.
        return length(self.area_vectors.astype(np.float64)).astype(self.positions.dtype)

    @cached_property
    def has_area(self) -> Flags:
        """(faces,) whether each face has enough area to have a normal."""
        perimeters = self.mesh.over_faces(np.add, self.side_lengths)
        return self.areas > SLIVER * perimeters**2

    @cached_property
    def face_normals(self) -> Floats:
        """(faces, 3) of unit length, or zero where the face has no area."""
        return scaled(self.area_vectors, self.has_area * reciprocal(self.areas))

    @cached_property
    def flat_normals(self) -> Floats:
        """(corners, 3) the normal of each corner's face."""
        return rows(self.face_normals, self.mesh.corner_faces)


@dataclass(frozen=True, eq=False)
class SmoothFans:
    """The corners round each vertex, in runs with no sharp edge between them."""

    labels: Ints
    """(corners,) the fan of each corner."""
    leaders: Ints
    """(fans,) the corner whose side is the fan's sharp edge, or the lowest if it has none."""

    @classmethod
    def across(cls, mesh: Mesh, opposite: Ints, smooth: Flags) -> "SmoothFans":
        """The fans formed by crossing each smooth side to its opposite corner, which must run against it.

        `opposite` and `smooth` are both (corners,).
        """
        around = np.where(smooth, rows(mesh.next_corners, opposite), -1)

        # Nearly every vertex has one small closed fan, and a short walk from its first corner proves it.
        corners, verts = indices(len(opposite)), mesh.corner_verts.astype(np.intp)
        firsts = np.zeros(len(mesh.positions), np.int32)
        valences = np.bincount(verts, minlength=len(mesh.positions))
        firsts[verts[::-1]] = corners[::-1]
        cursors, going, closed = firsts, np.ones(len(firsts), bool), np.zeros(len(firsts), bool)
        for steps in range(1, _USUAL_VALENCE + 1 if len(opposite) else 0):
            cursors = rows(around, cursors)
            home = going & (cursors == firsts)
            closed |= home & (valences == steps)
            going &= ~home & (cursors >= 0)
        leaders = rows(firsts, verts)

        others = np.flatnonzero(~rows(closed, verts))
        leaders[others] = rows(
            others, orbits(restrict_successors(rows(around, others), others, len(opposite)))
        )
        return cls(*renumber(leaders))

    def __len__(self) -> int:
        return len(self.leaders)

    def total(self, values: Floats) -> Floats:
        """(fans, ...) the sum of (corners, ...) values over each fan."""
        return sum_by(self.labels, values, len(self))

    def normals(self, shape: MeshGeometry, weights: Floats | float = 1.0) -> Floats:
        """(fans, 3) the face normals averaged by corner angle, and by any (corners,) weights."""
        return unit(self.total(scaled(shape.flat_normals, shape.corner_angles * weights)))


def split_normal_sides(mesh: Mesh, opposite: Ints, normals: Floats) -> Flags:
    """(corners,) whether the two faces at each side have different (corners, 3) normals at either end."""
    differs = length(normals - rows(normals, rows(mesh.next_corners, opposite))) > SAME_NORMAL
    return (opposite >= 0) & (differs | differs.take(opposite))


def mark_split_normals_sharp(mesh: Mesh) -> Mesh:
    """The mesh with a sharp edge wherever its custom normals are split, which Blender needs to store them."""
    normals = mesh.custom_normals()
    if normals is None:
        return mesh
    is_split = flags(
        mesh.corner_edges[split_normal_sides(mesh, mesh.opposite_corners, normals)], len(mesh.edges)
    )
    return mesh.with_attributes(
        {SHARP_EDGE: Attribute("EDGE", "BOOLEAN", is_split | mesh.flagged(SHARP_EDGE, "EDGE"))}
    )
