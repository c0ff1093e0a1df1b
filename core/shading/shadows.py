"""How much light gets along shadow rays: none through solids, and some through leaves, panes and fog."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, rows, sum_by
from ..hashing import fingerprint
from ..vectors import dot
from .casters import Casters
from .fog import Fog
from .occluders import Hits, Occluders, gathered, hit_shares
from .paints import on_scenery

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
        self._fogs = [
            Fog(casters, triangles, origin)
            for casters, chosen in parts
            if casters.extinctions.any() and len(triangles := np.flatnonzero(chosen & casters.holds_fog))
        ]

    @cached_property
    def key(self) -> str:
        """It changes when the shadows do."""
        veils = [(each.occluders.soup, each.triangles, each.casters.paint_key) for each in self._veils]
        return fingerprint(self.solids.soup, veils)

    def both_ways(self, points: Floats, direction: Floats, reach: Floats | float = np.inf) -> Floats:
        """(channels, 2 * n) the transmittance for so far along a (3,) unit direction, and against it.

        The two rays of a point are side by side. `reach` is one distance, or (n,).
        """
        through = np.ones(2 * points.shape[1], np.float32)
        is_bounded, reaches = np.isfinite(reach).any(), np.broadcast_to(reach, points.shape[1])
        for hits in self.solids.hits_along(points, direction):
            rays = 2 * hits.points + (hits.distances < 0)
            through[rays.compress(np.abs(hits.distances) < reaches[hits.points]) if is_bounded else rays] = 0
        depths = _CLEAR
        for veils in self._veils:
            hit, distances, triangles, areas = veils.gathered(veils.occluders.hits_along(points, direction))
            rays = 2 * hit + (distances < 0)
            chosen = np.flatnonzero(through.take(rays) * (np.abs(distances) < reaches[hit]))
            rays, distances, triangles = rays[chosen], distances[chosen], triangles[chosen]
            is_back = (veils.normals(triangles) @ direction > 0) != (distances < 0)
            found = veils.depths(triangles, areas[:, chosen], is_back)
            depths = depths + sum_by(rays, found, len(through)).T
        for fog in self._fogs:
            depths = depths + fog.both_ways(points, direction, reaches, through)
        return _dimmed(through, depths)

    def along(self, points: Floats, direction: Floats, reach: Floats | float = np.inf) -> Floats:
        """(channels, n) the transmittance for so far along a (3,) unit direction."""
        return self.both_ways(points, direction, reach)[:, ::2]

    def towards(self, points: Floats, lamp: Floats) -> Floats:
        """(channels, n) the transmittance as far as a (3,) position in the scene's space."""
        through, depths = (~self.solids.blocked(points, lamp)).astype(np.float32), _CLEAR
        for veils in self._veils:
            hit, _, triangles, areas = veils.gathered(veils.occluders.hits_towards(points, lamp))
            chosen = np.flatnonzero(through.take(hit))
            hit, triangles = hit[chosen], triangles[chosen]
            rays = (lamp - self.origin).astype(np.float32) - rows(points.T, hit)
            found = veils.depths(triangles, areas[:, chosen], dot(veils.normals(triangles), rays) > 0)
            depths = depths + sum_by(hit, found, len(through)).T
        for fog in self._fogs:
            depths = depths + fog.towards(points, lamp)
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
        points, distances, triangles, areas = gathered(found)
        return points, distances, self.triangles.take(triangles), areas

    def normals(self, triangles: Ints) -> Floats:
        """(n, 3)"""
        return rows(self.casters.scenery.planes[:, :3], triangles)

    def depths(self, triangles: Ints, areas: Floats, is_back: Flags) -> Floats:
        """(hits, channels) what each adds to its ray's optical depth: minus the log of its transmittance."""
        fronts, backs = self.casters.transmittances
        scenery, weights = self.casters.scenery, (areas / areas.sum(axis=0)).T
        if not any(getattr(paint, "behind", None) for paint in self.casters.paints):
            through = on_scenery(scenery, fronts, triangles, weights)
        else:
            through = np.empty((len(triangles), 3), np.float32)
            for values, chosen in (fronts, ~is_back), (backs, is_back):
                through[chosen] = on_scenery(scenery, values, triangles[chosen], weights[chosen])
        return -np.log(np.maximum(through, _BLACK)) * hit_shares(areas)[:, None]
