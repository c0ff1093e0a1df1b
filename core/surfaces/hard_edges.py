"""The edges of a building, prop or part that are meant as edges, though nothing marks them sharp.

A hard-surface shell is one made mostly of flat panels. Its curves are cut into steps: runs of facets of like
width that turn one way by like angles. Any other bend is an edge.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, rows, sum_by
from ..graphs import components
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..space import Bevel, MirrorPlane
from ..tolerances import ANGLE_EPSILON, COPLANAR
from ..vectors import angle
from .hinges import LIKE_BEND, LIKE_WIDTH, MOST_STEP, Hinges, alike, flat_panels

_HARD_SURFACE = 1 / 2
"""The least part of a shell's area that lies in flat panels, if it is a hard surface."""

_LEAST_EDGE = np.radians(5.5)
_MOST_FREE_STEP = np.radians(29)
"""Triangles are in no runs. They make a curve wherever they meet more gently than this."""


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
    is_flat, is_warped = flat_panels(shape, own, is_outline)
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

    most = np.where(is_warped[own] & is_warped[beyond], MOST_STEP, _MOST_FREE_STEP)
    is_free = ~is_flat[own] & ~is_flat[beyond] & (bends < most) & ~is_border
    gentle = np.flatnonzero((bends > COPLANAR) & (bends < MOST_STEP) & ~is_free)
    hinges = Hinges.between(*(rows(each, gentle) for each in (own, beyond, near, far, vectors)))
    is_curved = _in_runs(hinges, areas)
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


def _in_runs(hinges: Hinges, areas: Floats) -> Flags:
    """(panels,) those that are steps of a curve, given their gentle hinges and their (panels,) areas."""
    own, beyond, turns = hinges.own, hinges.beyond, hinges.turns

    # A hinge between like facets is a step if the far side of one of them goes on turning in the same way.
    asked, nexts, splays = hinges.onward(np.flatnonzero(alike(areas[own], areas[beyond], LIKE_WIDTH)))
    is_gentle = np.hypot(turns[asked], splays) < MOST_STEP  # A cone turns by its splay as well.
    steps = asked[alike(turns[asked], turns[nexts], LIKE_BEND) & is_gentle]
    return flags(np.concatenate([own[steps], beyond[steps]]), len(areas))
