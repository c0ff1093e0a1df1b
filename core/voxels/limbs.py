"""Sharing voxels out among the bones of a rig, as rigid limbs with ball joints.

A cell goes to the one bone that most moves the surface in or round it, so no block is ever stretched. Limbs
overlap beneath the surface, so that a bent joint opens no gap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import (
    Floats,
    Ints,
    blocks,
    concatenate_columns,
    flags,
    groups,
    indices,
    offsets,
    rows,
    run_starts,
)
from ..graphs import components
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
_RIVAL = 0.25
"""A bone with this share of the weight of the strongest gets a copy of the hidden cells there."""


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
    ranked: Ints,
    crossings: Sequence[Crossings],
    palette: Ints,
    limit: float,
) -> Job[dict[str, Voxels]]:
    """The `limbs` of the voxels, for a skeleton that is measured in cells.

    `ranked` is the painter's (n,) sorted entries, one for each triangle in each cell.
    """
    remedy = "lower Resolution, or switch Keep Rig off"
    check_size(len(voxels) * _CELL_BYTES, limit, "Rigging the voxels", remedy)
    keys, outer, count = voxels.keys(), voxels.outer_keys(), len(skeleton.names)
    touched, sources = ranked >> painter.key_shift, painter.triangles_in(ranked)

    def surface_at(chosen: Ints) -> tuple[Ints, Floats]:
        """A triangle for each of the (n,) keys, and an (n, 3) point near it."""
        places, cells = np.searchsorted(touched, chosen), coordinates(chosen, voxels.shape)
        triangles, points = sources.take(places, mode="clip"), cells + 0.5
        if len(inner := np.flatnonzero(touched.take(places, mode="clip") != chosen)):
            triangles[inner], points[inner] = _enclosing(rows(cells, inner), crossings)
        return triangles, points

    skin, bones = _Skin(painter, skeleton.names), np.empty((2, len(keys)), np.int32)
    for block in blocks(len(keys)):
        bones[:, block] = skin.bones_at(*surface_at(keys[block]))
        yield 0.7 * block.stop / len(keys)
    carriers = _carriers(np.bincount(bones[0], minlength=count + 1), skeleton.parents)
    bones, rivals = carriers.take(bones)

    # A hidden cell can be in several limbs: each that pulls on it, and each whose surface passes through it.
    shared = np.flatnonzero((rivals != bones) & ~np.isin(keys, outer))
    buried = np.flatnonzero(voxels.holds(touched) & ~np.isin(touched, outer))
    centres = coordinates(touched[buried], voxels.shape) + 0.5
    buried_bones = carriers.take(skin.bones_at(sources[buried], centres)[0])
    outer_centres, limbs = coordinates(outer, voxels.shape) + 0.5, {}
    for members in groups(bones):
        bone = int(bones[members[0]])
        contacts = buried[buried_bones == bone]
        parts = [keys.take(members), keys[shared[rivals[shared] == bone]], touched[contacts]]
        if bone < count and skeleton.parents[bone] >= 0:
            parts.append(_ball(voxels, skeleton.heads[bone], outer_centres))
        own = _without_strays(np.unique(np.concatenate(parts)), outer, voxels.strides)
        limb = replace(
            voxels, starts=own, lengths=np.ones(len(own), np.int32), colours=voxels.colours_at(own)
        )
        # What a pose lays bare has the colour of the limb's own surface there, or of that round it.
        if len(cut := np.setdiff1d(limb.outer_keys(), outer, assume_unique=True)):
            triangles, points = surface_at(cut)
            _, at, entries = np.intersect1d(cut, touched[contacts], return_indices=True)
            triangles[at] = sources[contacts[entries]]
            colours, numbers, _ = painter.colours_at(triangles, points)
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


def _without_strays(keys: Ints, outer: Ints, strides: Ints) -> Ints:
    """A limb's (n,) sorted keys, less islands that are hidden at rest, which a pose would set afloat."""
    beside = np.searchsorted(keys, keys + strides[:, None]).clip(max=len(keys) - 1)
    axes, cells = np.nonzero(keys.take(beside) == keys + strides[:, None])
    islands = components(cells.astype(np.int32), beside[axes, cells].astype(np.int32), len(keys))
    is_kept = flags(islands[np.isin(keys, outer, assume_unique=True)], len(keys))
    is_kept[np.bincount(islands).argmax()] = True
    return keys[is_kept.take(islands)]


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
        """(2, n) as for `_strongest`, on (n,) triangles near (n, 3) points."""
        verts = rows(self.painter.triangles.verts, triangles)
        bones, b, c = (self.strongest[:, column] for column in verts.T)
        if len(mixed := np.flatnonzero(((bones != b) | (bones != c)).any(axis=0))):
            shares = self.painter.nearest(triangles[mixed], points[mixed])[0]
            blend = Stencils(offsets(np.full(len(mixed), 3)), verts[mixed].ravel(), shares.ravel())
            bones[:, mixed] = _strongest(blend.interpolate_groups(self.weights), len(mixed))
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
    """(2, count) each vertex's heaviest group, and then the next if that is a rival, or else the same."""
    order = np.lexsort((weights.groups, -weights.values, weights.vertices))
    vertices, bones, values = (
        each.take(order) for each in (weights.vertices, weights.groups, weights.values)
    )
    is_first, found = run_starts(vertices), np.full((2, count), len(weights.names), np.int32)
    found[:, vertices[is_first]] = bones[is_first]
    rivals = 1 + np.flatnonzero(is_first[:-1] & ~is_first[1:] & (values[1:] > _RIVAL * values[:-1]))
    found[1, vertices[rivals]] = bones[rivals]
    return found
