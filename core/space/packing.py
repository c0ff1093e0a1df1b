"""Shelf packing: rectangles laid tallest first, in rows."""

import numpy as np

from ..arrays import Flags, Floats, run_starts


def pack_shelves(sizes: Floats, width: float, overhang: bool) -> Floats:
    """(n, 2) the lower left corners of rectangles with (n, 2) sizes, on shelves of this width.

    Without `overhang`, a rectangle that would pass the width starts a new shelf. With it, the shelves only
    average that width, which needs no loop over the rectangles.
    """
    order = np.argsort(-sizes[:, 1], kind="stable")
    widths, heights = sizes[order].T
    along = np.cumsum(widths) - widths
    is_first = run_starts((along + widths / 2) // width) if overhang else _next_fit(widths, width)
    shelves, corners = np.cumsum(is_first) - 1, np.empty_like(sizes)
    floors = np.cumsum(heights[is_first]) - heights[is_first]
    corners[order] = np.stack([along - along[is_first][shelves], floors[shelves]], axis=1)
    return corners


def _next_fit(widths: Floats, limit: float) -> Flags:
    """(n,) whether each rectangle starts a shelf, because the one before has no room for it."""
    is_first, used = [], np.inf
    for width in widths.tolist():
        is_first.append(used + width > limit)
        used = width if is_first[-1] else used + width
    return np.array(is_first)
