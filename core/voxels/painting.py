"""Which point of which triangle gives each cell its colour."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, rows
from ..colours import to_srgb_bytes
from ..palettes import distinct
from ..scene import Scenery
from ..shading import Paint
from ..shading.expressions import ZERO, Value
from ..shading.paints import is_one_colour, on_scenery, one_sided
from ..space.triangles import Triangles
from .crossings import Crossings
from .grid import coordinates, strides_of

_DEEPEST = 2.0
"""In cells: how far behind a wall to look for its colour."""


def _holes(paint: Paint) -> Value:
    """An even transparency is a pane of glass, which keeps its cells unless it is quite invisible."""
    is_pane = isinstance(paint.transparency, tuple) and paint.transparency[0] < 1
    return ZERO if is_pane else paint.transparency


class Painter:
    """A cell takes the colour of what is nearest behind the middle of any of its open walls.

    With nothing there it takes that of the triangle that is farthest out in it. Key, depth and triangle are
    packed in one integer, so that one sort finds that. In one colour it is skipped, unless `keeps_triangles`.
    """

    def __init__(
        self,
        scenery: Scenery,
        triangles: Triangles,
        shape: tuple[int, ...],
        paints: Sequence[Paint],
        keeps_triangles: bool,
    ) -> None:
        self.scenery, self.triangles, self.shape = scenery, triangles, shape
        self.looks, self.holes = [paint.appearance for paint in paints], list(map(_holes, paints))
        self.is_one_sided = one_sided(scenery, paints)
        used = {min(n, len(paints) - 1) for model in scenery.models for n in model.materials.tolist()}
        self.has_holes = any(self.holes[n] != ZERO for n in used)
        self.is_plain = not (self.has_holes or keeps_triangles) and is_one_colour(scenery, self.looks)
        self.bits = len(triangles.verts).bit_length()
        self.key_shift = (
            0 if self.is_plain else min(self.bits + 6, 63 - int(strides_of(shape)[0] * shape[0]).bit_length())
        )

    def ranked(self, chosen: Ints, keys: Ints) -> Ints:
        if self.is_plain:
            return keys
        weights, distances = self.nearest(chosen, coordinates(keys, self.shape) + 0.5)
        steps = (np.minimum(distances, 0.999) * (1 << self.key_shift - self.bits)).astype(np.int64)
        ranked = keys << self.key_shift | steps << self.bits | chosen
        return ranked[self._is_solid(chosen, weights)] if self.has_holes else ranked

    def is_there(self, chosen: Ints, points: Floats) -> Flags:
        """(n,) whether triangles are whole at (n, 3) points on them, and not cut out."""
        return self._is_solid(chosen, self.nearest(chosen, points)[0])

    def _is_solid(self, chosen: Ints, weights: Floats) -> Flags:
        return on_scenery(self.scenery, self.holes, chosen, weights, 1, nearest=True)[:, 0] <= 0.5

    def triangles_in(self, ranked: Ints) -> Ints:
        """(n,) the triangle of each of the (n,) entries."""
        return ranked & (1 << self.bits) - 1

    def colours(
        self, keys: Ints, lengths: Ints, chosen: Ints, crossings: Sequence[Crossings], reach: float
    ) -> tuple[Ints, Ints, Ints]:
        """As `distinct` gives them, for (n,) runs that each have a triangle to fall back on.

        The surface is no further than `reach` outside a cell's centre.
        """
        if self.is_plain:
            return self._bytes(np.zeros(1, int), np.eye(3)[:1]), np.zeros(len(keys), np.uint8), np.ones(1)
        chosen = chosen.copy()
        cells, least = coordinates(keys, self.shape), np.full(len(keys), _DEEPEST)
        points, stops = cells + 0.5, keys + lengths
        for lines, side in product(crossings, (1, -1)):
            beside = keys + side * strides_of(self.shape)[lines.axis]
            runs = np.searchsorted(keys, beside, "right") - 1
            exposed = np.flatnonzero((runs < 0) | (beside >= stops.take(runs)))
            is_shown = (lines.turns == side) | ~self.is_one_sided.take(lines.triangles)
            hits, depths = lines.seen_through(rows(cells, exposed), side, is_shown, reach)
            is_nearer = depths < least.take(exposed)
            exposed, hits = exposed[is_nearer], hits[is_nearer]
            least[exposed], chosen[exposed] = depths[is_nearer], lines.triangles.take(hits)
            points[exposed] = lines.points_at(lines.places.take(hits))
        return self.colours_at(chosen, points)

    def colours_at(self, chosen: Ints, points: Floats) -> tuple[Ints, Ints, Ints]:
        """As `distinct` gives them, on (n,) triangles near (n, 3) points."""
        found = np.empty((len(chosen), 3), np.uint8)
        for block in blocks(len(found)):
            found[block] = self._bytes(chosen[block], self.nearest(chosen[block], points[block])[0])
        return distinct(found)

    def _bytes(self, chosen: Ints, weights: Floats) -> Ints:
        colours = on_scenery(self.scenery, self.looks, chosen, weights, nearest=True)
        return to_srgb_bytes(colours)

    def nearest(self, chosen: Ints, centres: Floats) -> tuple[Floats, Floats]:
        """The weights of a point inside each triangle and near each of (n, 3), and how deep it lies."""
        u, v, height = (
            self.triangles.coordinate(axis, chosen, centres).astype(np.float32) for axis in range(3)
        )
        weights = np.maximum(np.stack([1 - u - v, u, v]), np.float32(1e-3))
        total = weights.sum(axis=0)
        return (weights / total).T, np.maximum(0.4 + 0.45 * height, 0) + 0.15 * np.minimum(total - 1, 1)
