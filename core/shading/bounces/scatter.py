"""Points spread over the casters, and their materials there."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Floats, Ints, concatenate_columns, flags, indices, rows
from ...space.barycentric import barycentric_axes, spread_weights
from ...vectors import cross, dot, length, reciprocal, scaled
from ..casters import Casters
from ..expressions import Value
from ..lighting import Samples
from ..paints import Paint, constants, on_scenery
from ..shadows import Shadows


class Patch(NamedTuple):
    """Some triangles of a model, on some of its instances."""

    firsts: Ints
    """(instances,) the number of each one's first triangle."""
    scales: Floats
    """(instances,) about how much each enlarges an area."""
    triangles: Ints
    """(n,) counted from that."""
    areas: Floats
    """(n,) in the model's own space."""

    @property
    def area(self) -> float:
        """Of all of it, in the scene's space."""
        return float(self.areas.sum() * self.scales.sum())

    def scatter(self, weights: Floats, count: int) -> tuple[Ints, Floats]:
        """(count,) triangles in proportion to (n,) weights, and (count, 3) barycentric weights in them."""
        shares, totals = (np.arange(count) + 0.5) / count, np.append([0], self.scales.cumsum())
        instances = totals.searchsorted(shares * totals[-1]) - 1
        if len(self.firsts) > 1:
            shares = np.arange(count) * np.sqrt(2) % 1
        totals = weights.cumsum(dtype=float)
        chosen = self.triangles.take(totals.searchsorted(shares * totals[-1]), mode="clip")
        return self.firsts.take(instances) + chosen, spread_weights(count)


def patches(shadows: Shadows, is_wanted: Callable[[Casters], Flags] | None = None) -> Iterator[Patch]:
    """What the rays can meet of each model, or of those prototypes that are wanted."""
    for part, start in zip(shadows.parts, shadows.starts, strict=False):
        prototypes = part.casters.scenery.prototypes
        chosen = part.casters.stopping(*shadows.rays) & (is_wanted(part.casters) if is_wanted else True)
        counts = ~flags(part.owners_left_out(), len(prototypes.matrices))
        scales = np.abs(np.linalg.det(prototypes.matrices[:, :3, :3])) ** (2 / 3)
        cuts = prototypes.owner_models.searchsorted(indices(len(prototypes.models) + 1))
        for number in range(len(prototypes.models)):
            first, last = prototypes.starts[number : number + 2]
            owners = cuts[number] + np.flatnonzero(counts[cuts[number] : cuts[number + 1]])
            own = np.flatnonzero(chosen[first:last])
            a, b, c = prototypes.corners[:, first + own].astype(float)
            if (areas := length(cross(b - a, c - a)) / 2).any() and len(owners):
                firsts = start + prototypes.owner_starts[owners]
                yield Patch(firsts, np.maximum(scales[owners], 1e-30), own, areas)


def seeds(shadows: Shadows, count: int) -> tuple[Ints, Samples]:
    """The triangles and samples of about so many points on the models, which have shares by their detail.

    So a vast ground or a forest does not starve a small room.
    """
    found = list(patches(shadows))
    shares = np.array([(len(each.triangles) * len(each.firsts)) ** 0.25 for each in found])
    parts = [(indices(0), np.zeros((0, 3), np.float32))]
    for patch, share in zip(found, shares / max(shares.sum(), 1), strict=True):
        parts.append(patch.scatter(patch.areas + patch.areas.mean(), int(np.ceil(share * count))))
    triangles, weights = concatenate_columns(parts)
    normals = shadows.normals(triangles)
    return triangles, samples_at(positions_on(shadows, triangles, weights) + shadows.lift * normals, normals)


def samples_at(positions: Floats, normals: Floats) -> Samples:
    """With (n, 3) positions that are already clear of the surface."""
    return Samples(positions, normals, positions, indices(len(positions)))


def positions_on(shadows: Shadows, triangles: Ints, weights: Floats) -> Floats:
    """(n, 3) in the scene's space, on (n,) triangles at (n, 3) barycentric weights."""
    positions = np.empty((len(triangles), 3))
    for casters, chosen, own in shadows.split(triangles):
        positions[chosen] = np.einsum("cnx,nc->nx", casters.scenery.prototypes.placed(own), weights[chosen])
    return positions


def paint_at(
    shadows: Shadows, channel: Callable[[Paint], Value], triangles: Ints, positions: Floats
) -> Floats:
    """(n, 3) a channel of the materials on (n,) triangles, at (n, 3) positions about the shadows' origin."""
    found = np.empty((len(triangles), 3), np.float32)
    for casters, chosen, own in shadows.split(triangles):
        scenery, values = casters.scenery, list(map(channel, casters.paints))
        (table, varies), materials = constants(values, 3), scenery.materials_of(own)
        colours = table.take(materials, axis=0, mode="clip")
        if len(varying := np.flatnonzero(varies.take(materials, mode="clip"))):
            a, b, c = scenery.prototypes.placed(own.take(varying)) - shadows.origin
            u, v = (dot(rows(positions[chosen], varying) - a, axis) for axis in barycentric_axes(a, b, c)[:2])
            weights = np.stack([1 - u - v, u, v], axis=1).clip(0, 1).astype(np.float32)
            weights = scaled(weights, reciprocal(weights.sum(axis=1)))
            colours[varying] = on_scenery(scenery, values, own.take(varying), weights)
        found[chosen] = colours
    return np.nan_to_num(found, posinf=0).clip(0)
