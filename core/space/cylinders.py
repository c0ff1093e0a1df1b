"""Bounding cylinders for the nodes of a BVH, which bound distances far more tightly than boxes do.

A box round a slanted patch of surface is as deep as it is wide, so from a distance dozens of boxes seem to be
the nearest. A cylinder about the patch's normal is only as deep as the patch is curved.
"""

import numpy as np

from ..arrays import Floats, Ints, blocks, rows
from ..vectors import cross, dot, length, scaled, unit
from .bvh import BVH
from .triangles import Triangles

_PADDING = 2e-6
"""Many times what float32 can round by, for triangles within 1 of the origin."""

_CENTRE, _AXIS, _SAMPLE = slice(0, 3), slice(3, 6), slice(6, 9)
_RADIUS, _HALF_DEPTH = 9, 10
"""The columns of a level's table. The sample is any one point of the node's triangles."""


class Cylinders:
    """A cylinder for each node of the triangles' BVH. The triangles must lie within 1 of the origin."""

    def __init__(self, triangles: Triangles, bvh: BVH) -> None:
        *inner, leaves = bvh.boxes
        self._levels = [_leaf_cylinders(triangles, bvh.order, *leaves)]
        for lows, highs in reversed(inner):
            self._levels.insert(0, _parent_cylinders(self._levels[0], lows, highs))

    def distance_bounds(self, level: int, nodes: Ints, points: Floats) -> tuple[Floats, Floats]:
        """(n,) lower and upper bounds on the squared distance from (n, 3) points to (n,) nodes' triangles.

        The bounds have the precision of the points. float32 is quicker, but loose for those far outside.
        """
        table = np.asfortranarray(rows(self._levels[level], nodes), points.dtype)
        axes = table[:, _AXIS] if points.dtype == np.float32 else unit(table[:, _AXIS])
        rounding = 32 * float(np.finfo(points.dtype).eps)
        offsets, to_sample = points - table[:, _CENTRE], points - table[:, _SAMPLE]
        along = np.abs(dot(offsets, axes))
        across = np.sqrt(np.maximum(dot(offsets, offsets) - along * along, 0))
        along, across = (
            np.maximum(along - table[:, _HALF_DEPTH], 0),
            np.maximum(across - table[:, _RADIUS], 0),
        )
        upper = length(to_sample) * (1 + rounding) + _PADDING
        return (along * along + across * across) * (1 - 2 * rounding), upper * upper


def _table(
    lows: Floats, highs: Floats, axes: Floats, middles: Floats, half_depths: Floats, samples: Floats
) -> Floats:
    """(nodes, 11) cylinders as wide as the boxes' spheres, between two planes about the (nodes,) middles."""
    centres = (lows + highs) / 2
    centres += scaled(axes, middles - dot(axes, centres))
    radii = length(highs - lows) / 2 + _PADDING
    return np.stack(
        [*centres.T, *axes.T, *samples.T, radii, half_depths + _PADDING], axis=1, dtype=np.float32
    )


def _leaf_cylinders(triangles: Triangles, order: Ints, lows: Floats, highs: Floats) -> Floats:
    """(triangles, 11) in the BVH's order. A triangle with no area has no axis, and gets a sphere."""
    table = np.empty((len(lows), 11), np.float32)
    for block in blocks(len(table), 8):
        a, b, c = corners = triangles.corners(order[block])
        axes = unit(cross(b - a, c - a))
        heights = np.stack([dot(corner, axes) for corner in corners])
        low, high = heights.min(axis=0), heights.max(axis=0)
        table[block] = _table(
            lows[block], highs[block], axes, (low + high) / 2, (high - low) / 2, (a + b + c) / 3
        )
    return table


def _parent_cylinders(below: Floats, lows: Floats, highs: Floats) -> Floats:
    """(nodes, 11) each holds the cylinders of its four children, about the mean of their axes."""
    table = np.empty((len(lows), 11), np.float32)
    for block in blocks(len(table), 32):
        numbers = np.minimum(4 * np.arange(block.start, block.stop) + np.arange(4)[:, None], len(below) - 1)
        children = np.moveaxis(np.array(np.moveaxis(rows(below, numbers), 2, 0), np.float64, order="C"), 0, 2)
        own_axes, radii = children[..., _AXIS], children[..., _RADIUS]

        # Faces can be wound either way, so each axis is turned to agree with the first.
        axes = unit(scaled(own_axes, np.copysign(radii * radii, dot(own_axes, own_axes[0]))).sum(axis=0))
        cosines, sines = np.abs(dot(own_axes, axes)), length(cross(own_axes, axes))
        spans = radii * np.where(dot(own_axes, own_axes) > 0, sines, 1) + children[..., _HALF_DEPTH] * cosines
        heights = dot(children[..., _CENTRE], axes)
        low, high = (heights - spans).min(axis=0), (heights + spans).max(axis=0)

        offsets = children[..., _SAMPLE] - (lows[block] + highs[block]) / 2
        samples = children[dot(offsets, offsets).argmin(axis=0), np.arange(len(axes)), _SAMPLE]
        table[block] = _table(lows[block], highs[block], axes, (low + high) / 2, (high - low) / 2, samples)
    return table
