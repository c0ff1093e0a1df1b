"""Limits on how far an N-patch's edges bend, where bending in full would spoil the surface."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    blend,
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

_SAFE_BEND = 0.15
"""No patch folds whose control points stay this near their edges, as a fraction of its width."""
_PROBE_RATE = 6
_CLEARANCE = 1.05


def bend_limits(mesh: Mesh) -> Floats:
    """(2, edges) how much each end of each edge may bend, from 0 to 1.

    Where a long edge runs into a small bevel, the normal there describes the bevel. Following it in
    full would blow the whole edge up like a balloon, so the edge bends as one of the bevel's size.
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
    firsts, continuing_lengths = offsets(valences), np.zeros(len(long), np.float32)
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
    limits = np.ones(len(end_vertices), np.float32)
    limits[long] = np.where(
        continuing_lengths > 0, np.minimum(_MAX_LENGTH_RATIO * continuing_lengths / lengths[long], 1), 1
    )
    return limits.reshape(2, -1)


def folded_faces(shape: MeshGeometry, curves: Floats, bends: Floats, candidates: Flags) -> Flags:
    """(faces,) those of the candidates whose patch turns over somewhere, as a sliver's can.

    `curves` is (edges, 4, 3), and `bends` is (edges,) how far their control points are from the edges.
    """
    mesh, starts = shape.mesh, shape.mesh.face_offsets[:-1]
    widths = 2 * shape.areas * reciprocal(mesh.over_faces(np.maximum, shape.side_lengths))
    bent = mesh.over_faces(np.maximum, bends.take(mesh.corner_edges)) > _SAFE_BEND * widths
    folded = np.zeros(len(starts), bool)
    for sides in 3, 4:
        faces = np.flatnonzero(candidates & bent & shape.has_area & (mesh.face_sizes == sides))
        on_ring, on_corners = _cell_diagonals(sides)
        for block in blocks(len(faces), len(on_ring)):
            ring = boundary_points(mesh, curves, starts[faces[block], None] + indices(sides))
            curved, flat = blend(on_ring, ring), blend(on_corners, ring[:, ::3])
            facing = dot(cross(curved[:, ::2], curved[:, 1::2]), cross(flat[:, ::2], flat[:, 1::2]))
            folded[faces[block]] = (facing < 0).any(axis=1)
    return folded


@cache
def _cell_diagonals(sides: int) -> tuple[Floats, Floats]:
    """Two vectors that span each cell of a probing grid: on a patch's ring, and on its flat face."""
    probe = pattern((_PROBE_RATE,) * sides)
    cells = probe.corner_points.reshape(-1, sides)
    heads, tails = cells[:, [2, 3 % sides]].ravel(), cells[:, :2].ravel()
    curved = position_basis(probe.weights)
    return curved[heads] - curved[tails], probe.weights[heads] - probe.weights[tails]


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
