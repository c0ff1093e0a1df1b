"""How much light gets along shadow rays: none through solids, and some through leaves, panes and fog."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, rows, sum_by
from ..hashing import fingerprint, mix
from ..tolerances import FLOAT32_STEP
from ..vectors import dot
from .casters import Casters
from .fog import Fog
from .occluders import Hits, Occluders, gathered, hit_shares
from .paints import on_scenery

_BLACK = 1e-12
_CLEAR: Floats = np.zeros((1, 1), np.float32)


_MISS = np.int64(0x7F800000FFFFFFFF)
"""A hit is one integer, with its distance's bits above its triangle. This is triangle -1, at infinity."""


class Part(NamedTuple):
    """Casters, less some."""

    casters: Casters
    left_out: frozenset[str] = frozenset()
    """The names of objects that do not count."""
    kept: Flags | None = None
    """(triangles,) if only some do."""

    def occluders(self, rays: tuple[str, ...], origin: Floats, is_solid: bool) -> Occluders:
        """As `Casters.occluders`."""
        casters, prototypes = self.casters, self.casters.scenery.prototypes
        if self.kept is None:
            occluders = casters.occluders(rays, origin, is_solid)
        else:
            chosen, triangles = (
                casters.stopping(*rays) & (casters.is_solid == is_solid),
                np.flatnonzero(self.kept),
            )
            triangles = triangles.compress(chosen.take(prototypes.of(triangles)))
            occluders = Occluders(prototypes.placed(triangles), origin, triangles)
        return occluders.without(prototypes.owner_starts.take(self.owners_left_out()[:, None] + [0, 1]))

    def owners_left_out(self) -> Ints:
        """(n,) in order."""
        named = self.casters.owners_named
        return np.array(sorted(owner for name in self.left_out for owner in named.get(name, ())), np.intp)

    def fog(self, rays: tuple[str, ...], origin: Floats) -> Fog | None:
        """Its volumes, if it has any."""
        if not (fogs := self.casters.fogs):
            return None
        scenery = fogs.scenery
        is_fog = fogs.extinctions.any(axis=1).take(scenery.prototypes.materials, mode="clip")
        chosen = (is_fog & fogs.stopping(*rays)).take(scenery.prototypes.of(np.arange(fogs.count)))
        chosen &= ~flags(Part(fogs, self.left_out).owners_left_out(), len(scenery.names)).take(scenery.owners)
        return Fog(fogs, np.flatnonzero(chosen), origin) if chosen.any() else None


class FirstHits(NamedTuple):
    """What each of some rays meets first."""

    triangles: Ints
    """(n,) -1 for nothing."""
    distances: Floats
    """(n,) infinite for nothing."""
    through: Floats
    """(channels, n) the transmittance past everything."""


class Shadows:
    """What stops a ray that is all of some kinds, about a (3,) origin. See `Linking.lets_by`.

    Points are (3, n) and relative to that origin. A transmittance has one channel, or three if it is tinted.
    The triangles of each part are numbered on from those of the one before.
    """

    def __init__(self, parts: Sequence[Part], rays: tuple[str, ...], origin: Floats) -> None:
        self.parts, self.rays, self.origin = parts, rays, origin
        self.starts = np.cumsum([0, *(part.casters.count for part in parts)]).tolist()
        self.lift = 32 * FLOAT32_STEP * max(part.casters.farthest for part in parts)
        """How far from a surface a ray must start, for rounding not to put it behind."""
        self._solids: list[tuple[Occluders, int]] = []
        self._veils: list[_Veils] = []
        for part, start in zip(parts, self.starts, strict=False):
            if solids := part.occluders(rays, origin, True):
                self._solids.append((solids, start))
            if veils := part.occluders(rays, origin, False):
                self._veils.append(_Veils(part.casters, veils, start))
        self._fogs = list(filter(None, (part.fog(rays, origin) for part in parts)))

    @cached_property
    def key(self) -> str:
        """It changes when the shadows do."""
        parts = [(part.casters.key, part.owners_left_out(), part.kept) for part in self.parts]
        return fingerprint(parts, self.rays, self.origin)

    @property
    def solids(self) -> list[Occluders]:
        """The triangles that let no light through."""
        return [occluders for occluders, _ in self._solids]

    def split(self, triangles: Ints) -> Iterator[tuple[Casters, Ints | slice, Ints]]:
        """For each part, its casters, which of (n,) triangles are theirs, and their own numbers for those."""
        if len(self.parts) == 1:
            yield self.parts[0].casters, slice(None), triangles
            return
        for part, start, stop in zip(self.parts, self.starts, self.starts[1:], strict=False):
            if len(chosen := np.flatnonzero((triangles >= start) & (triangles < stop))):
                yield part.casters, chosen, triangles.take(chosen) - start

    def normals(self, triangles: Ints) -> Floats:
        """(n, 3) of unit length."""
        normals = np.empty((3, len(triangles)), np.float32)
        for casters, chosen, own in self.split(triangles):
            normals[:, chosen] = casters.scenery.prototypes.normals(own).T
        return normals.T

    def first_hits(self, points: Floats, direction: Floats, rays: Ints, reach: float = np.inf) -> FirstHits:
        """For (n,) of the rays of `both_ways`. What is partly clear stops its share of them, at random."""
        count = 2 * points.shape[1]
        nearest = np.full(count, _MISS)

        def record(own: Ints, distances: Floats, triangles: Ints) -> None:
            np.minimum.at(nearest, own, np.abs(distances).view(np.int32).astype(np.int64) << 32 | triangles)

        for solids, start in self._solids:
            for hits in solids.hits_along(points, direction):
                record(2 * hits.points + (hits.distances < 0), hits.distances, hits.triangles + start)
        limits = np.where(flags(rays, count), np.minimum(_distances(nearest), np.float32(reach)), 0)
        through, depths = (limits == np.float32(reach)).astype(np.float32), _CLEAR
        for veils in self._veils:
            own, distances, triangles, found = veils.along(points, direction, limits)
            depths = depths + sum_by(own, found, count).T
            draws = mix(triangles, distances.view(np.int32)) >> np.uint64(40)
            stops = np.flatnonzero(draws >= np.exp(-found.mean(axis=1)) * 2**24)
            record(own[stops], distances[stops], triangles[stops] + veils.start)
        for fog in self._fogs:
            depths = depths + fog.both_ways(points, direction, np.full(count // 2, reach), through)
        nearest = rows(nearest, rays)
        nearest[_distances(nearest) >= reach] = _MISS
        return FirstHits(
            nearest.astype(np.int32), _distances(nearest), _dimmed(through, depths).take(rays, axis=1)
        )

    def both_ways(self, points: Floats, direction: Floats, reach: Floats | float = np.inf) -> Floats:
        """(channels, 2 * n) the transmittance for so far along a (3,) unit direction, and against it.

        The two rays of a point are side by side. `reach` is one distance, or (n,).
        """
        through = np.ones(2 * points.shape[1], np.float32)
        is_bounded, reaches = np.isfinite(reach).any(), np.broadcast_to(reach, points.shape[1])
        for hits in self._solid_hits(points, direction):
            rays = 2 * hits.points + (hits.distances < 0)
            through[rays.compress(np.abs(hits.distances) < reaches[hits.points]) if is_bounded else rays] = 0
        depths = _CLEAR
        for veils in self._veils:
            rays, _, _, found = veils.along(points, direction, np.where(through, reaches.repeat(2), 0))
            depths = depths + sum_by(rays, found, len(through)).T
        for fog in self._fogs:
            depths = depths + fog.both_ways(points, direction, reaches, through)
        return _dimmed(through, depths)

    def _solid_hits(self, points: Floats, direction: Floats) -> Iterator[Hits]:
        return (hits for solids in self.solids for hits in solids.hits_along(points, direction))

    def along(self, points: Floats, direction: Floats, reach: Floats | float = np.inf) -> Floats:
        """(channels, n) the transmittance for so far along a (3,) unit direction."""
        return self.both_ways(points, direction, reach)[:, ::2]

    def towards(self, points: Floats, lamp: Floats) -> Floats:
        """(channels, n) the transmittance as far as a (3,) position in the scene's space."""
        through, depths = np.ones(points.shape[1], np.float32), _CLEAR
        for solids in self.solids:
            through *= ~solids.blocked(points, lamp)
        for veils in self._veils:
            hit, _, triangles, areas = gathered(veils.occluders.hits_towards(points, lamp))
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
        found = [(hit, distances, areas) for hit, distances, _, areas in self._solid_hits(points, direction)]
        for veils in self._veils:
            hit, distances, triangles, areas = gathered(veils.occluders.hits_along(points, direction))
            weights = (areas / areas.sum(axis=0)).T
            through = on_scenery(veils.casters.scenery, veils.casters.transmittances[0], triangles, weights)
            is_opaque = through.max(axis=1) < 0.5
            found.append((hit[is_opaque], distances[is_opaque], areas[:, is_opaque]))
        for hit, distances, areas in found:
            is_exit = (areas.sum(axis=0) > 0) == (distances > 0)
            exits += sum_by(2 * hit + (distances <= 0), np.where(is_exit, 1.0, -1.0), len(exits))
        return exits


def _distances(hits: Ints) -> Floats:
    return (hits >> 32).astype(np.int32).view(np.float32)


def _dimmed(through: Floats, depths: Floats) -> Floats:
    """(channels, n) from the (n,) light that solids let by, and (channels, n) optical depths."""
    if depths is _CLEAR:
        return through[None]
    return through * np.exp(-np.maximum(depths, 0), dtype=np.float32)


class _Veils:
    """Triangles that let some light through. Their materials are evaluated where each ray hits."""

    def __init__(self, casters: Casters, occluders: Occluders, start: int) -> None:
        self.casters, self.occluders, self.start = casters, occluders, start
        self.normals = casters.scenery.prototypes.normals

    def along(self, points: Floats, direction: Floats, limits: Floats) -> tuple[Ints, Floats, Ints, Floats]:
        """The rays, distances, triangles and `depths` of the hits within (2 * n,) limits, both ways."""
        hit, distances, triangles, areas = gathered(self.occluders.hits_along(points, direction))
        rays = 2 * hit + (distances < 0)
        chosen = np.flatnonzero(np.abs(distances) < limits.take(rays))
        rays, distances, triangles = rays[chosen], distances[chosen], triangles[chosen]
        is_back = (self.normals(triangles) @ direction > 0) != (distances < 0)
        return rays, distances, triangles, self.depths(triangles, areas[:, chosen], is_back)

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
