"""Finding, for any point of a surface, a nearby site whose light can stand for its own."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Floats, Ints, planar, rows
from ...space.bvh import morton_codes
from ...vectors import dot
from ..occluders import cube_faces

_WINDOWS = 4, 32
"""How many sites round a point's place on the curve are tried: at first, and if none of those would do."""
_OFF_PLANE = 16
"""How much worse a site above or below a point is than one beside it, in squared distance."""
_SHARE_OF_A_RAY, _SLOPE = 0.5, 0.02
"""A site may be off a hit's plane by this share of the ray's length, or this share of its own distance."""
_NEIGHBOURS = 8
"""How many sites on each side along the curve can share their light."""
_BITS = 19
_BARRED = 0x7FFFFFFF


class Spots(NamedTuple):
    """Points on one side or the other of some faces."""

    positions: Floats
    """(n, 3)"""
    normals: Floats
    """(n, 3) of that side."""
    is_back: Flags
    """(n,)"""

    def subset(self, chosen: Ints) -> "Spots":
        """Those at indices of any shape."""
        return Spots(*(rows(each, chosen) for each in self))


class Curve:
    """A Z curve through the box round (n, 3) points, once for each of the six ways that a surface can face.

    The backs of faces have six of their own.
    """

    def __init__(self, points: Floats) -> None:
        self._low = points.min(axis=0)[:, None]
        self._scale = np.float32(2**_BITS / max(float(np.ptp(points, axis=0).max()), 1e-20))

    def places(self, spots: Spots) -> Ints:
        """(n,) along it."""
        cells = ((spots.positions.T - self._low) * self._scale).clip(0, 2**_BITS - 1).astype(np.intp)
        ways = cube_faces(spots.normals.T) + 6 * spots.is_back
        return morton_codes(cells) | ways.astype(np.int64) << 3 * _BITS


class Sites:
    """Spots in their order along a curve.

    Each has one of (n, 4) `guards`: the plane of the nearest wall that it can see. It never stands for a
    point behind that, so the sunlit ground outside a room does not light the floor inside.
    """

    def __init__(self, curve: Curve, spots: Spots, guards: Floats) -> None:
        self._curve, self._places = curve, curve.places(spots)
        self._spots = Spots(planar(spots.positions), planar(spots.normals), spots.is_back)
        self._guards = planar(guards)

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
        own, near = self._spots, self._spots.subset(others)
        offsets = near.positions - own.positions
        costs = dot(offsets, offsets) + _OFF_PLANE * np.square(dot(offsets, own.normals))
        weights = (
            (costs <= 4 * np.partition(costs, _NEIGHBOURS // 2, axis=0)[_NEIGHBOURS // 2])
            & (dot(own.normals, near.normals) > 0.9)
            & (own.is_back == near.is_back)
            & ~_is_behind(own.positions, rows(self._guards, others))
            & ~_is_behind(near.positions, self._guards)
        ).astype(np.float32)
        weights[_NEIGHBOURS] = 1
        return others, weights / weights.sum(axis=0)

    def nearest(self, hits: Spots, distances: Floats) -> Ints:
        """(n,) a site for each hit of rays with (n,) lengths. It is `len(self)` if none will do.

        A short ray is in a crevice, which may have no site, and must not take its light from outside.
        """
        ranks, leeway = (
            self._places.searchsorted(self._curve.places(hits)),
            (_SHARE_OF_A_RAY * distances) ** 2,
        )
        found, waiting = np.full(len(ranks), len(self)), np.arange(len(ranks))
        for window in _WINDOWS:
            chosen = (ranks + np.arange(-window // 2, window // 2)[:, None]).clip(0, len(self) - 1)
            sites, guards = self._spots.subset(chosen), rows(self._guards, chosen)
            offsets = sites.positions - hits.positions
            squares, off_plane = dot(offsets, offsets), np.square(dot(offsets, hits.normals))
            is_barred = _is_behind(hits.positions, guards)
            is_barred |= (dot(hits.normals, sites.normals) < 0) | (sites.is_back != hits.is_back)
            is_barred |= off_plane > leeway + _SLOPE**2 * squares
            # A float that is not negative sorts as its bits do, so one minimum finds the cost and its site.
            costs = (squares + _OFF_PLANE * off_plane).view(np.int32) | is_barred * np.int32(_BARRED)
            best = (costs.astype(np.int64) << 32 | chosen).min(axis=0)
            is_found = best >> 32 != _BARRED
            found[waiting.compress(is_found)] = best.compress(is_found).astype(np.int32)
            if not len(left := np.flatnonzero(~is_found)):
                break
            hits, waiting, ranks, leeway = hits.subset(left), waiting[left], ranks[left], leeway[left]
        return found


def _is_behind(points: Floats, planes: Floats) -> Flags:
    return dot(points, planes) + planes[..., 3] < 0
