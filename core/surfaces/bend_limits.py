"""Limits on how far an N-patch's edges bend, where bending in full would spoil the surface."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    blocks,
    flags,
    indices,
    max_by,
    offsets,
    ragged_blocks,
    ragged_ranges,
    rows,
)
from ..mesh.layers import Attribute
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.patterns import pattern
from ..mesh.subdivision import Subdivision
from ..space import MirrorPlane
from ..vectors import cross, dot, length, reciprocal
from .pn_nets import boundary_points, position_basis

_MAX_LENGTH_RATIO = 3
"""How many times longer than the edges that continue it an edge may be, and still bend in full."""
_CONTINUES = np.cos(np.radians(72))

_SADDLE_DEPTH = 0.08
"""How far an edge may sink into a knife-edged part, as a fraction of that part's radius of curvature."""

_SAFE_BEND = 0.15
"""No patch folds whose control points stay this near their edges, as a fraction of its width."""
_PROBE_RATES = 2, 4, 6
"""A coarse grid can turn over where the patch itself only comes near to it."""
_UPRIGHT = np.cos(np.radians(80))
"""A cell that tilts further from its face than this is a fin, and as bad as one that has turned over."""
_MOST_GROWTH, _OPENED = 4, 2e-4
"""A sliver has opened into a fin if its area grows this many times, plus this much of its length squared."""
_CLEARANCE = 1.05


def bevel_limits(mesh: Mesh, bends: Floats) -> Floats:
    """(2, edges) how much each end of each edge may bend, from 0 to 1, given the (2, edges) full `bends`.

    Where a long edge runs into a small bevel, the normal there describes the bevel. Following it in
    full would blow the whole edge up like a balloon, so the edge bends as one of the bevel's size. It may
    always bend as far as the short edges beside it do, which the diagonals of a long cylinder need.
    """
    end_vertices, vertices = mesh.edges.T.ravel(), len(mesh.positions)
    along = rows(mesh.positions, mesh.edges[:, 1]) - rows(mesh.positions, mesh.edges[:, 0])
    edge_vectors, lengths = np.concatenate([along, -along]), np.tile(length(along), 2)
    inverse_lengths = reciprocal(lengths) * np.tile(mesh.edge_face_counts > 0, 2)
    long = np.flatnonzero(
        lengths * max_by(end_vertices, inverse_lengths, vertices).take(end_vertices) > _MAX_LENGTH_RATIO
    )

    near = np.flatnonzero(flags(end_vertices[long], vertices).take(end_vertices) & (inverse_lengths > 0))
    near = near[np.argsort(end_vertices[near])]
    valences = np.bincount(end_vertices[near], minlength=vertices)
    firsts, bends = offsets(valences), bends.ravel()
    continuing_lengths, short_bends = np.zeros((2, len(long)), np.float32)
    for block in ragged_blocks(valences[end_vertices[long]]):
        at = end_vertices[long[block]]
        queries = np.repeat(indices(len(at)), valences[at])
        ends, others = long[block][queries], near[ragged_ranges(firsts[at], valences[at])]
        cosines = (
            -dot(rows(edge_vectors, ends), rows(edge_vectors, others))
            * inverse_lengths[ends]
            * inverse_lengths[others]
        )
        continuing_lengths[block] = max_by(queries, lengths[others] * (cosines > _CONTINUES), len(at))
        is_short = _MAX_LENGTH_RATIO * lengths[others] < lengths[ends]
        short_bends[block] = max_by(queries, bends[others] * is_short, len(at))
    limits = np.ones(len(end_vertices), np.float32)
    allowed = np.maximum(
        _MAX_LENGTH_RATIO * continuing_lengths / lengths[long], short_bends / np.maximum(bends[long], 1e-20)
    )
    limits[long] = np.where(continuing_lengths > 0, np.minimum(allowed, 1), 1)
    return limits.reshape(2, -1)


def saddle_limits(shape: MeshGeometry, normals: Floats, weights: Floats) -> Floats:
    """(2, edges) as `bevel_limits`.

    On the inside of a bent twig or blade, a long edge would sink further than the part is thick. So an edge
    bends by only a part of the tightest radius that curves the other way at its vertex. A tube of six or more
    sides keeps its section as it bends, so gentle slopes count for little. `normals` is (corners, 3), and
    `weights` is (corners,) each face's say in them.
    """
    mesh, following = shape.mesh, shape.mesh.next_corners
    slopes = np.stack([dot(shape.directions, normals), -dot(shape.directions, rows(normals, following))])
    slots, slopes = 2 * np.stack([mesh.corner_verts, mesh.next_verts]) + (slopes > 0), np.abs(slopes)
    curvatures = 2 * slopes * np.stack([weights, weights.take(following)]) * reciprocal(shape.side_lengths)
    tightest = max_by(
        slots.ravel(), (curvatures * np.square(slopes * slopes)).ravel(), 2 * len(shape.positions)
    )
    depths = slopes * shape.side_lengths * tightest.take(slots ^ 1) / (3 * _SADDLE_DEPTH)
    at_stop, corners = np.nonzero(depths > 1)
    limits = np.ones((2, len(mesh.edges)), np.float32)
    ends = at_stop ^ ~mesh.runs_forward[corners]
    np.minimum.at(limits, (ends, mesh.corner_edges[corners]), 1 / depths[at_stop, corners])
    return limits


def folded_faces(shape: MeshGeometry, curves: Floats, bends: Floats, candidates: Flags) -> Flags:
    """(faces,) those of the candidates whose patch turns over somewhere, or opens out if it is a sliver.

    `curves` is (edges, 4, 3), and `bends` is (edges,) how far their control points are from the edges.
    """
    mesh, starts = shape.mesh, shape.mesh.face_offsets[:-1]
    longest = mesh.over_faces(np.maximum, shape.side_lengths).astype(np.float64)
    widths = 2 * shape.areas * reciprocal(longest)
    bent = mesh.over_faces(np.maximum, bends.take(mesh.corner_edges)) > _SAFE_BEND * widths
    folded = np.zeros(len(starts), bool)
    for sides in 3, 4:
        faces = np.flatnonzero(candidates & bent & (mesh.face_sizes == sides))
        on_ring, on_corners = _cell_diagonals(sides)
        for block in blocks(len(faces), 2 * on_ring.shape[2]):
            ring = boundary_points(mesh, curves, starts[faces[block], None] + indices(sides))
            ring = np.ascontiguousarray(ring.transpose(2, 0, 1), np.float64)
            curved = _cell_normals(ring, on_ring)
            flat = _cell_normals(ring[..., ::3], on_corners[..., :1] if sides == 3 else on_corners)
            some, areas = faces[block], length(curved)
            tilted = (dot(curved, flat) < _UPRIGHT * areas * length(flat)).any(axis=1)
            area = areas.sum(axis=1) / (2 * len(_PROBE_RATES))
            opened = area > _MOST_GROWTH * shape.areas[some] + _OPENED * longest[some] ** 2
            folded[some] = (tilted & shape.has_area[some]) | opened
    return folded


def _cell_normals(points: Floats, diagonals: Floats) -> Floats:
    """(faces, cells, 3) doubled area vectors, from (3, faces, k) points and (2, k, cells) weights."""
    first, second = (np.moveaxis(points @ weights, 0, -1) for weights in diagonals)
    return cross(first, second)


@cache
def _cell_diagonals(sides: int) -> tuple[Floats, Floats]:
    """Two vectors that span each cell of the probing grids.

    They are (2, k, cells) weights: on a patch's ring, and on the corners of its flat face.
    """
    probes = [pattern((rate,) * sides) for rate in _PROBE_RATES]
    cells = np.concatenate([probe.weights[probe.corner_points.reshape(-1, sides)] for probe in probes])
    heads, tails = cells[:, [2, 3 % sides]].reshape(-1, sides), cells[:, :2].reshape(-1, sides)
    on_ring, on_corners = (
        np.ascontiguousarray(weights.reshape(len(cells), 2, -1).transpose(1, 2, 0))
        for weights in (position_basis(heads) - position_basis(tails), heads - tails)
    )
    return on_ring, on_corners


def clear_of_mirrors(subdivision: Subdivision, points: Floats, mirrors: Sequence[MirrorPlane]) -> Floats:
    """Push the new ones of (vertices, 3) points out of a mirror's merge distance, unless they lie on it.

    Merging would pinch the surface there. The points are changed in place, and returned.
    """
    old = subdivision.parent.positions
    for plane in mirrors:
        heights = (old @ plane.normal - plane.offset) * ~plane.holds(old)
        sides = np.sign(subdivision.interpolate(Attribute("POINT", "FLOAT", heights)))
        now = points @ plane.normal - plane.offset
        near = np.flatnonzero((sides != 0) & (np.abs(now) < _CLEARANCE * plane.reach))
        near = near[near >= len(old)]
        points[near] += np.outer(sides[near] * _CLEARANCE * plane.reach - now[near], plane.normal)
    return points
