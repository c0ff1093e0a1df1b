"""One flat colour for each face of a drawing, from few enough that neighbours merge into regions."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints, first_equal, renumber, rows, sum_by
from ..colours import to_linear, to_srgb_bytes
from ..palettes import distinct, median_cut, nearest
from ..scene import Scenery
from ..shading.paints import Paint, constants, on_scenery
from ..space.barycentric import spread_weights
from ..vectors import length

_MOST_COLOURS = 48
"""For all the textured materials together. A plain one always keeps its own."""
_SAMPLES = 400_000
_MOST_TO_A_TRIANGLE = 256
_ITERATIONS = 8


def fill_colours(scenery: Scenery, paints: Sequence[Paint]) -> tuple[Ints, Floats]:
    """Each triangle's place in a palette, and the (colours, 3) linear palette.

    A textured face takes its median colour where it is not cut out, so a small emblem does not tint it.
    """
    numbers = scenery.materials.astype(np.int32)
    paints = [*paints, *[paints[-1]] * (int(numbers.max(initial=0)) + 1 - len(paints))]
    looks = [paint.appearance for paint in paints]
    palette, is_textured = constants(looks, 3)
    if not len(chosen := np.flatnonzero(is_textured.take(numbers))):
        return numbers, palette
    weights = spread_weights(int(np.clip(_SAMPLES // len(chosen), 3, _MOST_TO_A_TRIANGLE)))
    triangles, weights = np.repeat(chosen, len(weights)), np.tile(weights, (len(chosen), 1))
    colours = on_scenery(scenery, looks, triangles, weights)
    holes = on_scenery(scenery, [paint.transparency for paint in paints], triangles, weights, channels=1)
    shares = np.clip(1 - holes, 1e-4, 1) * (scenery.areas.take(triangles)[:, None] + 1e-30)
    faces = scenery.gather(lambda model: model.faces, lambda model: model.mesh.count("FACE"))
    places, heads = renumber(first_equal(faces.take(chosen)))
    medians = _medians(colours, shares, np.repeat(places, len(triangles) // len(chosen)), len(heads))
    found, places, counts = distinct(to_srgb_bytes(medians)[places])
    reduced = median_cut(found, counts, _MOST_COLOURS)
    numbers[chosen] = len(palette) + nearest(found, reduced).astype(np.int32).take(places)
    return numbers, np.concatenate([palette, to_linear(reduced / 255)])


def _medians(values: Floats, shares: Floats, groups: Ints, count: int) -> Floats:
    """(count, 3) the geometric median of each group of (n, 3) values, by Weiszfeld's iteration."""
    weights = shares
    for _ in range(_ITERATIONS):
        sums = sum_by(groups, np.hstack([values * weights, weights]), count)
        medians = sums[:, :3] / sums[:, 3:]
        weights = shares / (length(values - rows(medians, groups))[:, None] + 1e-3)
    return medians
