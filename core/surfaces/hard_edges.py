"""The edges of a building, prop or part that are meant as edges, though nothing marks them sharp.

A hard-surface shell is one made mostly of flat panels. Its curves are cut into steps: runs of facets of like
width that turn one way by like angles. Any other bend is an edge.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, Floats, Ints, first_equal, flags, offsets, ragged, renumber, rows, sum_by
from ..graphs import components
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..space import Bevel, MirrorPlane
from ..tolerances import ANGLE_EPSILON, COPLANAR
from ..vectors import angle, cross, dot, length, reciprocal, scaled

_HARD_SURFACE = 1 / 2
"""The least part of a shell's area that lies in flat panels, if it is a hard surface."""
_WARP = 4 * COPLANAR
"""The most that a side of a flat face may leave its plane."""

_LEAST_EDGE = np.radians(5.5)
_MOST_STEP = np.radians(48)
"""Eight steps to a full turn make a curve, and seven or fewer make a prism."""
_MOST_FREE_STEP = np.radians(29)
"""Triangles are in no runs. They make a curve wherever they meet more gently than this."""
_LIKE_WIDTH, _LIKE_BEND = 2, 3
"""The factors by which steps may differ. A fillet's first step bends half as much as the next."""
_MOST_NEIGHBOURS = 12
"""A panel with gentle bends to more panels than this is no facet of a curve."""


def hard_edges(
    shape: MeshGeometry,
    opposite: Ints,
    bends: Floats,
    smooth: Flags,
    panels: Ints,
    mirrors: Sequence[MirrorPlane],
) -> Flags:
    """(corners,) the sides to keep sharp, among the (corners,) `smooth` ones and those on a mirror.

    `opposite` is (corners,), and so is `bends`, the distances between the normals on either side. `panels` is
    (faces,) the first of the coplanar faces that each is joined to.
    """
    mesh, count = shape.mesh, len(panels)
    is_border = (opposite < 0) & shape.has_area.take(mesh.corner_faces) & bool(mirrors)
    is_candidate = (smooth & (bends > _LEAST_EDGE)) | is_border
    if not is_candidate.any():
        return is_candidate
    own = panels.take(mesh.corner_faces)
    beyond = np.where(opposite >= 0, own.take(opposite), -1)
    is_outline = own != beyond
    is_warped = flags(own[np.abs(dot(shape.directions, shape.flat_normals)) > _WARP], count)
    is_flat = (np.bincount(own[is_outline], minlength=count) > 3) & ~is_warped
    areas = sum_by(panels, shape.areas, count)

    # Only a panel with a candidate needs judging, and only its neighbours have a say in that.
    is_near = flags(own[is_candidate], count)
    is_near[own[is_near.take(beyond)]] = True
    is_judged = (is_near & _on_hard_surface(own, beyond, areas, is_flat)).take(own)

    # Each side of those, and the normal beyond it. A panel meets itself at a mirror.
    sides = np.flatnonzero(is_judged & is_outline & (smooth | is_border))
    if not len(sides):
        return np.zeros_like(smooth)
    near, far, beyond = (
        rows(shape.flat_normals, sides),
        rows(shape.flat_normals, opposite[sides]),
        beyond[sides],
    )
    own, is_border = own[sides], beyond < 0
    far[is_border], beyond[is_border] = near[is_border], own[is_border]
    for plane in mirrors:
        on_plane = plane.holds(shape.positions)
        meeting = is_border & on_plane[mesh.corner_verts[sides]] & on_plane[mesh.next_verts[sides]]
        far[meeting] -= 2 * np.outer(far[meeting] @ plane.normal, plane.normal)
    bends, vectors = angle(near, far), rows(shape.sides, sides)

    most = np.where(is_warped[own] & is_warped[beyond], _MOST_STEP, _MOST_FREE_STEP)
    is_free = ~is_flat[own] & ~is_flat[beyond] & (bends < most) & ~is_border
    gentle = np.flatnonzero((bends > COPLANAR) & (bends < _MOST_STEP) & ~is_free)
    turns = np.copysign(bends, dot(cross(near, far), vectors))
    is_curved = _in_runs(own[gentle], beyond[gentle], turns[gentle], rows(vectors, gentle), areas)
    is_curved[own[is_free]] = True
    is_edge = (bends > _LEAST_EDGE) & ~is_curved[own] & ~is_curved[beyond]
    return flags(sides[is_edge], len(smooth)) & is_candidate


def bevelled_sides(mesh: Mesh, bends: Floats, bevels: Sequence[Bevel]) -> Flags:
    """(corners,) those that modifiers will bevel. `bends` is as for `hard_edges`."""
    bevelled = np.zeros(len(bends), bool)
    for bevel in bevels:
        chosen = bends > 2 * np.sin((bevel.angle + ANGLE_EPSILON) / 2)
        if bevel.weights is not None:
            layer = mesh.attributes.get(bevel.weights)
            if not layer or layer.domain != "EDGE" or layer.kind != "FLOAT":
                continue
            chosen &= layer.values.take(mesh.corner_edges) > 0
        if bevel.vertex_group in mesh.weights.names:
            weights = mesh.weights.dense(str(bevel.vertex_group), len(mesh.positions))
            is_member = (1 - weights if bevel.inverts_group else weights) >= 0.5
            chosen &= is_member.take(mesh.corner_verts) & is_member.take(mesh.next_verts)
        bevelled |= chosen
    return bevelled


def _on_hard_surface(own: Ints, beyond: Ints, areas: Floats, is_flat: Flags) -> Flags:
    """(panels,) from the (corners,) panels on both sides of each, and the (panels,) areas and flatness."""
    joined, count = np.flatnonzero(beyond > own), len(areas)
    shells = components(own.take(joined), beyond.take(joined), count)
    is_hard = sum_by(shells, areas * is_flat, count) > _HARD_SURFACE * sum_by(shells, areas, count)
    return is_hard.take(shells)


def _in_runs(own: Ints, beyond: Ints, turns: Floats, vectors: Floats, areas: Floats) -> Flags:
    """(panels,) those that are steps of a curve, given their (panels,) areas.

    The other arrays are of (n,) gentle sides: the two panels, the signed bend, and the side itself.
    """
    # All the sides between two panels make one hinge.
    numbers, firsts = renumber(first_equal(own.astype(np.int64) << 32 | beyond))
    order = np.argsort(own[firsts])
    axes, firsts = rows(sum_by(numbers, vectors, len(firsts)), order), firsts[order]
    own, beyond, turns = own[firsts], beyond[firsts], turns[firsts]
    axes = scaled(axes, reciprocal(length(axes)))
    counts = np.bincount(own, minlength=len(areas))

    # A hinge between like facets is a step if the far side of one of them goes on turning in the same way.
    even = np.flatnonzero(_alike(areas[own], areas[beyond], _LIKE_WIDTH) & (counts[own] <= _MOST_NEIGHBOURS))
    owners, nexts = ragged(offsets(counts)[own[even]], counts[own[even]])
    hinges = even[owners]
    splays = angle(rows(axes, hinges), -rows(axes, nexts))  # A cone turns by this as well as by its bends.
    is_step = _alike(turns[hinges], turns[nexts], _LIKE_BEND) & (np.hypot(turns[hinges], splays) < _MOST_STEP)
    return flags(np.concatenate([own[hinges[is_step]], beyond[hinges[is_step]]]), len(areas))


def _alike(a: Floats, b: Floats, factor: float) -> Flags:
    """(n,) whether they have one sign, and neither is this many times the other."""
    return (np.sign(a) == np.sign(b)) & (np.abs(a) < factor * np.abs(b)) & (np.abs(b) < factor * np.abs(a))
