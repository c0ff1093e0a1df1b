"""The concave edges that are creases in the shape, however they are shaded.

A patch leaves a valley level with the valley's mean normal, and so dips below its own face. That rounds
a bore or a fillet, but it hollows the wall beside a lone valley.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, max_by, rows, sum_by
from ..mesh.normals import MeshGeometry
from ..tolerances import ANGLE_EPSILON, COPLANAR
from ..vectors import cross, dot, reciprocal
from .face_weights import is_ledge
from .hinges import LIKE_BEND, LIKE_WIDTH, MOST_STEP, Hinges, alike, flat_panels

_LEAST_VALLEY = np.radians(9)
_MOST_CREST = np.radians(70)
"""A convex bend that is sharper than this is a rim, and no crest of a wave."""


def valley_sides(
    shape: MeshGeometry,
    opposite: Ints,
    bends: Floats,
    smooth: Flags,
    panels: Ints,
    depths: Floats,
    angle: float,
) -> Ints:
    """(n,) the smooth sides that are concave by at least `angle`, or by less but are no steps of a curve.

    `panels` is (faces,), `depths` is from `panel_depths`, and the rest are (corners,) as for `hard_edges`.
    A ledge makes no valley. It takes its wall's normals, so that it curves along with the wall.
    """
    steep = 2 * np.sin((angle - ANGLE_EPSILON) / 2)
    sides = np.flatnonzero(smooth & (bends >= min(steep, _LEAST_VALLEY)))
    axes = cross(rows(shape.flat_normals, sides), rows(shape.flat_normals, opposite[sides]))
    sides = sides[dot(axes, rows(shape.sides, sides)) < 0]
    near, far = depths[sides], depths[opposite[sides]]
    sides = sides[~is_ledge(np.minimum(near, far), np.maximum(near, far), shape.side_lengths[sides])]
    is_steep = bends[sides] >= steep
    lone = _lone_valleys(shape, opposite, smooth & (bends >= COPLANAR), smooth, panels, sides[~is_steep])
    sides = np.append(sides[is_steep], lone)
    return np.append(sides, opposite[sides])


def _lone_valleys(
    shape: MeshGeometry, opposite: Ints, bent: Flags, smooth: Flags, panels: Ints, sides: Ints
) -> Ints:
    """Those of (n,) concave sides that have a flat wall beside them, and that no curve runs through."""
    if not len(sides):
        return sides
    own, count = panels.take(shape.mesh.corner_faces), len(panels)
    is_flat, _ = flat_panels(shape, own, bent | ~smooth)
    sides = sides[is_flat[own[sides]]]
    if not len(sides):
        return sides
    near = np.flatnonzero(bent & flags(own[np.append(sides, opposite[sides])], count).take(own))
    normals = rows(shape.flat_normals, near), rows(shape.flat_normals, opposite[near])
    hinges = Hinges.between(own[near], own[opposite[near]], *normals, rows(shape.sides, near))
    wall, other = (hinges.of_sides[np.searchsorted(near, some)] for some in (sides, opposite[sides]))

    # What does the surface do on the far side of each panel?
    asked, nexts = hinges.across(np.unique([wall, other]))
    turns, onward = hinges.turns[asked], hinges.turns[nexts]
    goes_on = flags(asked[LIKE_BEND * onward < turns], len(hinges.own))
    turns_back = flags(asked[alike(onward, -turns, LIKE_BEND) & (onward < _MOST_CREST)], len(hinges.own))
    areas = sum_by(panels, shape.areas, count).take(hinges.own)

    far_lengths = max_by(asked, hinges.lengths[nexts], len(areas))
    widths = areas * reciprocal(hinges.lengths + np.where(far_lengths > 0, far_lengths, hinges.lengths))
    is_even = alike(widths[wall], widths[other], LIKE_WIDTH)
    is_bore = goes_on[wall] & goes_on[other]
    is_wave = is_even & (goes_on | turns_back)[[wall, other]].any(axis=0)
    is_step = (is_wave | goes_on[other]) & (-hinges.turns[wall] < MOST_STEP)
    return sides[(widths[wall] >= widths[other]) & ~is_bore & ~is_step]
