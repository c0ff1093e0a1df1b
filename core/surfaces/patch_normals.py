"""The normals that N-patches curve to.

Where the fans split, and how much weight each face has, is decided once, on the mesh at rest. Any shape
key is then given its normals on those same terms.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, max_by, planar, rows, sum_by
from ..graphs import components
from ..mesh.layers import SHARP_EDGE, SHARP_FACE
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry, SmoothFans, split_normal_sides
from ..mesh.seams import Seams
from ..settings.surfaces import NPatchSettings
from ..space import MirrorPlane, Placement
from ..tolerances import ANGLE_EPSILON, COPLANAR, SAME_NORMAL
from ..vectors import cross, dot, length, project_to_plane, reciprocal, scaled, unit

_ZERO_WEIGHT_AREA, _FULL_WEIGHT_AREA = 1 / 8, 1 / 3
"""A flat panel's weight in a normal rises from 0 to 1 between these fractions of the largest area there.

That keeps a panel flat up to its fillet or bevel.
"""

_MACHINED = 1 / 5
"""A mesh is a machined part if this fraction of its uncreased edges only divide flat panels."""
_MIN_CHAMFER = np.radians(29)

_BORDER_TURN = np.radians(59)
"""A border that turns more than this within the surface has a corner."""

_TIP_LENGTH = 1e-3
"""The length of the normal at a cone's tip: too short to bend an edge or to shade its neighbours."""


class PatchNormals:
    """Corner normals from the mesh's own shading or, if that is flat, from a crease angle."""

    def __init__(self, mesh: Mesh, seams: Seams, settings: NPatchSettings, placement: Placement) -> None:
        self.mesh, self.rest = mesh, MeshGeometry(mesh, mesh.positions)
        self.opposite_corners = opposite = seams.opposite_corners(mesh)
        paired = opposite >= 0
        self.bends = _chord(self.rest.flat_normals, rows(self.rest.flat_normals, opposite)) * paired
        marked = mesh.flagged(SHARP_EDGE, "EDGE").take(mesh.corner_edges)
        self.marked = marked | (marked.take(opposite) & paired)
        flat = mesh.flagged(SHARP_FACE, "FACE").take(mesh.corner_faces)

        # What decides the creases: the custom normals, the mesh's flags, or an angle?
        self.custom = mesh.custom_normals()
        if self.custom is not None:
            self.custom = unit(planar(np.nan_to_num(self.custom).astype(np.float32)))
            split = split_normal_sides(mesh, opposite, self.custom)
            flat = np.full(len(flat), self._is_faceted(self.custom, split))
            if flat.all() and self.marked[split].all():
                self.marked &= ~paired  # An importer marked every edge, to hold the flat normals.
        self.from_angle = settings.curve_from == "ANGLE" or bool(flat.all())
        self.crease_angle = settings.crease_angle
        if settings.curve_from == "SHADING" and self.custom is None and placement.shading_angle is not None:
            self.from_angle, self.crease_angle = True, placement.shading_angle + 2 * ANGLE_EPSILON
        elif self.from_angle and settings.keep_chamfers:
            self.crease_angle = min(self.crease_angle, self._chamfer_angle())

        below_crease = self.bends < self._crease_chord
        if self.from_angle:
            self.custom = None
            solid = self.rest.has_area.take(mesh.corner_faces)
            self.smooth = paired & below_crease & ~self.marked & solid & solid.take(opposite)
        elif self.custom is not None:
            self.smooth = paired & ~split
        else:
            # A split seam shades as a crease, whether or not anyone meant it to. The angle decides.
            seam = flags(np.concatenate([seams.sides, seams.partners]), len(opposite))
            self.smooth = paired & ~(self.marked | flat | flat.take(opposite)) & (below_crease | ~seam)
        self.fans = SmoothFans.across(mesh, opposite, self.smooth)

        self.face_weights = self._weights_by_area() if self.from_angle else 1.0
        self.mirrored = [(plane, self._meet_mirror(plane, flat)) for plane in placement.mirrors]
        self.automatic = self._averaged(self.rest)
        if self.custom is None:
            self.lengths = np.where(self._tips(), _TIP_LENGTH, 1).astype(np.float32)
            self.at_rest = scaled(self.automatic, self.lengths)
        else:
            self.at_rest = self._across_mirrors(self.fans.total(self.custom))

    def at(self, positions: Floats) -> Floats:
        """(corners, 3) the normals when the vertices are at these (vertices, 3) positions."""
        if positions is self.mesh.positions:
            return rows(self.at_rest, self.fans.labels)
        shape = MeshGeometry(self.mesh, positions)
        automatic = self._averaged(shape)
        if self.custom is None:
            return rows(scaled(automatic, self.lengths), self.fans.labels)
        # A custom normal turns with its fan. Where the fan is still, the turn is exactly zero.
        old, new = self._frames(self.rest, self.automatic), self._frames(shape, automatic)
        turn = np.sum([scaled(b - a, dot(self.at_rest, a)) for a, b in zip(old, new, strict=True)], axis=0)
        turned = self.at_rest + turn
        moved = dot(turn, turn)[:, None] > 0
        return rows(np.where(moved, self._across_mirrors(turned), turned), self.fans.labels)

    def outline(self) -> tuple[Ints, Ints, Flags]:
        """The borders of a curved surface that has no custom normals, as three (fans,) arrays.

        They are the border corner that arrives at each fan, the one that leaves it, and whether the border
        runs smoothly through it rather than turning a corner.
        """
        mesh, labels, count = self.mesh, self.fans.labels, len(self.fans)
        is_open = (self.opposite_corners < 0) & (mesh.edge_face_counts == 1).take(mesh.corner_edges)
        arriving = np.flatnonzero(is_open & (self.custom is None))
        fans = labels.take(mesh.next_corners.take(arriving))
        curved = max_by(labels, self.bends * self.smooth, count) > COPLANAR
        for _, mirrored in self.mirrored:
            curved[mirrored] = False
        chosen = curved.take(fans) & is_open.take(self.fans.leaders.take(fans))
        sweeps = self.fans.total(self.rest.corner_angles).take(fans[chosen])
        return arriving[chosen], self.fans.leaders.take(fans[chosen]), np.abs(sweeps - np.pi) < _BORDER_TURN

    @property
    def sharp_edges(self) -> Flags:
        """(edges,) those that are marked sharp, and those across which the normals are split."""
        sharp = self.marked | ((self.opposite_corners >= 0) & ~self.smooth)
        loose = self.mesh.flagged(SHARP_EDGE, "EDGE") & (self.mesh.edge_face_counts == 0)
        return flags(self.mesh.corner_edges[sharp], len(self.mesh.edges)) | loose

    @property
    def _crease_chord(self) -> float:
        return float(2 * np.sin((self.crease_angle - ANGLE_EPSILON) / 2))

    def _is_faceted(self, normals: Floats, split: Flags) -> bool:
        """Whether custom normals are only flat shading, which is how most file formats record it."""
        varies = _chord(normals, rows(normals, self.mesh.next_corners)) > SAME_NORMAL
        return bool(split.any() and not (varies & self.rest.has_area.take(self.mesh.corner_faces)).any())

    def _chamfer_angle(self) -> float:
        """The bend beyond which an edge of a machined part is no step of one of its curves."""
        bends = self.bends[(self.opposite_corners >= 0) & (self.bends < self._crease_chord)]
        steps = bends[bends >= COPLANAR]
        if not len(steps) or len(steps) > (1 - _MACHINED) * len(bends):
            return np.pi
        return max(_MIN_CHAMFER, 3 * float(np.quantile(steps, 0.75)))

    def _weights_by_area(self) -> Floats:
        mesh, faces = self.mesh, self.mesh.count("FACE")
        level = np.flatnonzero(
            self.smooth
            & (self.bends < COPLANAR)
            & (self.opposite_corners > indices(len(self.opposite_corners)))
        )
        panels = components(mesh.corner_faces[level], mesh.corner_faces[self.opposite_corners[level]], faces)
        sizes = sum_by(panels, self.rest.areas, faces).take(panels).take(mesh.corner_faces)
        largest = max_by(self.fans.labels, sizes, len(self.fans))
        fractions = sizes * reciprocal(largest).take(self.fans.labels)
        return np.clip((fractions - _ZERO_WEIGHT_AREA) / (_FULL_WEIGHT_AREA - _ZERO_WEIGHT_AREA), 0, 1)

    def _meet_mirror(self, plane: MirrorPlane, flat: Flags) -> Ints:
        """Mark the sides that meet their mirror images at a crease, and return the fans of the rest."""
        mesh, on_plane = self.mesh, plane.holds(self.mesh.positions)
        meeting = (
            (self.opposite_corners < 0) & on_plane.take(mesh.corner_verts) & on_plane.take(mesh.next_verts)
        )
        creased = flat
        if self.from_angle or self.custom is not None:
            normals = self.rest.flat_normals if self.custom is None else self.custom
            creased = 2 * np.abs(normals @ plane.normal) >= self._crease_chord
        self.marked |= meeting & creased
        sides = np.flatnonzero(meeting & ~self.marked)
        return self.fans.labels[np.concatenate([sides, mesh.next_corners[sides]])]

    def _across_mirrors(self, normals: Floats) -> Floats:
        normals = normals.copy("K")
        for plane, fans in self.mirrored:
            normals[fans] = project_to_plane(normals[fans], plane.normal)
        return unit(normals)

    def _averaged(self, shape: MeshGeometry) -> Floats:
        return self._across_mirrors(self.fans.normals(shape, self.face_weights))

    def _tips(self) -> Flags:
        """(fans,) the tips of cones: each edge there is gentle, yet no face is near the mean normal."""
        labels, count = self.fans.labels, len(self.fans)
        deviations = _chord(self.rest.flat_normals, rows(self.automatic, labels))
        nearest = 2 - max_by(labels, 2 - deviations, count)
        sharpest = max_by(labels, self.bends * self.smooth, count)
        return (nearest > sharpest) & (nearest > np.sin(self.crease_angle / 4)) & (sharpest > 0)

    def _frames(self, shape: MeshGeometry, up: Floats) -> tuple[Floats, Floats, Floats]:
        right = unit(project_to_plane(rows(shape.directions, self.fans.leaders), up))
        return right, cross(up, right), up


def _chord(a: Floats, b: Floats) -> Floats:
    """The distance between unit vectors: near their angle, and precise when that is small."""
    return length(a - b)
