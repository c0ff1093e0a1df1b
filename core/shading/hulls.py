"""Finding inverted hulls: the inside-out, one-sided shells that give a cartoon its outline."""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, first_equal, groups, renumber, rows, sum_by
from ..mesh import MeshBVH
from ..scene import Scenery
from ..vectors import dot, extent, length, reciprocal, scaled

_RAYS = 64
_INWARD = 0.05
"""The least that a shell's normals lean towards its middle, on average. It is 1 for a sphere."""
_WIDEST_GAP = 0.1
"""Between a hull and what it outlines, as a share of the hull's size."""


def inverted_hulls(scenery: Scenery, is_one_sided: Flags) -> Flags:
    """(triangles,) whether each is part of one, given (triangles,) flags for those that cull their backs.

    A part is one material of one instance. A room faces inwards too, but most of a hull looks straight at
    the front of another surface, close by.
    """
    is_hull, chosen = np.zeros(len(is_one_sided), bool), np.flatnonzero(is_one_sided)
    if not len(chosen):
        return is_hull
    keys = scenery.owners.astype(np.int64) << 32 | scenery.materials
    parts, firsts = renumber(first_equal(keys.take(chosen)))
    normals, areas, count = rows(scenery.planes[:, :3], chosen), scenery.areas.take(chosen), len(firsts)
    centres = np.mean(
        [rows(scenery.points, column) for column in rows(scenery.triangles.verts, chosen).T], axis=0
    )
    middles = scaled(sum_by(parts, scaled(centres, areas), count), reciprocal(sum_by(parts, areas, count)))
    inwards = rows(middles, parts) - centres
    leanings = sum_by(parts, areas * (dot(normals, inwards) - _INWARD * length(inwards)), count)
    if not len(suspects := np.flatnonzero(leanings.take(parts) > 0)):
        return is_hull

    members, probes = [suspects[group] for group in groups(parts.take(suspects))], []
    for own in members:
        totals = areas.take(own).cumsum(dtype=float)
        probes.append(own.take(totals.searchsorted((np.arange(_RAYS) + 0.5) / _RAYS * totals[-1])))
    sizes = np.repeat([extent(rows(centres, own)) for own in members], _RAYS)
    sources, origin = np.concatenate(probes), middles[0]
    directions = rows(normals, sources)
    starts = rows(centres, sources) - origin + scaled(directions, 1e-5 * sizes)
    tree = MeshBVH(replace(scenery.mesh, positions=(scenery.points - origin).astype(np.float32)))
    hits = tree.raycast(starts, directions, _WIDEST_GAP * sizes)
    is_facing = dot(scenery.planes[hits.face, :3], directions) < -0.5
    hugs = hits.hit & is_facing & (keys[hits.face] != keys[chosen[sources]])
    for own, share in zip(members, hugs.reshape(-1, _RAYS).mean(axis=1), strict=True):
        is_hull[chosen.take(own)] = share > 0.5
    return is_hull
