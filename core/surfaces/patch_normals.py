"""The normals that N-patches curve to.

Where the fans split, and how much weight each face has, is decided once, on the mesh at rest. Any shape
key is then given its normals on those same terms.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, max_by, planar, rows, sum_by
from ..graphs import components
from ..mesh.layers import SHARP_EDGE, SHARP_FACE
from ..mesh.normals import MeshGeometry, SmoothFans, split_normal_sides
from ..mesh.seams import Seams
from ..settings.surfaces import NPatchSettings
from ..space import MirrorPlane, Placement
from ..tolerances import ANGLE_EPSILON, COPLANAR, SAME_NORMAL
from ..vectors import cross, dot, length, project_to_plane, scaled, unit
from .face_weights import connected_faces, panel_depths, weights_by_area, weights_by_depth
from .hard_edges import bevelled_sides, hard_edges
from .supported_normals import supported_normals
from .valleys import valley_sides

_MACHINED = 1 / 5
"""A mesh is a machined part if this fraction of its uncreased edges only divide flat panels."""
_MIN_CHAMFER = np.radians(29)

_GABLE_FACETS, _MIN_GABLE = 4, np.radians(48)
"""Two walls and two roofs. Half of an octagon has as many facets, but bends less than this."""
_SAME_FACET = np.radians(3)

_BORDER_TURN = np.radians(59)
"""A border that turns more than this within the surface has a corner."""

_EVEN = 1.5
"""The steps of a curve differ in length by less than this factor."""

_TIP_LENGTH = 1e-3
"""The length of the normal at a cone's tip: too short to bend an edge or to shade its neighbours."""


class PatchNormals:
    """Corner normals from the mesh's own shading or, if that is flat, from a crease angle."""

    def __init__(
        self, rest: MeshGeometry, seams: Seams, settings: NPatchSettings, placement: Placement
    ) -> None:
        self.mesh, self.rest = (mesh := rest.mesh), rest
        self.opposite_corners = opposite = seams.opposite_corners(mesh)
        opposite[opposite.take(opposite) != indices(len(opposite))] = -1  # A collapsed strip is passed by.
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
        self.from_angle = settings.curve_from == "ANGLE" or placement.has_weighted_normals or bool(flat.all())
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
        if placement.bevels:
            bevelled = bevelled_sides(mesh, self.bends, placement.bevels)
            self.smooth &= ~(bevelled | bevelled.take(opposite))
        level = self.smooth & (self.bends < COPLANAR)
        panels = connected_faces(mesh, opposite, level)
        is_guessed = self.from_angle and (settings.curve_from == "ANGLE" or placement.shading_angle is None)
        if is_guessed and settings.keep_chamfers:
            hard = hard_edges(self.rest, opposite, self.bends, self.smooth, panels, placement.mirrors)
            self.smooth &= ~(hard | self._gables(2 ** len(placement.mirrors)))
            self.marked |= hard
        depths = panel_depths(self.rest, panels, level)

        # A sharp valley is a crease in the shape, however it is shaded. Rounding it would hollow its sides.
        self.shaded_smooth = self.smooth
        valleys = valley_sides(
            self.rest, opposite, self.bends, self.smooth, panels, depths, settings.crease_angle
        )
        self.smooth = self.smooth & ~flags(valleys, len(opposite))
        self.fans = SmoothFans.across(mesh, opposite, self.smooth)
        self.shading_fans = components(
            self.fans.labels[valleys], self.fans.labels[mesh.next_corners[opposite[valleys]]], len(self.fans)
        )
        """(fans,) the first of those that each is shaded as one with."""

        self.face_weights = (
            weights_by_area(self.rest, self.fans, panels)
            if self.from_angle
            else weights_by_depth(self.rest, self.fans, depths)
        )
        self.mirrored = [(plane, self._meet_mirror(plane, flat)) for plane in placement.mirrors]
        self.automatic = self._averaged(self.rest)
        if self.custom is None:
            by_angle = self.automatic
            if len(valleys) or (not self.from_angle and (self.face_weights < 1).any()):
                by_angle = self._shading(scaled(self.rest.flat_normals, self.rest.corner_angles))
            self.lengths = np.where(self._tips(by_angle), _TIP_LENGTH, 1).astype(np.float32)
            self.at_rest, shading = scaled(self.automatic, self.lengths), scaled(by_angle, self.lengths)
        else:
            shading = self._shading(self.custom)
            is_open = (split | ~paired).take(self.fans.leaders)
            self.at_rest = self._across_mirrors(
                supported_normals(shading, self.automatic, self.rest, self.fans, self.face_weights, is_open)
            )
        self.shading = rows(shading, self.fans.labels)
        """(corners, 3) the normals to shade with. A normal map that was baked to them stays right."""

    def at(self, positions: Floats) -> Floats:
        """(corners, 3) the normals to curve to, when the vertices are at these (vertices, 3) positions."""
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

    def rims(self) -> tuple[Ints, Ints, Flags]:
        """As `outline`, for the evenly curved rims at which steep faces give way, as a coin's edge does.

        The normal there is the large face's own, which knows nothing of the rim's curve.
        """
        mesh, labels, opposite, shape = self.mesh, self.fans.labels, self.opposite_corners, self.rest
        sides = np.flatnonzero(self.smooth & (self.bends > _MIN_GABLE))
        has_say, others = self.face_weights > 0.5, opposite[sides]
        leaving = sides[has_say[sides] & ~has_say[mesh.next_corners[others]]]
        arriving = sides[has_say[mesh.next_corners[sides]] & ~has_say[others]]
        leaving = leaving[np.bincount(labels[leaving]).take(labels[leaving]) == 1]
        _, a, b = np.intersect1d(labels[mesh.next_corners[arriving]], labels[leaving], return_indices=True)
        arriving, leaving = arriving[a], leaving[b]
        lengths = shape.side_lengths[[arriving, leaving]]
        is_even = (lengths.max(axis=0) < _EVEN * lengths.min(axis=0)) & (
            dot(rows(shape.directions, arriving), rows(shape.directions, leaving)) > np.cos(_BORDER_TURN)
        )
        return arriving[is_even], leaving[is_even], np.ones(np.count_nonzero(is_even), bool)

    @property
    def sharp_edges(self) -> Flags:
        """(edges,) those that are marked sharp, and those across which the normals are split.

        That includes an edge with three faces. Unmarked, it would have Cycles give them all one's normal.
        So are those of a face with no area, which would skew the frames that Blender stores normals in.
        """
        is_shared = (self.mesh.edge_face_counts > 1).take(self.mesh.corner_edges)
        sharp = self.marked | (((self.opposite_corners >= 0) | is_shared) & ~self.shaded_smooth)
        sharp |= ~self.rest.has_area.take(self.mesh.corner_faces)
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

    def _gables(self, copies: int) -> Flags:
        """(corners,) the steep bends of a surface with too few facets to be a curve, as a house's roof is."""
        steep = self.smooth & (self.bends > _MIN_CHAMFER)
        if not steep.any() or np.mean(~self.smooth | (self.bends < COPLANAR)) < _MACHINED:
            return np.zeros_like(steep)
        facets, surfaces = (
            connected_faces(self.mesh, self.opposite_corners, self.smooth & (self.bends < most))
            for most in (_SAME_FACET, np.inf)
        )
        counts = copies * np.bincount(surfaces, facets == indices(len(facets))).take(
            surfaces.take(self.mesh.corner_faces)
        )
        return steep & ((counts == 2) | ((counts <= _GABLE_FACETS) & (self.bends > _MIN_GABLE)))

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

    def _shading(self, normals: Floats) -> Floats:
        """(fans, 3) the means of (corners, 3) normals, which valleys do not part."""
        totals = sum_by(self.shading_fans, self.fans.total(normals), len(self.fans))
        for plane, fans in self.mirrored:
            firsts = self.shading_fans[fans]
            totals[firsts] = project_to_plane(totals[firsts], plane.normal)
        return rows(unit(totals), self.shading_fans)

    def _averaged(self, shape: MeshGeometry) -> Floats:
        return self._across_mirrors(self.fans.normals(shape, self.face_weights))

    def _tips(self, normals: Floats) -> Flags:
        """(fans,) the tips of cones: each edge there is gentle, yet no face is near the mean normal."""
        labels, count = self.shading_fans.take(self.fans.labels), len(self.fans)
        deviations = _chord(self.rest.flat_normals, rows(normals, labels))
        nearest = 2 - max_by(labels, 2 - deviations, count)
        sharpest = max_by(labels, self.bends * self.shaded_smooth, count)
        is_tip = (nearest > sharpest) & (nearest > np.sin(self.crease_angle / 4)) & (sharpest > 0)
        return is_tip.take(self.shading_fans)

    def _frames(self, shape: MeshGeometry, up: Floats) -> tuple[Floats, Floats, Floats]:
        right = unit(project_to_plane(rows(shape.directions, self.fans.leaders), up))
        return right, cross(up, right), up


def _chord(a: Floats, b: Floats) -> Floats:
    """The distance between unit vectors: near their angle, and precise when that is small."""
    return length(a - b)
