"""Holding custom normals to what the faces round them bear out.

Custom normals are made for shading. They can lean towards a cap that has since been split off, or belong to
a finer model, or all point up as a bush's do. A patch that followed them would balloon or ripple.
"""

import numpy as np

from ..arrays import Flags, Floats, max_by, rows
from ..mesh.normals import MeshGeometry, SmoothFans
from ..vectors import cross, dot, project_to_plane, reciprocal, scaled, unit

_SLACK = 0.5
"""The sine of the angle by which a normal may lean past its faces, at a crease or a border.

The surface may well go on curving there. Along a narrow face it is less, in proportion to the width.
"""
_NARROW = 2.5
"""A fan is narrow if it reaches this many times further one way than the other."""
_TIE_BREAK = 1e-4
"""Where the faces do not tilt, the edges give the principal directions."""


def supported_normals(
    custom: Floats, mean: Floats, shape: MeshGeometry, fans: SmoothFans, weights: Floats, is_open: Flags
) -> Floats:
    """(fans, 3) the custom normals, each leaning from its fan's `mean` no further than one of the faces does.

    The lean is taken apart along the fan's principal directions, so that a cylinder's normal is free to turn
    about the axis, and not towards it. `weights` is (corners,) each face's say, and `is_open` is (fans,).
    """
    labels, count = fans.labels, len(fans)
    right = unit(project_to_plane(rows(shape.directions, fans.leaders), mean))
    ahead = cross(mean, right)
    frames = rows(right, labels), rows(ahead, labels)

    def in_plane(vectors: Floats) -> Floats:
        """(corners,) complex numbers. Their squares say how they lie, whichever way they point."""
        return dot(vectors, frames[0]) + np.complex64(1j) * dot(vectors, frames[1])

    tilts = in_plane(shape.flat_normals) * weights
    edges = in_plane(shape.sides), in_plane(shape.mesh.shifted(shape.sides, -1))
    longest = np.maximum(shape.side_lengths, shape.mesh.shifted(shape.side_lengths, -1))
    scales = reciprocal(max_by(labels, longest, count)).take(labels)
    spread = tilts**2 * shape.corner_angles - _TIE_BREAK * sum((edge * scales) ** 2 for edge in edges)
    turns = np.arctan2(fans.total(spread.imag), fans.total(spread.real)) / 2
    cosines, sines = np.cos(turns), np.sin(turns)
    axes = scaled(right, cosines) + scaled(ahead, sines), scaled(ahead, cosines) - scaled(right, sines)
    unturn = (cosines - np.complex64(1j) * sines).take(labels)
    tilts, edges = tilts * unturn, (edges[0] * unturn, edges[1] * unturn)

    parts = np.real, np.imag
    reaches = [max_by(labels, np.maximum(*(np.abs(part(edge)) for edge in edges)), count) for part in parts]
    custom = scaled(custom, np.copysign(np.float32(1), dot(custom, mean)))
    leans, is_held = np.zeros_like(mean), np.zeros(count, bool)
    for part, axis, along, across in zip(parts, axes, reaches, reaches[::-1], strict=True):
        lean = dot(custom, axis)
        support = max_by(labels, part(tilts) * np.sign(lean).take(labels), count)
        slack = _SLACK * is_open * np.minimum(_NARROW * across * reciprocal(along), 1)
        # One that leans far past the slack says nothing about the surface, and gets none of it.
        allowed = support + np.clip(2 * slack - (np.abs(lean) - support), 0, slack)
        leans += scaled(axis, np.clip(lean, -allowed, allowed))
        is_held |= np.abs(lean) > allowed
    held = leans + scaled(mean, np.sqrt(np.maximum(1 - dot(leans, leans), 0)))
    return np.where(is_held[:, None], unit(held), custom)
