"""Mending uneven rates where their cells would turn over, or would leave a shell smaller than it was.

The curves are safe under an even grid. But a fan can fold on a sliver, and a shell shrinks if only the edges
that sink into it are cut.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, blend, blocks, flags, groups, indices, rows
from ..jobs import Job
from ..vectors import cross, dot, length
from .control_nets import ControlNets
from .pn_nets import boundary_points, position_basis
from .row_patterns import row_pattern

_UPRIGHT = np.cos(np.radians(87))
_FINER_ROUNDS = 6
_SAFE_RATE = 4
"""That at which the shells' volumes were checked."""


def sound_rates(nets: ControlNets, rates: Ints, is_fixed: Flags, most: int) -> Job[Ints]:
    """(edges,) rates, made more even up to `most` where they do harm. If that fails, they become 1.

    `is_fixed` is (edges,) those that must stay as they are. A `most` of 1 adds no triangle.
    """
    mesh, leaders, shells = nets.mesh, nets.edge_curves.leaders, nets.edge_curves.shells(nets.rest)
    sides = leaders.take(mesh.corner_edges)
    is_folded, gains = np.zeros(mesh.count("FACE"), bool), np.zeros(mesh.count("FACE"))
    before, rounds = np.ones_like(rates), 0
    while (is_changed := rates != before).any():
        yield rounds / (rounds + 1)
        faces = np.flatnonzero(mesh.over_faces(np.logical_or, is_changed.take(sides)))
        is_folded[faces], gains[faces] = _measured(
            nets, faces, rates, rows(shells.middles, shells.of_faces[faces])
        )
        loses = shells.short_of(nets.rest_curves, gains).take(shells.of_edges)
        at_folds = is_folded.take(mesh.corner_faces)
        before, rates, rounds = rates, rates.copy(), rounds + 1
        if most > 1 and rounds <= _FINER_ROUNDS:
            finest = mesh.over_faces(np.maximum, before.take(sides)).take(mesh.corner_faces)[at_folds]
            np.maximum.at(rates, sides[at_folds], np.minimum(finest + finest % 2, most))
            rates[loses] = np.maximum(rates[loses], min(_SAFE_RATE, most))
            rates = np.where(is_fixed, before, rates).take(leaders)
        if np.array_equal(rates, before):
            rounds = max(rounds, _FINER_ROUNDS)
            harmful = flags(sides[at_folds], len(rates))
            if most == 1 and loses.any():
                harmful |= loses & shells.sinking(nets.rest_curves)
            rates = np.where(harmful & ~is_fixed, 1, rates).take(leaders)
    return rates


def _measured(nets: ControlNets, faces: Ints, rates: Ints, middles: Floats) -> tuple[Flags, Floats]:
    """For (n,) faces: whether a cell turns over, and the volume that they add as seen from (n, 3) points."""
    mesh, shape = nets.mesh, nets.rest
    is_folded, gains = np.zeros(len(faces), bool), np.zeros(len(faces))
    starts, sizes = mesh.face_offsets[faces], mesh.face_sizes[faces]
    side_rates = rates[mesh.corner_edges[starts[:, None] + indices(4) % sizes[:, None]]]
    for alike in groups(side_rates @ (2 << 7 * np.arange(4)) + (sizes == 4)):
        size = sizes[alike[0]]
        layout = row_pattern(tuple(side_rates[alike[0], :size].tolist()))
        firsts, is_quad = layout.face_offsets[:-1], np.diff(layout.face_offsets) == 4
        cells = layout.corner_points[[firsts, firsts + 1, firsts + 2, firsts + 3 * is_quad]]
        basis = position_basis(layout.weights)
        for block in blocks(len(alike), 4 * len(firsts)):
            some = alike[block]
            ring = boundary_points(mesh, nets.rest_curves, starts[some, None] + indices(size))
            points = blend(basis, ring - middles[some, None])
            a, b, c, d = (points[:, each] for each in cells)
            areas, flat = cross(c - a, d - b) / 2, rows(shape.area_vectors, faces[some]).astype(np.float64)
            tilted = dot(areas, flat[:, None]) < _UPRIGHT * length(areas) * length(flat)[:, None]
            is_folded[some] = tilted.any(axis=1) & shape.has_area[faces[some]]
            centres = ring[:, ::3].mean(axis=1) - middles[some]
            gains[some] = (dot(a + b + c + d, areas).sum(axis=1) / 4 - dot(centres, flat)) / 3
    return is_folded, gains
