"""How far the points of a surface are from its UV seams, beyond which a texture shows something else."""

import numpy as np

from ..arrays import Flags, Floats, Ints, first_equal, flags, pair_keys, renumber, rows
from ..hashing import mix
from ..scene import Model, Scenery
from ..vectors import length

_RINGS = 4
"""Vertices that are more edges than this from every seam are taken to be far from them."""


class SeamClearance:
    """An estimate of the distance in the scene, which is zero on the seams and borders."""

    def __init__(self, scenery: Scenery) -> None:
        verts, far = scenery.triangles.verts, np.float32(1e12)
        points = rows(scenery.points, verts.ravel()).astype(np.float32)
        labels, heads = renumber(first_equal(mix(*_bits(points), scenery.gather(_uv_keys))))
        labels, points = labels.reshape(-1, 3), points.reshape(-1, 3, 3)
        starts, stops = labels[:, [1, 2, 0]].ravel(), labels[:, [2, 0, 1]].ravel()  # Opposite each corner.
        lengths = length((points[:, [1, 2, 0]] - points[:, [2, 0, 1]]).reshape(-1, 3))
        edges = first_equal(pair_keys(starts, stops))
        is_seam = np.bincount(edges).take(edges) == 1
        is_on_seam = flags(np.concatenate([starts[is_seam], stops[is_seam]]), len(heads))
        distances = np.where(is_on_seam, np.float32(0), far)
        for _ in range(_RINGS):
            near = np.flatnonzero(distances.take(starts) < far)
            np.minimum.at(distances, stops.take(near), distances.take(starts.take(near)) + lengths.take(near))
        heights = 2 * np.repeat(scenery.areas, 3) / np.maximum(lengths, np.float32(1e-30))
        self.spans: Flags = np.logical_and.reduce(is_on_seam.take(labels.T))
        """(triangles,) whether each reaches from seam to seam, so that its sides give the distance."""
        self.table = np.where(
            self.spans[:, None], np.where(is_seam, heights, far).reshape(-1, 3), distances.take(labels)
        ).astype(np.float32)

    def at(self, triangles: Ints, weights: Floats) -> Floats:
        """(n,) on (n,) triangles, at (n, 3) barycentric weights."""
        table, weights = rows(self.table, triangles), np.maximum(weights, np.float32(1e-6))
        a, b, c = (table * weights).T
        return np.where(self.spans.take(triangles), np.minimum(np.minimum(a, b), c), a + b + c)


def _bits(values: Floats) -> Ints:
    """(d, n) the bits of (n, d) values."""
    return np.ascontiguousarray(values.T + np.float32(0), np.float32).view(np.uint32)


def _uv_keys(model: Model) -> Ints:
    """(3 * triangles,) equal for corners that agree in every UV map."""
    maps = (
        each for each in model.mesh.attributes.values() if (each.domain, each.kind) == ("CORNER", "FLOAT2")
    )
    columns = [column for each in maps for column in _bits(each.values)]
    return mix(np.zeros(model.mesh.count("CORNER"), np.uint32), *columns).take(model.corners.ravel())
