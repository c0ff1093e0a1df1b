"""Sharing voxels out among the bones of a rig, as rigid limbs with ball joints.

A cell goes to the one bone that most moves the surface in or round it, so no block is ever stretched.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, blocks, concatenate_columns, groups, indices, offsets, rows, run_starts
from ..jobs import Job
from ..limits import check_size
from ..mesh.layers import Weights
from ..mesh.transfer import Stencils
from ..palettes import nearest
from ..scene import Scenery
from ..vectors import length
from .crossings import Crossings
from .grid import Voxels, coordinates
from .painting import Painter

_CELL_BYTES = 60
_FEWEST_CELLS = 8
"""A limb with fewer would be a crumb, and joins its parent."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Bones at rest, each after its parent."""

    names: tuple[str, ...]
    heads: Floats
    """(bones, 3) the points that they turn about."""
    parents: Ints
    """(bones,) or -1."""


def limbs_job(
    voxels: Voxels,
    skeleton: Skeleton,
    painter: Painter,
    touched: Ints,
    sources: Ints,
    crossings: Sequence[Crossings],
    palette: Ints,
    limit: float,
) -> Job[dict[str, Voxels]]:
    """The `limbs` of the voxels, for a skeleton that is measured in cells.

    `touched` is the (n,) sorted keys of the cells that faces touch, and `sources` a triangle in each.
    """
    check_size(
        len(voxels) * _CELL_BYTES, limit, "Rigging the voxels", "lower Resolution, or switch Keep Rig off"
    )
    keys, count = voxels.keys(), len(skeleton.names)
    skin, bones = _Skin(painter, skeleton.names), np.empty(len(keys), np.int32)

    def surface_at(chosen: Ints) -> tuple[Ints, Floats]:
        """A triangle for each of the (n,) keys, and an (n, 3) point near it."""
        places, cells = np.searchsorted(touched, chosen, "right") - 1, coordinates(chosen, voxels.shape)
        triangles, points = sources.take(places), cells + 0.5
        if len(inner := np.flatnonzero(touched.take(places) != chosen)):
            triangles[inner], points[inner] = _enclosing(rows(cells, inner), crossings)
        return triangles, points

    for block in blocks(len(keys)):
        bones[block] = skin.bones_at(*surface_at(keys[block]))
        yield 0.7 * block.stop / len(keys)
    carriers = _carriers(np.bincount(bones, minlength=count + 1), skeleton.parents)
    bones, outer = carriers.take(bones), voxels.outer_keys()
    outer_centres, limbs = coordinates(outer, voxels.shape) + 0.5, {}
    for members in groups(bones):
        bone, own = int(bones[members[0]]), keys.take(members)
        if bone < count and skeleton.parents[bone] >= 0:
            own = np.union1d(own, _ball(voxels, skeleton.heads[bone], outer_centres))
        limb = replace(
            voxels, starts=own, lengths=np.ones(len(own), np.int32), colours=voxels.colours_at(own)
        )
        # What a bent joint lays bare has the colour of the surface round it.
        if len(cut := np.setdiff1d(limb.outer_keys(), outer, assume_unique=True)):
            colours, numbers, _ = painter.colours_at(*surface_at(cut))
            limb.colours[np.searchsorted(own, cut)] = nearest(colours, palette).take(numbers)
        limbs[(*skeleton.names, "")[bone]] = limb
        yield 0.7 + 0.3 * bone / count
    return limbs


def _enclosing(cells: Ints, crossings: Sequence[Crossings]) -> tuple[Ints, Floats]:
    """The (n,) nearest triangles along any axis from (n, 3) cells in a solid, and the (n, 3) points on them.

    One that is seen from its front is another shell that pokes in, and counts only if there is no other.
    """
    least, triangles, points = np.full(len(cells), np.inf), np.zeros(len(cells), int), cells + 0.5
    for lines in (lines for lines in crossings if len(lines.places)):
        starts, centres = lines.places_of(cells)
        above = np.searchsorted(lines.places, centres)
        for side in 1, -1:
            hits = (above - (side < 0)).clip(0, len(lines.places) - 1)
            places = lines.places.take(hits)
            costs = np.abs(places - centres) + 1e4 * (lines.turns.take(hits) != side)
            better = np.flatnonzero((costs < least) & (places > starts) & (places < starts + lines.pitch))
            least[better], triangles[better] = costs[better], lines.triangles.take(hits[better])
            points[better] = lines.points_at(places[better])
    return triangles, points


def _carriers(sizes: Ints, parents: Ints) -> Ints:
    """(bones + 1,) the bone that is to carry each one's cells, given how many of those there are."""
    sizes, carriers = sizes.copy(), indices(len(sizes))
    for bone in reversed(range(len(parents))):
        if sizes[bone] < _FEWEST_CELLS and parents[bone] >= 0:
            sizes[parents[bone]] += sizes[bone]
            carriers[carriers == bone] = parents[bone]
    return carriers


def _ball(voxels: Voxels, centre: Floats, outer_centres: Floats) -> Ints:
    """The keys of the largest ball about a joint that is hidden inside, so that it turns without showing."""
    if not (
        ((centre >= 0) & (centre < voxels.shape)).all() and voxels.holds(centre.astype(int) @ voxels.strides)
    ):
        return np.zeros(0, np.int64)
    radius = float(length(outer_centres - centre).min()) - 1e-3
    spans = (
        slice(max(int(x - radius), 0), min(int(x + radius) + 1, n))
        for x, n in zip(centre, voxels.shape, strict=True)
    )
    cells = np.mgrid[tuple(spans)].reshape(3, -1).T
    keys = cells[length(cells + 0.5 - centre) < radius] @ voxels.strides
    return keys[voxels.holds(keys)]


class _Skin:
    """Which bone most moves a point of the surface. The number after the last bone's stands for none."""

    def __init__(self, painter: Painter, names: tuple[str, ...]) -> None:
        self.painter, self.weights = painter, _weights_of(painter.scenery, names)
        self.strongest = _strongest(self.weights, len(painter.scenery.points))

    def bones_at(self, triangles: Ints, points: Floats) -> Ints:
        """(n,) on (n,) triangles, near (n, 3) points."""
        verts = rows(self.painter.triangles.verts, triangles)
        bones, b, c = self.strongest.take(verts.T)
        if len(mixed := np.flatnonzero((bones != b) | (bones != c))):
            shares = self.painter.nearest(triangles[mixed], points[mixed])[0]
            blend = Stencils(offsets(np.full(len(mixed), 3)), verts[mixed].ravel(), shares.ravel())
            bones[mixed] = _strongest(blend.interpolate_groups(self.weights), len(mixed))
        return bones


def _weights_of(scenery: Scenery, names: tuple[str, ...]) -> Weights:
    """Those of the bones, on the scenery's points."""
    numbers, parts, start = {name: number for number, name in enumerate(names)}, [], 0
    for model in scenery.models:
        own, count = model.mesh.weights, len(model.mesh.positions)
        bones = np.array([numbers.get(name, -1) for name in own.names], np.int32).take(own.groups)
        used, copies = (bones >= 0) & (own.values > 0), len(model.matrices)
        vertices = start + count * indices(copies)[:, None] + own.vertices[used]
        parts.append((vertices.ravel(), np.tile(bones[used], copies), np.tile(own.values[used], copies)))
        start += count * copies
    return Weights(names, *concatenate_columns(parts))


def _strongest(weights: Weights, count: int) -> Ints:
    """(count,) each vertex's heaviest group."""
    order = np.lexsort((weights.groups, -weights.values, weights.vertices))
    firsts = order[run_starts(weights.vertices.take(order))]
    found = np.full(count, len(weights.names), np.int32)
    found[weights.vertices.take(firsts)] = weights.groups.take(firsts)
    return found
