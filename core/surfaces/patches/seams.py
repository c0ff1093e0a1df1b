"""The seams and borders of a Bezier cage: the rows of vertices along the sides of its patches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Ints, concatenate_columns, indices, pair_keys
from ...mesh.mesh import Mesh
from ...mesh.seams import rounding_tolerance
from ...space.binning import GENERIC_ROTATION, points_in_boxes
from .. import bezier
from .conforming import nearest_on_curves
from .layout import Layout

_PROBES = 0.29, 0.63
"""Parameters along a side, at which no other side is likely to end."""


@dataclass(frozen=True, eq=False)
class Side:
    patch: int
    axis: int
    """The direction that it runs in: 0 for u."""
    at_end: bool
    """Whether it is the last row across that direction, and not the first."""
    row: Ints
    """(points,) the vertices along it, in the order in which its neighbour has them."""
    inner: Ints
    """(points,) the vertices of the next row in, likewise."""
    reversed: bool
    degree: int
    """The degree of its patch in the direction across it."""


def find_seams(cage: Mesh, layout: Layout) -> list[list[Side]]:
    """The sides on each row of vertices, but for collapsed ones: one at a border, and two at a seam."""
    found = defaultdict(list)
    for patch, corners in enumerate(layout.nets()):
        for axis, net in enumerate([cage.corner_verts[corners].T, cage.corner_verts[corners]]):
            for at_end, (row, inner) in enumerate([net[:2], net[:-3:-1] if len(net) > 2 else net[::-1]]):
                step = 1 if row.tolist() <= row[::-1].tolist() else -1
                if (row != row[0]).any():
                    side = Side(patch, axis, bool(at_end), row[::step], inner[::step], step < 0, len(net) - 1)
                    found[tuple(side.row.tolist())].append(side)
    return list(found.values())


def chosen_seams(cage: Mesh, seams: Sequence[list[Side]], edges: Flags) -> Iterator[list[Side]]:
    """The seams that have any of these edges."""
    keys = set(pair_keys(*cage.edges[edges].T).tolist())
    return (
        sides for sides in seams if keys.intersection(pair_keys(sides[0].row[:-1], sides[0].row[1:]).tolist())
    )


def edges_along(cage: Mesh, sides: Sequence[Side]) -> Flags:
    """(edges,) those that lie along any of these sides."""
    keys = [pair_keys(side.row[:-1], side.row[1:]) for side in sides]
    return np.isin(pair_keys(*cage.edges.T), np.concatenate(keys) if keys else ())


def unshared_sides(cage: Mesh, seams: Sequence[list[Side]]) -> list[Side]:
    """The sides that are open in the cage but welded in its surface, as at a T-junction."""
    borders = [sides[0] for sides in seams if len(sides) == 1]
    if not borders:
        return []
    size = max(len(side.row) for side in borders)
    curves = np.array([bezier.elevate(cage.positions[side.row], size - len(side.row)) for side in borders])
    gap, flat = rounding_tolerance(cage.positions), curves @ GENERIC_ROTATION[:, :2]
    probes = bezier.points(curves, _PROBES).reshape(-1, 3)
    pairs = points_in_boxes(probes @ GENERIC_ROTATION[:, :2], flat.min(axis=1) - gap, flat.max(axis=1) + gap)
    hosts, near = concatenate_columns([(indices(0), indices(0)), *pairs])
    guests = near // len(_PROBES)
    is_on = (hosts != guests) & (nearest_on_curves(curves[hosts], probes[near])[1] <= gap)
    return [borders[side] for side in np.union1d(hosts[is_on], guests[is_on])]
