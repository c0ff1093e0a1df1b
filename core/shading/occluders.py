"""Shadow rays: which triangles lie on the lines from many points to one light.

Lines that meet at a light, or are parallel, are points in its view. So the points are sorted into a grid
there, and each triangle is tried against those under its box.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, flags, indices, rows
from ..space.barycentric import edge_functions
from ..space.binning import candidate_pairs
from ..vectors import cross, length, unit

_CHUNK = 16
"""Triangles that share a bounding sphere."""
_CUBE = np.array([np.roll(np.eye(3), shift, axis=1) * sign for shift in range(3) for sign in (1, -1)])


class Hits(NamedTuple):
    """Where some lines meet triangles."""

    points: Ints
    """(hits,) the point whose line it is."""
    distances: Floats
    """(hits,) from that point."""
    triangles: Ints
    """(hits,)"""
    areas: Floats
    """(3, hits) unnormalised barycentric weights."""


def gathered(found: Iterable[Hits]) -> Hits:
    """All in one."""
    none, nothing = np.zeros(0, np.intp), np.zeros((0, 3), np.float32)
    points, distances, triangles, areas = concatenate_columns(
        [(none, nothing[:, 0], none, nothing), *((*hits[:3], hits.areas.T) for hits in found)]
    )
    return Hits(points, distances, triangles, areas.T)


def hit_shares(areas: Floats) -> Floats:
    """(hits,) how much each counts. A ray through an edge hits the triangles on both sides of it."""
    return np.array([1, 1 / 2, 1 / 6], np.float32).take((areas == 0).sum(axis=0))


def orthonormal_basis(direction: Floats) -> Floats:
    """(3, 3) right-handed unit rows, of which the last is the (3,) unit direction."""
    across = unit(
        cross(
            np.array([0.31, 0.83, 0.47]) if abs(direction[1]) < 0.6 else np.array([0.83, 0.31, 0.47]),
            direction,
        )
    )
    return np.array([across, cross(direction, across), direction])


class Occluders:
    """Triangles with (3, triangles, 3) corners.

    They are held in float32, about a (3,) origin near the receivers.
    """

    def __init__(self, corners: Floats, origin: Floats) -> None:
        self.origin, count = origin, corners.shape[1]
        chosen = np.minimum(indices(-(-count // _CHUNK) * _CHUNK), count - 1)
        soup = (corners - origin).astype(np.float32).transpose(2, 0, 1).take(chosen, axis=2)
        soup[:, :, count:] = soup[:, :1, count:]
        self.soup = soup.reshape(3, 3, -1, _CHUNK)
        """(axes, corners, chunks, triangles)"""
        self._numbers = chosen.reshape(-1, _CHUNK)

    @cached_property
    def _spheres(self) -> tuple[Floats, Floats]:
        points = self.soup.transpose(0, 1, 3, 2).reshape(3, 3 * _CHUNK, -1)
        low, high = points.min(axis=1), points.max(axis=1)
        return (low + high) / 2, length((high - low).T) / 2

    def hits_along(self, points: Floats, direction: Floats) -> Iterator[Hits]:
        """Every hit on the lines along a (3,) unit direction through (3, n) points, both ahead and behind.

        The points are relative to `origin`. Distances behind are negative, and so are the areas of a triangle
        that faces against the direction.
        """
        if not self.soup.size:
            return
        frame = orthonormal_basis(direction).astype(np.float32)
        local, centres = frame @ points, frame[:2] @ self._spheres[0]
        low, high = local[:2].min(axis=1, keepdims=True), local[:2].max(axis=1, keepdims=True)
        (x, y, z), numbers = self._transformed(
            frame, np.maximum(low - centres, centres - high).max(axis=0) <= self._spheres[1]
        )
        for chosen, under in candidate_pairs(
            local[0], local[1], x.min(axis=0), x.max(axis=0), y.min(axis=0), y.max(axis=0)
        ):
            across, up = _of(x, chosen), _of(y, chosen)
            across -= rows(local[0], under)
            up -= rows(local[1], under)
            inside, depths, triangles, areas = _intersect(across, up, z, chosen)
            under = rows(under, inside)
            yield Hits(under, depths - rows(local[2], under), rows(numbers, triangles), areas)

    def blocked(self, points: Floats, lamp: Floats) -> Flags:
        """(n,) whether anything lies between (3, n) points and a (3,) lamp.

        The points are relative to `origin`, and the lamp is in the scene's space.
        """
        hit = [hits.points for hits in self.hits_towards(points, lamp)]
        return flags(np.concatenate([indices(0), *hit]), points.shape[1])

    def hits_towards(self, points: Floats, lamp: Floats) -> Iterator[Hits]:
        """Every hit that `blocked` goes by. A distance is a fraction of the way to the lamp."""
        if not self.soup.size:
            return
        eye = (lamp - self.origin).astype(np.float32)
        rays = points - eye[:, None]
        directions = unit(rays.T).T
        middle = unit(directions.mean(axis=1, dtype=float))
        if (middle @ directions).min() > 0.5:
            frames, faces = orthonormal_basis(middle)[None], np.zeros(points.shape[1], int)
        else:
            frames, faces = _CUBE, (_CUBE[:, 2] @ rays).argmax(axis=0)
        for number, frame in enumerate(frames.astype(np.float32)):
            if len(chosen := np.flatnonzero(faces == number)):
                yield from self._hits_in(frame, eye, frame @ rays.take(chosen, axis=1), chosen)

    def _hits_in(self, frame: Floats, eye: Floats, local: Floats, points: Ints) -> Iterator[Hits]:
        depth = np.maximum(local[2], np.float32(1e-20))
        u, v = local[:2] / depth
        frustum_planes = (
            unit(np.array([[1, 0, -u.min()], [-1, 0, u.max()], [0, 1, -v.min()], [0, -1, v.max()]])) @ frame
        )
        centres = self._spheres[0] - eye[:, None]
        is_near = (
            np.minimum((frustum_planes @ centres).min(axis=0), depth.max() - frame[2] @ centres)
            >= -self._spheres[1]
        )
        corners, numbers = self._transformed(frame, is_near)
        x, y, z = corners - (frame @ eye)[:, None, None]
        ahead = np.flatnonzero(z.max(axis=0) > 0)
        x, y, z = (values.take(ahead, axis=1) for values in (x, y, z))

        # A corner behind the lamp is infinitely far out, on a side that only the others can rule out.
        is_cut, inverse_depth = z.min(axis=0) <= 0, 1 / np.maximum(z, np.float32(1e-12))
        bounds = []
        for across in x, y:
            places = across * inverse_depth
            is_astride = is_cut & (across.min(axis=0) < 0) & (across.max(axis=0) > 0)
            bounds += [
                np.where(is_astride, -np.inf, places.min(axis=0)),
                np.where(is_astride, np.inf, places.max(axis=0)),
            ]
        for chosen, under in candidate_pairs(u, v, *bounds):
            w = _of(z, chosen)
            inside, depths, triangles, areas = _intersect(
                _of(x, chosen) - rows(u, under) * w,
                _of(y, chosen) - rows(v, under) * w,
                z,
                chosen,
            )
            under = rows(under, inside)
            shares = depths / rows(depth, under)
            between = np.flatnonzero((shares > 1e-4) & (shares < 1))
            yield Hits(
                rows(points, rows(under, between)),
                1 - rows(shares, between),
                rows(numbers, rows(ahead, rows(triangles, between))),
                _of(areas, between),
            )

    def _transformed(self, frame: Floats, chunks: Flags) -> tuple[Floats, Ints]:
        """(axes, corners, triangles) the flagged chunks rotated into a frame, and (triangles,) indices."""
        soup, numbers = self.soup, self._numbers
        if not chunks.all():
            soup, numbers = soup.compress(chunks, axis=2), numbers.compress(chunks, axis=0)
        return (frame @ soup.reshape(3, -1)).reshape(3, 3, -1), numbers.ravel()


def _intersect(x: Floats, y: Floats, z: Floats, triangles: Ints) -> tuple[Ints, Floats, Ints, Floats]:
    """The pairs that hit, and their depths, triangles and areas, from (3, pairs) corners about each line."""
    areas = edge_functions(x, y)
    inside = np.flatnonzero((areas.min(axis=0) >= 0) != (areas.max(axis=0) <= 0))
    areas, triangles = _of(areas, inside), rows(triangles, inside)
    return inside, (areas * _of(z, triangles)).sum(axis=0) / areas.sum(axis=0), triangles, areas


def _of(corners: Floats, chosen: Ints) -> Floats:
    """Some columns of a (3, n) array."""
    return rows(corners.T, chosen).T
