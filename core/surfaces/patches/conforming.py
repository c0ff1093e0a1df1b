"""Splitting patches at T-junctions, so that every seam is a whole side of both its patches.

A long side and the short ones along it would otherwise be cut into different chords, with gaps between.
"""

import numpy as np

from ...arrays import Floats, Ints, concatenate_columns, indices, rows
from ...mesh.seams import rounding_tolerance
from ...space.binning import GENERIC_ROTATION, points_in_boxes
from ...vectors import dot, length, reciprocal
from .. import bezier
from .control import Control
from .topology import PatchTopology, sides_of

_MOST_ROUNDS = 64
"""Each takes the cuts one patch further. On a closed surface a cut can spiral on for ever."""
_END = 1e-3
"""A point this near the end of a side, as a parameter, is at its corner."""
_INSIDE = 0.02
_STARTS, _NEWTON_STEPS = np.linspace(0, 1, 17), 4


def conforming(control: Control) -> tuple[Control, Floats, PatchTopology]:
    """The same surface with no T-junctions: its control, (patches, rows, rows, 3) nets and topology."""
    nets = control.points
    given = found = control, nets, PatchTopology.of(nets)
    parents, size = indices(len(nets)), nets.shape[1]
    matrices = np.tile(np.eye(size), (len(nets), 2, 1, 1))  # From a parent's net to a part's: in u, and in v.
    for _ in range(_MOST_ROUNDS):
        sides, fractions = _t_junctions(*found[1:])
        if not len(sides):
            return found
        patches, firsts = np.unique(sides >> 2, return_index=True)
        sides, fractions = sides[firsts] & 3, fractions[firsts]
        halves = np.array(
            [bezier.split(np.eye(size), t) for t in np.where(sides < 2, fractions, 1 - fractions)]
        )
        added = matrices[patches]
        whole = matrices[patches, sides & 1]
        matrices[patches, sides & 1] = halves[:, 0] @ whole
        added[indices(len(added)), sides & 1] = halves[:, 1] @ whole
        parents, matrices = np.append(parents, parents[patches]), np.concatenate([matrices, added])
        parts = _parts(control, parents, matrices)
        nets = parts.points
        found = parts, nets, PatchTopology.of(nets)
    return given


def _parts(control: Control, parents: Ints, matrices: Floats) -> Control:
    def nets(values: Floats) -> Floats:
        along_u = np.einsum("pai,pijc->pajc", matrices[:, 0], control.nets(values)[parents])
        return np.einsum("pbj,pajc->pabc", matrices[:, 1], along_u)

    return Control(control.cage, nets, control.corners[parents])


def _t_junctions(nets: Floats, topology: PatchTopology) -> tuple[Ints, Floats]:
    """The (n,) open sides on which another that runs along them ends, and the (n,) parameters there."""
    sides = np.flatnonzero(((topology.edge_face_counts == 1) & ~topology.poles).take(topology.corner_edges))
    if not len(sides):
        return sides, np.zeros(0)
    curves = sides_of(nets).reshape(-1, *nets.shape[2:])[sides]
    gap, flat = rounding_tolerance(nets.reshape(-1, 3)), curves @ GENERIC_ROTATION[:, :2]
    ends, beside = (bezier.points(curves, [t, 1 - t]).reshape(-1, 3) for t in (0, _INSIDE))
    pairs = points_in_boxes(ends @ GENERIC_ROTATION[:, :2], flat.min(axis=1) - gap, flat.max(axis=1) + gap)
    hosts, guests = concatenate_columns([(indices(0), indices(0)), *pairs])
    is_apart = length(curves[hosts][:, [0, -1]] - ends[guests, None]).min(axis=1) > gap
    hosts, guests = hosts[is_apart], guests[is_apart]
    for points in beside, ends:
        if not len(hosts):
            return hosts, np.zeros(0)
        fractions, distances = nearest_on_curves(rows(curves, hosts), rows(points, guests))
        on = (distances <= gap) & (np.abs(fractions - 0.5) < 0.5 - _END)
        hosts, guests, fractions = hosts[on], guests[on], fractions[on]
    return sides[hosts], fractions


def nearest_on_curves(curves: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The (n,) parameters at which (n, rows, 3) curves come nearest to (n, 3) points, and the distances."""

    def at(control: Floats, t: Floats) -> Floats:
        return np.einsum("nk,nkc->nc", bezier.bernstein(control.shape[1] - 1, t), control)

    t = _STARTS[length(bezier.points(curves, _STARTS) - points[:, None]).argmin(axis=1)]
    for _ in range(_NEWTON_STEPS):
        tangents = at(bezier.derivative(curves), t)
        t = np.clip(t + dot(points - at(curves, t), tangents) * reciprocal(dot(tangents, tangents)), 0, 1)
    return t, length(at(curves, t) - points)
