"""Finding the shells that N-patches would shrink, and the edges that are to blame."""

from functools import cache, cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, blend, blocks, flags, indices, max_by, renumber, rows, sum_by
from ..graphs import components
from ..mesh.normals import MeshGeometry
from ..mesh.patterns import pattern
from ..vectors import dot, length, project_to_plane, reciprocal, unit
from .pn_nets import OFF_THE_CHORD, boundary_points, position_basis

_MOST_LOSS = 0.004
_MOST_OPENING = 0.03
"""A shell has a volume if its openings, as one vector, are no more than this fraction of its area."""
_LEAST_VOLUME = 5e-4
"""And if that volume is this much of its area to the power 3/2, as a two-sided sheet's is not."""
_EVEN_ARC = 0.1
"""The two ends of an arc bend alike, to within this fraction of their sum."""
_LIKE_DEPTH = 0.75
_MOST_ARC = np.tan(np.radians(31)) / 3
"""How far the control points of a six-sided bore leave their chord, over its length."""
_PROBE_RATE = 4


class ShellVolumes:
    """The shells of a mesh, and what each holds while its faces are flat."""

    def __init__(self, shape: MeshGeometry, leaders: Ints) -> None:
        """`leaders` is (edges,) the edge that each lies on, or itself."""
        self.shape, self.leaders, mesh = shape, leaders, shape.mesh
        starts, stops = mesh.edges.T
        twins = np.flatnonzero(leaders != indices(len(leaders)))
        links = np.append(starts, starts[twins]), np.append(stops, starts[leaders[twins]])
        of_vertices, firsts = renumber(components(*links, len(mesh.positions)))
        self.of_faces = of_vertices.take(mesh.corner_verts.take(mesh.face_offsets[:-1]))
        self.of_edges, self.count = of_vertices.take(starts), len(firsts)
        centres = mesh.over_faces(np.add, shape.corner_points).astype(np.float64) / mesh.face_sizes[:, None]
        self.middles = (
            self._total(centres) / np.bincount(self.of_faces, minlength=self.count).clip(1)[:, None]
        )
        self.volumes = self._total(dot(centres - rows(self.middles, self.of_faces), shape.area_vectors)) / 3
        areas = self._total(shape.areas).astype(np.float64)
        is_closed = length(self._total(shape.area_vectors)) <= _MOST_OPENING * areas
        self.volumes *= is_closed & (np.abs(self.volumes) > _LEAST_VOLUME * areas**1.5)

    def shrinking(self, curves: Floats, bends: Floats, changed: Flags) -> tuple[Flags, Flags]:
        """For (edges, 4, 3) curves with (edges,) greatest `bends`: those to blame in shells that lose volume.

        That is (2, edges) the ends that sink, and (edges,) all that bend. Even arcs are blameless, and so
        is what they take away, since a bore has to widen if it is to become round. Only the shells of the
        (edges,) `changed` are looked at.
        """
        shape, mesh, sizes = self.shape, self.shape.mesh, np.abs(self.volumes)
        sinking, bending = np.zeros((2, len(curves)), bool), np.zeros(len(curves), bool)
        at_most = self._total(mesh.over_faces(np.add, bends.take(mesh.corner_edges)) * shape.areas) / 4
        is_open_to_loss = (
            flags(self.of_edges[changed], self.count) & (sizes > 0) & (at_most > _MOST_LOSS * sizes)
        )
        edges = np.flatnonzero(is_open_to_loss.take(self.of_edges) & (bends > 0))
        if not len(edges):
            return sinking, bending

        shells, (offsets, chords, gains) = self.of_edges[edges], self._first_order(curves, edges)
        both = length(offsets[:, 0] + offsets[:, 1])
        is_arc = (length(offsets[:, 0] - offsets[:, 1]) < _EVEN_ARC * both) & (
            both < 2 * _MOST_ARC * length(chords)
        )
        is_arc &= _is_even(mesh.edges[edges].T, length(offsets).T * (gains < 0))
        net = gains.sum(axis=0) * (self.leaders[edges] == edges)
        allowed = _MOST_LOSS * sizes - sum_by(shells, np.minimum(net, 0) * is_arc, self.count)
        is_doubtful = is_open_to_loss & (sum_by(shells, net, self.count) < at_most / 4)
        loses = is_doubtful & (-self._gains(curves, is_doubtful) * np.sign(self.volumes) > allowed)
        bending[edges] = loses[shells] & ~is_arc
        sinking[:, edges] = bending[edges] & (gains < 0)
        return sinking, bending

    def short_of(self, curves: Floats, gains: Floats) -> Flags:
        """(shells,) those that lose volume by (faces,) signed `gains`, beyond what their curves lose."""
        signs, allowed = np.sign(self.volumes), _MOST_LOSS * np.abs(self.volumes)
        losses = -self._total(gains) * signs
        if not (loses := losses > allowed).any():
            return loses
        return loses & (losses > allowed + np.maximum(-self._gains(curves, loses) * signs, 0))

    def sinking(self, curves: Floats) -> Flags:
        """(edges,) those whose curves take volume away."""
        return self._first_order(curves, indices(len(curves)))[2].sum(axis=0) < 0

    def _first_order(self, curves: Floats, edges: Ints) -> tuple[Floats, Floats, Floats]:
        """For (n,) edges: their control points' (n, 2, 3) offsets, their (n, 3) chords, and (2, n) gains.

        To first order, a control point adds its offset times an eighth of the faces beside its edge.
        """
        some = rows(curves, edges)
        chords = some[:, 3] - some[:, 0]
        offsets = project_to_plane(blend(OFF_THE_CHORD, some), unit(chords)[:, None])
        gains = dot(offsets, rows(self._beside, self.leaders[edges])[:, None]).T / 8
        return offsets, chords, gains * np.sign(self.volumes[self.of_edges[edges]])

    @cached_property
    def _beside(self) -> Floats:
        """(edges, 3) the area vectors of the faces at each edge that leads."""
        mesh = self.shape.mesh
        areas = rows(self.shape.area_vectors, mesh.corner_faces)
        return sum_by(self.leaders.take(mesh.corner_edges), areas, len(self.leaders))

    def _gains(self, curves: Floats, chosen: Flags) -> Floats:
        """(shells,) the signed volumes of the chosen ones once they are curved, less their flat volumes."""
        mesh, sixfold = self.shape.mesh, np.zeros(len(self.of_faces))
        for sides in 3, 4:
            faces = np.flatnonzero(chosen.take(self.of_faces) & (mesh.face_sizes == sides))
            for block in blocks(len(faces), 16):
                some = faces[block]
                ring = boundary_points(mesh, curves, mesh.face_offsets[some, None] + indices(sides))
                ring = (ring - rows(self.middles, self.of_faces[some])[:, None]).transpose(2, 0, 1).copy()
                first, second, form = _volume_form(sides)
                x, y, z = ring
                sixfold[some] = ((y[:, first] * z[:, second] - y[:, second] * z[:, first]) @ form * x).sum(
                    axis=1
                )
        return self._total(sixfold) / 6

    def _total(self, values: Floats) -> Floats:
        return sum_by(self.of_faces, values, self.count)


def _is_even(vertices: Ints, depths: Floats) -> Flags:
    """(n,) the edges at whose (2, n) vertices all that sink do so alike, given their (2, n) depths there."""
    vertices, depths, count = vertices.ravel(), depths.ravel(), int(vertices.max()) + 1
    fractions = depths * reciprocal(max_by(vertices, depths, count)).take(vertices)
    is_uneven = flags(vertices[(fractions > _EVEN_ARC) & (fractions < _LIKE_DEPTH)], count)
    return ~np.logical_or(*is_uneven.take(vertices).reshape(2, -1))


@cache
def _volume_form(sides: int) -> tuple[Ints, Ints, Floats]:
    """Six times the volume between a tessellated patch and its flat face, as a trilinear form of its ring.

    That is two (pairs,) points of the ring, and (pairs, points) weights on their triple products.
    """
    probe, size = pattern((_PROBE_RATE,) * sides), 3 * sides
    cells = probe.corner_points.reshape(-1, sides)
    flat = np.zeros((len(probe.weights), size))
    flat[:, ::3] = probe.weights
    form = np.zeros((size,) * 3)
    for basis, sign in (position_basis(probe.weights), 1), (flat, -1):
        for turn in range(sides):  # Every way of taking three corners in a row, each for its share.
            a, b, c = (basis[cells[:, (turn + step) % sides]] for step in range(3))
            form += sign * np.einsum("ni,nj,nk->ijk", a, b, c) * (sides - 2) / sides
    form = form + form.transpose(1, 2, 0) + form.transpose(2, 0, 1)
    first, second = np.triu_indices(size, 1)
    return first, second, form[first, second] - form[second, first]
