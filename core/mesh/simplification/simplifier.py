"""One mesh on its way through simplification: set up for collapsing, and put together again afterwards."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, renumber, rows, sum_by
from ...graphs import components
from ...hashing import fingerprint
from ...settings.mesh import SimplifySettings
from ...vectors import length
from ..mesh import Mesh
from ..neighbours import Surroundings
from ..seams import border_vertices, weld_keeping_creases
from ..transfer import copies, without_faces
from ..triangulation import as_drawn
from . import features
from .carrying import carried
from .collapse import Collapser
from .facing import Facing, area_vectors
from .fitting import Fit
from .foliage import Foliage
from .metric import error_metric
from .poses import bends, morphs
from .quadrics import Quadrics
from .shells import Shells
from .symmetry import Mirror, mirror_twins, mirrored_diagonals
from .validity import repeats

_PROTECTION = 1e4
"""By which a weight near 1 in the protecting group multiplies the error."""
_SHARED_BORDERS = 0.4
"""The most vertices on borders with other objects that are locked, for each triangle of the result."""
_SHARED_WEIGHT = 0.3
"""If there are more, they would ruin the rest, and are only protected by this weight."""
_HOPELESS = 1e4
"""A point whose handicap has grown past this is locked."""
_UNMOVED = 4e-6
"""A vertex that has moved by less than this share of its coordinates has only been rounded."""


@dataclass(frozen=True, eq=False)
class Context:
    """What the scene knows of a mesh."""

    bones: frozenset[str] | None = None
    """The vertex groups that bend it. None takes them all."""
    to_world: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from its space to the one in which a tolerance is given."""
    surroundings: Surroundings = field(default_factory=Surroundings)
    """The borders that it shares with these are kept, so that no gap opens."""
    unclaimed: dict[str, "Simplifier"] = field(default_factory=dict, compare=False)
    """What sharing a budget has set up, by `set_up_key`, until the mesh's own turn comes."""

    @property
    def scale(self) -> float:
        """The most that `to_world` stretches."""
        return float(np.linalg.norm(self.to_world[:3, :3], 2))


def set_up_key(mesh: Mesh, settings: SimplifySettings) -> str:
    """It is the same wherever one `Simplifier` would serve, as it does for any number of triangles."""
    is_by_distance = settings.target == "TOLERANCE"
    return fingerprint(mesh, is_by_distance, settings.symmetry, settings.lock_borders, settings.vertex_group)


class Simplifier:
    """What collapses are points. A point is one vertex, or several that coincide and cannot be welded.

    Lengths are in units of about the side of the mean triangle, which keeps every product within float32.
    """

    def __init__(self, mesh: Mesh, settings: SimplifySettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self._axis = "XYZ".find(settings.symmetry)
        mesh = weld_keeping_creases(mesh, context.surroundings.seams_of(mesh))
        self.mesh = mesh = as_drawn(mesh, mirrored_diagonals(mesh, self._axis) if self._axis >= 0 else None)
        self._joined = joined = features.joined(mesh)
        self._triangles = np.ascontiguousarray(joined.corner_verts.reshape(-1, 3).T, np.intp)
        self._points, self._vertices = np.full(len(mesh.positions), -1), np.zeros(len(joined.positions), int)
        self._points[mesh.corner_verts], self._vertices[joined.corner_verts] = (
            joined.corner_verts,
            mesh.corner_verts,
        )

        self._origin = joined.positions[self._triangles[0, 0]]
        self.unit = float(np.abs(joined.positions - self._origin).max()) or 1.0
        areas = length(area_vectors(self._in_units(joined.positions).T, self._triangles))
        self.unit *= float(areas.mean()) ** 0.5 or 1.0
        self._rest = self._in_units(joined.positions)
        self._facing, self._wedges = Facing.of(self._rest.T, self._triangles), features.wedges_of(mesh)
        self._areas = self._facing.points[3]
        self._kinds = features.edge_kinds(mesh, self._wedges, self._facing.faces[:3].T)

    def _in_units(self, positions: Floats) -> Floats:
        return np.subtract(positions, self._origin, order="F") / np.float32(self.unit)

    def _points_at(self, vertices: Ints) -> Flags:
        return flags(self._points[vertices], len(self._rest) + 1)[:-1]

    @cached_property
    def _protection(self) -> Floats:
        """(points,) from 0 to 1."""
        if not self.settings.vertex_group:
            return np.zeros(len(self._rest), np.float32)
        return self.mesh.weights.dense(self.settings.vertex_group, len(self._points)).take(self._vertices)

    @cached_property
    def _shared(self) -> Flags:
        """(points,) those on a border with another object."""
        shared = [edges for _, edges, _, _ in self.context.surroundings.shared_borders(self.mesh)]
        return self._points_at(self.mesh.edges[np.concatenate([indices(0), *shared])])

    @cached_property
    def locks(self) -> dict[str, Flags]:
        """(points,) those that must stay, by the reason in words."""
        edges, counts = self.mesh.edges, self.mesh.edge_face_counts
        return {
            "the protected vertices": self._protection > 0.999,
            "the locked borders": self._points_at(edges[(counts == 1) & self.settings.lock_borders]),
            "its loose edges": self._points_at(edges[counts == 0]),
        }

    def _locks_shared(self, target: float) -> bool:
        return bool(np.count_nonzero(self._shared) <= _SHARED_BORDERS * target)

    @cached_property
    def _twins(self) -> Ints:
        return mirror_twins(self._joined, self._axis)

    def warnings(self, target: float) -> list[str]:
        """What will not be as the user expects, at about this many triangles."""
        found = []
        if not self._locks_shared(target):
            found.append("has too few triangles to keep its borders with other objects, so gaps may open")
        if self._axis >= 0 and (share := np.mean(self._twins >= 0)) < 0.5:
            found.append(
                f"is not symmetric along its own {self.settings.symmetry} axis: {share:.0%} of it is"
            )
        return found

    @cached_property
    def _fewest_faces(self) -> Ints:
        """(points,) with fewer, a vertex would be a lost corner, or on a shell of two faces back to back."""
        mesh, count = self.mesh, len(self._points)
        on_border = flags(border_vertices(mesh), count)
        fewest = np.minimum(3 - 2 * on_border, np.bincount(mesh.corner_verts, minlength=count))
        return sum_by(self._points + 1, fewest, len(self._rest) + 1)[1:]

    @cached_property
    def _importance(self) -> Floats:
        """(points,) the factor on each one's error."""
        return _PROTECTION ** np.maximum(self._protection, np.float32(_SHARED_WEIGHT) * self._shared)

    @cached_property
    def quadrics(self) -> Quadrics:
        """Before any collapse, at rest and in every pose."""
        mesh = self.mesh
        bones = set(mesh.weights.names if self.context.bones is None else self.context.bones)
        poses = [mesh.positions, *morphs(mesh), *bends(mesh, bones - {self.settings.vertex_group})]
        poses = list(map(self._in_units, poses))
        return error_metric(
            mesh, poses, self._triangles, self._vertices, self._kinds, self._wedges, self._importance
        )

    @cached_property
    def _edges(self) -> tuple[Ints, Ints]:
        """The (2, edges) points of those that have faces, and their (edges,) kinds."""
        joined, kinds = self._joined, self._kinds
        if joined is not self.mesh:
            kinds, at_corners = np.zeros(len(joined.edges), np.int8), kinds.take(self.mesh.corner_edges)
            for kind in features.SEAM, features.BORDER:
                kinds[joined.corner_edges[at_corners == kind]] = kind
        edges = np.flatnonzero(joined.edge_face_counts)
        return np.ascontiguousarray(rows(joined.edges, edges).T), kinds.take(edges)

    @cached_property
    def _shells(self) -> Ints:
        """(points,) the connected part that each is in."""
        first, second = self._edges[0]
        return renumber(components(first, second, len(self._rest)))[0]

    @cached_property
    def _foliage(self) -> Foliage:
        """Under a tolerance there is none, since growing a leaf would break it."""
        ends, kinds = self._edges
        on_border = flags(ends[:, kinds == features.BORDER], len(self._rest))
        on_border &= self.settings.target != "TOLERANCE"
        return Foliage.of(self._shells, on_border, self._triangles[0], self._facing.faces[:3].T)

    def collapser(self, target: float = np.inf, handicaps: Floats | None = None) -> Collapser:
        """A fresh start, for about this many triangles. `handicaps` is for a tolerance: see `Collapser`."""
        locked = np.zeros(len(self._rest), bool)
        for points in self.locks.values():
            locked |= points
        if self._locks_shared(target):
            locked |= self._shared
        if handicaps is not None:
            locked |= handicaps > _HOPELESS
        weights = self._areas * self._importance * self.quadrics.pose_count
        shells = Shells(self._rest, self._shells, weights, locked, by_distance=handicaps is not None)
        mirror = None
        if self._axis >= 0:
            mirror = Mirror(self._axis, self._twins.copy(), -float(self._origin[self._axis]) / self.unit)
            shells.pair(self._twins)
        guards = self._facing, locked | self._foliage.is_leaf, self._fewest_faces, shells
        ends, kinds = self._edges
        return Collapser(
            self.quadrics, self._triangles, ends.astype(np.intp), kinds, *guards, mirror, handicaps
        )

    @property
    def point_count(self) -> int:
        return len(self._rest)

    def around(self, done: Collapser, vertices: Ints) -> Flags:
        """(points,) those that went into the faces round where these vertices went."""
        homes = done.homes()
        is_hit = flags(homes[self._points[vertices]], len(homes))
        is_hit[done.triangles[:, is_hit.take(done.triangles).any(axis=0)]] = True
        return is_hit.take(homes)

    def result(self, done: Collapser) -> Mesh:
        """The mesh that these collapses leave, fitted to the old surface."""
        fit = Fit(done, self._rest, self._triangles, self._areas)
        positions = self._foliage.grown(fit.positions(), fit.points, self._areas)
        sources = done.sources.take(fit.points)
        places = positions * np.float32(self.unit) + self._origin
        # A vertex that has not moved keeps its very bits, so that tiles still meet.
        is_still = length(positions - rows(self._rest, sources)) < _UNMOVED * (1 + length(positions))
        places[is_still] = rows(self._joined.positions, sources[is_still])
        homes = np.append(fit.homes, [-1]).take(self._points)
        places = np.where(homes[:, None] >= 0, rows(places, homes), self.mesh.positions)
        result = carried(self.mesh, self._wedges, done.history, done.faces, places)
        if result.shape_keys:
            result = replace(result, shape_keys=self._fitted_keys(result, fit))
        # Where more than two faces meet at an edge, two of them can have come to lie on each other.
        doubled = repeats(result.corner_verts.reshape(-1, 3).T)
        return without_faces(result, doubled) if doubled.any() else result

    def _fitted_keys(self, result: Mesh, fit: Fit) -> dict[str, Floats]:
        """No key is corrected by more than it moves a vertex, so what it leaves alone stays so."""
        points, vertices = np.full(len(result.positions), -1), np.zeros(len(fit.points), int)
        corner_points = fit.triangles.T.ravel()
        points[result.corner_verts], vertices[corner_points] = corner_points, result.corner_verts
        keys, basis = dict(result.shape_keys), next(iter(result.shape_keys.values()))
        for name, key in result.shape_keys.items():
            reaches = rows(length(key - basis), vertices) / np.float32(self.unit)
            if reaches.any():
                old = self._in_units(rows(self.mesh.shape_keys[name], self._vertices))
                moves = fit.moves(self._in_units(rows(key, vertices)), old, reaches)
                keys[name] = key + np.float32(self.unit) * copies(moves, points)
        return keys
