"""What the faces round a hole say about its cap: its density, its slope, and whether it is flat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....arrays import Flags, Floats, Ints, first_equal, flags, rows, sum_by
from ....tolerances import FLOAT32_STEP, SAME_NORMAL
from ....vectors import angle, cross, dot, length, project_to_plane, reciprocal, scaled, unit
from ...mesh import Mesh
from ...normals import MeshGeometry

_PLANAR = 1e-3
"""How far a planar rim may stray from its plane, as a fraction of its radius."""
_RAGGED = 0.1
"""A rim that strays less than this on average, or less than an edge, is still a straight cut."""
_COARSEST = 2.0
"""The spacing is at most this many of the rim's sides, however long the faces beyond them are."""
_ROUND = 2.0
"""The factor within which the curvature round a planar rim must match that of a ball, for a domed cap."""


@dataclass(frozen=True, eq=False)
class Rims:
    """The polygons to be capped. A polygon's corner is a node of its cap, and has the side that leaves it."""

    mesh: Mesh
    polygons: Mesh
    """On the mesh's vertices."""
    neighbours: Ints
    """(corners,) the mesh's face beyond each side."""
    is_bridge: Flags
    """(corners,) whether the side crosses to an island, and so has no face beyond it."""

    @cached_property
    def nodes(self) -> Ints:
        """(corners,) each itself, or its polygon's first at the same vertex."""
        return first_equal(self.polygons.corner_faces.astype(np.int64) << 32 | self.polygons.corner_verts)

    @cached_property
    def next_nodes(self) -> Ints:
        """(corners,) the node at which each side ends."""
        return self.polygons.shifted(self.nodes, 1)

    @cached_property
    def shape(self) -> MeshGeometry:
        """Of the polygons, in float64."""
        return MeshGeometry(self.polygons, self.mesh.positions.astype(np.float64))

    @cached_property
    def _beyond(self) -> MeshGeometry:
        """Of the neighbours, each once."""
        return MeshGeometry(self.mesh.faces_at(self._distinct[0])[0], self.shape.positions)

    @cached_property
    def _distinct(self) -> tuple[Ints, Ints]:
        return np.unique(self.neighbours, return_inverse=True)

    @cached_property
    def normals(self) -> Floats:
        """(corners, 3) of the face beyond each side, or zero at a bridge."""
        return rows(self._beyond.face_normals, self._distinct[1]) * ~self.is_bridge[:, None]

    @cached_property
    def spacings(self) -> Floats:
        """(corners,) the length of the edges round each."""
        faces, polygons = self._beyond.mesh, self.polygons
        beyond = (faces.over_faces(np.add, self._beyond.side_lengths) / faces.face_sizes).take(
            self._distinct[1]
        )
        usual = self._means(self.shape.side_lengths * ~self.is_bridge).take(polygons.corner_faces)
        spacings = np.clip(
            beyond, usual / _COARSEST**2, _COARSEST * np.maximum(usual, self.shape.side_lengths)
        )
        return (spacings + polygons.shifted(spacings, -1)) / 2

    @cached_property
    def margins(self) -> Floats:
        """(corners,) the area between each side and the middle of the face beyond it."""
        return (
            self.shape.side_lengths * np.minimum(length(self._outwards), self.spacings / 2) * ~self.is_bridge
        )

    @cached_property
    def gives_tangent(self) -> Flags:
        """(corners,) whether the middle of the face beyond each side lies straight out from it."""
        return dot(unit(self._outwards), cross(self.shape.directions, self.normals)) > 0.9

    def fluxes(self, values: Floats) -> Floats:
        """(corners, 3) the slope of (vertices, 3) values out across each side, times the side's length."""
        sides, reaches = self._differences(values)
        factors = self.gives_tangent * self.shape.side_lengths * reciprocal(length(self._outwards))
        return scaled(reaches - scaled(sides, self._skews), factors)

    def _differences(self, values: Floats) -> tuple[Floats, Floats]:
        """Of (vertices, 3) values, (corners, 3) along each side, and from its start to the middle beyond."""
        faces = self._beyond.mesh
        middles = faces.over_faces(np.add, rows(values, faces.corner_verts).astype(np.float64))
        starts = rows(values, self.polygons.corner_verts).astype(np.float64)
        reaches = rows(middles / faces.face_sizes[:, None], self._distinct[1]) - starts
        return self.polygons.shifted(starts, 1) - starts, reaches

    @cached_property
    def _skews(self) -> Floats:
        """(corners,) how far along each side the middle of the face beyond it is."""
        sides, reaches = self._differences(self.mesh.positions)
        return dot(sides, reaches) * reciprocal(dot(sides, sides))

    @cached_property
    def _outwards(self) -> Floats:
        """(corners, 3) at right angles from each side to the middle of the face beyond it."""
        sides, reaches = self._differences(self.mesh.positions)
        return reaches - scaled(sides, self._skews)

    def _means(self, values: Floats) -> Floats:
        """(polygons, ...) of (corners, ...) values."""
        return (self.polygons.over_faces(np.add, values).T / self.polygons.face_sizes).T

    @cached_property
    def _middles(self) -> Floats:
        return self._means(self.shape.corner_points)

    @cached_property
    def _spread(self) -> tuple[Floats, Floats]:
        """The (corners,) distances from each polygon's plane, and the (polygons,) radii."""
        radials = self.shape.corner_points - rows(self._middles, self.polygons.corner_faces)
        heights = np.abs(dot(radials, self.shape.flat_normals))
        return heights, self.polygons.over_faces(np.maximum, length(radials))

    @cached_property
    def is_planar(self) -> Flags:
        """(polygons,)"""
        heights, radii = self._spread
        allowed = _PLANAR * radii + 2 * FLOAT32_STEP * length(self._middles)
        return (self.polygons.over_faces(np.maximum, heights) <= allowed) & self.shape.has_area

    @cached_property
    def is_nearly_planar(self) -> Flags:
        """(polygons,) those that are planar but for the teeth that whole faces leave."""
        heights, radii = self._spread
        return self._means(heights) <= np.maximum(_RAGGED * radii, self._means(self.spacings) / 2)

    def is_round(self, among: Flags) -> Flags:
        """(polygons,) those of the flagged planar rims that are cut from something like a ball.

        A cone, a chamfer and a fillet lean towards their rims too, but end in a flat face. Only on a ball do
        the next rings of faces bend at the rate that would close it at the rim's axis.
        """
        mesh, polygons, count = self.mesh, self.polygons, self.polygons.count("FACE")
        is_level = dot(self.normals, self.shape.flat_normals) > np.cos(SAME_NORMAL / 10)
        among = among & ~polygons.over_faces(np.logical_or, is_level)
        among[polygons.corner_faces[self.is_bridge]] = False
        if not among.any():
            return among
        labels, seen = np.full(len(mesh.positions), -1, np.int32), np.zeros(mesh.count("FACE"), bool)
        labels[polygons.corner_verts] = np.where(among.take(polygons.corner_faces), polygons.corner_faces, -1)
        profile = []
        for _ in range(3):
            owners = mesh.over_faces(np.maximum, labels.take(mesh.corner_verts))
            faces = np.flatnonzero((owners >= 0) & ~seen)
            ring, owners = MeshGeometry(mesh.faces_at(faces)[0], self.shape.positions), owners.take(faces)
            labels[ring.mesh.corner_verts], seen[faces] = owners.take(ring.mesh.corner_faces), True
            if not (among := among & flags(owners, count)).any():
                return among
            axes = rows(self.shape.face_normals, owners)
            places = ring.mesh.over_faces(np.add, ring.corner_points) / ring.mesh.face_sizes[:, None]
            places -= rows(self._middles, owners)
            measures = (
                length(project_to_plane(places, axes)),
                dot(places, axes),
                angle(ring.face_normals, axes),
            )
            totals = sum_by(owners, scaled(np.stack(measures, axis=1), ring.areas), count)
            profile.append(scaled(totals, reciprocal(sum_by(owners, ring.areas, count))))
        radii, heights, tilts = np.transpose(profile, (2, 0, 1))
        expected = np.hypot(np.diff(radii, axis=0), np.diff(heights, axis=0))
        expected *= np.sin(tilts[0]) * reciprocal(radii[0])
        bends = np.diff(tilts, axis=0)
        return among & ((bends > expected / _ROUND) & (bends < expected * _ROUND)).all(axis=0)
