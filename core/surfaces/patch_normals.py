"""The normals that N-patches curve to.

Where the fans part, and how much say each face has, is decided once, on the mesh at rest. Any shape
key is then given its normals on those same terms.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, max_by, planar, rows, sum_by
from ..graphs import components
from ..mesh.layers import SHARP_EDGE, SHARP_FACE
from ..mesh.mesh import Mesh
from ..mesh.normals import Fans, Shape, parted_sides
from ..mesh.seams import Seams
from ..settings.surfaces import NPatchSettings
from ..space import MirrorPlane, Placement
from ..tolerances import ANGLE_SLACK, COPLANAR, SAME_NORMAL
from ..vectors import cross, dot, length, reciprocal, rejected, scaled, unit

_NO_SAY, _FULL_SAY = 1 / 8, 1 / 3
"""A flat stretch of surface has no say in a normal when it is this small beside the largest there.
That keeps a panel flat up to its fillet or bevel."""

_MACHINED = 1 / 5
"""A mesh is a machined part if this share of its gentle edges only divide flat panels."""
_LEAST_CHAMFER = np.radians(29)

_BORDER_TURN = np.radians(59)
"""A border that turns more than this within the surface has a corner."""

_TIP_LENGTH = 1e-3
"""The length of the normal at a cone's tip: too short to bend an edge or to shade its neighbours."""


class PatchNormals:
    """Corner normals from the mesh's own shading or, if that is flat, from a crease angle."""

    def __init__(self, mesh: Mesh, seams: Seams, settings: NPatchSettings, placement: Placement) -> None:
        self.mesh, self.rest = mesh, Shape(mesh, mesh.positions)
        self.mates = mates = seams.mates(mesh)
        paired = mates >= 0
        self.bends = _chord(self.rest.flat_normals, rows(self.rest.flat_normals, mates)) * paired
        marked = mesh.flagged(SHARP_EDGE, "EDGE").take(mesh.corner_edges)
        self.marked = marked | (marked.take(mates) & paired)
        flat = mesh.flagged(SHARP_FACE, "FACE").take(mesh.corner_faces)

        # What decides the creases: the custom normals, the mesh's flags, or an angle?
        self.custom = mesh.custom_normals()
        if self.custom is not None:
            self.custom = unit(planar(np.nan_to_num(self.custom).astype(np.float32)))
            split = parted_sides(mesh, mates, self.custom)
            flat = np.full(len(flat), self._is_faceted(self.custom, split))
            if flat.all() and self.marked[split].all():
                self.marked &= ~paired  # An importer marked every edge, to hold the flat normals.
        self.from_angle = settings.curve_from == "ANGLE" or bool(flat.all())
        self.crease_angle = settings.crease_angle
        if settings.curve_from == "SHADING" and self.custom is None and placement.shading_angle is not None:
            self.from_angle, self.crease_angle = True, placement.shading_angle + 2 * ANGLE_SLACK
        elif self.from_angle and settings.keep_chamfers:
            self.crease_angle = min(self.crease_angle, self._chamfer_angle())

        gentle = self.bends < self._crease_chord
        if self.from_angle:
            self.custom = None
            solid = self.rest.solid.take(mesh.corner_faces)
            self.smooth = paired & gentle & ~self.marked & solid & solid.take(mates)
        elif self.custom is not None:
            self.smooth = paired & ~split
        else:
            # A split seam shades as a crease, whether or not anyone meant it to. The angle decides.
            seam = flags(np.concatenate([seams.sides, seams.partners]), len(mates))
            self.smooth = paired & ~(self.marked | flat | flat.take(mates)) & (gentle | ~seam)
        self.fans = Fans.across(mesh, mates, self.smooth)

        self.say = self._say_by_size() if self.from_angle else 1.0
        self.mirrored = [(plane, self._meet_mirror(plane, flat)) for plane in placement.mirrors]
        self.automatic = self._averaged(self.rest)
        if self.custom is None:
            self.lengths = np.where(self._tips(), _TIP_LENGTH, 1).astype(np.float32)
            self.at_rest = scaled(self.automatic, self.lengths)
        else:
            self.at_rest = self._across_mirrors(self.fans.total(self.custom))

    def at(self, positions: Floats) -> Floats:
        """(corners, 3) the normals when the vertices are at `positions`."""
        if positions is self.mesh.positions:
            return rows(self.at_rest, self.fans.labels)
        shape = Shape(self.mesh, positions)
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
        """Where a curved surface with no custom normals ends: the border corners that arrive at and leave
        each fan there, and whether the border goes on through it or turns a corner."""
        mesh, labels, count = self.mesh, self.fans.labels, len(self.fans)
        is_open = (self.mates < 0) & (mesh.edge_face_counts == 1).take(mesh.corner_edges)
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
        """(edges,) those that are marked sharp, and those across which the normals part."""
        sharp = self.marked | ((self.mates >= 0) & ~self.smooth)
        loose = self.mesh.flagged(SHARP_EDGE, "EDGE") & (self.mesh.edge_face_counts == 0)
        return flags(self.mesh.corner_edges[sharp], len(self.mesh.edges)) | loose

    @property
    def _crease_chord(self) -> float:
        return float(2 * np.sin((self.crease_angle - ANGLE_SLACK) / 2))

    def _is_faceted(self, normals: Floats, split: Flags) -> bool:
        """Whether custom normals are only flat shading, which is how most file formats record it."""
        varies = _chord(normals, rows(normals, self.mesh.next_corners)) > SAME_NORMAL
        return bool(split.any() and not (varies & self.rest.solid.take(self.mesh.corner_faces)).any())

    def _chamfer_angle(self) -> float:
        """The bend beyond which an edge of a machined part is no step of one of its curves."""
        bends = self.bends[(self.mates >= 0) & (self.bends < self._crease_chord)]
        steps = bends[bends >= COPLANAR]
        if not len(steps) or len(steps) > (1 - _MACHINED) * len(bends):
            return np.pi
        return max(_LEAST_CHAMFER, 3 * float(np.quantile(steps, 0.75)))

    def _say_by_size(self) -> Floats:
        mesh, faces = self.mesh, self.mesh.count("FACE")
        level = np.flatnonzero(
            self.smooth & (self.bends < COPLANAR) & (self.mates > indices(len(self.mates)))
        )
        panels = components(mesh.corner_faces[level], mesh.corner_faces[self.mates[level]], faces)
        sizes = sum_by(panels, self.rest.areas, faces).take(panels).take(mesh.corner_faces)
        largest = max_by(self.fans.labels, sizes, len(self.fans))
        shares = sizes * reciprocal(largest).take(self.fans.labels)
        return np.clip((shares - _NO_SAY) / (_FULL_SAY - _NO_SAY), 0, 1)

    def _meet_mirror(self, plane: MirrorPlane, flat: Flags) -> Ints:
        """Mark the sides that meet their mirror images at a crease, and return the fans of the rest."""
        mesh, on_plane = self.mesh, plane.holds(self.mesh.positions)
        meeting = (self.mates < 0) & on_plane.take(mesh.corner_verts) & on_plane.take(mesh.next_verts)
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
            normals[fans] = rejected(normals[fans], plane.normal)
        return unit(normals)

    def _averaged(self, shape: Shape) -> Floats:
        return self._across_mirrors(self.fans.normals(shape, self.say))

    def _tips(self) -> Flags:
        """(fans,) the tips of cones: each edge there is gentle, yet no face is near the mean normal."""
        labels, count = self.fans.labels, len(self.fans)
        strays = _chord(self.rest.flat_normals, rows(self.automatic, labels))
        nearest = 2 - max_by(labels, 2 - strays, count)
        sharpest = max_by(labels, self.bends * self.smooth, count)
        return (nearest > sharpest) & (nearest > np.sin(self.crease_angle / 4)) & (sharpest > 0)

    def _frames(self, shape: Shape, up: Floats) -> tuple[Floats, Floats, Floats]:
        right = unit(rejected(rows(shape.directions, self.fans.leaders), up))
        return right, cross(up, right), up


def _chord(a: Floats, b: Floats) -> Floats:
    """The distance between unit vectors: near their angle, and precise when that is small."""
    return length(a - b)
