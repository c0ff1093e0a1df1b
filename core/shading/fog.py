"""The optical depth of volumes along shadow rays, by the Beer-Lambert law.

A ray gains the depth from its start to each face where it leaves a volume, and loses that to each where it
enters one. So the hits need no sorting.
"""

from collections.abc import Iterable

import numpy as np

from ..arrays import Floats, Ints, first_equal, flags, groups, indices, renumber, rows, sum_by
from ..graphs import components
from ..scene import Scenery
from ..vectors import cross, dot, length, scaled, unit
from .casters import Casters
from .occluders import Hits, Occluders, gathered, hit_shares

_ANY_DIRECTION = unit(np.array([0.3, -0.2, 0.9]))


class Fog:
    """The volumes inside some (n,) triangles of the casters. A volume is one material of one instance.

    Points are (3, n) and relative to the (3,) origin.
    """

    def __init__(self, casters: Casters, triangles: Ints, origin: Floats) -> None:
        scenery = casters.scenery
        owners, materials = scenery.owners.take(triangles), scenery.materials.take(triangles)
        volumes, firsts = renumber(first_equal(owners.astype(np.int64) << 32 | materials))
        caps, capped = _caps(scenery, triangles, volumes)
        corners = np.concatenate([scenery.prototypes.placed(triangles), caps], axis=1)
        self.occluders, self._volumes = Occluders(corners, origin), np.concatenate([volumes, capped])
        self._normals = cross(corners[1] - corners[0], corners[2] - corners[0])
        materials = materials.take(firsts).clip(max=len(casters.paints) - 1)
        self._extinctions = rows(casters.extinctions, materials)
        self._clouds = [getattr(casters.paints[number], "cloud", None) for number in materials]
        self._is_cloud = np.array([cloud is not None for cloud in self._clouds])
        matrices = np.concatenate([model.matrices for model in scenery.models])[owners.take(firsts)]
        self._to_mesh = np.linalg.pinv(matrices[:, :3, :3])
        self._scales = length(matrices[:, :3, :3].sum(axis=2)) / np.sqrt(3)
        """(volumes,) as Cycles takes them: along the diagonal."""
        self._places = matrices[:, :3, 3] - origin

    def both_ways(self, points: Floats, direction: Floats, reach: Floats, is_wanted: Floats) -> Floats:
        """(3, 2 * n) as `Shadows.both_ways`, for (n,) reaches. Only (2 * n,) wanted rays are measured."""
        hit, distances, triangles, shares = self._crossings(self.occluders.hits_along(points, direction))
        chosen = np.flatnonzero(is_wanted.take(rays := 2 * hit + (distances < 0)))
        hit, distances, triangles = hit[chosen], distances[chosen], triangles[chosen]
        directions = np.where(distances[:, None] < 0, -direction, direction)
        lengths = np.minimum(np.abs(distances), reach.take(hit))
        depths = self._depths(self._volumes.take(triangles), rows(points.T, hit), directions, lengths)
        exits = np.sign(dot(rows(self._normals, triangles), directions)) * shares[chosen]
        return sum_by(rays[chosen], scaled(depths, exits), len(is_wanted)).T

    def towards(self, points: Floats, lamp: Floats) -> Floats:
        """(3, n) as far as a (3,) position in the scene's space."""
        end = (lamp - self.occluders.origin).astype(np.float32)
        lengths, directions = length(end - points.T), unit(end - points.T)
        hit, fractions, triangles, shares = self._crossings(self.occluders.hits_towards(points, lamp))
        starts, headings = rows(points.T, hit), rows(directions, hit)
        depths = self._depths(self._volumes.take(triangles), starts, headings, fractions * lengths.take(hit))
        exits = np.sign(dot(rows(self._normals, triangles), headings)) * shares
        total = sum_by(hit, scaled(depths, exits), len(lengths))
        for volume, winding in enumerate(self._windings(end)):
            if winding:  # The rays end in it.
                total = total + winding * self._depths(
                    np.full(len(lengths), volume), points.T, directions, lengths
                )
        return total.T

    def _windings(self, point: Floats) -> Floats:
        """(volumes,) how many times each encloses a (3,) point."""
        found = self.occluders.hits_along(point[:, None], _ANY_DIRECTION)
        _, distances, triangles, shares = self._crossings(found)
        exits = np.sign(rows(self._normals, triangles) @ _ANY_DIRECTION) * (distances > 0) * shares
        return sum_by(self._volumes.take(triangles), exits, len(self._clouds)).round()

    @staticmethod
    def _crossings(found: Iterable[Hits]) -> tuple[Ints, Floats, Ints, Floats]:
        hits = gathered(found)
        return hits.points, hits.distances, hits.triangles, hit_shares(hits.areas)

    def _depths(self, volumes: Ints, starts: Floats, directions: Floats, lengths: Floats) -> Floats:
        """(n, 3) along (n,) segments, if the medium of each one's volume had no bounding mesh."""
        depths = scaled(rows(self._extinctions, volumes), lengths)
        cloudy = np.flatnonzero(self._is_cloud.take(volumes))
        for group in groups(volumes.take(cloudy)):
            own = cloudy.take(group)
            to_mesh, place = self._to_mesh[volume := volumes[own[0]]].T, self._places[volume]
            if cloud := self._clouds[volume]:
                local = (rows(starts, own) - place) @ to_mesh, rows(directions, own) @ to_mesh
                depths[own] = cloud.optical_depths(*local, lengths.take(own))
                depths[own] /= (cloud.is_in_own_space and self._scales[volume]) or 1
        return depths


def _caps(scenery: Scenery, triangles: Ints, volumes: Ints) -> tuple[Floats, Ints]:
    """The (3, caps, 3) corners and (caps,) volumes of fans that close the (n,) triangles' holes."""
    volume_of = np.full(len(scenery.owners), -1)
    volume_of[triangles] = volumes
    pairs, beside = scenery.edge_sides, volume_of.take(scenery.neighbours)
    is_border = (pairs[0] == pairs[1]) | (beside[0] != beside[1])
    sides = np.flatnonzero(flags(pairs[is_border & (beside >= 0)], 3 * len(volume_of)))
    if not len(sides):
        return np.zeros((3, 0, 3)), indices(0)
    (starts, stops), capped = scenery.ends(sides), volume_of.take(sides // 3)
    ends = np.column_stack([np.concatenate([starts, stops]), np.tile(capped, 2)])
    first, second = np.unique(ends, axis=0, return_inverse=True)[1].reshape(2, -1)
    loops = components(first, second, len(ends)).take(first)
    # An apex in the very middle would lie on the rays of a tidy scene, which would hit the whole fan.
    weights = 1 + np.sin(np.arange(len(sides))) / 2
    sums = sum_by(loops, scaled(starts, weights), len(ends))
    middles = rows(sums, loops) / np.bincount(loops, weights).take(loops)[:, None]
    return np.stack([stops, starts, middles]), capped
