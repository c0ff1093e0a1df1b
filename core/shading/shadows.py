"""How much light gets along shadow rays: none through solids, and some through leaves, panes and fog."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, rows, sum_by
from ..hashing import fingerprint
from ..vectors import dot, length, unit
from .casters import Casters
from .occluders import Hits, Occluders
from .paints import on_scenery

_ANY_DIRECTION = unit(np.array([0.3, -0.2, 0.9]))
_BLACK = 1e-12
_CLEAR: Floats = np.zeros((1, 1), np.float32)


class Shadows:
    """The triangles that (triangles,) flags pick from each of some casters, about a (3,) origin.

    Points are (3, n) and relative to that origin. A transmittance has one channel, or three if it is tinted.
    """

    def __init__(self, parts: Sequence[tuple[Casters, Flags]], origin: Floats) -> None:
        self.origin = origin
        solids = [casters.corners.compress(chosen & casters.is_solid, axis=1) for casters, chosen in parts]
        self.solids = Occluders(np.concatenate(solids, axis=1), origin)
        self._veils = [
            _Veils(casters, triangles, origin)
            for casters, chosen in parts
            if len(triangles := np.flatnonzero(chosen & ~casters.is_solid))
        ]

    @cached_property
    def key(self) -> str:
        """It changes when the shadows do."""
        veils = [(each.occluders.soup, each.triangles, each.casters.paint_key) for each in self._veils]
        return fingerprint(self.solids.soup, veils)

    def both_ways(self, points: Floats, direction: Floats, reach: float = np.inf) -> Floats:
        """(channels, 2 * n) the transmittance for so far along a (3,) unit direction, and against it.

        The two rays of a point are side by side.
        """
        through = np.ones(2 * points.shape[1], np.float32)
        for hits in self.solids.hits_along(points, direction):
            rays = 2 * hits.points + (hits.distances < 0)
            through[rays.compress(np.abs(hits.distances) < reach) if reach < np.inf else rays] = 0
        depths = _CLEAR
        for veils in self._veils:
            hit, distances, triangles, areas = veils.gathered(veils.occluders.hits_along(points, direction))
            rays = 2 * hit + (distances < 0)
            chosen = np.flatnonzero(through.take(rays))
            rays, distances, triangles = rays[chosen], distances[chosen], triangles[chosen]
            is_back = (veils.normals(triangles) @ direction > 0) != (distances < 0)
            found = veils.depths(triangles, areas[:, chosen], is_back, np.abs(distances), reach)
            depths = depths + sum_by(rays, found, len(through)).T
        return _dimmed(through, depths)

    def along(self, points: Floats, direction: Floats) -> Floats:
        """(channels, n) the transmittance all the way along a (3,) unit direction."""
        return self.both_ways(points, direction)[:, ::2]

    def towards(self, points: Floats, lamp: Floats) -> Floats:
        """(channels, n) the transmittance as far as a (3,) position in the scene's space."""
        through, depths = (~self.solids.blocked(points, lamp)).astype(np.float32), _CLEAR
        for veils in self._veils:
            hit, shares, triangles, areas = veils.gathered(veils.occluders.hits_towards(points, lamp))
            chosen = np.flatnonzero(through.take(hit))
            hit, shares, triangles = hit[chosen], shares[chosen], triangles[chosen]
            rays = (lamp - self.origin).astype(np.float32) - points.T
            lengths, is_back = length(rays), dot(veils.normals(triangles), rows(rays, hit)) > 0
            found = veils.depths(triangles, areas[:, chosen], is_back, shares * lengths.take(hit))
            depths = depths + sum_by(hit, found, len(through)).T
            if (extinctions := veils.casters.extinctions) is not None:  # A ray may end in the fog.
                depths = depths + veils.fog_at(lamp - self.origin, extinctions)[:, None] * lengths
        return _dimmed(through, depths)

    def exits(self, points: Floats, direction: Floats) -> Floats:
        """(2 * n,) for the rays of `both_ways`, how many more opaque backs than fronts they meet."""
        exits = np.zeros(2 * points.shape[1])
        found = [
            (hit, distances, areas) for hit, distances, _, areas in self.solids.hits_along(points, direction)
        ]
        for veils in self._veils:
            hit, distances, triangles, areas = veils.gathered(veils.occluders.hits_along(points, direction))
            weights = (areas / areas.sum(axis=0)).T
            through = on_scenery(veils.casters.scenery, veils.casters.transmittances[0], triangles, weights)
            is_opaque = through.max(axis=1) < 0.5
            found.append((hit[is_opaque], distances[is_opaque], areas[:, is_opaque]))
        for hit, distances, areas in found:
            is_exit = (areas.sum(axis=0) > 0) == (distances > 0)
            exits += sum_by(2 * hit + (distances <= 0), np.where(is_exit, 1.0, -1.0), len(exits))
        return exits


def _dimmed(through: Floats, depths: Floats) -> Floats:
    """(channels, n) from the (n,) light that solids let by, and (channels, n) optical depths."""
    if depths is _CLEAR:
        return through[None]
    return through * np.exp(-np.maximum(depths, 0), dtype=np.float32)


class _Veils:
    """Triangles that let some light through. Their materials are evaluated where each ray hits."""

    def __init__(self, casters: Casters, triangles: Ints, origin: Floats) -> None:
        self.casters, self.triangles = casters, triangles
        self.occluders = Occluders(casters.corners.take(triangles, axis=1), origin)

    def gathered(self, found: Iterable[Hits]) -> tuple[Ints, Floats, Ints, Floats]:
        """The (hits,) points, distances and triangles of the scenery, and their (3, hits) areas."""
        nothing = (
            np.zeros(0, np.intp),
            np.zeros(0, np.float32),
            np.zeros(0, np.intp),
            np.zeros((0, 3), np.float32),
        )
        points, distances, triangles, areas = concatenate_columns(
            [nothing, *((hits.points, hits.distances, hits.triangles, hits.areas.T) for hits in found)]
        )
        return points, distances, self.triangles.take(triangles), areas.T

    def normals(self, triangles: Ints) -> Floats:
        """(n, 3)"""
        return rows(self.casters.scenery.planes[:, :3], triangles)

    def depths(
        self, triangles: Ints, areas: Floats, is_back: Flags, distances: Floats, reach: float = np.inf
    ) -> Floats:
        """(hits, channels) what each adds to its ray's optical depth, which is minus the transmittance's log.

        Fog adds its extinction times the distance where a ray leaves it, and takes that off where one enters.
        """
        fronts, backs = self.casters.transmittances
        scenery, weights = self.casters.scenery, (areas / areas.sum(axis=0)).T
        if not any(getattr(paint, "behind", None) for paint in self.casters.paints):
            through = on_scenery(scenery, fronts, triangles, weights)
        else:
            through = np.empty((len(triangles), 3), np.float32)
            for values, chosen in (fronts, ~is_back), (backs, is_back):
                through[chosen] = on_scenery(scenery, values, triangles[chosen], weights[chosen])
        depths = -np.log(np.maximum(through, _BLACK)) * (distances < reach)[:, None]
        if (extinctions := self.casters.extinctions) is not None:
            depths += (extinctions[:, triangles] * np.minimum(distances, reach) * (2 * is_back - 1)).T
        return depths * _shares(areas)[:, None]

    def fog_at(self, point: Floats, extinctions: Floats) -> Floats:
        """(3,) which of (3, triangles) extinctions holds at a (3,) point, relative to the origin."""
        found = self.occluders.hits_along(point.astype(np.float32)[:, None], _ANY_DIRECTION)
        _, distances, triangles, areas = self.gathered(found)
        exits = np.sign(self.normals(triangles) @ _ANY_DIRECTION) * (distances > 0) * _shares(areas)
        return extinctions[:, triangles] @ exits


def _shares(areas: Floats) -> Floats:
    """(hits,) how much each counts. A ray through an edge hits the triangles on both sides of it."""
    return np.array([1, 1 / 2, 1 / 6], np.float32).take((areas == 0).sum(axis=0))
