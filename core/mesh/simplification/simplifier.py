"""One mesh on its way through simplification: set up for collapsing, and put together again afterwards."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, rows, sum_by
from ...hashing import mix
from ...settings.mesh import SimplifySettings
from ...vectors import cross, dot, length, reciprocal, scaled, unit
from ..layers import NORMALS, SHARP_EDGE, Attribute
from ..mesh import Mesh
from ..neighbours import Surroundings
from ..seams import close_seams, find_seams
from ..triangulation import as_drawn
from .carrying import carried, replay
from .collapse import Collapser
from .features import BORDER, edge_kinds, joined_at_borders, wedges_of
from .fitting import Fit
from .metric import error_metric
from .poses import bends, morphs
from .shells import Shells
from .symmetry import Mirror, mirrored_diagonals
from .validity import area_vectors, facing_of, flipped

_PROTECTION = 1e4
"""By which a weight near 1 in the protecting group multiplies the error."""
_CS = 2
_SAMPLES = 12
"""The most old vertices that are used to fit each new one."""


@dataclass(frozen=True, eq=False)
class Context:
    """What the scene knows of a mesh."""

    bones: frozenset[str] | None = None
    """The vertex groups that bend it. None takes them all."""
    to_world: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from its space to the one in which a tolerance is given."""
    surroundings: Surroundings = field(default_factory=Surroundings)
    """The borders that it shares with these are locked, so that no gap opens."""

    @property
    def scale(self) -> float:
        """The most that `to_world` stretches."""
        return float(np.linalg.norm(self.to_world[:3, :3], 2))


class Simplifier:
    """Lengths are in `unit`, the size of the mean triangle, which keeps every product within float32."""

    def __init__(self, mesh: Mesh, settings: SimplifySettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self._axis = "XYZ".find(settings.symmetry)
        mesh = _welded(mesh)
        self.mesh = mesh = as_drawn(mesh, mirrored_diagonals(mesh, self._axis) if self._axis >= 0 else None)
        self._joined = joined = joined_at_borders(mesh)
        self._triangles = np.ascontiguousarray(joined.corner_verts.reshape(-1, 3).T, np.intp)
        self.points = np.full(len(mesh.positions), -1)
        """(vertices,) the number of each among those that are collapsed, or -1 if it has no face."""
        self.points[mesh.corner_verts] = joined.corner_verts
        self._vertices = np.zeros(len(joined.positions), np.intp)
        self._vertices[joined.corner_verts] = mesh.corner_verts

        self._origin = rows(joined.positions, self._triangles[0, :: 1 + len(joined.positions) // 1000]).mean(
            axis=0
        )
        span = float(np.abs(joined.positions - self._origin).max()) or 1.0
        self._rest = np.ascontiguousarray((joined.positions - self._origin).T / np.float32(span))
        areas = length(area_vectors(self._rest, self._triangles))
        side = float(np.sqrt(areas.mean())) or 1.0
        self.unit, self._rest = span * side, self._rest / np.float32(side)
        self._areas = sum_by(
            self._triangles.ravel(), np.tile(areas / np.float32(6 * side**2), 3), len(self._vertices)
        )
        self._facing = facing_of(self._rest, self._triangles)
        self._wedges = wedges_of(mesh)
        self._own_kinds = edge_kinds(mesh, self._wedges, self._facing[:3].T)

    @cached_property
    def _protection(self) -> Floats:
        """(points,) from 0 to 1."""
        if not self.settings.vertex_group:
            return np.zeros(len(self._vertices), np.float32)
        return self.mesh.weights.dense(self.settings.vertex_group, len(self.points)).take(self._vertices)

    @cached_property
    def locks(self) -> dict[str, Flags]:
        """(points,) those that must stay, by the reason in words."""
        mesh, count = self.mesh, len(self._vertices)

        def ends_of(edges: Ints | Flags) -> Flags:
            return flags(self.points.take(mesh.edges[edges]), count + 1)[:count]

        shared = [edges for _, edges, _, _ in self.context.surroundings.shared_borders(mesh)]
        return {
            "the protected vertices": self._protection > 0.999,
            "the locked borders": ends_of((mesh.edge_face_counts == 1) & self.settings.lock_borders),
            "the borders that it shares with other objects": ends_of(np.concatenate([indices(0), *shared])),
            "its loose edges": ends_of(mesh.edge_face_counts == 0),
        }

    def collapser(self, pinned: Flags | None = None) -> Collapser:
        """A fresh start. `pinned` locks more of the mesh's (vertices,)."""
        mesh, joined, settings = self.mesh, self._joined, self.settings
        bones = set(mesh.weights.names if self.context.bones is None else self.context.bones) - {
            settings.vertex_group
        }
        poses = [
            (pose - self._origin) / np.float32(self.unit)
            for pose in [mesh.positions, *morphs(mesh), *bends(mesh, bones)]
        ]
        quadrics = error_metric(mesh, poses, self._triangles, self._vertices, self._own_kinds, self._wedges)
        quadrics.table[3:12] *= _PROTECTION**self._protection if settings.vertex_group else 1

        kinds = self._own_kinds
        if joined is not mesh:
            kinds = np.zeros(len(joined.edges), np.int8)
            for kind in range(1, BORDER + 1):
                kinds[joined.corner_edges[(self._own_kinds == kind).take(mesh.corner_edges)]] = kind
        edges = np.flatnonzero(joined.edge_face_counts)
        ends = np.ascontiguousarray(rows(joined.edges, edges).T, np.intp)
        locked = np.any(
            [
                *self.locks.values(),
                *([] if pinned is None else [flags(self.points[pinned], len(self._vertices))]),
            ],
            axis=0,
        )
        by_distance = settings.target == "TOLERANCE"
        shells = Shells(
            self._rest, ends, self._areas * len(poses) * _PROTECTION**self._protection, locked, by_distance
        )
        mirror = Mirror.of(joined.positions, joined.edges, self._axis, shells) if self._axis >= 0 else None
        if mirror:
            mirror = replace(mirror, plane=-float(self._origin[self._axis]) / self.unit)
        return Collapser(
            quadrics,
            self._triangles,
            ends,
            kinds.take(edges),
            self._facing,
            locked,
            shells,
            mirror,
            by_distance,
        )

    def result(self, done: Collapser) -> Mesh:
        """The mesh that these collapses leave, fitted to the old surface."""
        mesh, count = self.mesh, len(self._vertices)
        kept = np.flatnonzero(flags(done.triangles, count))
        numbers = np.full(count + 1, -1)
        numbers[kept] = indices(len(kept))
        triangles, positions = numbers.take(done.triangles), done.quadrics.positions.take(kept, axis=1).T
        homes = numbers.take(done.homes())

        has_merged = np.bincount(homes + 1, minlength=len(kept) + 1)[1:] > 1
        is_free = has_merged & ~(done.locked | done.on_border).take(kept)
        sampled = np.flatnonzero(homes >= 0)
        if (stride := len(sampled) // (_SAMPLES * len(kept))) > 1:
            crowds = np.bincount(homes[sampled]).take(homes[sampled])
            sampled = sampled[mix(sampled) % np.uint64(2**16) * crowds.astype(np.uint64) < _SAMPLES * 2**16]
        cs = np.flatnonzero(homes.take(self._triangles[0]) >= 0)[:: _CS * max(stride, 1)]
        samples = np.concatenate(
            [rows(self._rest.T, sampled), rows(self._rest.T, self._triangles[:, cs]).mean(axis=0)]
        )
        sampled = np.concatenate([sampled, self._triangles[0, cs]])
        weights = self._areas.take(sampled)
        fit = Fit(positions, triangles, samples, homes.take(sampled), weights, done.quadrics.distances(kept))
        mirror = done.mirror and replace(done.mirror, twins=numbers.take(done.mirror.twins.take(kept)))
        moves = fit.moves(positions, positions, samples, is_free)
        moves = mirror.balanced(moves) if mirror else moves
        faces = indices(len(done.faces))
        while len(
            faces := faces[
                flipped((positions + moves).T, triangles[:, faces], done.facing, done.faces[faces])
            ]
        ):
            held = flags(triangles[:, faces], len(kept)) & moves.any(axis=1)
            held |= mirror is not None and held.take(mirror.twins) & (mirror.twins >= 0)
            moves[held], faces = 0, np.flatnonzero(held.take(triangles).any(axis=0))

        # A vertex that has not moved keeps its very bits, so that tiles still meet.
        places = (positions + moves) * np.float32(self.unit) + self._origin
        sources = done.sources().take(kept)
        is_still = np.flatnonzero(
            (length(positions + moves - rows(self._rest.T, sources)) < 1e-4)
            | ~is_free & done.on_border.take(kept)
        )
        places[is_still] = rows(self._joined.positions, sources.take(is_still))
        own = np.append(homes, -1).take(self.points)
        places = np.where(own[:, None] >= 0, rows(places, own), mesh.positions)
        return carried(mesh, self._wedges, done.history, done.faces, places)


def _welded(mesh: Mesh) -> Mesh:
    """With its split seams closed. Where only the split made an edge look sharp, that is marked."""
    seams = find_seams(mesh)
    welded = close_seams(mesh, seams)
    if welded is mesh or NORMALS in mesh.attributes:
        return welded
    faces = mesh.corner_faces.take([seams.sides[seams.joined], seams.partners[seams.joined]])
    from ..normals import MeshGeometry
    from ..layers import SHARP_FACE

    bends = dot(*rows(MeshGeometry(mesh, mesh.positions).face_normals, faces)) < 0.8
    is_sharp = flags(
        welded.corner_edges.take(
            seams.sides[seams.joined][bends & ~mesh.flagged(SHARP_FACE, "FACE").take(faces[0])]
        ),
        len(welded.edges),
    )
    if not is_sharp.any():
        return welded
    return welded.with_attributes(
        {SHARP_EDGE: Attribute("EDGE", "BOOLEAN", is_sharp | welded.flagged(SHARP_EDGE, "EDGE"))}
    )
