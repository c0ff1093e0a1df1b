"""Telling a container with an opening, such as a bust, from a sheet, such as a cape.

A container is capped and a sheet is thickened. Whichever is done should hide nothing that can be seen, so
both are judged at points from which a ray escapes the model, after Takayama and others (2014).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, sum_by
from ..mesh import Attribute, Mesh, MeshBVH, WingedMesh, sample_surface
from ..mesh.health.openings import LID_FRACTION, Openings
from ..mesh.normals import MeshGeometry
from ..noise import uniform
from ..space.triangles import Triangles
from ..space.winding import axis_crossings
from ..vectors import extent, reciprocal, sphere_points, unit

_SAMPLES_A_SHELL, _FEWEST_SAMPLES, _MOST_SAMPLES = 200, 4000, 100_000
_CLEARANCE = 1e-5
"""Of the model's size: how far from the surface a ray starts."""
_HIDDEN_BY_A_CAP = 0.02
"""A shell's caps may hide this much, as a fraction of what can be seen of the shell."""
_SEEN_FROM_BEHIND = 8
"""A sheet whose back is seen so many times more than its front was made facing the wrong way."""


@dataclass(frozen=True, eq=False)
class _Samples:
    """Points on the surface, a row for each."""

    shells: Ints
    in_front: Floats
    """(n, 3) just off the surface."""
    normals: Floats
    front: Floats
    """(n,) the area that each stands for if a ray from its front escapes, and otherwise zero."""
    back: Floats


class OpenShells:
    """The shells of a repaired mesh of triangles that still have borders."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh, winged = mesh, WingedMesh(mesh)
        self.shells = winged.shells()
        """(faces,)"""
        self._openings = Openings.of(winged, self.shells, MeshGeometry(mesh, mesh.positions).areas)
        self._count = len(self._openings.shell_areas)
        self.is_open = flags(self._openings.shells, self._count)
        """(shells,)"""

    def sheets(self) -> Flags:
        """(shells,) those whose caps would be large, or would hide something."""
        openings = self._openings
        is_sheet = sum_by(openings.shells, openings.area_fractions, self._count) > LID_FRACTION
        if not (doubtful := self.is_open & ~is_sheet).any():
            return is_sheet
        samples = self._samples
        seen = sum_by(samples.shells, samples.front + samples.back, self._count)
        return is_sheet | (self._hidden_by_caps(doubtful) > _HIDDEN_BY_A_CAP * seen)

    def backwards(self) -> Flags:
        """(shells,) those that are seen almost only from behind."""
        samples = self._samples
        return sum_by(samples.shells, samples.back - _SEEN_FROM_BEHIND * samples.front, self._count) > 0

    def _hidden_by_caps(self, chosen: Flags) -> Floats:
        """(shells,) the visible area that each would wind round, with a fan over each of its openings."""
        mesh, openings, samples = self._mesh, self._openings, self._samples
        caps = openings.caps
        fans = np.stack([caps.corner_verts, caps.next_verts, len(mesh.positions) + caps.corner_faces], axis=1)
        verts = np.concatenate([mesh.corner_verts.reshape(-1, 3), fans])
        shells = np.append(self.shells, openings.shells.take(caps.corner_faces))
        verts, shells = verts[chosen.take(shells)], shells[chosen.take(shells)]
        capped = Triangles(np.concatenate([mesh.positions, openings.middles]), verts)

        seen = np.flatnonzero(samples.front)
        crossings = axis_crossings(capped, samples.in_front[seen], samples.normals[seen])
        rays, round_them, pairs = crossings.by_shell(shells)
        is_hidden = sum_by(pairs, crossings.signs, len(rays)) != 0
        return sum_by(round_them, is_hidden * samples.front.take(seen.take(rays)), self._count)

    @cached_property
    def _samples(self) -> _Samples:
        """A small shell gets more than its share by area."""
        mesh, sides = self._mesh, np.sqrt(self._openings.shell_areas.astype(np.float64))
        count = int(np.clip(_SAMPLES_A_SHELL * self._count, _FEWEST_SAMPLES, _MOST_SAMPLES))
        density = Attribute("FACE", "FLOAT", reciprocal(sides).take(self.shells))
        points = sample_surface(mesh, count, density=density)
        draws = uniform(0, 7, indices(count), 2)
        directions = unit(points.normal + sphere_points(2 * draws[:, 0] - 1, 2 * np.pi * draws[:, 1]))
        lift, tree = _CLEARANCE * extent(mesh.positions) * points.normal, MeshBVH(mesh)
        shells = self.shells.take(points.face)
        front, back = (
            sides.take(shells) * ~tree.raycast(points.position + side * lift, side * directions).hit
            for side in (1, -1)
        )
        return _Samples(shells, points.position + lift, points.normal, front, back)
