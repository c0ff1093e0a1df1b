"""The cubic curve along each edge of an N-patch surface.

A crack opens wherever two faces give one edge different curves. So the curve belongs to the edge,
and is made once from the normals on both sides of it.
"""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from ..arrays import Flags, Floats, Ints, blend, blocks, flags, indices, planar, rows
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..space import MirrorPlane
from ..tolerances import SAME_NORMAL
from ..vectors import cross, dot, length, project_to_plane, scaled, unit
from .bend_limits import bevel_limits, folded_faces, saddle_limits
from .pn_nets import OFF_THE_CHORD
from .shell_volumes import ShellVolumes
from .thin_tubes import ThinTubes

_FOLLOWED, _IGNORED = np.cos(np.radians(46)), np.cos(np.radians(60))
"""A crease whose direction is this far from its edge's is followed in full, or not at all."""

_UNFOLD_FACTORS = (0.6, 0.6, 0.5, 0.5)
"""What is left of the bend of a folded patch's edges after each attempt to unfold it. Then none is."""
_SINKING_FACTORS = (0.5, 0.0)
"""The same, for the ends that sink into a shell that loses volume."""


class EdgeCurves:
    """Knows which two normals govern each end of each edge, and makes the curves from them."""

    def __init__(
        self,
        mesh: Mesh,
        twins: tuple[Ints, Ints, Ints],
        is_void: Flags,
        mirrors: Sequence[MirrorPlane],
        strengths: Floats,
    ) -> None:
        """`twins` is three (n,) arrays: border edges, the edges they lie on, and whether the two point apart.

        `is_void` is (faces,) those with no area. `strengths` is (vertices,), and scales the curving at each.
        """
        self.mesh, self.twins = mesh, twins
        self.mirror_normals = np.array([plane.normal for plane in mirrors], np.float32).reshape(-1, 3)
        corners, counts = mesh.edge_corners, mesh.edge_face_counts
        following, forward = mesh.next_corners.take(corners), mesh.runs_forward.take(corners)
        # (ends, faces, edges) the corner at each end of an edge, in each of its two faces.
        self.corners = np.stack(
            [np.where(forward, corners, following), np.where(forward, following, corners)]
        )
        self.strengths = strengths.take(mesh.edges.T) * (counts > 0)

        self.beyond = np.full((2, len(counts)), -1, np.int32)
        """The next vertex along the border past each end, where that decides the curve."""

        self._shells: ShellVolumes | None = None
        self._is_agreed = np.zeros(len(counts), bool)
        self.tubes: ThinTubes | None = None
        self.bowing = np.zeros(0)
        """For each edge of the tubes, how much of its span's bow it takes."""
        self.crooked_spans: Ints | None = None
        """(edges,) the span of each that runs along a tube which could cross itself, or -1."""

        # An edge with three or more faces has no one pair of normals, and stays straight.
        self.strengths[:, counts > 2] = 0

        # Along a mirror, the second normal is the plane's own, which keeps the curve in the plane.
        for number, plane in enumerate(mirrors):
            within = plane.holds(mesh.positions).take(mesh.edges).all(axis=1)
            self.corners[:, 1, within] = mesh.count("CORNER") + number

        edges, leaders, flipped = twins
        self.leaders = indices(len(counts))
        """(edges,) the edge whose curve each has: its own, unless it lies on another."""
        self.leaders[edges] = leaders
        is_real = ~is_void.take(mesh.corner_faces.take(corners))
        swapped = np.flatnonzero(~is_real[0] & is_real[1] & (self.corners[0, 1] < mesh.count("CORNER")))
        self.corners[:, :, swapped] = self.corners[:, ::-1, swapped]  # A real face comes first.
        is_lone_border = ((counts == 1) | (is_real[0] != is_real[1]))[leaders] & (is_real[0] | is_real[1])[
            edges
        ]
        for end in 0, 1:
            own = self.corners[end, 0, edges[is_lone_border]]
            self.corners[(end ^ flipped)[is_lone_border], 1, leaders[is_lone_border]] = own
        for end in 0, 1:
            self.corners[end, :, edges] = self.corners[end ^ flipped, :, leaders]
            self.strengths[end, edges] = self.strengths[end ^ flipped, leaders]

    def follow_outline(self, mesh: Mesh, arriving: Ints, leaving: Ints, is_smooth: Flags) -> None:
        """Curve (n,) pairs of border sides, of the mesh before triangulation, from the border alone.

        Another object that ends at the same border, a head on a body or the next tile, then gets the same
        curve, although its normals differ.
        """
        twinned = flags(np.concatenate(self.twins[:2]), len(self.mesh.edges))
        for sides, at_end, beyond in (
            (arriving, True, mesh.next_verts[leaving]),
            (leaving, False, mesh.corner_verts[arriving]),
        ):
            edges, ends = mesh.corner_edges[sides], (mesh.runs_forward[sides] == at_end).astype(np.intp)
            alone = ~twinned[edges]
            self.beyond[ends[alone], edges[alone]] = beyond[alone]
            self.strengths[ends[alone & ~is_smooth], edges[alone & ~is_smooth]] = 0

    def straighten(self, edges: Ints) -> None:
        """Keep these (n,) edges straight in every pose, and any that lie on them."""
        self.strengths[:, self._with_twins(edges)] = 0

    def _with_twins(self, edges: Ints) -> Flags:
        twins, leaders, _ = self.twins
        chosen = flags(edges, len(self.mesh.edges))
        chosen[leaders[chosen[twins]]] = True
        chosen[twins] = chosen[leaders]
        return self.tubes.whole_spans(chosen) if self.tubes else chosen

    def at_rest(self, shape: MeshGeometry, normals: Floats, weights: Floats) -> Floats:
        """(edges, 4, 3) as `at`, for the rest pose.

        Edges that would balloon, sink through a thin part or fold a patch are weakened, in every pose.
        `weights` is (corners,) each face's say in the normals.
        """
        mesh, curves = self.mesh, self.at(self.mesh.positions, normals)
        twins, leaders, flipped = self.twins
        bends = _bends(curves)
        limits = bevel_limits(mesh, bends)
        is_plain = (mesh.edge_face_counts == 2) & (self.corners[0, 1] < len(normals))
        is_plain[twins] = is_plain[leaders] = False
        self.tubes, self.crooked_spans = ThinTubes.find(mesh, bends, normals, self.corners, is_plain)
        if tubes := self.tubes:
            self.bowing = tubes.evened(limits)
        np.minimum(limits, saddle_limits(shape, normals, weights), out=limits)
        for end in 0, 1:
            np.minimum.at(limits, (end ^ flipped, leaders), limits[end, twins])
        for end in 0, 1:
            limits[end, twins] = limits[end ^ flipped, leaders]
        is_limited = np.minimum(*limits) < 1
        if tubes:
            limits[:, tubes.edges], is_limited[tubes.edges] = 1, True
        self.strengths *= limits
        self._renew(curves, np.flatnonzero(is_limited), mesh.positions, normals)
        bends = np.maximum(*(bends * limits))
        if tubes:
            bends[tubes.edges] = np.maximum(*_bends(rows(curves, tubes.edges)))
        self._unfold(shape, normals, curves, bends, np.ones(mesh.count("FACE"), bool))
        self._keep_volumes(shape, normals, curves, bends, bends > 0)
        return curves

    def shells(self, shape: MeshGeometry) -> ShellVolumes:
        """Those of the mesh at rest."""
        self._shells = self._shells or ShellVolumes(shape, self.leaders)
        return self._shells

    def _keep_volumes(
        self, shape: MeshGeometry, normals: Floats, curves: Floats, bends: Floats, changed: Flags
    ) -> None:
        """Weaken the curves in place until no shell shrinks: first where they sink, and then everywhere."""
        twins, leaders, flipped = self.twins
        for kept in (*_SINKING_FACTORS, None) if changed.any() else ():
            sinking, changed = self.shells(shape).shrinking(curves, bends, changed)
            if not changed.any():
                break
            weak = (np.stack([changed, changed]) if kept is None else sinking) & ~self._is_agreed
            for end in 0, 1:
                weak[end, twins] = weak[end ^ flipped, leaders]
            self.strengths[weak] *= kept or 0
            self._settle(shape, normals, curves, bends, weak[0] | weak[1])

    def straighten_at_rest(
        self, shape: MeshGeometry, normals: Floats, curves: Floats, edges: Ints, shared: Ints
    ) -> None:
        """Change the (edges, 4, 3) curves that `at_rest` gave, in place, to have these (n,) straight too.

        The other (m,) `shared` edges are kept as a neighbour has them, unless a face would fold.
        """
        self.straighten(edges)
        self._is_agreed = self._with_twins(shared)
        bends = np.maximum(*_bends(curves))
        self._settle(shape, normals, curves, bends, changed := self._with_twins(edges))
        self._keep_volumes(shape, normals, curves, bends, changed)

    def _settle(
        self, shape: MeshGeometry, normals: Floats, curves: Floats, bends: Floats, changed: Flags
    ) -> None:
        """Renew the curves of the (edges,) flagged as changed, and unfold the faces beside them."""
        self._renew(curves, np.flatnonzero(changed), self.mesh.positions, normals)
        self._unfold(
            shape,
            normals,
            curves,
            bends,
            self.mesh.over_faces(np.logical_or, changed.take(self.mesh.corner_edges)),
        )

    def _unfold(
        self, shape: MeshGeometry, normals: Floats, curves: Floats, bends: Floats, candidates: Flags
    ) -> None:
        """Weaken the curves in place, until neither the (faces,) candidates nor their neighbours fold."""
        mesh = self.mesh
        for kept in chain(_UNFOLD_FACTORS, repeat(0.0)):
            folded = folded_faces(shape, curves, bends, candidates)
            weak = self._with_twins(mesh.corner_edges[folded.take(mesh.corner_faces)])
            edges = np.flatnonzero(weak & self.strengths.any(axis=0))
            if not len(edges):
                break
            self.strengths[:, edges] *= kept
            self._renew(curves, edges, mesh.positions, normals)
            candidates = mesh.over_faces(np.logical_or, weak.take(mesh.corner_edges))

    def _renew(self, curves: Floats, edges: Ints, positions: Floats, normals: Floats) -> None:
        curves[edges] = self._curves(edges, positions, normals)
        if self.tubes and flags(edges, len(curves)).take(self.tubes.edges).any():
            self._bow(self.tubes, curves, positions, normals)

    def _bow(self, tubes: ThinTubes, curves: Floats, positions: Floats, normals: Floats) -> None:
        ends = rows(curves, tubes.edges)[:, ::3].transpose(1, 0, 2)
        bends = tubes.bends(self.mesh, positions, normals, self.corners, self.bowing)
        inner = (2 * ends + ends[::-1]) / 3 + scaled(bends, tubes.evened(self.strengths))
        curves[tubes.edges, 1:3] = inner.transpose(1, 0, 2)

    def at(self, positions: Floats, normals: Floats) -> Floats:
        """(edges, 4, 3) float64 control points, from (vertices, 3) positions and (corners, 3) normals."""
        curves = np.empty((len(self.mesh.edges), 4, 3))
        for block in blocks(len(curves), 4):
            curves[block] = self._curves(block, positions, normals)
        if self.tubes:
            self._bow(self.tubes, curves, positions, normals)
        return curves

    def _curves(self, edges: slice | Ints, positions: Floats, normals: Floats) -> Floats:
        ends = rows(positions, self.mesh.edges[edges].T).astype(np.float64)
        thirds = (ends[::-1] - ends) / 3
        near = rows(normals, self.corners[:, 0, edges].ravel())
        far_corners = self.corners[:, 1, edges].ravel()
        far = rows(normals, np.minimum(far_corners, len(normals) - 1))
        mirrored = np.flatnonzero(far_corners >= len(normals))
        far[mirrored] = self.mirror_normals[far_corners[mirrored] - len(normals)]
        bends = _tangent_offsets(planar(thirds.astype(np.float32).reshape(-1, 3)), near, far).reshape(
            ends.shape
        )
        beyond = self.beyond[:, edges]
        if len((along := np.nonzero(beyond >= 0))[0]):
            tangents = unit(unit(thirds[along]) + unit(ends[along] - rows(positions, beyond[along])))
            bends[along] = -project_to_plane(thirds[along], tangents)
        inner = ends + thirds + scaled(bends, self.strengths[:, edges])
        return np.stack([ends[0], inner[0], inner[1], ends[1]], axis=1)


def _bends(curves: Floats) -> Floats:
    """(2, edges) how far the inner control points of (edges, 4, 3) cubics are from their chords."""
    return length(blend(OFF_THE_CHORD, curves)).T.astype(np.float32)


def _tangent_offsets(thirds: Floats, near: Floats, far: Floats) -> Floats:
    """How far the control point a third of the way along an edge moves off it.

    It drops onto the tangent plane. At a crease there are two, and it drops onto the line in which
    they meet: so a cylinder's rim becomes round without leaving the plane of its cap.
    """
    bends = scaled(near, -dot(thirds, near))
    differing = np.flatnonzero(dot(near - far, near - far) > 0)
    thirds, near, far = rows(thirds, differing), rows(near, differing), rows(far, differing)
    mean = (near + scaled(far, np.copysign(np.float32(1), dot(near, far)))) / 2
    meeting = cross(near, far)
    crease = unit(meeting)
    along = dot(thirds, crease)
    crease_weight = np.clip((np.abs(dot(unit(thirds), crease)) - _IGNORED) / (_FOLLOWED - _IGNORED), 0, 1)
    bends[differing] = np.where(
        length(meeting)[:, None] > SAME_NORMAL,
        scaled(scaled(crease, along) - thirds, crease_weight),
        scaled(mean, -dot(thirds, mean)),
    )
    return bends
