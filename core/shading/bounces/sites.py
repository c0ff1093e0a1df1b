"""Finding, for any point of a surface, a nearby site whose light can stand for its own."""

from functools import cached_property

import numpy as np

from ...arrays import Floats, Ints, planar, rows
from ...space.bvh import morton_codes
from ...vectors import dot

_WINDOWS = 4, 32
"""How many sites round a point's place on the curve are tried: at first, and if none of those would do."""
_OFF_PLANE = 16
"""How much worse a site above or below a point is than one beside it, in squared distance."""
_LAST_CELL = 2**20 - 1
_NEIGHBOURS = 8
"""How many sites on each side along the curve can share their light."""


class Curve:
    """A Z curve through the box round (n, 3) points, once for each of the six ways that a surface can face."""

    def __init__(self, points: Floats) -> None:
        self._low = points.min(axis=0)[:, None]
        self._scale = np.float32(_LAST_CELL / max(float(np.ptp(points, axis=0).max()), 1e-20))

    def places(self, points: Floats, normals: Floats) -> Ints:
        """(n,) along it, of (n, 3) points with (n, 3) normals."""
        cells = ((points.T - self._low) * self._scale).clip(0, _LAST_CELL).astype(np.intp)
        (x, y, z), is_negative = np.abs(normals.T), normals.T < 0
        ways = np.where(
            z >= np.maximum(x, y), 4 + is_negative[2], np.where(y > x, 2 + is_negative[1], is_negative[0])
        )
        return morton_codes(cells) | ways.astype(np.int64) << 60


class Sites:
    """Points with (n, 3) positions and normals, in their order along a curve.

    Each has one of (n, 4) `guards`: the plane of the nearest wall that it can see. It never stands for a
    point behind that, so the sunlit ground outside a room does not light the floor inside.
    """

    def __init__(self, curve: Curve, positions: Floats, normals: Floats, guards: Floats) -> None:
        self._curve, self._places = curve, curve.places(positions, normals)
        self._positions, self._guards = planar(positions), planar(guards)
        self._normals = planar(normals)

    def __len__(self) -> int:
        return len(self._places)

    def blurred(self, light: Floats) -> Floats:
        """The mean of (3, sites) light round each. A corner sees few sites, and would show their noise."""
        others, weights = self._neighbours
        return np.einsum("ckn,kn->cn", light.take(others, axis=1), weights)

    @cached_property
    def _neighbours(self) -> tuple[Ints, Floats]:
        """(window, sites) others and their weights. Only those on its surface and its side of walls count."""
        others = (np.arange(len(self)) + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)[:, None]) % len(self)
        places, guards = rows(self._positions, others), rows(self._guards, others)
        offsets = places - self._positions
        costs = dot(offsets, offsets) + _OFF_PLANE * np.square(dot(offsets, self._normals))
        weights = (
            (costs <= 4 * np.partition(costs, _NEIGHBOURS // 2, axis=0)[_NEIGHBOURS // 2])
            & (dot(self._normals, rows(self._normals, others)) > 0.9)
            & (dot(self._positions, guards) + guards[..., 3] >= 0)
            & (dot(places, self._guards) + self._guards[:, 3] >= 0)
        ).astype(np.float32)
        weights[_NEIGHBOURS] = 1
        return others, weights / weights.sum(axis=0)

    def nearest(self, points: Floats, normals: Floats) -> Ints:
        """(n,) a site for each of (n, 3) points with (n, 3) normals. It is `len(self)` if none will do."""
        ranks = self._places.searchsorted(self._curve.places(points, normals))
        found, waiting = np.full(len(points), len(self)), np.arange(len(points))
        for window in _WINDOWS:
            sites = (ranks + np.arange(-window // 2, window // 2)[:, None]).clip(0, len(self) - 1)
            guards, offsets = rows(self._guards, sites), rows(self._positions, sites)
            offsets -= points
            costs = dot(offsets, offsets) + _OFF_PLANE * np.square(dot(offsets, normals))
            is_barred = (dot(points, guards) + guards[..., 3] < 0) | (
                dot(normals, rows(self._normals, sites)) < 0
            )
            # A float that is not negative sorts as its bits do, so one minimum finds the cost and its site.
            best = (
                (costs.view(np.int32) | is_barred * np.int32(0x7FFFFFFF)).astype(np.int64) << 32 | sites
            ).min(axis=0)
            is_found = best >> 32 != 0x7FFFFFFF
            found[waiting.compress(is_found)] = best.compress(is_found).astype(np.int32)
            if not len(left := np.flatnonzero(~is_found)):
                break
            waiting, ranks, points, normals = (rows(each, left) for each in (waiting, ranks, points, normals))
        return found
