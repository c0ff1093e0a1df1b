"""Which triangles have no place in a UV map, and which share theirs.

A thousand leaves on one patch of texture make half a million pairs, but each leaf needs only one partner. So
triangles are first tried against their neighbours in a BVH's order, and the search leaves out those found.
"""

import numpy as np

from ...arrays import BLOCK, Flags, Floats, Ints, blocks, rows
from ...jobs import Job
from ...space.bvh import BVH, Pairs, morton_order
from ...tolerances import CROSSING_DEPTH

_COST = 8
"""Of a pair, for `blocks`."""
_CROWDED = 16
"""With more pairs than this for each triangle, the search starts again without those that it has found."""
_STEPS = 1, 2, 5, 17, 67
"""How far apart in the order the neighbours are."""


def uv_faults_job(uvs: Floats, corners: Ints, faces: Ints) -> Job[tuple[Flags, Flags]]:
    """(triangles,) those that have an area in (corners, 2) UVs, and those that overlap another face there.

    `corners` is (triangles, 3), and `faces` is (triangles,).
    """
    is_finite = np.isfinite(uvs[:, 0]) & np.isfinite(uvs[:, 1])
    u, v = (np.where(is_finite, values, np.nan).astype(np.float64).take(corners.T) for values in uvs.T)
    areas = (u[1] - u[0]) * (v[2] - v[0]) - (v[1] - v[0]) * (u[2] - u[0])
    is_mapped, overlaps = np.abs(areas) > 0, np.zeros(len(corners), bool)
    if len(mapped := np.flatnonzero(is_mapped)):
        search = _Search(*(values.take(mapped, axis=-1) for values in (u, v, areas, faces)))
        yield from search.run()
        overlaps[mapped] = search.is_found
    return is_mapped, overlaps


class _Search:
    """Among triangles with (3, n) corner coordinates, (n,) signed areas that are not zero, and (n,) faces."""

    def __init__(self, u: Floats, v: Floats, areas: Floats, faces: Ints) -> None:
        self.is_found, self._faces, self._corners = np.zeros(len(faces), bool), faces, np.stack([u, v])
        lows, highs = self._corners.min(axis=1), self._corners.max(axis=1)
        depths = CROSSING_DEPTH * np.maximum(-lows, highs).max(axis=0)

        # Each side as a line that is moved inwards by the depth, and has the triangle on its positive side.
        du, dv = u[[1, 2, 0]] - u, v[[1, 2, 0]] - v
        x, y = -dv * np.sign(areas), du * np.sign(areas)
        self._normals, self._offsets = np.stack([x, y]), x * u + y * v + depths * np.sqrt(x * x + y * y)

        # The BVH rounds to a fraction of its whole range, which one stray UV must not stretch.
        self._lows, self._highs = np.zeros((2, 3, len(faces))).transpose(0, 2, 1)
        self._lows[:, :2], self._highs[:, :2] = np.arcsinh(lows).T, np.arcsinh(highs - depths).T

    def run(self) -> Job[None]:
        left, done = np.arange(len(self.is_found)), 0
        while len(left):
            lows, highs = rows(self._lows, left), rows(self._highs, left)
            tree, tried = BVH(lows, highs, morton_order(lows + highs)), 0
            for first, second in self._candidates(tree, left):
                self._test(first, second)
                tried, done = tried + len(first), done + len(first)
                yield done / (done + 4 * len(self.is_found))
                is_crowded = tried > _CROWDED * len(left) + BLOCK
                if is_crowded and 2 * np.count_nonzero(self.is_found.take(left)) > len(left):
                    break
                if is_crowded and tried - len(first) <= _CROWDED * len(left) + BLOCK:
                    order = left.take(tree.order)
                    for step in _STEPS:
                        self._test(order[:-step], order[step:])
            else:
                return
            left = np.flatnonzero(~self.is_found)

    def _candidates(self, tree: BVH, left: Ints) -> Pairs:
        """The pairs whose boxes overlap, and that have one of the (n,) triangles in the tree."""
        others = np.flatnonzero(self.is_found)
        for first, second in tree.pairs():
            yield left.take(first), left.take(second)
        for first, second in tree.overlapping(rows(self._lows, others), rows(self._highs, others)):
            yield others.take(first), left.take(second)

    def _test(self, firsts: Ints, seconds: Ints) -> None:
        """Two triangles overlap if each reaches inside all three sides of the other."""
        for block in blocks(len(firsts), _COST):
            first, second = firsts[block], seconds[block]
            kept = ~(self.is_found.take(first) & self.is_found.take(second))
            kept &= self._faces.take(first) != self._faces.take(second)
            for _ in range(2):
                first, second = second.compress(kept), first.compress(kept)
                corners, normals = (
                    table.take(chosen, axis=2, mode="wrap")
                    for table, chosen in ((self._corners, first), (self._normals, second))
                )
                reaches = np.einsum("acn,asn->csn", corners, normals).max(axis=0)
                kept = (reaches > self._offsets.take(second, axis=1, mode="wrap")).all(axis=0)
            self.is_found[first.compress(kept)] = self.is_found[second.compress(kept)] = True
