"""Feature lines: silhouettes, creases, fillets, borders, marked edges and intersections."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, concatenate_columns, flags, indices, planar, rows
from ..jobs import Job
from ..mesh.layers import SHARP_EDGE
from ..scene.intersections import intersections_job
from ..scene.scenery import Model, Scenery
from ..scene.view import View
from ..settings.visibility import LineSettings
from ..tolerances import ANGLE_EPSILON
from ..vectors import dot
from .coarse import CoarseVisibility, classify_cells
from .fillets import tangent_edges
from .specks import scanned_edges, stray_creases

MARKS = "freestyle_edge"


@dataclass(frozen=True, eq=False)
class Lines:
    """Segments in the scene's space."""

    starts: Floats
    """(n, 3)"""
    stops: Floats
    """(n, 3)"""
    owners: Ints
    """(n,) the instance that each is on."""
    edge_sides: Ints
    """(n, 2) the sides that meet there, or -1 for a line that a flush neighbour does not erase."""
    scanned: Ints
    """(n,) a triangle beside a line that could be only a scan's noise, or -1."""

    def select(self, chosen: Ints) -> "Lines":
        """The lines at these (chosen,) indices."""
        return Lines(*(rows(values, chosen) for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Features:
    """The feature lines that do not depend on the view."""

    scenery: Scenery
    settings: LineSettings
    is_drawn: Flags
    """(edges,) whether each of the scenery's `edge_sides` is a line from every direction."""
    is_erasable: Flags
    """(edges,) whether it is no line where a flush neighbour continues its face."""
    is_scanned: Flags
    """(edges,) whether a line there could be only a scan's noise."""
    loose: Lines

    def seen_in(self, view: View, coarse: CoarseVisibility) -> Job[Lines]:
        """These lines with a view's silhouettes and intersections.

        Those that `coarse` shows to be hidden are left out, unless hidden lines are wanted.
        """
        scenery, (first, second) = self.scenery, self.scenery.edge_sides
        chosen = np.flatnonzero(self.is_drawn | (view.is_silhouette & self.settings.silhouettes))
        if not self.settings.hidden_lines:
            chosen = chosen[~rows(coarse.is_hidden, scenery.neighbours.take(chosen, axis=1)).all(axis=0)]
        parts = [tuple(vars(self.loose).values())]
        if self.settings.intersections:
            is_settled = coarse.is_hidden
            if self.settings.hidden_lines:
                is_shown = flags(view.triangles.sources, len(is_settled))
                is_settled = ~is_shown | classify_cells(view, is_shown, from_behind=True).is_unoccluded
            starts, stops, a, b = yield from intersections_job(
                scenery, np.flatnonzero(~(is_settled | coarse.is_unoccluded))
            )
            is_drawn_side = flags(scenery.edge_sides[:, self.is_drawn], 3 * len(view.facing))
            fresh = ~(_rests_on(scenery, a, b, is_drawn_side) | _rests_on(scenery, b, a, is_drawn_side))
            starts, stops, a, b = starts[fresh], stops[fresh], a[fresh], b[fresh]
            a, b = scenery.owners.take(a), scenery.owners.take(b)
            owners = np.where(scenery.owner_epsilons.take(a) < scenery.owner_epsilons.take(b), a, b)
            parts.append((starts, stops, owners, np.full((len(a), 2), -1), np.full(len(a), -1)))
        sides = first.take(chosen)
        edge_sides = np.where(self.is_erasable.take(chosen), [sides, second.take(chosen)], -1).T
        scanned = np.where(self.is_scanned.take(chosen), sides // 3, -1)
        own = *scenery.ends(sides), scenery.owners.take(sides // 3), edge_sides, scanned
        return Lines(*map(planar, concatenate_columns([own, *parts])))


def _rests_on(scenery: Scenery, ours: Ints, theirs: Ints, is_drawn_side: Flags) -> Flags:
    """Whether a triangle only touches the other with a side that is a line already."""
    tolerance = scenery.plane_tolerance(theirs, scenery.owners.take(ours))
    is_on = [
        np.abs(scenery.plane_distances(theirs, corner)) <= tolerance
        for corner in scenery.triangles.corners(ours)
    ]
    return np.any(
        [is_on[n] & is_on[(n + 1) % 3] & is_drawn_side.take(3 * ours + n) for n in range(3)], axis=0
    )


def find_features(scenery: Scenery, settings: LineSettings) -> Features:
    """The creases, fillets, borders, material boundaries and marked edges that the settings ask for."""
    mesh, (first, second) = scenery.mesh, scenery.edge_sides
    is_border, (ours, theirs) = first == second, scenery.neighbours
    normals = scenery.planes[:, :3].astype(np.float32)
    cosines = np.empty(len(first), np.float32)
    for block in blocks(len(first), 2):
        cosines[block] = dot(rows(normals, ours[block]), rows(normals, theirs[block]))
    cosines *= 2 * scenery.same_winding.view(np.int8) - 1
    is_drawn = (cosines < np.cos(min(settings.crease_angle + ANGLE_EPSILON, np.pi)) - 1e-6) & ~is_border
    bent = np.flatnonzero(is_drawn)
    is_edge = scenery.gather(lambda model: indices(len(model.triangle_edges[0])) < len(model.mesh.edges))
    has_area = [rows(normals, side[bent]).any(axis=1) for side in (ours, theirs)]
    is_drawn[bent] = is_edge.take(mesh.corner_edges.take(first[bent])) & has_area[0] & has_area[1]
    is_sharp = _on_edges(scenery, _flagged(scenery, SHARP_EDGE) & settings.sharp_edges)
    is_drawn |= is_sharp
    is_scanned = scanned_edges(scenery, cosines) & ~is_sharp & (not settings.specks)
    is_drawn[stray_creases(scenery, is_drawn, is_scanned)] = False
    if settings.fillets:
        is_drawn[tangent_edges(scenery, cosines, is_drawn, settings.crease_angle)] = True
    is_drawn |= is_border & settings.borders
    if settings.borders and not settings.merge_parts and len(scenery.names) > 1:
        is_drawn |= scenery.owners.take(ours) != scenery.owners.take(theirs)
    if settings.material_borders and any(model.materials.any() for model in scenery.models):
        is_drawn |= (differ := scenery.materials.take(ours) != scenery.materials.take(theirs))
        is_scanned &= ~differ
    marks = _flagged(scenery, MARKS) & settings.marked_edges
    is_marked = _on_edges(scenery, marks)
    # Within a part, a border that another face continues is a T-junction, and the surface does not end there.
    is_erasable = ~is_marked if settings.merge_parts else is_border & ~(is_marked | is_sharp)

    loose = np.flatnonzero((mesh.edge_face_counts == 0) & (marks | settings.borders))
    starts, stops = (rows(mesh.positions, ends) for ends in mesh.edges[loose].T)
    owners = scenery.gather(lambda model: np.zeros(len(model.triangle_edges[0]), np.int32), lambda model: 1)
    wires = Lines(starts, stops, owners.take(loose), np.full((len(loose), 2), -1), np.full(len(loose), -1))
    return Features(scenery, settings, is_drawn | is_marked, is_erasable, is_scanned & ~is_marked, wires)


def _flagged(scenery: Scenery, name: str) -> Flags:
    """A boolean attribute's value on each edge of the scenery's `mesh`."""

    def of(model: Model) -> Flags:
        marks = np.zeros(len(model.triangle_edges[0]), bool)
        marks[: len(model.mesh.edges)] = model.mesh.flagged(name, "EDGE")
        return marks

    return scenery.gather(of)


def _on_edges(scenery: Scenery, marks: Flags) -> Flags:
    """(edges,) whether either of each of `edge_sides` has one of the `_flagged` marks."""
    if not marks.any():
        return np.zeros(scenery.edge_sides.shape[1], bool)
    return np.logical_or(*marks.take(scenery.mesh.corner_edges.take(scenery.edge_sides)))
