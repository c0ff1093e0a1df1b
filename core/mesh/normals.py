"""Face normals, and the fans of corners that share a normal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, orbits, renumber, rows, sum_by
from ..tolerances import SLIVER
from ..vectors import angle, cross, length, reciprocal, scaled, unit
from .mesh import Mesh


@dataclass(frozen=True, eq=False)
class Shape:
    """The measurements of a mesh at one set of positions, each taken when it is first asked for."""

    mesh: Mesh
    positions: Floats

    @cached_property
    def sides(self) -> Floats:
        """(corners, 3) from each corner to the next."""
        return rows(self.positions, self.mesh.next_verts) - rows(self.positions, self.mesh.corner_verts)

    @cached_property
    def side_lengths(self) -> Floats:
        return length(self.sides)

    @cached_property
    def directions(self) -> Floats:
        return scaled(self.sides, reciprocal(self.side_lengths))

    @cached_property
    def corner_angles(self) -> Floats:
        """(corners,) the angle between the two sides that meet at each corner."""
        return np.pi - angle(self.directions, rows(self.directions, self.mesh.previous_corners))

    @cached_property
    def area_vectors(self) -> Floats:
        """(faces, 3) along each face's normal, and as long as its area."""
        mesh = self.mesh
        if (mesh.face_sizes == 3).all():
            return cross(self.sides[0::3], self.sides[1::3]) / 2
        if (mesh.face_sizes == 4).all():
            a, b, c = self.sides[0::4], self.sides[1::4], self.sides[2::4]
            return cross(a + b, b + c) / 2
        hubs = mesh.corner_verts.take(mesh.face_offsets[:-1]).take(mesh.corner_faces)
        spokes = rows(self.positions, mesh.corner_verts) - rows(self.positions, hubs)
        return sum_by(mesh.corner_faces, cross(spokes, self.sides), mesh.count("FACE")) / 2

    @cached_property
    def areas(self) -> Floats:
        # Squaring an area can leave the range of float32.
        return length(self.area_vectors.astype(np.float64)).astype(self.positions.dtype)

    @cached_property
    def solid(self) -> Flags:
        """(faces,) whether each face has enough area to have a normal."""
        perimeters = np.add.reduceat(self.side_lengths, self.mesh.face_offsets[:-1])
        return self.areas > SLIVER * perimeters**2

    @cached_property
    def face_normals(self) -> Floats:
        """(faces, 3) of unit length, or zero where the face is not solid."""
        return scaled(self.area_vectors, self.solid * reciprocal(self.areas))

    @cached_property
    def flat_normals(self) -> Floats:
        """(corners, 3) the normal of each corner's face."""
        return rows(self.face_normals, self.mesh.corner_faces)


@dataclass(frozen=True, eq=False)
class Fans:
    """The corners round each vertex, in runs with no sharp edge between them."""

    labels: Ints
    """(corners,) the fan of each corner."""
    leaders: Ints
    """(fans,) the corner whose side is the fan's sharp edge, or the lowest if it has none."""

    @classmethod
    def across(cls, mesh: Mesh, mates: Ints, smooth: Flags) -> "Fans":
        """The fans formed by crossing each smooth side to its mate, which must run against it."""
        return cls(*renumber(orbits(np.where(smooth, mesh.next_corners.take(mates), -1))))

    def __len__(self) -> int:
        return len(self.leaders)

    def total(self, values: Floats) -> Floats:
        """The sum over each fan of a value on its corners."""
        return sum_by(self.labels, values, len(self))

    def normals(self, shape: Shape, say: Floats | float = 1.0) -> Floats:
        """(fans, 3) the faces' normals averaged by corner angle, as in Blender, and by `say`."""
        return unit(self.total(scaled(shape.flat_normals, shape.corner_angles * say)))
