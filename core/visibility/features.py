"""Which edges are worth a line."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, joined, planar, rows
from ..jobs import Job
from ..scene.intersections import intersections_job
from ..scene.scenery import Model, Scenery
from ..scene.view import View
from ..settings.drawings import LineSettings
from ..tolerances import ANGLE_SLACK
from ..vectors import dot
from .layering import tangled

MARKS = "freestyle_edge"


@dataclass(frozen=True, eq=False)
class Lines:
    """Segments in the scene's space."""

    starts: Floats
    stops: Floats
    owners: Ints
    wings: Ints
    """(n, 2) the sides that meet there, or -1 for a line that a flush neighbour does not erase."""

    def only(self, chosen: Ints) -> "Lines":
        return Lines(*(rows(values, chosen) for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Features:
    """All that is the same from every side."""

    scenery: Scenery
    settings: LineSettings
    is_drawn: Flags
    """(wings,)"""
    is_marked: Flags
    agree: Flags
    """Whether the two triangles are wound the same way."""
    loose: Lines

    def seen_in(self, view: View) -> Job[Lines]:
        scenery, mesh, (first, second) = self.scenery, self.scenery.mesh, self.scenery.wings
        ours, theirs = view.facing.take(first // 3), view.facing.take(second // 3)
        is_drawn = self.is_drawn | (
            (ours != theirs * (2 * self.agree.view(np.int8) - 1)) & self.settings.silhouettes
        )
        parts = [tuple(vars(self.loose).values())]
        if self.settings.intersections:
            outlines = scenery.wings[:, (ours != theirs) | ~self.agree | (first == second)] // 3
            among = tangled(view, flags(outlines, len(view.facing)) | (view.facing == 0))
            starts, stops, a, b = yield from intersections_job(scenery, among)
            is_drawn_side = flags(scenery.wings[:, self.is_drawn], 3 * len(view.facing))
            fresh = ~(_rests_on(scenery, a, b, is_drawn_side) | _rests_on(scenery, b, a, is_drawn_side))
            starts, stops, a, b = starts[fresh], stops[fresh], a[fresh], b[fresh]
            a, b = scenery.owners.take(a), scenery.owners.take(b)
            owners = np.where(scenery.owner_blurs.take(a) < scenery.owner_blurs.take(b), a, b)
            parts.append((starts, stops, owners, np.full((len(a), 2), -1)))
        chosen = np.flatnonzero(is_drawn)
        sides = first.take(chosen)
        starts, stops = (
            rows(mesh.positions, mesh.corner_verts.take(ends)) for ends in (sides, turned(sides, 1))
        )
        wings = np.where(self.is_marked.take(chosen), -1, [sides, second.take(chosen)]).T
        own = starts, stops, scenery.owners.take(sides // 3), wings
        return Lines(*map(planar, joined([own, *parts])))


def _rests_on(scenery: Scenery, ours: Ints, theirs: Ints, is_drawn_side: Flags) -> Flags:
    """Whether a triangle only touches the other with a side that is a line already."""
    doubt = scenery.doubt(theirs, scenery.owners.take(ours))
    is_on = [np.abs(scenery.heights(theirs, corner)) <= doubt for corner in scenery.triangles.corners(ours)]
    return np.any(
        [is_on[n] & is_on[(n + 1) % 3] & is_drawn_side.take(3 * ours + n) for n in range(3)], axis=0
    )


def turned(sides: Ints, steps: int) -> Ints:
    """The corner so many further round the same triangle."""
    return sides - sides % 3 + (sides + steps) % 3


def find_features(scenery: Scenery, settings: LineSettings) -> Features:
    mesh, (first, second) = scenery.mesh, scenery.wings
    is_border, ours, theirs = first == second, first // 3, second // 3
    agree = mesh.corner_verts.take(first) != mesh.corner_verts.take(second)
    seams = np.flatnonzero(mesh.corner_edges.take(first) != mesh.corner_edges.take(second))
    ways = (
        rows(mesh.positions, mesh.corner_verts.take(turned(s, 1)))
        - rows(mesh.positions, mesh.corner_verts.take(s))
        for s in (first[seams], second[seams])
    )
    agree[seams] = dot(*ways) < 0
    agree |= is_border

    normals = scenery.planes[:, :3].astype(np.float32)
    cosines = dot(rows(normals, ours), rows(normals, theirs)) * np.where(agree, np.float32(1), np.float32(-1))
    is_drawn = (cosines < np.cos(min(settings.crease_angle + ANGLE_SLACK, np.pi)) - 1e-6) & ~is_border
    bent = np.flatnonzero(is_drawn)
    is_edge = scenery.gather(lambda model: np.arange(len(model.wiring[0])) < len(model.mesh.edges))
    has_area = dot(normals, normals) > 0
    is_drawn[bent] = (
        is_edge.take(mesh.corner_edges.take(first[bent])) & has_area[ours[bent]] & has_area[theirs[bent]]
    )
    is_drawn |= is_border & settings.borders
    if settings.material_borders and scenery.materials.any():
        is_drawn |= scenery.materials.take(ours) != scenery.materials.take(theirs)
    marks = scenery.gather(_marks) & settings.marked_edges
    is_marked = marks.take(mesh.corner_edges.take(first)) | marks.take(mesh.corner_edges.take(second))

    loose = np.flatnonzero((mesh.edge_face_counts == 0) & (marks | settings.borders))
    starts, stops = (rows(mesh.positions, ends) for ends in mesh.edges[loose].T)
    owners = scenery.gather(lambda model: np.zeros(len(model.wiring[0]), np.int32), lambda model: 1)
    wires = Lines(starts, stops, owners.take(loose), np.full((len(loose), 2), -1))
    return Features(scenery, settings, is_drawn | is_marked, is_marked, agree, wires)


def _marks(model: Model) -> Flags:
    marks = np.zeros(len(model.wiring[0]), bool)
    marks[: len(model.mesh.edges)] = model.mesh.flagged(MARKS, "EDGE")
    return marks
