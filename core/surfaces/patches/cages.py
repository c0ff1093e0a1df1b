"""Making cages: from control nets, by revolving a curve, and from presets."""

from collections.abc import Sequence
from math import tau

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats, Ints, first_equal, flags, indices, offsets, renumber, rows
from ...errors import InputError
from ...hashing import mix
from ...mesh.edges import find_edges
from ...mesh.health.measures import Measures
from ...mesh.health.winding import flip_faces, unify_winding
from ...mesh.mesh import Mesh
from ...mesh.normals import MeshGeometry
from ...mesh.seams import rounding_tolerance
from ...space.coincidence import coincident
from ...vectors import extent, length
from .. import bezier, splines
from .control import Control
from .layout import CELL, HIGHEST_DEGREE, with_layout
from .recognition import read_layout

_MAX_OPEN_FRACTION = 0.15
"""A surface is nearly closed if its openings come to less than this fraction of its area."""


def cage_from_nets(nets: Sequence[ArrayLike]) -> Mesh:
    """A cage for (u, v, 3) nets of any degrees, welded by position.

    It faces along du x dv, unless it is nearly closed and that is inwards, as with the teapot.
    """
    return _orient_outwards(assemble([np.asarray(net, float) for net in nets])[0], if_nearly_closed=True)


def _is_nearly_closed(cage: Mesh) -> bool:
    shape = MeshGeometry(cage, cage.positions)
    return bool(length(shape.area_vectors.sum(axis=0)) < _MAX_OPEN_FRACTION * shape.areas.sum())


def _orient_outwards(cage: Mesh, if_nearly_closed: bool) -> Mesh:
    cage = unify_winding(cage)
    measures = Measures.of(cage)
    is_inward = measures.volumes.sum() < -1e-6 * measures.areas.sum() ** 1.5
    return flip_faces(
        cage, np.full(cage.count("FACE"), is_inward and (not if_nearly_closed or _is_nearly_closed(cage)))
    )


def nets_of(cage: Mesh, basis: str = "BEZIER", ends: splines.Ends = "CLAMPED") -> list[Floats]:
    """Each patch's (u, v, 3) Bezier net, such that `cage_from_nets` gives a cage that faces the same way."""
    if basis != "BEZIER":
        return list(Control.of(cage, basis, ends).points)
    cage, layout = read_layout(cage)
    turned = layout.flipped & (not _is_nearly_closed(cage))
    return [
        cage.positions[cage.corner_verts[net.T if turn else net]]
        for net, turn in zip(layout.nets(), turned, strict=True)
    ]


def assemble(nets: Sequence[Floats]) -> tuple[Mesh, Ints, Ints]:
    """A cage for (u, v, 3) nets, wound along du x dv.

    Also returns the control point that each of its (vertices,) and (corners,) is. Control points are counted
    through all the nets, row by row.
    """
    if not nets or any(net.ndim != 3 or net.shape[2] != 3 or min(net.shape[:2]) < 2 for net in nets):
        raise InputError("A cage needs one or more nets, each of at least 2 by 2 points in 3D")
    degrees = np.array([net.shape[:2] for net in nets]) - 1
    if degrees.max() > HIGHEST_DEGREE:
        raise InputError(
            f"A patch has degree {degrees.max()}, and the highest that is allowed is {HIGHEST_DEGREE}"
        )
    points = np.concatenate([net.reshape(-1, 3) for net in nets]).astype(np.float32)
    if not np.isfinite(points).all():
        raise InputError("A control point has a NaN or infinite coordinate")
    sizes = (degrees + 1).prod(axis=1)
    patches = np.repeat(indices(len(nets)), degrees.prod(axis=1))
    ranks = indices(len(patches)) - offsets(degrees.prod(axis=1))[patches]
    places = np.stack(np.divmod(ranks, degrees[patches, 1]), axis=1)[:, None] + CELL
    slots = offsets(sizes)[patches, None] + places[..., 0] * (degrees[patches, 1:] + 1) + places[..., 1]

    # Welding must leave every cell a face of its own. A patch where it would not stays loose.
    leaders = coincident(points, rounding_tolerance(points) / 10)
    cells = leaders[slots]
    repeats = cells == np.roll(cells, 1, axis=1)
    degenerate = (repeats.sum(axis=1) > 1) | (cells[:, :2] == cells[:, 2:]).any(axis=1)
    degenerate |= first_equal((mix(cells.ravel()).reshape(-1, 4) * ~repeats).sum(axis=1)) != indices(
        len(cells)
    )
    loose = np.repeat(flags(patches[degenerate], len(nets)), sizes)
    vertices, kept = renumber(first_equal(np.where(loose, -1 - indices(len(loose)), leaders)))

    cells = vertices[slots]
    real = cells != np.roll(cells, 1, axis=1)
    face_offsets = offsets(real.sum(axis=1))
    edges = find_edges(face_offsets, cells[real], np.empty((0, 2), np.int32))
    cage = Mesh(rows(points, kept), face_offsets, cells[real], *edges)
    return with_layout(cage, patches, places[real]), kept, slots[real]


def _arcs(sections: int, angle: float = tau, start: float = 0) -> Floats:
    """(sections, 4) control points of an arc of the unit circle, as complex numbers."""
    step = angle / sections
    handle = 4j / 3 * np.tan(step / 4)
    return np.exp(1j * (start + step * np.arange(sections)))[:, None] * [
        1,
        1 + handle,
        np.exp(1j * step) * (1 - handle),
        np.exp(1j * step),
    ]


def revolve(curves: Sequence[ArrayLike], axis: int = 2, angle: float = tau, sections: int = 4) -> Mesh:
    """A cage that sweeps (degree + 1, 3) Bezier segments about an axis, in cubic arcs.

    `angle` is in radians. Quarter arcs are within 0.03% of the circle.
    """
    plane, arcs, nets = [(axis + 1) % 3, (axis + 2) % 3], _arcs(sections, angle), []
    for curve in _one_half([_with_handles(curve) for curve in curves], plane):
        swept = arcs[:, :, None] * (curve[:, plane] @ np.array([1, 1j]))
        net = np.empty((*swept.shape, 3))
        net[..., axis], net[..., plane[0]], net[..., plane[1]] = curve[:, axis], swept.real, swept.imag
        if np.abs(swept).max() > rounding_tolerance(curve):  # A segment along the axis sweeps nothing.
            nets += list(np.where(np.abs(net) < rounding_tolerance(curve) / 100, 0, net))
    if not nets:
        raise InputError("The curve lies along the axis, and sweeps no surface: choose another Axis")
    return _orient_outwards(assemble(nets)[0], if_nearly_closed=False)


def _with_handles(curve: ArrayLike) -> Floats:
    """At least a cubic, with no handle of zero length, whose ring of faces in the cage would have no area."""
    points = bezier.elevate(curve, max(0, 4 - np.shape(curve)[0])).copy()
    for end, handle, beyond in (0, 1, -1), (-1, -2, 0):
        if length(points[handle] - points[end]) <= rounding_tolerance(points):
            points[handle] += 1e-3 * (points[beyond] - points[end])
    return points


def _one_half(curves: list[Floats], plane: list[int]) -> list[Floats]:
    """A profile that is its own image across the axis, as a circle is, would sweep everything twice."""
    middles = np.array([bezier.points(curve, 0.5)[0] for curve in curves])
    images = middles.copy()
    images[:, plane] *= -1
    twins = coincident(np.concatenate([middles, images]), 10 * rounding_tolerance(middles))[len(curves) :]
    across = middles[:, plane] @ middles[length(middles[:, plane]).argmax(), plane] < 0
    return [
        curve
        for curve, redundant in zip(curves, across & (twins < len(curves)), strict=True)
        if not redundant
    ]


def preset_cage(preset: str, size: float = 2.0) -> Mesh:
    """One of `PRESETS`, about the origin and `size` across."""
    if preset == "SHEET":
        x, y = np.mgrid[-1:1:4j, -1:1:4j]
        return cage_from_nets([np.stack([x, y, (1 - x**2) * (1 - y**2)], axis=-1) * size / 2])
    outline = {  # Radius + height * 1j.
        "TUBE": 1 + 1j * np.linspace(-1, 1, 4)[None],
        "BALL": _arcs(2, tau / 2, -tau / 4),
        "RING": 0.72 + 0.28 * _arcs(4),
        "VASE": np.array(
            [
                [-1j, 0.1 - 1j, 0.18 - 1j, 0.26 - 1j],
                [0.26 - 1j, 0.46 - 1j, 0.66 - 0.62j, 0.66 - 0.25j],
                [0.66 - 0.25j, 0.66 + 0.15j, 0.22 + 0.3j, 0.22 + 0.62j],
                [0.22 + 0.62j, 0.22 + 0.8j, 0.3 + 0.92j, 0.42 + 1j],
            ]
        ),
    }[preset] * (size / 2)
    return revolve(list(np.stack([outline.real, 0 * outline.real, outline.imag], axis=-1)))


def axis_beside(segments: Sequence[Floats]) -> int:
    """An axis in the curve's plane, along which it extends and which it does not cross. Z wins a tie."""
    points, knots = np.concatenate(segments), np.concatenate([segment[[0, -1]] for segment in segments])
    slack = 1e-4 * extent(points)
    spread = np.ptp(points, axis=0) > slack
    crosses = (knots.min(axis=0) < -slack) & (knots.max(axis=0) > slack)
    return max((2, 1, 0), key=lambda axis: (spread[axis], not np.delete(crosses, axis).any()))
