"""Finding inverted hulls: the inside-out copies of a model that draw its outline where backs are culled."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, groups, rows
from ..scene import Scenery
from ..shading import Paint
from ..shading.paints import one_sided
from ..space.closest import closest_points
from ..space.nearest_first import SearchTree
from ..vectors import dot, width

_PROBES = 200
_GAP = 0.02
"""The most that a hull stands off its model, as a fraction of the width of all."""


def inverted_hulls(scenery: Scenery, paints: Sequence[Paint]) -> Flags:
    """(triangles,) whether each is in one. A room faces inwards too, but its walls line nothing."""
    culled, found = np.flatnonzero(one_sided(scenery, paints)), np.zeros(len(scenery.owners), bool)
    keys = scenery.owners.take(culled).astype(np.int64) << 32 | scenery.materials.take(culled)
    suspects = []
    for shell in (culled.take(group) for group in groups(keys)):
        middles, areas = np.mean(scenery.triangles.corners(shell), axis=0), scenery.areas.take(shell)
        if (
            areas @ dot(middles - middles.mean(axis=0), rows(scenery.planes, shell))
            < -1e-4 * areas.sum() ** 1.5
        ):
            chosen = np.searchsorted(np.cumsum(areas), np.linspace(0, 0.999 * areas.sum(), _PROBES))
            suspects.append((shell, middles[chosen], rows(scenery.planes[:, :3], shell[chosen])))
            found[shell] = True
    if not suspects or not len(others := np.flatnonzero(~found)):
        return np.zeros_like(found)
    tree = SearchTree(scenery.points, rows(scenery.triangles.verts, others))
    for shell, points, normals in suspects:
        near, faces, _, _ = closest_points(tree, points, np.full(_PROBES, _GAP * width(scenery.points)))
        found[shell] = (
            np.count_nonzero(dot(normals[near], scenery.planes[others[faces]]) < -0.5) > _PROBES / 2
        )
    return found
