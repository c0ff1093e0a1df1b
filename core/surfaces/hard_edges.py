"""The edges of a building, prop or part that are meant as edges, though nothing marks them sharp.

A hard-surface shell is one made mostly of flat panels. Its curves are cut into steps: runs of facets of like
width that turn one way by like angles. Any other bend is an edge.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, rows, sum_by
from ..graphs import components
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..space import Bevel, MirrorPlane
from ..tolerances import ANGLE_EPSILON, COPLANAR
from ..vectors import angle, reciprocal
from .hinges import LIKE_BEND, LIKE_WIDTH, MOST_STEP, Hinges, alike, flat_panels

_HARD_SURFACE = 1 / 2
"""The least part of a shell's area that lies in flat panels, if it is a hard surface."""

_LEAST_EDGE = np.radians(5.5)
_MOST_FREE_STEP = np.radians(29)
"""Triangles are in no runs. They make a curve wherever they meet more gently than this."""

_ROOF_SHARE, _STONE_SHARE = 1 / 16, 1 / 4
"""Steps that make up this much of a shell are its main shape, and no fillet. They have to be even."""
_CONVEX, _EVEN_SHARE = 0.9, 0.3
_EVEN, _HALF, _EXACT = 1.5, 1.33, 1.06
"""The factors by which steps differ: on a squashed ball, on a squashed fillet, and on a true arc."""
_ROOF_FACETS = 4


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
    shell_areas, flat_areas = _shell_areas(own, beyond, areas, is_flat)
    is_judged = (is_near & (flat_areas > _HARD_SURFACE * shell_areas)).take(own)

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
    is_faceted = _cut_as_facets(
        hinges, areas, is_curved * areas * reciprocal(shell_areas), own, beyond, is_free
    )
    is_curved[own[is_free]] = True
    is_curved &= ~is_faceted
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


def _shell_areas(own: Ints, beyond: Ints, areas: Floats, is_flat: Flags) -> tuple[Floats, Floats]:
    """(panels,) the area of each one's shell, and (panels,) the part of that which is flat panels.

    `own` and `beyond` are (corners,) the panels on both sides of each.
    """
    joined, count = np.flatnonzero(beyond > own), len(areas)
    shells = components(own.take(joined), beyond.take(joined), count)
    return sum_by(shells, areas, count).take(shells), sum_by(shells, areas * is_flat, count).take(shells)


def _in_runs(hinges: Hinges, areas: Floats) -> Flags:
    """(panels,) those that are steps of a curve, given their gentle hinges and their (panels,) areas."""
    own, beyond, turns = hinges.own, hinges.beyond, hinges.turns

    # A hinge between like facets is a step if the far side of one of them goes on turning in the same way.
    asked, nexts, splays = hinges.onward(np.flatnonzero(alike(areas[own], areas[beyond], LIKE_WIDTH)))
    is_gentle = np.hypot(turns[asked], splays) < MOST_STEP  # A cone turns by its splay as well.
    steps = asked[alike(turns[asked], turns[nexts], LIKE_BEND) & is_gentle]
    return flags(np.concatenate([own[steps], beyond[steps]]), len(areas))


def _cut_as_facets(
    hinges: Hinges, areas: Floats, shares: Floats, near: Ints, far: Ints, is_free: Flags
) -> Flags:
    """(panels,) those of a convex surface whose steps are too uneven for a curve: a gem, or a gambrel roof.

    `shares` is (panels,) the fraction of its shell that each step is. The rest are of (n,) smooth sides: the
    two panels, and whether they meet gently without a hinge.
    """
    own, beyond, turns, count = hinges.own, hinges.beyond, hinges.turns, len(areas)
    surfaces = components(np.append(own, near[is_free]), np.append(beyond, far[is_free]), count)

    def total(panels: Ints, values: Floats | Flags | None = None) -> Floats:
        return np.bincount(surfaces[panels], values, count).take(surfaces)

    # A roof has few facets, besides two parallel walls. So few make a curve only if they are an exact arc.
    members = np.unique(own)
    copies = np.where(total(own, own == beyond) > 0, 2, 1)  # It meets itself at a mirror.
    facets, sweeps = copies * total(members), copies * total(own, turns) / 2
    is_roof = facets <= _ROOF_FACETS + 2 * (np.abs(sweeps - np.pi) < _LEAST_EDGE)
    between_steps = (shares[near] > 0) & (shares[far] > 0)  # Steep bends can join the halves of an oval.
    runs = components(near[between_steps], far[between_steps], count)
    is_roof &= np.bincount(runs).take(runs) <= _ROOF_FACETS + 2

    asked, nexts = hinges.across(indices(len(own)))
    middle, factors = own[asked], np.where(is_roof[own[asked]], _EXACT, _EVEN)
    is_like = alike(areas[middle], areas[beyond[asked]], factors)
    goes_on = alike(turns[asked], turns[nexts], factors) & alike(areas[middle], areas[beyond[nexts]], factors)
    is_even = flags(middle[is_like & goes_on], count)

    # A fillet of two steps has no middle one. It shows by half a step at each end.
    halves = asked[is_like & alike(turns[asked], 2 * turns[nexts], np.minimum(factors, _HALF))]
    is_even[own[halves[flags(own[halves], count)[beyond[halves]]]]] = True
    steps = total(members, shares[members])
    is_uneven = total(members, (shares * is_even)[members]) < _EVEN_SHARE * steps
    is_convex = total(own, turns > 0) > _CONVEX * total(own)
    is_stone = total(own) > 2 * total(members)  # A column's facets have two hinges each.
    return is_uneven & is_convex & np.where(is_roof, steps > _ROOF_SHARE, is_stone & (steps > _STONE_SHARE))
