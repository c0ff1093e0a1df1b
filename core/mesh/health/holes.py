"""Telling a hole from an opening that may be meant, such as a window, a sleeve or an eye socket.

Damage leaves a gap in a surface that would carry on across it: one the size of the faces round it, or one
with a ragged rim. Design leaves fair rims, repeats them, and puts things in them. In doubt, a gap stays open.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, offsets, rows, sum_by
from ...graphs import components
from ...space.coincidence import coincident
from ...vectors import cross, dot
from ..edges import next_corners
from ..seams import rounding_tolerance
from .measures import Measures
from .openings import CONTINUES, FLAT, FOLDS_BACK, SMALL, SQUARE, Openings
from .rings import find_outlines
from .surroundings import Surroundings
from .windows import is_large, is_rectangle_in_wall

_LIKE_NEIGHBOURS = 2.0
"""A cap's triangles may be this many times the size of those round it, and still pass for missing ones."""
_RAGGED_SIDES, _RAGGED_SHARE, _ZIGZAG = 8, 0.2, -0.05
"""A ragged rim has this many sides, and at this share of them the turns at the two ends oppose: the dot
product of their sines, as vectors, is below the last."""
_EDGE_LOOP, _IN_GRID = 0.25, 0.7
"""By `_grid_turns`, a rim below the first is an edge loop, and one above the second is a gap in a grid."""
_MOSTLY_SOLID = 0.75
"""The share of its area that a mesh must have in shells that can be closed, to be meant as a solid."""
_UPRIGHT_WALLS = 0.1
"""The cosine between a lid and the walls beneath it is under this."""
_LEAST_MOUTH = 0.02
"""A gap of less than this share of its shell's area is too small to be the mouth of a box."""
_RIDDLED = 10
"""A shell with this many plain holes for each other opening is damaged all over."""
_CONGRUENT = 2e-4
"""The relative difference in size, for each of their sides, below which two loops are copies."""


@dataclass(frozen=True, eq=False)
class Holes:
    """What each of a mesh's openings is. A ring's loops all get the same answer."""

    outlines: Ints
    """(openings,) the loop that each is an island in, or else itself."""
    sure: Flags
    """(openings,) those that are damage."""
    unclear: Flags
    """(openings,) those that may be meant. The rest are outer borders, or were not to be judged."""

    def count(self, chosen: Flags) -> int:
        """How many caps the openings that (openings,) flags mark would take."""
        return int(np.count_nonzero(chosen & (self.outlines == indices(len(chosen)))))


def find_holes(
    openings: Openings, usable: Flags, shells: Ints, measures: Measures, surroundings: Surroundings
) -> Holes:
    """Judge the openings that the (openings,) `usable` flags mark, given the mesh's (faces,) shells."""
    outlines = find_outlines(openings, usable)
    is_ring = np.bincount(outlines, minlength=len(outlines)).take(outlines) > 1
    candidates = usable & (is_ring | ~openings.outer)
    if not candidates.any():
        return Holes(outlines, candidates, candidates)

    # The shells that rings would join are one body. A ring fits a bore, and not another solid.
    count = len(openings.shell_areas)
    bodies = components(openings.shells, openings.shells.take(outlines), count)
    body, volumes = bodies.take(openings.shells), openings.shell_volumes(shells, measures)
    is_other_solid = (openings.shells != openings.shells.take(outlines)) & (volumes.take(openings.shells) > 0)
    is_pipe_end = is_ring & ~flags(outlines[is_other_solid], len(outlines))

    # Some holes are plain in any mesh. Others are only in one that would be a solid without them.
    signs = _Signs.of(openings, outlines, is_ring, candidates)
    lacks_a_side = (is_pipe_end | signs.side) & (sum_by(bodies, volumes, count).take(body) > 0)
    anywhere = signs.torn | signs.missing
    is_island = outlines != indices(len(outlines))
    is_post = is_island & (openings.cosines > FOLDS_BACK)  # Not a scrap of the surface.
    is_socket = flags(outlines[is_post], len(outlines))
    possible = (candidates & (((anywhere | signs.bitten) & ~is_socket) | lacks_a_side)).take(outlines)
    possible &= ~is_large(
        openings, possible & ~is_ring & is_rectangle_in_wall(openings), surroundings.to_metres
    )
    possible &= ~_is_taken(openings, possible, possible & ~signs.torn, outlines, shells, surroundings)

    plain, other = (
        np.bincount(body[loops], minlength=count) for loops in (possible & signs.torn, usable & ~possible)
    )
    closes, areas = _RIDDLED * other <= plain, openings.shell_areas
    is_solid = areas[closes.take(bodies)].sum() >= _MOSTLY_SOLID * areas.sum()
    sure = possible & ((anywhere & ~is_socket).take(outlines) | (is_solid & closes.take(body)))
    return Holes(outlines, sure, candidates & ~sure)


class _Signs(NamedTuple):
    """What the shape of each opening says, as (openings,) flags, from the surest sign of damage down."""

    torn: Flags
    """Nobody would model it."""
    missing: Flags
    """Faces like its neighbours are missing, unless something else stands there."""
    bitten: Flags
    """It is a gap that a solid would not have."""
    side: Flags
    """It is a side that a solid lacks, unless that is a room."""

    @classmethod
    def of(cls, openings: Openings, outlines: Ints, is_ring: Flags, candidates: Flags) -> "_Signs":
        caps, cosines, sides = openings.caps, openings.cosines, openings.caps.face_sizes
        turns, is_small = _grid_turns(openings), openings.area_fractions < SMALL
        in_grid, continues, is_flat = turns > _IN_GRID, cosines > CONTINUES, cosines > FLAT
        is_triangle, is_quad = (sides == 3) & ~is_ring, (sides == 4) & ~is_ring
        is_ragged, is_unique = _is_ragged(openings) & is_small, ~_is_repeated(openings, candidates)
        is_square = np.abs(openings.shape.corner_angles - np.pi / 2) < SQUARE
        like_a_window = is_flat | (is_quad & caps.over_faces(np.logical_and, is_square))
        among_quads = is_quad & caps.over_faces(np.logical_and, openings.adjacent.mesh.face_sizes == 4)
        is_half_a_quad = is_triangle & (caps.over_faces(np.maximum, openings.side_cosines) > FLAT)
        carries_on = continues | (in_grid & is_small & (cosines > 0) & (sides <= 4))
        fits = _is_like_neighbours(openings, outlines) & ((sides <= 4) | (turns > _EDGE_LOOP))
        fits &= ~(is_flat & _is_framed(openings))

        is_gap = ~like_a_window & ((among_quads & (turns > _EDGE_LOOP)) | (fits & in_grid & continues))
        is_bite = ~like_a_window & ((fits & (continues | in_grid)) | (is_ragged & continues))
        is_mouth = (turns < _EDGE_LOOP) & (cosines < _UPRIGHT_WALLS)  # Of a crate, a tray or a cup.
        is_mouth &= (openings.area_fractions > _LEAST_MOUTH) & ~_is_spanned(openings)
        return cls(
            torn=(is_triangle & carries_on)
            | is_half_a_quad
            | (is_unique & (is_gap | (is_ragged & continues))),
            missing=fits & carries_on & is_unique,
            bitten=(is_triangle & ~is_mouth) | is_gap | is_bite,
            side=is_unique & ((is_quad & ~is_mouth) | (is_ragged & ~is_ring)),
        )


def _is_ragged(openings: Openings) -> Flags:
    """(openings,) whether the rim zigzags, as one does that follows whichever edges were there."""
    caps, directions = openings.caps, openings.shape.directions
    turns = cross(caps.shifted(directions, -1), directions)
    bends = np.flatnonzero(dot(turns, turns) > SQUARE**2)  # Subdividing an edge changes nothing.
    turns, loops, count = rows(turns, bends), caps.corner_faces.take(bends), caps.count("FACE")
    sides = np.bincount(loops, minlength=count)
    following = rows(turns, next_corners(offsets(sides[sides > 0])))
    zigzags = np.bincount(loops[dot(turns, following) < _ZIGZAG], minlength=count)
    return (sides >= _RAGGED_SIDES) & (zigzags >= _RAGGED_SHARE * sides)


def _is_spanned(openings: Openings) -> Flags:
    """(openings,) whether a loose edge runs across each, as is left where only faces were deleted."""
    caps, mesh = openings.caps, openings.mesh
    loops = np.full(len(mesh.positions), -1, np.int32)
    loops[caps.corner_verts] = caps.corner_faces
    a, b = loops.take(mesh.edges[mesh.edge_face_counts == 0]).T
    return flags(a[(a == b) & (a >= 0)], caps.count("FACE"))


def _grid_turns(openings: Openings) -> Floats:
    """(openings,) how far the faces close in round each, however they bend.

    Take every face as regular, and add up by how much the angles at the rim's vertices exceed a straight one.
    That comes to a full turn round a gap in a grid, and to nothing at the end of a tube or a box.
    """
    caps, mesh = openings.caps, openings.mesh
    corners = np.flatnonzero(flags(caps.corner_verts, len(mesh.positions)).take(mesh.corner_verts))
    turns = 0.5 - 1 / mesh.face_sizes.take(mesh.corner_faces.take(corners))
    at_vertices = sum_by(mesh.corner_verts.take(corners), turns, len(mesh.positions))
    return caps.over_faces(np.add, at_vertices.take(caps.corner_verts) - 0.5)


def _is_like_neighbours(openings: Openings, outlines: Ints) -> Flags:
    """(openings,) whether a cap's triangles would be no larger than those round it, give or take."""
    caps, adjacent, count = openings.caps, openings.adjacent, len(outlines)
    usual = caps.over_faces(np.add, adjacent.areas / (adjacent.mesh.face_sizes - 2)) / caps.face_sizes
    signs = np.where(outlines == indices(count), 1, -1)
    triangles = sum_by(outlines, caps.face_sizes - 2 * signs, count)
    return sum_by(outlines, openings.shape.areas * signs, count) <= _LIKE_NEIGHBOURS * triangles * usual


def _is_framed(openings: Openings) -> Flags:
    """(openings,) whether the faces round each have only border vertices, as in a frame or a letter."""
    caps, around = openings.caps, openings.adjacent.mesh
    on_border = flags(caps.corner_verts, len(caps.positions)).take(around.corner_verts)
    return caps.over_faces(np.logical_and, around.over_faces(np.logical_and, on_border))


def _is_repeated(openings: Openings, among: Flags) -> Flags:
    """(openings,) whether another of the flagged loops is a copy or a mirror image of each."""
    chosen = np.flatnonzero(among)
    sides, sizes = openings.caps.face_sizes[chosen], np.stack([openings.perimeters, openings.radii], axis=1)
    logarithms = np.log(np.maximum(sizes[chosen], np.finfo(np.float32).tiny))
    copies = coincident(np.column_stack([sides, logarithms / sides[:, None]]), _CONGRUENT)
    return flags(chosen[np.bincount(copies).take(copies) > 1], len(among))


def _is_taken(
    openings: Openings,
    chosen: Flags,
    doubtful: Flags,
    outlines: Ints,
    shells: Ints,
    surroundings: Surroundings,
) -> Flags:
    """(openings,) whether something else is where a cap would go.

    Another object that has every vertex of the rim carries the surface on, as where a model is split by
    material. For the `doubtful` ones among the `chosen`, any other part that is near is enough.
    """
    taken, caps, mesh = np.zeros(len(chosen), bool), openings.caps, openings.mesh
    if not chosen.any():
        return taken
    reach = 1.05
    middles, radii = openings.middles[chosen], reach * openings.radii[chosen, None]
    others = surroundings.neighbours(
        (middles - radii).min(axis=0), (middles + radii).max(axis=0), copies=False
    ).points
    opening, point = openings.points_near(np.flatnonzero(chosen), others, reach)
    if len(point):
        near, rims = rows(others, np.unique(point)), openings.shape.corner_points
        firsts = coincident(np.concatenate([near, rims]), rounding_tolerance(rims))
        is_shared = firsts[len(near) :] < len(near)
        taken = caps.over_faces(np.logical_and, is_shared) | (doubtful & flags(opening, len(chosen)))

    if doubtful.any() and len(openings.shell_areas) > 1:
        vertex_shells = np.full(len(mesh.positions), -1, np.int32)
        vertex_shells[mesh.corner_verts] = shells.take(mesh.corner_faces)
        opening, vertex = openings.points_near(np.flatnonzero(doubtful), mesh.positions, reach)
        own = outlines.astype(np.int64) << 32 | openings.shells
        is_own = np.isin(outlines[opening].astype(np.int64) << 32 | vertex_shells[vertex], own)
        taken[opening[~is_own & (vertex_shells[vertex] >= 0)]] = True
    return flags(outlines[taken], len(chosen)).take(outlines)
